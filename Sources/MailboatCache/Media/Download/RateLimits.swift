import MailboatCore

/// Remembers which servers have asked for a pause, by a 429 or a `Retry-After`, so that they get no request during it.
///
/// ``Download`` calls ``check(_:)`` before each request and ``note(_:from:)`` after each reply. Either may throw a
/// ``Pause``, which ends the download and frees its place for another server's. ``DownloadQueue`` then waits out a
/// short pause for its caller, and ``Downloader`` comes back after a long one. Times are the clock's uptime.
final class RateLimits: Sendable {
    /// The server is to get no request yet.
    struct Pause: Error {
        let until: Duration
        /// What a caller who does not wait is told.
        let failure: BackendError
    }

    private struct Server {
        var backoff = Backoff()
        var pause: Pause?
    }

    /// With more servers than this, those whose pauses are over are forgotten.
    private static let maxIdleServers = 256

    private let options: StoreOptions
    private let servers = Locked<[String: Server]>([:])

    init(_ options: StoreOptions) { self.options = options }

    func check(_ origin: Origin) throws {
        guard let pause = servers.withValue({ $0[origin.description]?.pause }) else { return }
        if options.clock.uptime < pause.until { throw pause }
    }

    /// Notes how a reply was classified, and throws if it asks for a pause.
    func note(_ failure: BackendError?, from origin: Origin) throws {
        let now = options.clock.uptime
        let name = origin.description
        try servers.withValue { servers in
            var server = servers[name] ?? Server()
            let current = server.pause.flatMap { now < $0.until ? $0 : nil }
            guard let failure, failure.kind == .throttled || failure.retryAfter != nil else {
                // A reply to a request from before the pause does not end it.
                if current == nil { servers[name] = nil }
                return
            }
            // Requests that were under way together are refused together, which counts as once.
            if let current, now + (failure.retryAfter ?? .zero) <= current.until { throw current }
            server.backoff.fail(at: now, asked: failure.retryAfter, policy: options.retry, random: options.random)
            let pause = Pause(until: server.backoff.until, failure: failure)
            server.pause = pause
            if servers.count >= Self.maxIdleServers { servers = servers.filter { now < $0.value.backoff.until } }
            servers[name] = server
            throw pause
        }
    }

    /// When the first of the pauses that were not over at `time` ends.
    func firstEnd(after time: Duration) -> Duration? {
        servers.withValue { $0.values.map(\.backoff.until).filter { $0 > time }.min() }
    }
}
