/// Waits for a backend's announcements. One only starts a pass, so one that is missed costs time and nothing else.
struct ServerListener: Sendable {
    private static let leastGap = Duration.milliseconds(250)

    let backend: any SyncBackend
    let account: AccountGuard
    let options: StoreOptions
    let announce: @Sendable (PullTargets) -> Void

    /// Runs until its task is cancelled.
    func run() async {
        var backoff = Backoff()
        while !Task.isCancelled {
            // A server that answers at once must not be asked in a tight loop.
            var nextCall = options.clock.uptime + Self.leastGap
            do {
                announce(
                    try await options.clock.answer(within: nil) { try await account.running(backend.nextAnnouncement) })
                backoff = Backoff()
            } catch {
                backoff.fail(asked: (error as? BackendError)?.retryAfter, under: options)
                nextCall = backoff.until
            }
            if nextCall > options.clock.uptime { await TaskWaker().wait(until: nextCall, on: options.clock) }
            if backoff.failures > 0 { announce(.everything) }
        }
    }
}
