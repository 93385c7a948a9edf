import MailboatCore
import MailboatSQLite

/// Writes cached queries, and keeps them within their limits.
final class QueryEntries: Sendable {
    private let database: CacheDatabase
    let uses: UseLog
    /// How many observers and fetches each key has. Their entries are not evicted.
    private let holds = Locked<[String: Int]>([:])
    private let effectMemory = Locked<EffectMemory?>(nil)

    private var limits: CacheOptions.Queries { database.options.queries }

    init(_ database: CacheDatabase) {
        self.database = database
        uses = UseLog(table: "cache_queries", in: database)
    }

    func hold(_ key: QueryKey) { holds.withValue { $0[key.text, default: 0] += 1 } }
    func release(_ key: QueryKey) { holds.withValue { $0[key.text] = $0[key.text].flatMap { $0 > 1 ? $0 - 1 : nil } } }

    func read(_ key: QueryKey) async throws -> QuerySnapshot {
        try await database.core.read { try self.use(self.snapshot(key, in: $0)) }
    }

    func readNow(_ key: QueryKey) throws -> QuerySnapshot {
        try database.core.readNow { try use(snapshot(key, in: $0)) }
    }

    func snapshot(_ key: QueryKey, in transaction: StoreTransaction) throws -> QuerySnapshot {
        try effectMemory.withValue { $0 = try $0 ?? EffectMemory.shared(by: transaction) }
        return try QuerySnapshot(key, in: transaction)
    }

    func clearMemory() { effectMemory.current?.removeAll() }

    static func failureToEncode(_ error: any Error) -> MailboatError {
        MailboatError(.invalidRecord, "A query's value does not encode: \(RecordCoding.reason(for: error))")
    }

    static func outlined(_ value: some Encodable) throws -> (json: JSONValue, outline: Outline) {
        do { return try RecordCoding.standard.outlined(value) } catch { throw failureToEncode(error) }
    }

    func encode(_ value: some Encodable) throws -> [UInt8] {
        let json: [UInt8]
        do { json = try RecordCoding.standard.encode(value) } catch { throw Self.failureToEncode(error) }
        guard json.count <= limits.maxBytes else {
            throw MailboatError(
                .limitExceeded, "A query's value is larger than 'cache.queries.maxBytes', which is \(limits.maxBytes).")
        }
        return json
    }

    /// Stores a value that is up to date with the actions that `start` saw delivered.
    func replace(_ start: QuerySnapshot, with json: [UInt8], _ transaction: StoreTransaction) throws {
        try EffectTable(transaction).rebase(
            start.key, on: json, including: start.effects.overlays.filter(\.isDelivered).map(\.note))
        let isPinned = try PinTable(transaction).isPinned(Pin(kind: .query, key: start.key.text))
        try transaction.db.run(
            "INSERT OR REPLACE INTO cache_queries VALUES (?, ?, ?, ?, ?, 0, ?)",
            [
                .text(start.key.text), SQLValue(isPinned), .integer(database.stamp()), SQLValue(json.count),
                .integer(database.now), .utf8(json),
            ])
        try trim(transaction)
    }

    /// Stores a value that only grew by a page, and so is no fresher than it was.
    func extend(_ key: QueryKey, to json: [UInt8], _ transaction: StoreTransaction) throws {
        try EffectTable(transaction).rebase(key, on: json, including: [])
        try transaction.db.run(
            "UPDATE cache_queries SET value = ?, bytes = ?, used = ? WHERE key = ?",
            [.utf8(json), SQLValue(json.count), .integer(database.stamp()), .text(key.text)])
        try trim(transaction)
    }

    func invalidate(under prefix: QueryKey, _ transaction: StoreTransaction) throws {
        try transaction.db.run(
            "UPDATE cache_queries SET invalidated = 1 WHERE key >= ? AND key < ?", Self.range(of: prefix))
        transaction.noteCacheChange()
    }

    func remove(under prefix: QueryKey, sparingPinned: Bool, _ transaction: StoreTransaction) throws {
        try EffectTable(transaction).fileUnderFinalKeys()
        for key in try Self.keys(under: prefix, sparingPinned: sparingPinned, transaction) {
            try remove(key, transaction)
        }
        try EffectTable(transaction).forgetDelivered(where: "subject >= ? AND subject < ?", Self.range(of: prefix))
        transaction.noteCacheChange()
    }

    static func keys(under prefix: QueryKey, sparingPinned: Bool = false, _ transaction: StoreTransaction) throws
        -> [String]
    {
        try transaction.db.all(
            "SELECT key FROM cache_queries WHERE key >= ? AND key < ? AND NOT (pinned AND ?)",
            range(of: prefix) + [SQLValue(sparingPinned)]
        ) { $0.string(0) }
    }

    /// Removes what has expired, and then the least recently used until the rest is within the limits.
    func trim(_ transaction: StoreTransaction) throws {
        try uses.save(transaction)
        try EffectTable(transaction).fileUnderFinalKeys()
        let cutoff = database.now - limits.expiresAfter.microseconds
        var (count, bytes) =
            try transaction.db.first("SELECT count(*), sum(bytes) FROM cache_queries WHERE NOT pinned") {
                ($0.int(0), $0.int64(1))
            } ?? (0, 0)
        let held = holds.current
        var doomed: [String] = []
        let oldestFirst = """
            SELECT key, used, bytes, EXISTS (SELECT 1 FROM action_notes WHERE subject = key AND mutation IS NOT NULL)
            FROM cache_queries WHERE NOT pinned ORDER BY used
            """
        try transaction.db.scan(oldestFirst) { row in
            guard count > limits.maxCount || bytes > limits.maxBytes || row.int64(1) < cutoff else { return false }
            guard held[row.string(0)] == nil, !row.bool(3) else { return true }
            doomed.append(row.string(0))
            count -= 1
            bytes -= row.int64(2)
            return true
        }
        for key in doomed { try remove(key, transaction) }
        try EffectTable(transaction).forgetDelivered(where: "delivered * 1e6 < ?", [.integer(cutoff)])
        transaction.noteCacheChange()
    }

    private func use(_ snapshot: QuerySnapshot) -> QuerySnapshot {
        // There are too few queries for the log to need a commit of its own.
        if snapshot.entry != nil { _ = uses.note(snapshot.key.text, at: database.stamp()) }
        return snapshot
    }

    private func remove(_ key: String, _ transaction: StoreTransaction) throws {
        try transaction.db.run("DELETE FROM cache_queries WHERE key = ?", [.text(key)])
        try transaction.db.run("DELETE FROM action_notes WHERE subject = ? AND mutation IS NULL", [.text(key)])
    }

    /// Every part starts with a printable ASCII character.
    private static func range(of prefix: QueryKey) -> [SQLValue] {
        [.text(prefix.text), .text(prefix.text + "\u{7F}")]
    }
}
