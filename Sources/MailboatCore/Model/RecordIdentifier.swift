import Foundation

/// A type that can be a record's id: `UUID`, `String`, `Int`, `Int64`, or a wrapper of your own around one.
public protocol RecordIdentifier: Hashable, Sendable {
    /// What the id is as JSON. It decides how ids are stored, and what the store makes when it must make one.
    static var recordIDKind: RecordIDKind { get }
    /// The id as JSON: a string or an integer.
    var recordID: JSONValue { get }
    /// Creates the id, or fails if the JSON is not of its kind.
    init?(recordID: JSONValue)
}

extension UUID: RecordIdentifier {
    /// A UUID.
    public static var recordIDKind: RecordIDKind { .uuid }
    /// The UUID in lower case.
    public var recordID: JSONValue { .string(lowercaseText) }
    /// Reads a UUID in either case.
    public init?(recordID: JSONValue) { self.init(uuidString: recordID.stringValue ?? "") }
}

extension String: RecordIdentifier {
    /// A string.
    public static var recordIDKind: RecordIDKind { .string }
    /// The string.
    public var recordID: JSONValue { .string(self) }
    /// Reads a string.
    public init?(recordID: JSONValue) {
        guard let text = recordID.stringValue else { return nil }
        self = text
    }
}

extension Int64: RecordIdentifier {
    /// An integer.
    public static var recordIDKind: RecordIDKind { .integer }
    /// The integer.
    public var recordID: JSONValue { .integer(self) }
    /// Reads an integer.
    public init?(recordID: JSONValue) {
        guard let integer = recordID.integerValue else { return nil }
        self = integer
    }
}

extension Int: RecordIdentifier {
    /// An integer.
    public static var recordIDKind: RecordIDKind { .integer }
    /// The integer.
    public var recordID: JSONValue { .integer(Int64(self)) }
    /// Reads an integer that fits.
    public init?(recordID: JSONValue) {
        guard let integer = recordID.integerValue else { return nil }
        self.init(exactly: integer)
    }
}

/// What a ``RecordIdentifier`` is as JSON.
public struct RecordIDKind: Hashable, Sendable {
    let stored: CollectionSchema.IDKind

    /// A whole number. A provisional one is negative.
    public static let integer = RecordIDKind(stored: .integer)
    /// Any text. One that the store makes is a UUID, after `local-` if it is provisional.
    public static let string = RecordIDKind(stored: .string)
    /// A UUID as text.
    public static let uuid = RecordIDKind(stored: .uuid)
}
