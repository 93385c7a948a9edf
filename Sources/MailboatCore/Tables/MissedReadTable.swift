import MailboatSQLite

/// The first 404 for each record that no listing can vouch for. A second one, later and after a success, is believed.
struct MissedReadTable {
    struct Entry {
        let since: Timestamp
        /// Whether the backend has answered some request since.
        let wasAnswered: Bool
    }

    let transaction: StoreTransaction

    func entry(for record: RecordAddress) throws -> Entry? {
        try transaction.db.first(
            "SELECT since, answered FROM missed_reads WHERE collection = ? AND record = ?", record.sql
        ) {
            Entry(since: try StoredJSON.decode($0, 0), wasAnswered: $0.bool(1))
        }
    }

    func add(_ record: RecordAddress, at time: Timestamp) throws {
        try transaction.db.run(
            "INSERT OR IGNORE INTO missed_reads VALUES (?, ?, ?, 0)", record.sql + [StoredJSON.encode(time)])
        transaction.noteRow(in: .missedReads)
    }

    func remove(_ record: RecordAddress) throws {
        guard try transaction.mayHaveRows(in: .missedReads) else { return }
        try transaction.db.run("DELETE FROM missed_reads WHERE collection = ? AND record = ?", record.sql)
    }

    func noteAnswer(about collection: StoredCollection) throws {
        try transaction.db.run(
            "UPDATE missed_reads SET answered = 1 WHERE collection = ? AND NOT answered", [.integer(collection.id)])
    }
}
