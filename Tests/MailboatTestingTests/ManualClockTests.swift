import Foundation
import MailboatTesting
import Testing

@Suite(.timeLimit(.minutes(2))) struct ManualClockTests {
    let clock = ManualClock(now: Date(timeIntervalSince1970: 1000))

    @Test func advancingMovesTheDateAndTheUptime() {
        clock.advance(by: .milliseconds(1500))
        #expect(clock.uptime == .milliseconds(1500))
        #expect(clock.now == Date(timeIntervalSince1970: 1001.5))
    }

    @Test func uptimeNeitherStepsBackNorOverflows() {
        clock.advance(by: .seconds(-5))
        #expect(clock.uptime == .zero)
        for _ in 0..<40 { clock.advance(by: .seconds(Int64.max)) }
        #expect(clock.uptime == .seconds(Int64.max))
    }

    @Test func settingTheDateWakesNothing() async throws {
        let sleeper = Task { try await clock.sleep(until: .seconds(1)) }
        try await clock.untilSleeper()
        clock.setDate(.distantFuture)
        #expect(clock.now == .distantFuture)
        #expect(clock.uptime == .zero)
        #expect(clock.sleeperCount == 1)
        clock.advance(by: .seconds(1))
        try await sleeper.value
    }

    @Test func onlyDueSleepersWake() async throws {
        let late = Task { try await clock.sleep(until: .seconds(300)) }
        try await clock.untilSleeper()
        let soon = Task { try await clock.sleep(until: .seconds(2)) }
        try await clock.untilSleeper(dueWithin: .seconds(2))
        #expect(clock.sleeperCount == 2)
        #expect(clock.nextDeadline == .seconds(2))

        clock.advance(by: .seconds(2))
        try await soon.value
        #expect(clock.nextDeadline == .seconds(300))
        clock.advance(by: .seconds(298))
        try await late.value
        #expect(clock.nextDeadline == nil)
    }

    @Test func aPastDeadlineDoesNotSuspend() async throws {
        try await clock.sleep(until: .zero)
        #expect(clock.sleeperCount == 0)
    }

    @Test func cancellingAtAnyMomentThrowsAndLeavesNoSleeper() async throws {
        for round in 0..<200 {
            let sleeper = Task { try await clock.sleep(until: .seconds(1)) }
            if round.isMultiple(of: 2) { try await clock.untilSleeper() }
            sleeper.cancel()
            await #expect(throws: CancellationError.self) { try await sleeper.value }
            #expect(clock.sleeperCount == 0)
        }
    }

    @Test func waitingForASleeperEndsWhenCancelled() async throws {
        let waiting = Task { await clock.waitForSleeper() }
        waiting.cancel()
        try await withDeadline { await waiting.value }
        #expect(clock.sleeperCount == 0)
    }

    @Test func theSeededGeneratorGivesSplitMix64sPublishedSequence() {
        var random = SeededRandom(seed: 0)
        #expect([random.next(), random.next()] == [0xE220_A839_7B1D_CDAF, 0x6E78_9E6A_A1B9_65F4])
    }
}
