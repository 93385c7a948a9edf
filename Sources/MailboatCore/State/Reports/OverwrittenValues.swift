import Foundation

/// Values on the server that a write from this device replaced after a conflict.
public struct OverwrittenValues: Codable, Hashable, Sendable {
    /// The record's collection.
    public let collection: String
    /// The record's id.
    public let recordID: JSONValue
    /// The fields. Each one's ``FieldConflict/theirs`` is the value that lost.
    public let fields: [FieldConflict]
    /// When the conflict was settled.
    public let date: Date
}
