import MailboatCore
import MailboatSQLite

/// Works through the downloads that the user asked for, oldest first, until they are done.
final class Downloader: Sendable {
    private struct State {
        var isRunning = false
        var current: (step: StoredStep, task: Task<Int64, any Error>?, fraction: Double)?
        var failures: [String: MailboatError] = [:]
    }

    /// After this many rounds with a failure, only a reconnect, the foreground or another download starts the next.
    private static let maxRounds = 8

    private let runner: StepRunner
    private let state = Locked(State())
    private let waker = TaskWaker()
    private let tasks = TaskSet()
    private var database: CacheDatabase { runner.database }

    init(_ runner: StepRunner) { self.runner = runner }

    func wake() {
        // An app extension leaves downloads to the app.
        guard database.options.content != nil, runner.store.store?.canSync == true else { return }
        let wasRunning = state.withValue { state in
            defer { state.isRunning = true }
            return state.isRunning
        }
        if wasRunning { waker.wake() } else { tasks.start { [self] in await work() } }
    }

    func stop() { tasks.stop() }

    func add(_ name: String, items: [String], levels: [OfflineLevel]) async throws {
        try await database.write { transaction in
            try transaction.db.run("DELETE FROM cache_downloads WHERE name = ?", [.text(name)])
            // Every item gets its lowest level before any gets the next.
            for level in levels.sorted() {
                for item in items {
                    let step = try PlanTable(transaction).step(item, level, planned: false)
                    try transaction.db.run(
                        "INSERT OR IGNORE INTO cache_downloads VALUES (?, ?, 0)", [.text(name), .integer(step.id)])
                }
            }
            try PlanTable(transaction).releaseUnwanted()
        }
        state.withValue { for item in items { $0.failures[item] = nil } }
        database.progress.send(())
        wake()
    }

    func remove(_ name: String, keepingFinished: Bool) async throws {
        let unwanted = try await database.write { [self] transaction in
            try transaction.db.run(
                "DELETE FROM cache_downloads WHERE name = ? AND NOT (done AND ?)",
                [.text(name), SQLValue(keepingFinished)])
            try PlanTable(transaction).releaseUnwanted()
            return try unwantedTask(transaction)
        }
        unwanted?.cancel()
    }

    /// The step under way, if no download waits for it any more. Cancel it after the commit.
    func unwantedTask(_ transaction: StoreTransaction) throws -> Task<Int64, any Error>? {
        guard let current = state.withValue({ $0.current }) else { return nil }
        return try Self.isWaiting(current.step, transaction) ? nil : current.task
    }

    func progress(of name: String, _ transaction: StoreTransaction) throws -> DownloadProgress? {
        let steps = try transaction.db.all(
            """
            SELECT id, item, done, bytes FROM cache_downloads JOIN cache_steps ON id = step
            LEFT JOIN cache_sizes USING (item, rank) WHERE name = ? ORDER BY cache_downloads.rowid
            """, [.text(name)]
        ) { (id: $0.int64(0), item: $0.string(1), isDone: $0.bool(2), bytes: $0.int64(3)) }
        guard !steps.isEmpty else { return nil }
        let (current, failures) = state.withValue { ($0.current, $0.failures) }
        let (done, waiting) = (steps.filter(\.isDone), steps.filter { !$0.isDone })
        let part = waiting.contains { $0.id == current?.step.id } ? current?.fraction ?? 0 : 0
        return DownloadProgress(
            completed: done.count, total: steps.count, fraction: (Double(done.count) + part) / Double(steps.count),
            bytes: done.reduce(0) { $0 + $1.bytes }, error: waiting.compactMap { failures[$0.item] }.first)
    }

    private func work() async {
        var backoff = Backoff()
        while !Task.isCancelled {
            var hasFailed = true
            await database.reporting { hasFailed = try await round() }
            if hasFailed { backoff.fail(under: database.storeOptions) }
            let retries = hasFailed && backoff.failures < Self.maxRounds
            await waker.wait(until: retries ? backoff.until : nil, on: database.clock)
            if !retries { backoff = Backoff() }
        }
    }

    /// Tries every waiting step once, and returns whether any failed.
    private func round() async throws -> Bool {
        let steps = try await database.read { transaction in
            try transaction.db.all(
                """
                SELECT id, item, rank, level FROM cache_downloads JOIN cache_steps ON id = step WHERE NOT done
                ORDER BY cache_downloads.rowid
                """
            ) { StoredStep(id: $0.int64(0), item: $0.string(1), level: OfflineLevel($0.int(2), $0.string(3))) }
        }
        var failed = Set<String>()
        for step in steps ?? [] where !failed.contains(step.item) {
            try Task.checkCancellation()
            let failure = await fetch(step)
            if failure != nil { failed.insert(step.item) }
            state.withValue { ($0.current, $0.failures[step.item]) = (nil, failure) }
            database.progress.send(())
        }
        state.withValue { $0.failures = $0.failures.filter { failed.contains($0.key) } }
        return !failed.isEmpty
    }

    private func fetch(_ step: StoredStep) async -> MailboatError? {
        let task = state.withValue { state in
            let task = Task { [self] in
                // Asked on the writer's queue, so that a cancellation either came before this or finds the task.
                guard try await database.write({ try Self.isWaiting(step, $0) }) else { throw StepRunner.Released() }
                return try await runner.run(step, priority: .high) { [self] done, total in
                    // The step is not over with its last file.
                    self.state.withValue { $0.current?.fraction = Double(done) / Double(total + 1) }
                    database.progress.send(())
                }
            }
            state.current = (step, task, 0)
            return task
        }
        let result = await withTaskCancellationHandler {
            await task.result
        } onCancel: {
            task.cancel()
        }
        guard case .failure(let error) = result, !task.isCancelled, !(error is StepRunner.Released) else { return nil }
        return StepRunner.failure(error)
    }

    private static func isWaiting(_ step: StoredStep, _ transaction: StoreTransaction) throws -> Bool {
        try transaction.db.exists("SELECT 1 FROM cache_downloads WHERE step = ? AND NOT done", [.integer(step.id)])
    }
}
