/// Makes ids for new records, and tells which ids the server has never had.
struct ProvisionalIDs {
    private static let textPrefix = "local-"

    let transaction: StoreTransaction

    /// An id for a new record. Where the server assigns ids, it has a form that no server gives.
    func mintID(for schema: CollectionSchema) throws -> JSONValue {
        guard schema.idKind == .integer else {
            let id = transaction.options.random.timeOrderedID(at: transaction.options.clock.now)
            return .string(schema.ids == .server && schema.idKind == .string ? Self.textPrefix + id : id)
        }
        guard schema.ids == .server || schema.isLocalOnly else {
            throw schema.mistake("has integer ids of the app's own, which the store cannot make")
        }
        let collection = try transaction.collection(schema.name)
        var id = try transaction.settings.get(.lastProvisionalID) ?? 0
        // The app may have picked negative ids itself.
        repeat { id -= 1 } while try isTaken(RecordAddress(collection, collection.key(.integer(id))))
        try transaction.settings.set(.lastProvisionalID, to: id)
        return .integer(id)
    }

    /// Whether an id has a form that only this device gives.
    static func looksProvisional(_ key: RecordKey) -> Bool {
        key.json.integerValue.map { $0 < 0 } ?? key.json.stringValue?.hasPrefix(textPrefix) ?? false
    }

    /// Whether the server has never had a record of this id.
    func isUnborn(_ record: RecordAddress) throws -> Bool {
        let hasProvisionalForm = record.collection.schema.ids == .server && Self.looksProvisional(record.key)
        guard try hasProvisionalForm || transaction.aliases.isMarkedUnborn(record) else { return false }
        return try transaction.records(record.collection).serverCopy(record.key) == nil
    }

    private func isTaken(_ record: RecordAddress) throws -> Bool {
        try transaction.aliases.contains(record) || transaction.records(record.collection).row(record.key) != nil
    }
}
