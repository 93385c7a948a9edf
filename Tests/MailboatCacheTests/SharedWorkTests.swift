import Mailboat
import MailboatCache
import Testing

@Suite(.timeLimit(.minutes(1))) struct SharedWorkTests {
    private typealias Jobs = SharedWork<String, Int, Int>
    private struct Dismissed: Error {}

    /// Holds a job until the test opens it, or the job is cancelled.
    private let gate = Promise<Int>()

    private func joinHeldJob(_ key: String, in jobs: Jobs, request: Int = 0) -> Jobs.Waiter {
        jobs.join(key, request: request) { _ in try await gate.value() }
    }

    @Test func waitersForOneKeyShareOneRun() async throws {
        let jobs = Jobs(whenAbandoned: .cancel)
        let first = joinHeldJob("a", in: jobs)
        let second = jobs.join("a", request: 0) { _ in 2 }
        gate.resolve(.success(1))
        #expect(try await jobs.value(for: first) == 1)
        #expect(try await jobs.value(for: second) == 1)
        #expect(jobs.waiterCount == 0)
    }

    @Test func queuedJobsStartByTheirMostImportantWaiterAndThenInOrder() async throws {
        let jobs = Jobs(limit: 1, whenAbandoned: .cancel)
        let started = Locked<[String]>([])
        func join(_ key: String, priority: Int) -> Jobs.Waiter {
            jobs.join(key, request: 0, priority: priority) { requests in
                started.withValue { $0.append(key) }
                return requests.count
            }
        }
        _ = joinHeldJob("blocker", in: jobs)
        let keys = ["first", "second", "raised", "lowered"]
        let waiters = keys.map { join($0, priority: 0) }
        _ = join("raised", priority: 1)
        jobs.dismiss(join("lowered", priority: 2), with: Dismissed())
        jobs.dismiss(join("dropped", priority: 2), with: Dismissed())

        gate.resolve(.success(0))
        for waiter in waiters { _ = try await jobs.value(for: waiter) }
        #expect(started.current == ["raised", "first", "second", "lowered"])
    }

    @Test func dismissingSomeWaitersLeavesTheJobToTheOthers() async throws {
        let jobs = Jobs(whenAbandoned: .cancel)
        let leaving = joinHeldJob("a", in: jobs, request: 1)
        let staying = joinHeldJob("a", in: jobs, request: 2)
        jobs.dismissWaiters(with: Dismissed()) { $0 == 1 }
        await #expect(throws: Dismissed.self) { try await jobs.value(for: leaving) }
        gate.resolve(.success(7))
        #expect(try await jobs.value(for: staying) == 7)
    }

    @Test(arguments: [true, false]) func theRuleSaysWhetherAnAbandonedRunIsCancelled(cancels: Bool) async throws {
        let jobs = Jobs(whenAbandoned: cancels ? .cancel : .keepRunning)
        let wasCancelled = Promise<Bool>()
        let waiter = jobs.join("a", request: 0) { _ in
            defer { wasCancelled.resolve(.success(Task.isCancelled)) }
            return try await gate.value()
        }
        let waiting = Task { try await jobs.value(for: waiter) }
        waiting.cancel()
        await #expect(throws: CancellationError.self) { try await waiting.value }
        gate.resolve(.success(0))
        #expect(try await wasCancelled.value() == cancels)
    }

    @Test func aWaiterWhoJoinsACancelledRunGetsARunOfItsOwn() async throws {
        let jobs = Jobs(whenAbandoned: .cancel)
        let work: Jobs.Work = { requests in
            // The inner task hides the cancellation, so that the run outlasts it.
            _ = try await Task { try await gate.value() }.value
            try Task.checkCancellation()
            return requests.reduce(0, +)
        }
        jobs.dismiss(jobs.join("a", request: 1, work: work), with: Dismissed())
        let late = jobs.join("a", request: 2, work: work)
        gate.resolve(.success(0))
        #expect(try await jobs.value(for: late) == 2)
    }

    @Test func aFinishedJobsRunDoesNotAnswerTheNextJob() async throws {
        let jobs = Jobs(limit: 1, whenAbandoned: .keepRunning)
        let first = joinHeldJob("a", in: jobs)
        jobs.finish("a", with: .success(1))
        let second = jobs.join("a", request: 0) { _ in 2 }
        gate.resolve(.success(0))
        #expect(try await jobs.value(for: first) == 1)
        #expect(try await jobs.value(for: second) == 2)
    }

    @Test func stoppingFailsRunningQueuedAndLaterWaiters() async {
        let jobs = Jobs(limit: 1, whenAbandoned: .keepRunning)
        let running = joinHeldJob("a", in: jobs)
        let queued = joinHeldJob("b", in: jobs)
        jobs.stop(with: Dismissed())
        for waiter in [running, queued, joinHeldJob("c", in: jobs)] {
            await #expect(throws: Dismissed.self) { try await jobs.value(for: waiter) }
        }
    }
}
