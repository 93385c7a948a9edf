import MailboatCore

/// Runs at most one job for each key, and gives its outcome to everyone who waits for that key.
///
/// A caller joins a key, and then awaits ``value(for:)``.
///
/// The first to join a key makes its job, and those who come later share it. A job is queued until fewer than `limit`
/// are running. The one with the most important waiter then starts first, and equals start in order of arrival. A
/// waiter leaves when its task is cancelled or it is dismissed, and ``AbandonRule`` says what becomes of a job whose
/// last waiter has left.
///
/// Joining is separate from waiting, and never suspends, so that an owner can join under a lock of its own and keep
/// its state in step with the jobs. No work runs on the caller's thread, except the cancellation handlers of a job
/// that the call cancels.
package final class SharedWork<Key: Hashable & Sendable, Request: Sendable, Value: Sendable>: Sendable {
    /// Does a job, given the requests of those who wait as it starts, oldest first.
    package typealias Work = @Sendable ([Request]) async throws -> Value

    /// What becomes of a job when its last waiter leaves.
    package enum AbandonRule: Sendable {
        /// A queued job is dropped. A running one is cancelled, and counts towards the limit until it has returned.
        case cancel
        /// The job goes on, since its effect is worth having without a waiter.
        case keepRunning
    }

    /// One caller's interest in a job.
    package struct Waiter: Sendable {
        fileprivate let key: Key
        fileprivate let request: Request
        fileprivate let priority: Int
        fileprivate let outcome = Promise<Value>()
    }

    private typealias RunID = Int

    private enum Phase: Equatable {
        case queued
        case running(RunID)
        /// The run has been cancelled, and has yet to return.
        case cancelled(RunID)
    }

    private struct Job {
        let work: Work
        var phase = Phase.queued
        var waiters: [Waiter] = []

        var priority: Int { waiters.map(\.priority).max() ?? 0 }
    }

    private struct State {
        var jobs: [Key: Job] = [:]
        /// The queued keys, by priority. Finding a key in a long queue would be slow, so an entry whose job has
        /// started, ended or changed priority is left in place, and skipped when its turn comes.
        var queues: [Int: ArraySlice<Key>] = [:]
        var runs: [RunID: Task<Void, Never>] = [:]
        var lastRunID = 0
        var stopError: (any Error)?

        mutating func enqueue(_ key: Key) {
            guard let job = jobs[key], job.phase == .queued else { return }
            queues[job.priority, default: []].append(key)
        }

        mutating func dequeue() -> (key: Key, job: Job)? {
            while let priority = queues.keys.max() {
                guard let key = queues[priority]?.popFirst() else {
                    queues[priority] = nil
                    continue
                }
                if let job = jobs[key], job.phase == .queued, job.priority == priority { return (key, job) }
            }
            return nil
        }
    }

    private let limit: Int
    private let abandonRule: AbandonRule
    private let state = Locked(State())

    /// Creates a scheduler that runs up to `limit` jobs at once.
    package init(limit: Int = .max, whenAbandoned abandonRule: AbandonRule) {
        precondition(limit > 0, "With a limit below one, no job would ever run.")
        self.limit = limit
        self.abandonRule = abandonRule
    }

    /// How many wait, over all keys.
    package var waiterCount: Int {
        state.withValue { state in state.jobs.values.reduce(0) { $0 + $1.waiters.count } }
    }

    /// Whether anyone waits for a key's job.
    package func hasWaiters(for key: Key) -> Bool {
        state.withValue { $0.jobs[key]?.waiters.isEmpty == false }
    }

    // MARK: Joining

    /// Adds a waiter to a key's job. If the key has no job, it gets one that does `work`.
    package func join(_ key: Key, request: Request, priority: Int = 0, work: @escaping Work) -> Waiter {
        let waiter = Waiter(key: key, request: request, priority: priority)
        state.withValue { state in
            if let error = state.stopError { return waiter.outcome.resolve(.failure(error)) }
            state.jobs[key, default: Job(work: work)].waiters.append(waiter)
            state.enqueue(key)
            startQueuedJobs(&state)
        }
        return waiter
    }

    /// Gives a key a job that nobody waits for, unless it has a job already.
    package func start(_ key: Key, work: @escaping Work) {
        state.withValue { state in
            guard state.stopError == nil, state.jobs[key] == nil else { return }
            state.jobs[key] = Job(work: work)
            state.enqueue(key)
            startQueuedJobs(&state)
        }
    }

    /// Waits for the outcome of the job that `waiter` joined.
    ///
    /// - Throws: The job's error, or the one that the waiter was dismissed with. If the task is cancelled, the waiter
    ///   leaves and this throws `CancellationError`.
    package func value(for waiter: Waiter) async throws -> Value {
        defer { dismiss(waiter, with: CancellationError()) }
        return try await waiter.outcome.value()
    }

    // MARK: Leaving

    /// Fails one waiter, unless it has its outcome already.
    package func dismiss(_ waiter: Waiter, with error: any Error) {
        removeWaiters(of: [waiter.key], failingWith: error) { $0.outcome === waiter.outcome }
    }

    /// Fails the waiters whose requests match: those of one key, or with no key, of all.
    package func dismissWaiters(of key: Key? = nil, with error: any Error, where matches: (Request) -> Bool) {
        let keys = if let key { [key] } else { state.withValue { Array($0.jobs.keys) } }
        removeWaiters(of: keys, failingWith: error) { matches($0.request) }
    }

    /// Ends a key's job now, so that the next to join makes a new one. What its work later returns is ignored.
    ///
    /// This is for work that must end in the same critical section as a change to its owner's state.
    package func finish(_ key: Key, with outcome: Result<Value, any Error>) {
        guard let job = state.withValue({ $0.jobs.removeValue(forKey: key) }) else { return }
        for waiter in job.waiters { waiter.outcome.resolve(outcome) }
    }

    /// Cancels every job, and fails every waiter with `error`, including those who join later.
    package func stop(with error: any Error) {
        let before = state.withValue { state in
            let before = state
            state.stopError = error
            state.jobs = [:]
            state.queues = [:]
            return before
        }
        for run in before.runs.values { run.cancel() }
        for waiter in before.jobs.values.flatMap(\.waiters) { waiter.outcome.resolve(.failure(error)) }
    }

    private func removeWaiters(of keys: [Key], failingWith error: any Error, where matches: (Waiter) -> Bool) {
        var removed: [Waiter] = []
        var abandonedRuns: [Task<Void, Never>] = []
        state.withValue { state in
            for key in keys {
                guard let waiters = state.jobs[key]?.waiters, waiters.contains(where: matches) else { continue }
                removed += waiters.filter(matches)
                state.jobs[key]?.waiters.removeAll(where: matches)
                if let run = applyAbandonRule(to: key, &state) { abandonedRuns.append(run) }
                // The job's priority may have fallen.
                state.enqueue(key)
            }
        }
        // A cancellation handler runs on this thread, and may call back in, so the lock must be free by now.
        for run in abandonedRuns { run.cancel() }
        for waiter in removed { waiter.outcome.resolve(.failure(error)) }
    }

    /// Returns the run that the caller must cancel, if there is one.
    private func applyAbandonRule(to key: Key, _ state: inout State) -> Task<Void, Never>? {
        guard abandonRule == .cancel, let job = state.jobs[key], job.waiters.isEmpty else { return nil }
        switch job.phase {
        case .queued:
            state.jobs[key] = nil
            return nil
        case .running(let id):
            state.jobs[key]?.phase = .cancelled(id)
            return state.runs[id]
        case .cancelled:
            return nil
        }
    }

    // MARK: Running

    private func startQueuedJobs(_ state: inout State) {
        while state.runs.count < limit, let (key, job) = state.dequeue() {
            state.lastRunID += 1
            let id = state.lastRunID
            let requests = job.waiters.map(\.request)
            state.jobs[key]?.phase = .running(id)
            // The task is detached because it serves every waiter, and must inherit nothing from the first.
            state.runs[id] = Task.detached { [self, work = job.work] in
                do {
                    endRun(id, of: key, with: .success(try await work(requests)))
                } catch {
                    endRun(id, of: key, with: .failure(error))
                }
            }
        }
    }

    private func endRun(_ id: RunID, of key: Key, with outcome: Result<Value, any Error>) {
        let served: [Waiter] = state.withValue { state in
            state.runs[id] = nil
            defer { startQueuedJobs(&state) }
            guard let job = state.jobs[key], job.phase == .running(id) || job.phase == .cancelled(id) else { return [] }
            if case .failure = outcome, job.phase == .cancelled(id), !job.waiters.isEmpty {
                // These waiters joined after the cancellation, which is not their failure. They get a run of their own.
                state.jobs[key]?.phase = .queued
                state.enqueue(key)
                return []
            }
            state.jobs[key] = nil
            return job.waiters
        }
        for waiter in served { waiter.outcome.resolve(outcome) }
    }
}
