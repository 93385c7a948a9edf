import MailboatCore

/// Has the app fetch a step, and records it.
struct StepRunner: Sendable {
    /// Nothing wants the step any more.
    struct Released: Error {}

    let database: CacheDatabase
    let store: WeakStore
    let queries: QueryCache
    let media: MediaCache

    func checkSetUp() throws {
        guard database.options.content != nil else {
            throw MailboatError(
                .invalidConfiguration, "Set 'options.cache.content', which says how an item is fetched.")
        }
    }

    /// Returns the step's real size. No file goes at more than `priority`.
    ///
    /// - Throws: ``OverBudget`` as soon as the step is known to have more than `maxBytes`.
    func run(
        _ step: StoredStep, priority: MediaPriority, maxBytes: Int64 = .max, skipsRefusedFiles: Bool = false,
        onFile: @escaping @Sendable (Int, Int) -> Void = { _, _ in }
    ) async throws -> Int64 {
        let counted = try await database.read { try PlanTable($0).pins(below: step) } ?? []
        let budget = Locked(StepBudget(limit: maxBytes, counted: counted))
        let job = ContentFetcher.Job(
            priority: priority, budget: budget, skipsRefusedFiles: skipsRefusedFiles, onFile: onFile)
        let fetcher = try ContentFetcher(step: step, runner: self, job: job)
        var outcome: Result<Void, any Error> = .success(())
        do {
            try await database.asAccount { try await database.options.content?(step.item, step.level, fetcher) }
        } catch {
            outcome = .failure(error)
        }
        // The app may have caught the fetcher's error, or thrown one of its own in its place.
        try budget.current.check()
        try outcome.get()
        try Task.checkCancellation()
        return try await database.write { transaction in
            guard try PlanTable(transaction).exists(step) else { throw Released() }
            try PlanTable(transaction).setMissing(fetcher.refused, of: step.id)
            return try PlanTable(transaction).complete(step, used: fetcher.used, disk: media.disk)
        }
    }

    /// Fetches a plan in order. Real sizes replace the estimates as they become known, so the budget holds regardless.
    ///
    /// Once cancelled it fetches no more, but still goes through the steps, to release those that no longer fit.
    func fetch(_ plan: OfflinePlan) async throws -> PlanReport {
        let start = database.clock.uptime
        let (steps, released) = try await database.write { transaction in
            try PlanTable(transaction).forgetOldSizes(now: database.now)
            let adopted = try PlanTable(transaction).adopt(plan)
            try media.disk.removeReleased(transaction)
            return adopted
        }
        var report = PlanReport(released: released)
        var tooLarge = Set<String>()
        for (step, turn) in zip(steps, plan.turns) {
            let room = plan.budget - report.bytes
            var bytes: Int64?
            if !tooLarge.contains(step.item), plan.step(turn).step.estimatedBytes <= room {
                bytes = try await fetch(step, within: room, into: &report)
            }
            if let bytes, bytes <= room {
                report.bytes += bytes
            } else {
                tooLarge.insert(step.item)
                report.released += 1
                try await release(step, measuredAt: bytes)
            }
        }
        try Task.checkCancellation()
        report.duration = database.clock.uptime - start
        return report
    }

    /// Returns what the step holds, also if it failed. For one that passed `room`, that is as much as is known of it.
    private func fetch(_ step: StoredStep, within room: Int64, into report: inout PlanReport) async throws -> Int64 {
        if report.failures[step.item] == nil, !Task.isCancelled {
            do {
                let bytes = try await run(step, priority: .low, maxBytes: room)
                report.fetched += 1
                return bytes
            } catch let excess as OverBudget {
                return excess.bytes
            } catch {
                guard !database.isStopped else { throw Database.closed }
                if !(error is Released) { report.failures[step.item] = MailboatError(wrapping: error) }
            }
        }
        return try await database.read { try PlanTable($0).size(of: step, disk: media.disk) } ?? 0
    }

    /// The size is remembered, so that the next plan passes the step over and does not fetch it again.
    private func release(_ step: StoredStep, measuredAt bytes: Int64?) async throws {
        try await database.write { transaction in
            if let bytes { try PlanTable(transaction).remember(bytes, asSizeOf: step, now: database.now) }
            try PlanTable(transaction).unplan(step)
            try media.disk.removeReleased(transaction)
        }
    }
}
