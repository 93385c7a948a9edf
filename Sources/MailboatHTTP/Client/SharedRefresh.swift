import MailboatCore

/// Runs one refresh for all the requests that were refused with the same credentials.
final class SharedRefresh: Sendable {
    private struct State {
        var completed: UInt64 = 0
        /// The refresh that is running, or else the last one.
        var latest: Promise<Void>?
        var isRunning = false
    }

    private let work: @Sendable () async throws -> Void
    private let state = Locked(State())

    init(_ work: @escaping @Sendable () async throws -> Void) { self.work = work }

    /// Read this before the credentials, and pass it to ``complete(_:)`` if they are refused.
    var round: UInt64 { state.withValue { $0.completed } }

    /// Waits for the refresh that ends `round`, starting it if need be. Cancelling only stops the waiting.
    func complete(_ round: UInt64) async throws {
        let refresh = state.withValue { state in
            if let latest = state.latest, state.isRunning || round != state.completed { return latest }
            let refresh = Promise<Void>()
            state.latest = refresh
            state.isRunning = true
            // It is no child task, since cancelling it halfway could spend a refresh token and lose its successor.
            Task { await run(refresh) }
            return refresh
        }
        try await refresh.value()
    }

    private func run(_ refresh: Promise<Void>) async {
        var result: Result<Void, any Error> = .success(())
        do { try await work() } catch { result = .failure(error) }
        state.withValue { state in
            state.completed += 1
            state.isRunning = false
        }
        refresh.resolve(result)
    }
}
