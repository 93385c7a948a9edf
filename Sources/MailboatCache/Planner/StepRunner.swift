import Foundation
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
    func run(_ step: StoredStep, priority: MediaPriority, onFile: @escaping @Sendable (Int, Int) -> Void = { _, _ in })
        async throws -> Int64
    {
        let fetcher = try ContentFetcher(step: step, runner: self, job: .init(priority: priority, onFile: onFile))
        try await database.options.content?(step.item, step.level, fetcher)
        try Task.checkCancellation()
        return try await database.write { transaction in
            guard try PlanTable(transaction).exists(step) else { throw Released() }
            return try PlanTable(transaction).complete(step, used: fetcher.used, disk: media.disk)
        }
    }

    /// Fetches a plan in order. Real sizes replace the estimates as they become known, so the budget holds regardless.
    func fetch(_ plan: OfflinePlan) async throws -> PlanReport {
        let start = database.clock.uptime
        let (steps, released) = try await database.write { transaction in
            try PlanTable(transaction).forgetOldSizes(now: database.now)
            return try PlanTable(transaction).adopt(plan)
        }
        var report = PlanReport(released: released)
        var tooLarge = Set<String>()
        for (step, turn) in zip(steps, plan.turns) {
            var bytes: Int64?
            if !tooLarge.contains(step.item), plan.step(turn).step.estimatedBytes <= plan.budget - report.bytes {
                bytes = try await fetch(step, into: &report)
            }
            if let bytes, bytes <= plan.budget - report.bytes {
                report.bytes += bytes
            } else {
                tooLarge.insert(step.item)
                report.released += 1
                try await database.write { try PlanTable($0).unplan(step) }
            }
        }
        report.duration = database.clock.uptime - start
        return report
    }

    /// Returns what the step holds, also if it failed.
    private func fetch(_ step: StoredStep, into report: inout PlanReport) async throws -> Int64 {
        if report.failures[step.item] == nil {
            do {
                let bytes = try await run(step, priority: .low)
                report.fetched += 1
                return bytes
            } catch {
                guard !database.isStopped else { throw Database.closed }
                try Task.checkCancellation()
                if !(error is Released) { report.failures[step.item] = Self.failure(error) }
            }
        }
        return try await database.read { try PlanTable($0).size(of: step, disk: media.disk) } ?? 0
    }

    /// An error of the app's own comes from its call of a server, not from storage.
    static func failure(_ error: any Error) -> MailboatError {
        guard !(error is MailboatError), !(error is BackendError) else { return MailboatError(wrapping: error) }
        return MailboatError(error is URLError ? .offline : .serverUnavailable, error.localizedDescription)
    }
}
