import MailboatSQLite

/// Two bounded logs: how actions ended, and the server's values that lost a conflict.
struct HistoryTables {
    struct ActionEnd: Codable, Sendable {
        struct Returned: Codable, Sendable {
            var collection: String
            var fields: JSONObject
        }

        /// Nil if the action was withdrawn.
        var returned: [Returned]?
    }

    private static let maxEntries: Int64 = 1000

    let db: Connection

    func record(_ end: ActionEnd, of write: Int64) throws {
        try db.run(
            "INSERT OR REPLACE INTO results (mutation, value) VALUES (?, ?)",
            [.integer(write), StoredJSON.encode(end)])
        try db.run("DELETE FROM results WHERE id <= ?", [.integer(db.lastInsertedRow - Self.maxEntries)])
    }

    func end(of write: Int64) throws -> ActionEnd? {
        try db.first("SELECT value FROM results WHERE mutation = ?", [.integer(write)]) {
            try StoredJSON.decode($0, 0) as ActionEnd
        }
    }

    func record(_ values: OverwrittenValues) throws {
        try db.run("INSERT INTO overwritten (value) VALUES (?)", [StoredJSON.encode(values)])
        try db.run("DELETE FROM overwritten WHERE id <= ?", [.integer(db.lastInsertedRow - Self.maxEntries)])
    }

    func overwritten() throws -> [OverwrittenValues] {
        try db.all("SELECT value FROM overwritten ORDER BY id DESC") { try StoredJSON.decode($0, 0) }
    }
}
