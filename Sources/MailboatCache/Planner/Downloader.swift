import MailboatCore
import MailboatSQLite

/// Works through the downloads that the user asked for, oldest first, until they are done.
///
/// A download is a list of steps in `cache_downloads`, so it survives a restart. ``wake()`` starts a loop that goes
/// through the unfinished steps in *rounds*. A round tries each step once. If any failed, the loop backs off and makes
/// another round, and otherwise it sleeps until the next wake.
///
/// Each step runs as a job of ``SharedWork``, with the loop as its waiter. Removing a download dismisses that waiter,
/// which cancels the step. The limit of one job keeps the next step from starting until the cancelled one has returned.
final class Downloader: Sendable {
    /// A step that no download waits for any more.
    struct UnwantedStep: Sendable {
        fileprivate let waiter: Jobs.Waiter
    }

    /// One round's try at a step. A later round must not join a run that was cancelled, since the step may have been
    /// asked for again after that run recorded it as done.
    fileprivate struct StepRun: Hashable {
        let stepID: Int64
        let round: Int
    }

    fileprivate typealias Jobs = SharedWork<StepRun, Void, Void>

    private struct CurrentStep {
        let run: StepRun
        let waiter: Jobs.Waiter
        /// How much of the step is done, from 0 to 1.
        var fraction = 0.0
    }

    private struct State {
        var hasStartedLoop = false
        var current: CurrentStep?
        /// Why each item failed in the latest round that tried it.
        var failures: [String: MailboatError] = [:]
    }

    /// After this many rounds with a failure, only a reconnect, the foreground, another download or the end of a
    /// server's pause starts the next.
    private static let maxFailedRounds = 8

    private let runner: StepRunner
    private let state = Locked(State())
    private let jobs = Jobs(limit: 1, whenAbandoned: .cancel)
    private let loop = TaskSet()
    private let waker = TaskWaker()
    private var database: CacheDatabase { runner.database }

    init(_ runner: StepRunner) { self.runner = runner }

    /// Asks for a round, now or as soon as the one under way has ended.
    func wake() {
        // An app extension leaves downloads to the app.
        guard database.options.content != nil, runner.store.store?.canSync == true else { return }
        let hadStartedLoop = state.withValue { state in
            defer { state.hasStartedLoop = true }
            return state.hasStartedLoop
        }
        if hadStartedLoop {
            waker.wake()
        } else {
            loop.start { [self] in await runRounds() }
        }
    }

    func stop() {
        loop.stop()
        jobs.stop(with: Database.closed)
    }

    // MARK: Adding and removing

    func add(_ name: String, items: [String], levels: [OfflineLevel]) async throws {
        try await database.write { [runner] transaction in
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
            try runner.media.disk.removeReleased(transaction)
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
            try runner.media.disk.removeReleased(transaction)
            return try unwantedStep(transaction)
        }
        if let unwanted { cancel(unwanted) }
    }

    /// The step under way, if no download waits for it any more. Cancel it only after the commit, which may fail.
    func unwantedStep(_ transaction: StoreTransaction) throws -> UnwantedStep? {
        guard let current = state.withValue({ $0.current }) else { return nil }
        if try Self.isWaiting(current.run.stepID, transaction) { return nil }
        return UnwantedStep(waiter: current.waiter)
    }

    func cancel(_ step: UnwantedStep) { jobs.dismiss(step.waiter, with: StepRunner.Released()) }

    // MARK: Progress

    func progress(of name: String, _ transaction: StoreTransaction) throws -> DownloadProgress? {
        let steps = try transaction.db.all(
            """
            SELECT id, item, done, bytes FROM cache_downloads JOIN cache_steps ON id = step
            LEFT JOIN cache_sizes USING (item, rank) WHERE name = ? ORDER BY cache_downloads.rowid
            """, [.text(name)]
        ) { (id: $0.int64(0), item: $0.string(1), isDone: $0.bool(2), bytes: $0.int64(3)) }
        guard !steps.isEmpty else { return nil }
        let state = state.current
        let done = steps.filter(\.isDone)
        let waiting = steps.filter { !$0.isDone }
        var stepsDone = Double(done.count)
        if let current = state.current, waiting.contains(where: { $0.id == current.run.stepID }) {
            stepsDone += current.fraction
        }
        return DownloadProgress(
            completed: done.count, total: steps.count, fraction: stepsDone / Double(steps.count),
            bytes: done.reduce(0) { $0 + $1.bytes },
            missingFiles: try PlanTable(transaction).missingCount(ofDownload: name),
            error: waiting.compactMap { state.failures[$0.item] }.first)
    }

    private func noteFiles(done: Int, of total: Int, in run: StepRun) {
        state.withValue { state in
            // A cancelled step can still report a file after the loop has moved on.
            guard state.current?.run == run else { return }
            // A step is not over with its last file, so the fraction stays below one.
            state.current?.fraction = Double(done) / Double(total + 1)
        }
        database.progress.send(())
    }

    // MARK: Rounds

    private func runRounds() async {
        var backoff = Backoff()
        var round = 0
        while !Task.isCancelled {
            round += 1
            let start = database.clock.uptime
            // A round that throws counts as failed.
            var hasFailed = true
            await database.reporting { hasFailed = try await runRound(round) }
            if hasFailed { backoff.fail(under: database.storeOptions) }

            if hasFailed, backoff.failures < Self.maxFailedRounds {
                await waker.wait(until: backoff.until, on: database.clock)
            } else if hasFailed, let end = runner.media.rateLimits.firstEnd(after: start) {
                // The rounds ran out during a pause, and the server has said when to come back.
                await waker.wait(until: end, on: database.clock)
                backoff = Backoff()
            } else {
                await waker.wait()
                backoff = Backoff()
            }
        }
    }

    /// Tries every waiting step once, and returns whether any failed.
    private func runRound(_ round: Int) async throws -> Bool {
        let steps = try await database.read { transaction in
            try transaction.db.all(
                """
                SELECT id, item, rank, level FROM cache_downloads JOIN cache_steps ON id = step WHERE NOT done
                ORDER BY cache_downloads.rowid
                """
            ) { StoredStep(id: $0.int64(0), item: $0.string(1), level: OfflineLevel($0.int(2), $0.string(3))) }
        }
        // An item's higher levels are of no use without its lower ones, so a failure skips the rest of that item.
        var failedItems = Set<String>()
        for step in steps ?? [] where !failedItems.contains(step.item) {
            try Task.checkCancellation()
            let failure = await attempt(step, inRound: round)
            if failure != nil { failedItems.insert(step.item) }
            state.withValue { state in
                state.current = nil
                state.failures[step.item] = failure
            }
            database.progress.send(())
        }
        state.withValue { state in
            state.failures = state.failures.filter { failedItems.contains($0.key) }
        }
        return !failedItems.isEmpty
    }

    /// Returns why the step failed, or nil if it was fetched or is no longer wanted.
    private func attempt(_ step: StoredStep, inRound round: Int) async -> MailboatError? {
        let run = StepRun(stepID: step.id, round: round)
        // Joining under the lock means that the step cannot be running before `unwantedStep` can find it.
        let waiter = state.withValue { state in
            let waiter = jobs.join(run, request: ()) { [self] _ in try await fetch(step, as: run) }
            state.current = CurrentStep(run: run, waiter: waiter)
            return waiter
        }
        do {
            try await jobs.value(for: waiter)
            return nil
        } catch {
            if Task.isCancelled || error is StepRunner.Released { return nil }
            return MailboatError(wrapping: error)
        }
    }

    private func fetch(_ step: StoredStep, as run: StepRun) async throws {
        // This asks on the writer's queue, so that a removal either came before it or finds the step under way.
        guard try await database.write({ try Self.isWaiting(step.id, $0) }) else { throw StepRunner.Released() }
        _ = try await runner.run(step, priority: .high, skipsRefusedFiles: true) { [self] done, total in
            noteFiles(done: done, of: total, in: run)
        }
    }

    private static func isWaiting(_ stepID: Int64, _ transaction: StoreTransaction) throws -> Bool {
        try transaction.db.exists("SELECT 1 FROM cache_downloads WHERE step = ? AND NOT done", [.integer(stepID)])
    }
}
