import MailboatCore

/// Runs at most one fetch for each key, for all who want it.
final class QueryFetcher: Sendable {
    /// What a key's fetch is doing, or how the last one ended.
    struct Progress: Sendable {
        var status = QueryFetchStatus.idle
        var failures = 0
        var error: (any Error)?
        /// How many fetches have ended, which also tells one error from the next.
        var endings = 0
    }

    enum Reason { case stale, invalidated, delivered }

    struct Flight {
        let call: QueryCall
        let waker = TaskWaker()
        var waiters: [(promise: Promise<Void>, waitsOffline: Bool)] = []
        /// Someone asked outright, so the next attempt is made whatever the host says.
        var isForced = false
        var isResting = false
        /// The entry was set, removed or invalidated during this attempt, whose answer may be older than that.
        var isSuperseded = false
        /// Its answer is being stored, and may be on screen already.
        var hasLanded = false
    }

    struct Slot {
        var progress = Progress()
        var flight: Flight?
        var observers: [(waker: TaskWaker, call: QueryCall)] = []
    }

    let database: CacheDatabase
    let entries: QueryEntries
    let slots = Locked<[QueryKey: Slot]>([:])
    /// How often the outbox has drained after a reconnect. A paused fetch waits for this to rise.
    let resumptions = Locked(0)
    private let tasks = TaskSet()

    init(_ database: CacheDatabase, entries: QueryEntries) {
        self.database = database
        self.entries = entries
    }

    func progress(of key: QueryKey) -> Progress { slots.withValue { $0[key]?.progress } ?? Progress() }

    func isPaused(_ call: QueryCall) -> Bool {
        call.pausesOffline && !database.storeOptions.connectivity.mayReachServer
    }

    // MARK: Observers

    func addObserver(_ waker: TaskWaker, of call: QueryCall) {
        entries.hold(call.key)
        change(call.key) { $0.observers.append((waker, call)) }
    }

    func removeObserver(_ waker: TaskWaker, of key: QueryKey) {
        entries.release(key)
        leave(key) { $0.observers.removeAll { $0.waker === waker } }
    }

    func wakeObservers() {
        for observer in slots.withValue({ $0.values.flatMap(\.observers) }) { observer.waker.wake() }
    }

    /// Fetches the observed queries that need it.
    func refreshObserved(_ reason: Reason, under prefix: QueryKey = []) {
        for key in slots.withValue({ Array($0.keys) }) where key.starts(with: prefix) {
            refreshObserved(reason, key: key)
        }
    }

    func refreshObserved(_ reason: Reason, key: QueryKey) {
        // A fetch under way looks again when it lands.
        guard let slot = slots.withValue({ $0[key] }), slot.flight == nil,
            let call = slot.observers.map(\.call).min(by: { $0.staleAfter < $1.staleAfter })
        else { return }
        tasks.start { [self] in
            await database.reporting {
                let snapshot = try await entries.read(key)
                let isDue =
                    switch reason {
                    case .stale: call.isStale(snapshot, now: database.now)
                    case .invalidated: snapshot.isInvalidated
                    case .delivered: snapshot.overlays.contains(where: \.isDelivered)
                    }
                if isDue, !snapshot.isProvisional { start(call, unlessFetchedSince: slot.progress) }
            }
        }
    }

    // MARK: Starting and stopping

    /// Starts a fetch unless one is under way, or one has ended since the caller found the entry stale.
    func start(_ call: QueryCall, unlessFetchedSince earlier: Progress) {
        if progress(of: call.key).endings <= earlier.endings { _ = join(call, nil, isForced: false) }
    }

    /// Waits for a fetch. A forced one is tried even offline, and throws where another would pause.
    func fetch(_ call: QueryCall, isForced: Bool) async throws {
        var hasJoinedItsKind = false
        while !hasJoinedItsKind {
            let promise = Promise<Void>()
            hasJoinedItsKind = join(call, promise, isForced: isForced)
            defer { leave(call.key) { $0.flight?.waiters.removeAll { $0.promise === promise } } }
            try await promise.value()
        }
    }

    /// Call it in the transaction that changes the entries.
    func supersede(under prefix: QueryKey, exactly: Bool = false) {
        slots.withValue { slots in
            for key in slots.keys where exactly ? key == prefix : key.starts(with: prefix) {
                slots[key]?.flight?.isSuperseded = true
            }
        }
    }

    func clearError(of key: QueryKey) { change(key) { $0.progress.error = nil } }

    func resumePaused() {
        resumptions.withValue { $0 += 1 }
        for flight in slots.withValue({ $0.values.compactMap(\.flight) }) { flight.waker.wake() }
    }

    func stop() {
        tasks.stop()
        for key in slots.withValue({ Array($0.keys) }) { finish(key, .failure(Database.closed)) }
    }

    /// Returns false if the fetch under way is for a next page and `call` is not, or the other way round, or if it
    /// had its answer before someone asked outright.
    private func join(_ call: QueryCall, _ promise: Promise<Void>?, isForced: Bool) -> Bool {
        let resumption = resumptions.current
        let isPaused = !isForced && isPaused(call)
        let (isNew, flight) = change(call.key) { slot in
            let isNew = slot.flight == nil
            var flight = slot.flight ?? Flight(call: call)
            if let promise { flight.waiters.append((promise, !isForced)) }
            flight.isForced =
                flight.isForced || (isForced && (isNew || flight.isResting || slot.progress.status == .paused))
            if isNew { (slot.progress.status, slot.progress.failures) = (isPaused ? .paused : .fetching, 0) }
            slot.flight = flight
            return (isNew, flight)
        }
        if isForced, flight.isResting { flight.waker.wake() }
        if isNew {
            entries.hold(call.key)
            tasks.start { [self] in
                defer { entries.release(call.key) }
                await run(call, waker: flight.waker, pausedAt: isPaused ? resumption : nil)
            }
        }
        if database.isStopped { finish(call.key, .failure(Database.closed)) }
        return flight.call.extends == call.extends && !(isForced && flight.hasLanded)
    }

    /// A fetch that rests looks whether anyone still wants it. One that is under way lands in the cache regardless.
    private func leave(_ key: QueryKey, _ remove: (inout Slot) -> Void) {
        let unwanted: Flight? = change(key) { slot in
            remove(&slot)
            return slot.observers.isEmpty && slot.flight?.waiters.isEmpty == true ? slot.flight : nil
        }
        if let unwanted, unwanted.isResting { unwanted.waker.wake() }
    }

    func finish(_ key: QueryKey, _ result: Result<Void, any Error>) {
        let flight = change(key) { slot in
            slot.progress.status = .idle
            slot.progress.error = nil
            slot.progress.endings += 1
            if case .failure(let error) = result {
                slot.progress.error = error
            } else {
                slot.progress.failures = 0
            }
            return slot.flight.take()
        }
        for waiter in flight?.waiters ?? [] { waiter.promise.resolve(result) }
    }

    /// Changes a key's slot, which lasts while it has a fetch or an observer, and wakes its observers.
    @discardableResult
    func change<Result>(_ key: QueryKey, _ body: (inout Slot) -> Result) -> Result {
        let (result, observers) = slots.withValue { slots in
            var slot = slots[key] ?? Slot()
            let result = body(&slot)
            slots[key] = slot.flight == nil && slot.observers.isEmpty ? nil : slot
            return (result, slot.observers)
        }
        for observer in observers { observer.waker.wake() }
        return result
    }
}
