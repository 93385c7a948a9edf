/// Runs passes one at a time, when a trigger or a timer asks for one.
final class SyncScheduler: Sendable {
    private struct Waiter {
        let request: PassRequest
        let reply: AsyncThrowingStream<SyncReport, any Error>.Continuation
    }

    private struct State {
        var timetable: SyncTimetable
        var waiters: [Waiter] = []
        var outboxMark: Int64 = 0
        var hasReleasedFiles = false
        var activity = SyncActivity()
        var isStopped = false
        var isOutOfTime = false
    }

    /// How often to look whether another process has finished sending.
    private static let lockRetry = Duration.milliseconds(100)
    private static let interrupted = MailboatError(.interrupted, "The app's time in the background ran out.")

    private let database: Database
    private let backend: any SyncBackend
    private let state: Locked<State>
    private let waker = TaskWaker()
    private let timeUp = TaskWaker()
    private var options: StoreOptions { database.options }

    init(database: Database, backend: any SyncBackend) {
        self.database = database
        self.backend = backend
        state = Locked(State(timetable: SyncTimetable(options: database.options)))
    }

    var activity: SyncActivity { state.withValue { $0.activity } }

    func bringForward() {
        state.withValue { $0.timetable.bringForward() }
        waker.wake()
    }

    func handle(_ event: HostEvent) {
        if options.promptsCatchingUp(event) { bringForward() }
        guard event == .background else { return }
        state.withValue { $0.timetable.noteBackground() }
        waker.wake()
    }

    /// Ends the pass under way, and fails those who wait for one.
    func interrupt() {
        state.withValue {
            $0.isOutOfTime = true
            $0.timetable.rest(at: options.clock.uptime)
        }
        timeUp.wake()
        waker.wake()
    }

    /// Waits for a pass that starts after this call. Cancelling stops only the waiting.
    func sync(_ request: PassRequest) async throws -> SyncReport {
        for try await report in try ask(for: request) { return report }
        throw CancellationError()
    }

    /// Queues a request. The stream gives its report or its error once the pass has let go of the store.
    func ask(for request: PassRequest) throws -> AsyncThrowingStream<SyncReport, any Error> {
        let (replies, reply) = AsyncThrowingStream<SyncReport, any Error>.makeStream()
        try state.withValue {
            guard !$0.isStopped else { throw Database.closed }
            $0.waiters.append(Waiter(request: request, reply: reply))
        }
        waker.wake()
        return replies
    }

    /// Listens for work. Call it before the store is handed out, so that no write is missed.
    func subscribe() -> ChangeHub.Subscription {
        database.hub.listen { [state, waker, host = options.host, isAutomatic = options.syncsAutomatically] changes in
            guard let changes else { return }
            for event in changes.events { host?.log(event) }
            let wakes = state.withValue { state in
                let hasWork = changes.wantsPass || changes.outboxMark ?? 0 > state.outboxMark
                // Waking a task costs as much as a commit, and most writes of a burst bring no pass forward.
                let bringsPassForward = hasWork && state.timetable.noteWrite()
                state.outboxMark = changes.outboxMark ?? state.outboxMark
                state.hasReleasedFiles = state.hasReleasedFiles || changes.releasedFiles
                return (bringsPassForward && isAutomatic) || changes.releasedFiles
            }
            if wakes { waker.wake() }
        }
    }

    /// Runs until its task is cancelled.
    func run() async {
        await withDiscardingTaskGroup { group in
            if options.syncsAutomatically, backend.announcesChanges {
                let listener = ServerListener(backend: backend, options: options) { [state, waker] in
                    state.withValue { $0.timetable.noteAnnouncement() }
                    waker.wake()
                }
                group.addTask { await listener.run() }
            }
            await runPasses()
        }
    }

    private func runPasses() async {
        // Kept from one pass into the next, or the app could be suspended between them with a write still waiting.
        var backgroundTime: (any AnyObject & Sendable)?
        while !Task.isCancelled {
            for waiter in takeWaitersOutOfTime() { waiter.reply.finish(throwing: Self.interrupted) }
            let (due, hasReleasedFiles) = state.withValue { state in
                defer { state.hasReleasedFiles = false }
                let automatic = options.syncsAutomatically ? state.timetable.nextPass : nil
                return (state.waiters.isEmpty ? automatic : .zero, state.hasReleasedFiles)
            }
            if hasReleasedFiles { await removeUnneededFiles() }
            if let due, due <= options.clock.uptime {
                if await !runPassAsSender(holding: &backgroundTime) {
                    backgroundTime = nil
                    await waker.wait(until: options.clock.uptime + Self.lockRetry, on: options.clock)
                }
            } else {
                backgroundTime = nil
                await waker.wait(until: due, on: options.clock)
            }
        }
        let waiters = state.withValue { state in
            state.isStopped = true
            return state.waiters
        }
        for waiter in waiters { waiter.reply.finish(throwing: Database.closed) }
    }

    private func takeWaitersOutOfTime() -> [Waiter] {
        state.withValue { state in
            guard state.isOutOfTime else { return [] }
            defer { (state.isOutOfTime, state.waiters) = (false, []) }
            return state.waiters
        }
    }

    /// Runs a pass in the caller's task, for a simulation that must decide every step's order itself.
    func runPass(_ request: PassRequest) async throws -> SyncReport {
        let outcome = await runPass(asked: request)
        if let error = outcome.error { throw error }
        return outcome.report
    }

    /// Returns false if another process is the sender just now.
    private func runPassAsSender(holding backgroundTime: inout (any AnyObject & Sendable)?) async -> Bool {
        let lock = Result { try SenderLock(database.folder) }
        if case .success(nil) = lock { return false }
        let waiters = state.withValue { state in
            // Those who wait for the same thing share a pass.
            let load = state.waiters.first?.request.load
            defer { state.waiters.removeAll { $0.request.load == load } }
            return state.waiters.filter { $0.request.load == load }
        }
        let asked = waiters.map(\.request).reduce(into: waiters.first?.request) { $0?.include($1) }
        var lockError: MailboatError?
        if case .failure(let error) = lock { lockError = MailboatError(wrapping: error) }
        backgroundTime =
            asked?.hasOwnTime == true ? nil : options.host?.beginActivity { [weak self] in self?.interrupt() }
        let outcome = await runPass(asked: asked, failingWith: lockError)
        if case .success(let lock) = lock { lock?.release() }
        for waiter in waiters {
            if outcome.error == nil { waiter.reply.yield(outcome.report) }
            waiter.reply.finish(throwing: outcome.error)
        }
        return true
    }

    private func runPass(asked: PassRequest?, failingWith error: MailboatError? = nil) async -> PassOutcome {
        let (request, resting) = state.withValue { state in
            state.activity.isSyncing = true
            return state.timetable.begin(asked, at: options.clock.uptime)
        }
        database.hub.publish(ChangeSet(status: true, events: [SyncEvent(.started)]))
        let path = options.connectivity
        var outcome = PassOutcome(error: error, isServerFailing: true)
        if error == nil {
            outcome = await runWhileThereIsTime(
                SyncPass(database: database, backend: backend, request: request, resting: resting))
            await removeUnneededFiles()
        }
        state.withValue { state in
            state.timetable.end(request, resting: resting, outcome: outcome, at: options.clock.uptime)
            state.activity = SyncActivity(
                lastError: outcome.error ?? outcome.report.failures.first,
                answeredPath: outcome.hasReachedServer ? path : state.activity.answeredPath)
        }
        let event = SyncEvent(outcome.error == nil ? .finished : .failed, report: outcome.report, error: outcome.error)
        database.hub.publish(ChangeSet(status: true, events: [event]))
        return outcome
    }

    private func runWhileThereIsTime(_ pass: SyncPass) async -> PassOutcome {
        guard options.host != nil else { return await pass.run() }
        var outcome = PassOutcome()
        await withTaskGroup(of: PassOutcome?.self) { group in
            group.addTask { await pass.run() }
            group.addTask { [self] in
                while !Task.isCancelled, !state.withValue({ $0.isOutOfTime }) { await timeUp.wait() }
                return nil
            }
            for await result in group {
                group.cancelAll()
                outcome = result ?? outcome
            }
        }
        // A pass takes any cancellation for the store closing.
        if outcome.error == Database.closed, state.withValue({ $0.isOutOfTime }) { outcome.error = Self.interrupted }
        return outcome
    }

    private func removeUnneededFiles() async {
        guard !Task.isCancelled else { return }
        do { try await FileStaging(database: database).removeUnneeded() } catch { database.hub.report(error) }
    }
}
