import MailboatSQLite

/// The receipts of answered writes.
struct ReceiptTable {
    /// A record that has a receipt.
    struct Entry {
        let write: Int64
        let record: RecordAddress
        let id: JSONValue
        let standing: Receipt.Standing
        let deletes: Bool
    }

    let transaction: StoreTransaction

    private var db: Connection { transaction.db }

    /// A record's receipts, in the order of their writes.
    func receipts(for record: RecordAddress) throws -> [Receipt] {
        try select("WHERE collection = ? AND record = ? ORDER BY mutation", record.sql)
    }

    func receipts(standing: Receipt.Standing) throws -> [Receipt] {
        try select("WHERE standing = ? ORDER BY mutation", [.integer(standing.rawValue)])
    }

    func all() throws -> [Receipt] { try select("ORDER BY mutation", []) }

    /// The receipt of a write that counts as pending.
    func contradicted(write id: Int64) throws -> Receipt? {
        try select("WHERE standing = 2 AND mutation = ?", [.integer(id)]).first
    }

    func contradictedCount() throws -> Int { try db.int("SELECT count(*) FROM receipts WHERE standing = 2") }

    /// The receipts that wait for a sighting or a pull, in the order of their writes and without their values.
    func waiting() throws -> [Entry] {
        guard try transaction.mayHaveRows(in: .receipts) else { return [] }
        return try db.all(
            "SELECT mutation, collection, record, id, standing, deletes FROM receipts WHERE standing > 0 ORDER BY 1"
        ) { row in
            guard let standing = Receipt.Standing(rawValue: row.int64(4)) else {
                throw StoredJSON.damage("a receipt has an unknown standing.")
            }
            let record = RecordAddress(try transaction.collection(id: row.int64(1)), RecordKey(stored: row.value(2)))
            return Entry(
                write: row.int64(0), record: record, id: try StoredJSON.decode(row, 3), standing: standing,
                deletes: row.bool(5))
        }
    }

    func save(_ receipt: Receipt) throws {
        try db.run(
            "INSERT OR REPLACE INTO receipts VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            transaction.address(of: receipt.change).sql + [
                .integer(receipt.id), .integer(receipt.standing.rawValue), SQLValue(receipt.change.kind == .delete),
                .utf8(receipt.change.id.bytes), StoredJSON.encode(receipt.answeredAt), StoredJSON.encode(receipt),
            ])
        transaction.noteRow(in: .receipts)
        if receipt.standing == .contradicted { transaction.changes.status = true }
    }

    func delete(_ receipt: Receipt) throws {
        try db.run(
            "DELETE FROM receipts WHERE collection = ? AND record = ? AND mutation = ?",
            transaction.address(of: receipt.change).sql + [.integer(receipt.id)])
        if receipt.standing == .contradicted { transaction.changes.status = true }
    }

    /// Removes the proved receipts whose grace is over.
    func deleteExpired(at now: Timestamp) throws {
        var expired: [Int64] = []
        try db.scan("SELECT rowid, answered FROM receipts WHERE standing = 0") { row in
            if try (StoredJSON.decode(row, 1) as Timestamp).hasOutlastedGrace(at: now) { expired.append(row.int64(0)) }
            return true
        }
        for row in expired { try db.run("DELETE FROM receipts WHERE rowid = ?", [.integer(row)]) }
    }

    private func select(_ clauses: String, _ arguments: [SQLValue]) throws -> [Receipt] {
        guard try transaction.mayHaveRows(in: .receipts) else { return [] }
        return try db.all("SELECT detail FROM receipts \(clauses)", arguments) { try StoredJSON.decode($0, 0) }
    }
}
