import MailboatCore

/// Runs a store's passes, and tells the user about them.
struct SyncRun: Sendable {
    private static let maxWarnings = 20

    let store: UntypedStore

    func once(_ request: PassRequest) async throws -> ExitStatus {
        let events = store.events
        // A pass that throws gives its counts only as an event.
        async let lastReport = follow(events) { _ in }
        var failure: MailboatError?
        do {
            _ = try await store.sync(request)
        } catch let error as MailboatError where error.isServerTrouble {
            failure = error
        }
        var summary = try await PassSummary(of: store, report: nil, error: failure)
        try await store.close()
        summary.report = try await lastReport
        return try summary.print()
    }

    /// Syncs until `stop` gives an element. The server's failures are retried; the store's own end the run.
    func watch(startingWith request: PassRequest, until stop: AsyncStream<Void>) async throws {
        let events = store.events
        try await withThrowingTaskGroup(of: Void.self) { group in
            group.addTask { try await follow(events, afterPass: summarize) }
            group.addTask {
                for await _ in stop { break }
            }
            // The store's first pass may have ended before anyone listened, and does not accept removals.
            async let _ = store.sync(request)
            defer { group.cancelAll() }
            try await group.next()
        }
        try await store.close()
    }

    private func summarize(_ event: SyncEvent) async throws {
        if let error = event.error, !error.isServerTrouble { throw error }
        try await PassSummary(of: store, report: event.report, error: event.error).print()
    }

    /// Shows progress until the store closes, and returns the last counts.
    @discardableResult
    private func follow(_ events: SyncEvents, afterPass: (SyncEvent) async throws -> Void) async throws -> SyncReport? {
        var progress = ProgressLine()
        defer { progress.clear() }
        var report: SyncReport?
        var warnings = 0
        for await event in events {
            report = event.report ?? report
            if event.kind == .progressed, let report {
                progress.show("Syncing: \(report.pushed) sent, \(report.pulled) received")
            } else if event.kind == .finished || event.kind == .failed, event.report != nil {
                progress.clear()
                warnings = 0
                try await afterPass(event)
            } else if let notice = event.message {
                progress.clear()
                Messages.say(notice)
            } else if let error = event.error, warnings < Self.maxWarnings {
                progress.clear()
                warnings += 1
                Messages.say(error.message)
            }
        }
        return report
    }
}
