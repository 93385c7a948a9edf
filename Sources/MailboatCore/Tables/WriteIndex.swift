import MailboatSQLite

/// Which queued writes create, edit or refer to which records. It is the table `touches`, and shows what must wait for
/// what.
struct WriteIndex {
    /// These numbers are in the file, and in SQL.
    enum Role: Int64 { case creates = 0, edits = 1, references = 2 }

    /// What a write is filed under: a record, or an action's `replacing` key.
    struct Place {
        /// Filing the keys as records of a collection that does not exist keeps the actions that share one in order.
        private static let collectionOfReplacingKeys: Int64 = 0

        let sql: [SQLValue]

        init(_ record: RecordAddress) { sql = record.sql }
        init(replacingKey key: String) { sql = [.integer(Self.collectionOfReplacingKeys), .text(key)] }
    }

    let db: Connection

    /// The last queued write that creates a record.
    func lastCreate(of record: RecordAddress) throws -> Int64? {
        try db.first("SELECT max(mutation) FROM touches WHERE collection = ? AND record = ? AND role = 0", record.sql) {
            $0.optionalInt64(0)
        }
    }

    func isInDoubt(_ record: RecordAddress) throws -> Bool {
        try db.exists(
            """
            SELECT 1 FROM touches JOIN mutations ON id = mutation
            WHERE collection = ? AND record = ? AND role < 2 AND frozen IS NOT NULL
            """, record.sql)
    }

    /// A write at a place that must settle before `write`, which has `role` there, can go.
    func blocker(of write: QueuedWrite, at place: Place, as role: Role) throws -> Int64? {
        // A write in doubt goes first even if an id change has put another ahead of it, since its record is held back.
        // One that only a restore put in doubt has no key, and keeps its place.
        let wasSent = "json_extract(frozen, '$.key') IS NOT NULL"
        let order = write.frozen?.key == nil ? "(mutation < ?3 OR \(wasSent))" : "mutation < ?3 AND \(wasSent)"
        let condition = role == .references ? "role = 0 AND mutation < ?3" : "role < 2 AND \(order)"
        return try db.first(
            "SELECT id FROM touches JOIN mutations ON id = mutation WHERE collection = ?1 AND record = ?2 AND \(condition)",
            place.sql + [.integer(write.id)]
        ) { $0.int64(0) }
    }

    /// For each write that must wait, an earlier one that it waits for. It takes one scan, and decodes no write.
    func earlierBlockers() throws -> [Int64: Int64] {
        var blockers: [Int64: Int64] = [:]
        var place: [SQLValue] = []
        var firstChange: Int64?
        var firstCreate: Int64?
        try db.scan("SELECT collection, record, mutation, role FROM touches ORDER BY 1, 2, 3, 4") { row in
            if place != [row.value(0), row.value(1)] {
                place = [row.value(0), row.value(1)]
                firstChange = nil
                firstCreate = nil
            }
            let id = row.int64(2)
            let role = Role(rawValue: row.int64(3))
            if let blocker = role == .references ? firstCreate : firstChange, blocker < id { blockers[id] = blocker }
            if role != .references { firstChange = firstChange ?? id }
            if role == .creates { firstCreate = firstCreate ?? id }
            return true
        }
        return blockers
    }

    func add(_ id: Int64, at place: Place, as role: Role) throws {
        try db.run(
            "INSERT OR IGNORE INTO touches VALUES (?, ?, ?, ?)", place.sql + [.integer(id), .integer(role.rawValue)])
    }

    func remove(_ id: Int64, at place: Place) throws {
        try db.run(
            "DELETE FROM touches WHERE collection = ? AND record = ? AND mutation = ?", place.sql + [.integer(id)])
    }

    func removeAll() throws { try db.run("DELETE FROM touches") }
}
