import Foundation

/// The source of time for timers and backoff. Tests pass a clock that they move by hand.
public protocol SyncClock: Sendable {
    /// The date, which a user can set to anything.
    var now: Date { get }
    /// The time since the device started, which never steps back and runs on while the device sleeps.
    var uptime: Duration { get }
    /// Suspends until ``uptime`` reaches `deadline`, or throws when the task is cancelled.
    func sleep(until deadline: Duration) async throws
}

/// The device's own clock.
public struct SystemClock: SyncClock {
    /// Creates the clock.
    public init() {}

    /// The date.
    public var now: Date { Date() }
    /// The time since the device started.
    public var uptime: Duration { POSIX.uptime }

    /// Suspends until ``uptime`` reaches `deadline`.
    public func sleep(until deadline: Duration) async throws {
        // The runtime keeps a cancelled sleep in memory until it would have ended. With naps that double, it is kept for
        // about as long as it had lasted.
        var nap = Duration.milliseconds(100)
        repeat {
            try await Task.sleep(for: min(max(deadline - uptime, .zero), nap))
            nap *= 2
        } while uptime < deadline
    }
}
