/// Names a queued write, and the issue that it may become. Later writes have greater ids.
public struct WriteID: RawRepresentable, Hashable, Comparable, Codable, Sendable, CustomStringConvertible {
    /// The number.
    public let rawValue: Int64

    /// Creates an id from its number.
    public init(rawValue: Int64) { self.rawValue = rawValue }

    /// The number.
    public var description: String { String(rawValue) }

    /// Whether `lhs` was made first.
    public static func < (lhs: WriteID, rhs: WriteID) -> Bool { lhs.rawValue < rhs.rawValue }
}

extension WriteID {
    /// The id of the issue that says that the server was replaced, which is about no write.
    static let replacedServer = WriteID(rawValue: 0)

    /// The id of the issue about a scope's held removals. It is negative, so that no write has it.
    static func heldRemovals(inScope scope: Int64) -> WriteID { WriteID(rawValue: -scope) }

    /// The id of the issue about the writes that were queued for another server.
    static let otherServer = WriteID(rawValue: -1_000_000_000)

    /// The id of the issue about a collection whose records the app's type cannot decode.
    static func outgrownType(ofCollection id: Int64) -> WriteID { WriteID(rawValue: otherServer.rawValue - id) }
}
