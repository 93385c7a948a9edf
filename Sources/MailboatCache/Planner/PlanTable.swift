import MailboatCore
import MailboatSQLite

/// One level of one item, which a plan or a download wants. It owns pins.
struct StoredStep: Sendable {
    let id: Int64
    let item: String
    let level: OfflineLevel
}

/// The steps that are wanted, who wants them, and how far they are.
struct PlanTable {
    /// A size that is older than this may be far off, and would keep an item out for good.
    private static let sizeLifetime = Duration.seconds(30 * 86_400)

    let transaction: StoreTransaction
    private var db: Connection { transaction.db }
    private var pins: PinTable { PinTable(transaction) }

    init(_ transaction: StoreTransaction) { self.transaction = transaction }

    /// The step's row, which is added if need be.
    func step(_ item: String, _ level: OfflineLevel, planned: Bool) throws -> StoredStep {
        let id = try db.first(
            """
            INSERT INTO cache_steps (item, rank, level, planned) VALUES (?, ?, ?, ?)
            ON CONFLICT DO UPDATE SET level = excluded.level, planned = max(planned, excluded.planned) RETURNING id
            """, [.text(item), SQLValue(level.rank), .text(level.description), SQLValue(planned)]
        ) { $0.int64(0) }
        return StoredStep(id: id ?? 0, item: item, level: level)
    }

    func exists(_ step: StoredStep) throws -> Bool {
        try db.exists("SELECT 1 FROM cache_steps WHERE id = ?", [.integer(step.id)])
    }

    /// Makes `plan` the plan. Returns its steps in order, and how many others were released.
    func adopt(_ plan: OfflinePlan) throws -> (steps: [StoredStep], released: Int) {
        try db.run("UPDATE cache_steps SET planned = 0")
        let steps = try plan.turns.map(plan.step).map { try step($0.item, $0.step.level, planned: true) }
        return (steps, try releaseUnwanted())
    }

    func unplan(_ step: StoredStep) throws {
        try db.run("UPDATE cache_steps SET planned = 0 WHERE id = ?", [.integer(step.id)])
        try releaseUnwanted(step.id...step.id)
    }

    /// Releases the steps that neither the plan nor a download wants.
    @discardableResult
    func releaseUnwanted(_ range: ClosedRange<Int64> = 0...Int64.max) throws -> Int {
        let ids = try db.all(
            """
            DELETE FROM cache_steps WHERE id BETWEEN ? AND ? AND NOT planned
            AND NOT EXISTS (SELECT 1 FROM cache_downloads WHERE step = cache_steps.id) RETURNING id
            """, [.integer(range.lowerBound), .integer(range.upperBound)]
        ) { $0.int64(0) }
        for id in ids {
            try keepOnly([], of: id)
            try setMissing([], of: id)
        }
        transaction.noteCacheChange()
        return ids.count
    }

    func removeAll() throws {
        try db.execute("DELETE FROM cache_downloads; UPDATE cache_steps SET planned = 0")
        try releaseUnwanted()
    }

    /// Has downloads fetch their files again, as the media folder has gone.
    func reopenMediaDownloads() throws {
        try db.run(
            "UPDATE cache_downloads SET done = 0 WHERE step IN (SELECT owner FROM cache_pins WHERE kind = ?)",
            [.integer(Pin.Kind.media.rawValue)])
        transaction.noteCacheChange()
    }

    /// Records that a step was fetched whole, and consists of `used`.
    func complete(_ step: StoredStep, used: Set<Pin>, disk: DiskTier) throws -> Int64 {
        let now = SQLValue.integer(disk.database.now)
        try keepOnly(used, of: step.id)
        try db.run(
            "UPDATE cache_steps SET since = coalesce(since, ?1), updated = ?1 WHERE id = ?2", [now, .integer(step.id)])
        try db.run("UPDATE cache_downloads SET done = 1 WHERE step = ?", [.integer(step.id)])
        let bytes = try size(of: step, disk: disk)
        try remember(bytes, asSizeOf: step, now: disk.database.now)
        try disk.removeReleased(transaction)
        transaction.noteCacheChange()
        return bytes
    }

    /// Records the files that a step was finished without.
    func setMissing(_ files: Set<Pin>, of stepID: Int64) throws {
        try db.run("DELETE FROM cache_missing WHERE step = ?", [.integer(stepID)])
        for file in files {
            try db.run("INSERT INTO cache_missing VALUES (?, ?)", [.integer(stepID), .text(file.key)])
        }
    }

    /// How many files a download's finished steps went without, and have not arrived since.
    func missingCount(ofDownload name: String) throws -> Int {
        try db.first(
            """
            SELECT count(DISTINCT key) FROM cache_downloads JOIN cache_missing USING (step) WHERE name = ? AND done
            AND NOT EXISTS (SELECT 1 FROM cache_media WHERE cache_media.key = cache_missing.key AND complete = 1)
            """, [.text(name)]
        ) { $0.int(0) } ?? 0
    }

    func remember(_ bytes: Int64, asSizeOf step: StoredStep, now: Int64) throws {
        try db.run(
            "INSERT OR REPLACE INTO cache_sizes VALUES (?, ?, ?, ?)",
            [.text(step.item), SQLValue(step.level.rank), .integer(bytes), .integer(now)])
    }

    /// What the lower levels of a step's item hold.
    func pins(below step: StoredStep) throws -> Set<Pin> {
        let lower = try db.all(
            "SELECT id FROM cache_steps WHERE item = ? AND rank < ?", [.text(step.item), SQLValue(step.level.rank)]
        ) { $0.int64(0) }
        return Set(try lower.flatMap { try pins.pins(of: $0).map(\.pin) })
    }

    /// What a step's pins hold now, apart from what the item's lower levels hold too.
    func size(of step: StoredStep, disk: DiskTier) throws -> Int64 {
        let counted = try pins(below: step)
        return try pins.pins(of: step.id).filter { !counted.contains($0.pin) }.reduce(0) { total, entry in
            try total
                + (entry.pin.kind == .scope
                    ? transaction.byteCount(of: entry.pin.scope) : size(of: entry.pin, disk) ?? 0)
        }
    }

    func knownSizes(now: Int64) throws -> [String: [Int: Int64]] {
        var sizes: [String: [Int: Int64]] = [:]
        try db.scan("SELECT item, rank, bytes FROM cache_sizes WHERE measured >= ?", [Self.sizeCutoff(now)]) { row in
            sizes[row.string(0), default: [:]][row.int(1)] = row.int64(2)
            return true
        }
        return sizes
    }

    func forgetOldSizes(now: Int64) throws {
        try db.run("DELETE FROM cache_sizes WHERE measured < ?", [Self.sizeCutoff(now)])
    }

    /// An item's steps from the lowest, up to the first that was never fetched whole.
    func fetchedSteps(of item: String) throws -> [(step: StoredStep, availability: OfflineAvailability)] {
        var steps: [(step: StoredStep, availability: OfflineAvailability)] = []
        try db.scan(
            "SELECT id, rank, level, since, updated FROM cache_steps WHERE item = ? ORDER BY rank", [.text(item)]
        ) { row in
            guard let since = row.optionalInt64(3) else { return false }
            let step = StoredStep(id: row.int64(0), item: item, level: OfflineLevel(row.int(1), row.string(2)))
            steps.append((step, OfflineAvailability(level: step.level, since: since, updated: row.int64(4))))
            return true
        }
        return steps
    }

    /// Whether all that a step needed when it was fetched is still on the device.
    func isWhole(_ step: StoredStep, disk: DiskTier) throws -> Bool {
        try pins.pins(of: step.id).allSatisfy { try !$0.isRequired || isKept($0.pin, disk: disk) }
    }

    /// Whether something is on the device, and safe from eviction.
    func isKept(_ pin: Pin, disk: DiskTier) throws -> Bool {
        try pins.isPinned(pin) && (pin.kind == .scope ? transaction.isLoaded(pin.scope) : size(of: pin, disk) != nil)
    }

    /// Nil if the query or file is not on the device.
    private func size(of pin: Pin, _ disk: DiskTier) throws -> Int64? {
        if pin.kind == .media { return try disk.table(transaction).presentEntry(pin.key)?.bytes }
        return try db.first("SELECT bytes FROM cache_queries WHERE key = ?", [.text(pin.key)]) { $0.int64(0) }
    }

    private func keepOnly(_ kept: Set<Pin>, of owner: Int64) throws {
        for (pin, _) in try pins.pins(of: owner) where !kept.contains(pin) { try pins.remove(pin, owner: owner) }
    }

    private static func sizeCutoff(_ now: Int64) -> SQLValue { .integer(now - sizeLifetime.microseconds) }
}
