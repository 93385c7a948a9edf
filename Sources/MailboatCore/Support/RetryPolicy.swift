/// How failed attempts are repeated: after a delay that doubles up to a cap, with jitter.
public struct RetryPolicy: Hashable, Sendable {

    /// The longest wait after the first failure.
    public var firstDelay: Duration
    /// The longest wait after any failure, unless the server asks for more.
    public var maxDelay: Duration
    /// How often the server may fail a write before it becomes a ``SyncIssue``, or nil to retry for ever.
    /// Time offline uses up no attempts.
    public var maxAttempts: Int?

    /// Creates a policy.
    public init(firstDelay: Duration = .seconds(1), maxDelay: Duration = .seconds(300), maxAttempts: Int? = nil) {
        self.firstDelay = firstDelay
        self.maxDelay = maxDelay
        self.maxAttempts = maxAttempts
    }

}

/// Counts the failures of one thing in a row, and says when to try it again. Make a new one after a success.
package struct Backoff: Sendable {
    /// A wrong `Retry-After` must not stop anything for good.
    package static let longestAskedWait = Duration.seconds(86_400)
    private static let maxDoublings = 30

    package private(set) var failures = 0
    /// The uptime before which there should be no further attempt.
    package private(set) var until = Duration.zero

    package init() {}

    /// Notes a failure at the uptime `now`. A wait that the server `asked` for stands if it is the longer.
    package mutating func fail(at now: Duration, asked: Duration? = nil, policy: RetryPolicy, random: RandomSource) {
        let ceiling = min(policy.firstDelay * (1 << min(failures, Self.maxDoublings)), policy.maxDelay)
        // Devices that lost the server together must not all return together.
        let delay = ceiling * random.fraction(in: 0.5...1)
        failures += 1
        until = now + max(delay, min(asked ?? .zero, Self.longestAskedWait))
    }
}
