import MailboatSQLite

/// The records whose stored copy came from a server that the store has left. The same id may be an unrelated record on
/// the new one, so an edit of such a copy is a write for the old server.
struct ForeignCopyTable {
    let transaction: StoreTransaction

    func origin(of record: RecordAddress) throws -> String? {
        guard try transaction.mayHaveRows(in: .foreignCopies) else { return nil }
        return try transaction.db.first(
            "SELECT origin FROM foreign_copies WHERE collection = ? AND record = ?", record.sql
        ) { $0.string(0) }
    }

    func origins(in collection: StoredCollection) throws -> [String] {
        guard try transaction.mayHaveRows(in: .foreignCopies) else { return [] }
        return try transaction.db.all(
            "SELECT DISTINCT origin FROM foreign_copies WHERE collection = ?", [.integer(collection.id)]
        ) { $0.string(0) }
    }

    func addAll(in collection: StoredCollection, from origin: String) throws {
        try transaction.db.run(
            "INSERT OR IGNORE INTO foreign_copies SELECT ?, id, ? FROM \(collection.table)",
            [.integer(collection.id), .text(origin)])
        transaction.noteRow(in: .foreignCopies)
    }

    func removeAll(in collection: StoredCollection, from origin: String) throws {
        try transaction.db.run(
            "DELETE FROM foreign_copies WHERE collection = ? AND origin = ?", [.integer(collection.id), .text(origin)])
    }

    func remove(_ record: RecordAddress) throws {
        guard try transaction.mayHaveRows(in: .foreignCopies) else { return }
        try transaction.db.run("DELETE FROM foreign_copies WHERE collection = ? AND record = ?", record.sql)
    }
}
