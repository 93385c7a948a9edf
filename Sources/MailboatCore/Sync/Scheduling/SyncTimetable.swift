/// When the next pass is due, and what it should do. It reads no clock: every time is an uptime that it is given.
struct SyncTimetable {

    private let options: StoreOptions
    /// Asked for by a write, which waits out a backoff.
    private var wantsPush = false
    /// Asked for by opening, reconnecting or the like, which wait only for a pause that the server set.
    private var wantsAll = true
    /// The server announced a change, which also waits out a backoff.
    private var wantsPull = false
    private var nextTimer = Duration.zero
    private var pauseEnd = Duration.zero
    /// The app is about to be suspended, so no retry or timer may start a pass before this.
    private var restEnd = Duration.zero
    private var server = Backoff()
    private var pulls = Backoff()
    private var writes: [Int64: Backoff] = [:]

    init(options: StoreOptions) { self.options = options }

    /// Returns whether that is news.
    mutating func noteWrite() -> Bool {
        defer { (wantsPush, restEnd) = (true, .zero) }
        return !wantsPush || restEnd > .zero
    }

    mutating func noteAnnouncement() { wantsPull = true }
    mutating func bringForward() { (wantsAll, restEnd) = (true, .zero) }
    mutating func rest(at now: Duration) { restEnd = now + options.syncInterval }

    /// A backoff would outlast the app's time in the background, so what is waiting gets one attempt now.
    mutating func noteBackground() {
        if server.failures > 0 || !writes.isEmpty { bringForward() }
    }

    var nextPass: Duration { max(nextWanted, restEnd) }

    private var nextWanted: Duration {
        if wantsAll { return pauseEnd }
        if server.failures > 0 { return max(server.until, pauseEnd) }
        if wantsPush || wantsPull { return pauseEnd }
        let retries = writes.values.map(\.until) + (pulls.failures > 0 ? [pulls.until] : [])
        return max(min(nextTimer, retries.min() ?? nextTimer), pauseEnd)
    }

    /// Starts a pass, which does at least what `asked` does. Returns it with the writes that must go on resting.
    mutating func begin(_ asked: PassRequest?, at now: Duration) -> (request: PassRequest, resting: Set<Int64>) {
        if let asked, asked.load != nil { return (asked, []) }
        var request = PassRequest(
            listsAll: wantsAll || wantsPull || now >= nextTimer || server.failures > 0
                || (pulls.failures > 0 && now >= pulls.until),
            ignoresBackoff: wantsAll)
        if let asked { request.include(asked) }
        (wantsAll, wantsPush, wantsPull, restEnd) = (false, false, false, .zero)
        return (request, request.ignoresBackoff ? [] : Set(writes.filter { $0.value.until > now }.keys))
    }

    mutating func end(_ request: PassRequest, resting: Set<Int64>, outcome: PassOutcome, at now: Duration) {
        pauseEnd = outcome.pause.map { now + $0 } ?? .zero
        guard request.load == nil else { return }
        if request.listsAll { nextTimer = now + options.syncInterval }
        server = outcome.isServerFailing ? next(after: server, at: now) : Backoff()
        if outcome.hasPullFailed { pulls = next(after: pulls, at: now) } else if request.listsAll { pulls = Backoff() }
        let earlier = writes
        writes = writes.filter { resting.contains($0.key) }
        for id in outcome.failedWrites { writes[id] = next(after: earlier[id] ?? Backoff(), at: now) }
    }

    private func next(after backoff: Backoff, at now: Duration) -> Backoff {
        var backoff = backoff
        backoff.fail(at: now, policy: options.retry, random: options.random)
        return backoff
    }
}
