import MailboatSQLite

/// Records to read afresh, because something that the server said of them could not be stored, or may not be the latest.
struct RereadTable {
    /// Stands in the column `scope` for a note that came by no scope.
    private static let noScope: Int64 = 0

    let transaction: StoreTransaction

    /// With a `scope`, the record joins that one once it has been read.
    func add(_ record: RecordAddress, id: JSONValue, scope: Scope? = nil) throws {
        try transaction.db.run(
            "INSERT OR IGNORE INTO rereads VALUES (?, ?, ?, ?)",
            record.sql + [.integer(scope?.id ?? Self.noScope), .utf8(id.bytes)])
    }

    func contains(_ record: RecordAddress) throws -> Bool {
        try transaction.db.exists("SELECT 1 FROM rereads WHERE collection = ? AND record = ?", record.sql)
    }

    /// Removes a record's notes, and returns the scopes that they came by.
    @discardableResult
    func remove(_ record: RecordAddress) throws -> [Scope] {
        try transaction.db.all("DELETE FROM rereads WHERE collection = ? AND record = ? RETURNING scope", record.sql) {
            $0.int64(0)
        }
        .sorted().compactMap(transaction.scopes.scope)
    }

    func all() throws -> [RecordReference] {
        try transaction.db.all("SELECT collection, record, id FROM rereads GROUP BY collection, record") { row in
            let record = RecordAddress(try transaction.collection(id: row.int64(0)), RecordKey(stored: row.value(1)))
            return RecordReference(record, id: try StoredJSON.decode(row, 2))
        }
    }
}
