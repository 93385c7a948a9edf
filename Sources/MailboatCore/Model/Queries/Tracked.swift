/// A record with its sync state. The record's properties can be read directly, except one named `state` or `record`:
/// for that, write `row.record.state`.
@dynamicMemberLookup
public struct Tracked<Record: Sendable>: Sendable {
    /// The record.
    public let record: Record
    /// How it stands with the server.
    public let state: SyncState

    /// A property of the record.
    public subscript<Value>(dynamicMember keyPath: KeyPath<Record, Value>) -> Value { record[keyPath: keyPath] }
}

extension Tracked: Equatable where Record: Equatable {}

extension Tracked: Identifiable where Record: Identifiable {
    /// The record's id.
    public var id: Record.ID { record.id }
}
