/// What an action is expected to do to records. The effects are shown, never sent.
public struct OptimisticEffects {
    package let transaction: StoreTransaction
    /// The effects on what the cache holds.
    package var notes: [ActionNote]?
    private(set) var changes: [Change] = []
    /// Provisional ids to use again, in order, when an action is amended.
    var reusedIDs: [Change] = []

    init(transaction: StoreTransaction) { self.transaction = transaction }

    /// The provisional ids of the records that the effects so far insert.
    package var createdIDs: [JSONValue] { changes.filter { $0.kind == .create }.map(\.id) }

    /// The record with the effects so far applied.
    package func view(_ id: JSONValue, in name: String) throws -> JSONObject? {
        let collection = try syncedCollection(name)
        let record = try transaction.aliases.resolve(id, in: collection)
        return try changes.filter { try transaction.address(of: $0) == record }
            .reduce(transaction.records(collection).row(record.key)?.view) {
                Merger(collection.declaration).applying($1, to: $0)
            }
    }

    package mutating func update(_ id: JSONValue, in name: String, fields: JSONObject) throws {
        guard let raw = try view(id, in: name) else { return }
        try transaction.options.checkLimits(of: raw.merging(fields), named: "A record in '\(name)'")
        // Kept when empty too, so that the action still waits its turn among the record's writes.
        changes.append(Change(kind: .patch, collection: name, id: id, seen: raw.keeping(fields.keys), fields: fields))
    }

    package mutating func insert(_ fields: JSONObject, in name: String, scope: ScopeName? = nil) throws {
        try transaction.options.checkLimits(of: fields, named: "A record in '\(name)'")
        var change = Change.create(fields, in: try syncedCollection(name).schema)
        change.scope = scope
        changes.append(change)
    }

    mutating func delete(_ id: JSONValue, in name: String) throws {
        guard let raw = try view(id, in: name) else { return }
        let idKey = try syncedCollection(name).schema.idKey
        changes.append(Change(kind: .delete, collection: name, id: raw[idKey] ?? id))
    }

    private func syncedCollection(_ name: String) throws -> StoredCollection {
        let collection = try transaction.collection(name)
        guard !collection.schema.isLocalOnly else {
            throw collection.schema.mistake("is local-only, so no action can affect it")
        }
        return collection
    }
}
