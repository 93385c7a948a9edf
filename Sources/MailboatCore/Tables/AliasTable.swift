/// Ids that the server has never had, and what it replaced provisional ones with. Rows are kept for good, since an app
/// may hold an old id anywhere.
struct AliasTable {

    let transaction: StoreTransaction

    func assignedID(of record: RecordAddress) throws -> JSONValue? {
        try transaction.db.first("SELECT assigned FROM aliases WHERE collection = ? AND provisional = ?", record.sql) {
            try StoredJSON.decodeIfPresent($0, 0) as JSONValue?
        }
    }

    /// The record that an id, old or new, now names.
    func resolve(_ id: JSONValue?, in collection: StoredCollection) throws -> RecordAddress {
        let record = RecordAddress(collection, try collection.key(id))
        return try assignedID(of: record).map { RecordAddress(collection, try collection.key($0)) } ?? record
    }

    func contains(_ record: RecordAddress) throws -> Bool {
        try transaction.db.exists("SELECT 1 FROM aliases WHERE collection = ? AND provisional = ?", record.sql)
    }

    func isMarkedUnborn(_ record: RecordAddress) throws -> Bool {
        try transaction.db.exists(
            "SELECT 1 FROM aliases WHERE collection = ? AND provisional = ? AND assigned IS NULL", record.sql)
    }

    func markUnborn(_ record: RecordAddress) throws {
        // The server may hold a natural key whatever this device does.
        guard record.collection.schema.ids != .natural else { return }
        try transaction.db.run("INSERT OR IGNORE INTO aliases VALUES (?, ?, NULL)", record.sql)
    }

    func markBorn(_ record: RecordAddress) throws {
        try transaction.db.run("DELETE FROM aliases WHERE collection = ? AND provisional = ?", record.sql)
    }

    func assign(_ id: JSONValue, to record: RecordAddress) throws {
        try transaction.db.run("INSERT OR REPLACE INTO aliases VALUES (?, ?, ?)", record.sql + [StoredJSON.encode(id)])
        transaction.changes.replacedID = true
    }

}
