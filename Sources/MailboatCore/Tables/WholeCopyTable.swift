import MailboatSQLite

/// The version at which a record's stored copy was last known to be whole, as after a read by id.
///
/// A changed row brings another version or none, which voids the entry by itself. A copy without a version needs no
/// entry, since it is read before an edit anyway.
struct WholeCopyTable {
    let transaction: StoreTransaction

    func isWhole(_ record: RecordAddress, at version: String?) throws -> Bool {
        guard let version, try transaction.mayHaveRows(in: .wholeCopies) else { return false }
        return try transaction.db.exists(
            "SELECT 1 FROM whole_copies WHERE collection = ? AND record = ? AND version = ?",
            record.sql + [.text(version)])
    }

    /// With no version, it forgets that the copy was whole.
    func set(_ record: RecordAddress, wholeAt version: String?) throws {
        if let version {
            guard try !isWhole(record, at: version) else { return }
            try transaction.db.run(
                "INSERT OR REPLACE INTO whole_copies VALUES (?, ?, ?)", record.sql + [.text(version)])
            transaction.noteRow(in: .wholeCopies)
        } else if try transaction.mayHaveRows(in: .wholeCopies) {
            try transaction.db.run("DELETE FROM whole_copies WHERE collection = ? AND record = ?", record.sql)
        }
    }

    func removeAll() throws { try transaction.db.run("DELETE FROM whole_copies") }
}
