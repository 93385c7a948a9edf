import MailboatCore
import MailboatSQLite

/// When entries were last used. A hit only notes it here, and the next write to the cache saves it.
final class UseLog: Sendable {
    private static let maxEntries = 4096
    private static let maxMicroseconds: Int64 = 60_000_000

    private let table: String
    private let database: CacheDatabase
    private let state = Locked((uses: [String: Int64](), since: Int64.zero, isSaveDue: false))

    init(table: String, in database: CacheDatabase) {
        self.table = table
        self.database = database
    }

    func lastUse(of key: String) -> Int64 { state.withValue { $0.uses[key] ?? 0 } }

    /// Returns true, once, when the log has grown long or old enough to be worth a commit of its own.
    func note(_ key: String, at stamp: Int64) -> Bool {
        state.withValue { state in
            if state.uses.isEmpty { state.since = stamp }
            state.uses[key] = stamp
            guard !state.isSaveDue else { return false }
            state.isSaveDue = state.uses.count >= Self.maxEntries || stamp - state.since >= Self.maxMicroseconds
            return state.isSaveDue
        }
    }

    func flush() async throws {
        if state.withValue({ !$0.uses.isEmpty }) { try await database.write { try self.save($0) } }
    }

    func save(_ transaction: StoreTransaction) throws {
        let uses = state.withValue { state in
            let uses = state.uses
            state.uses = [:]
            state.isSaveDue = false
            return uses
        }
        let update = "UPDATE \(table) SET used = ?1 WHERE key = ?2 AND used < ?1"
        let now = database.now
        for (key, stamp) in uses { try transaction.db.run(update, [.integer(stamp), .text(key)]) }
        // What was used while the clock was set ahead would otherwise outlast everything that comes after it.
        try transaction.db.run(
            "UPDATE \(table) SET used = ? WHERE NOT pinned AND used > ?",
            [.integer(now), .integer(now + CacheDatabase.maxStampLead)])
    }
}
