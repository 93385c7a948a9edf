/// A value that the store keeps and syncs.
///
///     struct Note: OfflineRecord {
///         var id = UUID()
///         var title: String
///
///         static let schema = RecordSchema<Note>("notes", fields: [.field(\.title, "title", indexed: true)])
///     }
///
/// The store keeps the server's JSON, so fields that the type does not know survive every edit.
public protocol OfflineRecord: Codable, Sendable, Identifiable where ID: RecordIdentifier {
    /// The record's collection and its rules. Make it a `static let`.
    static var schema: RecordSchema<Self> { get }
}

extension OfflineRecord {
    static func declaration() throws -> Declaration { try schema.type.declaration() }
}

/// A value nested in a record or an action. It keeps the type off the main actor where that is the default.
public protocol OfflineValue: Codable, Sendable {}
