import MailboatSQLite

/// Records to read afresh once no write to them is in doubt: what a pull held back, and what a replayed answer gave.
struct RereadTable {
    struct Entry: Sendable {
        let record: RecordAddress
        /// The scope that the record came by, or zero.
        let scope: Int64
        let id: JSONValue
    }

    let transaction: StoreTransaction

    func add(_ record: RecordAddress, id: JSONValue, scope: Scope? = nil) throws {
        try transaction.db.run(
            "INSERT OR REPLACE INTO rereads VALUES (?, ?, ?, ?)",
            record.sql + [.integer(scope?.id ?? 0), .utf8(id.bytes)])
    }

    func contains(_ record: RecordAddress) throws -> Bool {
        try transaction.db.exists("SELECT 1 FROM rereads WHERE collection = ? AND record = ?", record.sql)
    }

    func remove(_ entry: Entry) throws {
        try transaction.db.run(
            "DELETE FROM rereads WHERE collection = ? AND record = ? AND scope = ?",
            entry.record.sql + [.integer(entry.scope)])
    }

    func entries(after last: Entry?, limit: Int) throws -> [Entry] {
        let start = last.map { $0.record.sql + [.integer($0.scope)] } ?? [.integer(0), .integer(0), .integer(0)]
        return try transaction.db.all(
            """
            SELECT collection, record, scope, id FROM rereads WHERE (collection, record, scope) > (?, ?, ?)
            ORDER BY collection, record, scope LIMIT ?
            """, start + [SQLValue(limit)]
        ) { row in
            Entry(
                record: RecordAddress(try transaction.collection(id: row.int64(0)), RecordKey(stored: row.value(1))),
                scope: row.int64(2), id: try StoredJSON.decode(row, 3))
        }
    }
}
