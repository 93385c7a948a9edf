import MailboatSQLite

/// Undelivered writes. Only the app removes one of its user's.
struct IssueTable {
    private static let needingAttention = "kind NOT IN ('overridden', 'partlyTaken', 'replaced')"

    private static let maxReplaced = 1000

    let transaction: StoreTransaction

    func issue(_ id: Int64) throws -> StoredIssue? { try select("WHERE id = ?", [.integer(id)]).first }

    func issues(after id: Int64, limit: Int) throws -> [StoredIssue] {
        try select("WHERE id > ? ORDER BY id LIMIT ?", [.integer(id), SQLValue(limit)])
    }

    func dependants(of id: Int64) throws -> [StoredIssue] { try select("WHERE cause = ? ORDER BY id", [.integer(id)]) }

    func issues(about record: RecordAddress) throws -> [StoredIssue] {
        try select("WHERE collection = ? AND record = ? ORDER BY id", record.sql)
    }

    /// Values that lost by the app's own policy, or that a server left out of a write, are kept, but ask nothing of the user.
    func needsAttention(_ record: RecordAddress) throws -> Bool {
        try transaction.mayHaveRows(in: .issues)
            && transaction.db.exists(
                "SELECT 1 FROM issues WHERE collection = ? AND record = ? AND \(Self.needingAttention)", record.sql)
    }

    func countNeedingAttention() throws -> Int {
        try transaction.db.int("SELECT count(*) FROM issues WHERE \(Self.needingAttention)")
    }

    func save(_ issue: StoredIssue) throws {
        // An action's issue is filed under the record it would have made, so that references to it find their cause.
        let change = issue.body.change ?? issue.body.changes.first { $0.kind == .create }
        let record = try change.map { try transaction.address(of: $0).sql } ?? [.null, .null]
        try transaction.db.run(
            "INSERT OR REPLACE INTO issues VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            [.integer(issue.id), .text(issue.kind.rawValue)] + record + [
                SQLValue(issue.cause), .text(issue.reason), StoredJSON.encode(issue.snapshot),
                StoredJSON.encode(issue.body),
            ])
        try transaction.files.setOwner(.write(issue.id), ofFilesIn: [issue.body.payload, issue.snapshot ?? [:]])
        if issue.kind == .replaced {
            // These hold nothing that this device's user wrote, and nobody has to deal with them.
            try transaction.db.run(
                "DELETE FROM issues WHERE id IN (SELECT id FROM issues WHERE kind = 'replaced' ORDER BY id DESC LIMIT -1 OFFSET ?)",
                [SQLValue(Self.maxReplaced)])
        }
        transaction.noteRow(in: .issues)
        transaction.changes.holdsUserWork = true
        transaction.changes.status = true
    }

    func remove(_ issue: StoredIssue) throws {
        try transaction.db.run("DELETE FROM issues WHERE id = ?", [.integer(issue.id)])
        try transaction.db.run("UPDATE issues SET cause = NULL WHERE cause = ?", [.integer(issue.id)])
        try transaction.files.setOwner(.write(issue.id), ofFilesIn: [])
        transaction.changes.status = true
    }

    private func select(_ clauses: String, _ arguments: [SQLValue]) throws -> [StoredIssue] {
        try transaction.db.all("SELECT id, kind, reason, cause, snapshot, body FROM issues \(clauses)", arguments) {
            row in
            do {
                return StoredIssue(
                    id: row.int64(0), kind: IssueKind(rawValue: row.string(1)) ?? .damaged, reason: row.string(2),
                    cause: row.optionalInt64(3), snapshot: try StoredJSON.decodeIfPresent(row, 4),

                    body: try transaction.writes.body(in: row, 5))
            } catch is MailboatError {
                return .unreadable(id: row.int64(0), text: row.string(5))
            }
        }
    }
}
