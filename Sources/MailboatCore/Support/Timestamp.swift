import Foundation

/// A moment on both of the device's clocks. The date can be changed and the uptime restarts, so neither alone tells how
/// long ago it was.
struct Timestamp: Codable, Hashable, Sendable {
    private var date: Double
    private var uptime: Double

    init(_ clock: any SyncClock) {
        date = clock.now.timeIntervalSince1970
        uptime = clock.uptime.seconds
    }

    /// Seconds that have surely passed.
    func leastElapsed(_ clock: any SyncClock) -> Double { leastElapsed(until: Timestamp(clock)) }

    func leastElapsed(until now: Timestamp) -> Double {
        now.uptime >= uptime ? now.uptime - uptime : max(now.uptime, now.date - date)
    }

    /// Seconds that have probably passed. After a restart the uptime alone can hide weeks, so the date counts once it is
    /// further ahead than a user would set it.
    func likelyElapsed(_ clock: any SyncClock) -> Double {
        let byDate = clock.now.timeIntervalSince1970 - date
        return max(leastElapsed(clock), byDate > 2 * 86_400 ? byDate : 0)
    }

    /// Seconds that may have passed.
    func mostElapsed(_ clock: any SyncClock) -> Double {
        let now = Timestamp(clock)
        // With the date set back, a restart could hide any span.
        guard now.date >= date - 60 else { return .infinity }
        return max(leastElapsed(until: now), now.date - date)
    }
}

extension Duration {
    var seconds: Double { Double(components.seconds) + Double(components.attoseconds) / 1e18 }
}
