/// A command for an endpoint that is not a plain create, update or delete, such as "follow" or "add a comment".
///
///     struct Follow: OfflineAction {
///         static let name = "follow"
///         var person: Int
///
///         func apply(to effects: inout OptimisticEffects) throws {
///             try effects.update(Person.self, id: person) { $0.isFollowed = true }
///         }
///     }
///
/// It is stored as JSON and queued like any write. Its effects show at once, and are undone if it is refused.
public protocol OfflineAction: Codable, Sendable {
    /// The name under which it is stored and sent. Keep it the same across versions of the app.
    static var name: String { get }
    /// How it is queued. By default, with no options.
    var options: ActionOptions { get }
    /// Says what the server is expected to do. It runs once, when the action is queued. By default, nothing.
    func apply(to effects: inout OptimisticEffects) throws
}

extension OfflineAction {
    /// No options.
    public var options: ActionOptions { ActionOptions() }
    /// No effects.
    public func apply(to effects: inout OptimisticEffects) throws {}

    func call(in transaction: StoreTransaction) throws -> ActionCall {
        let encoded: (json: JSONValue, outline: Outline)
        do { encoded = try RecordCoding.standard.outlined(self) } catch {
            throw MailboatError(
                .invalidRecord, "The action '\(Self.name)' does not encode: \(RecordCoding.reason(for: error))")
        }
        guard let arguments = encoded.json.objectValue else {
            throw MailboatError(.invalidRecord, "The action '\(Self.name)' must encode as a JSON object.")
        }
        // With a mistyped name, the action would not wait for the record. A nil property is not encoded.
        let properties = Mirror(reflecting: self).children.compactMap(\.label)
        for key in options.references.keys.sorted().compactMap(\.pathComponents.first)
        where arguments[key] == nil && !properties.contains(key) {
            throw MailboatError(.invalidConfiguration, "The action '\(Self.name)' has no '\(key)' to be a reference.")
        }
        let admitted = try transaction.admittingFiles(in: EncodedRecord(fields: arguments, outline: encoded.outline))
        return ActionCall(
            name: Self.name, arguments: try admitted.withoutEmbeddedLocalValues().fields, options: options)
    }

    package init(arguments: JSONObject) throws {
        do { self = try RecordCoding.standard.decode(Self.self, from: arguments.bytes) } catch {
            throw MailboatError(
                .invalidRecord, "The action '\(Self.name)' does not decode: \(RecordCoding.reason(for: error))")
        }
    }
}

extension OptimisticEffects {
    /// Changes a record. If this device does not have it, there is nothing to show and nothing happens.
    public mutating func update<Record: OfflineRecord>(
        _ type: Record.Type, id: Record.ID, _ edit: (inout Record) throws -> Void
    ) throws {
        let type = Record.schema.type
        guard let raw = try view(id.recordID, in: type.schema.name) else { return }
        let fields = try type.changes(to: raw, by: edit)
        try update(raw[type.schema.idKey] ?? id.recordID, in: type.schema.name, fields: fields)
    }

    /// Shows a new record under a provisional id. The first record of its collection that the server returns replaces it.
    @discardableResult
    public mutating func insert<Record: OfflineRecord>(
        into scope: SyncScope<Record>? = nil, _ make: (Record.ID) throws -> Record
    ) throws -> Record {
        let type = Record.schema.type
        let reused = reusedIDs.firstIndex { $0.collection == type.schema.name }.map { reusedIDs.remove(at: $0).id }
        let record = try make(reused.flatMap(Record.ID.init) ?? transaction.mintID(for: Record.self))
        try insert(type.encode(record).fields, in: type.schema.name, scope: scope?.stored)
        return record
    }

    /// Hides a record.
    public mutating func delete<Record: OfflineRecord>(_ type: Record.Type, id: Record.ID) throws {
        try delete(id.recordID, in: Record.schema.name)
    }
}
