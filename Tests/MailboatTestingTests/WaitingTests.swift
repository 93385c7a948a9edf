import MailboatTesting
import TestSupport
import Testing

@Suite(.timeLimit(.minutes(2))) struct WaitingTests {
    private let limit = Duration.milliseconds(20)

    @Test func aWaitInVainEndsWithAnErrorThatNamesItsFileAndLine() async {
        let line = #line + 1
        let wait = Task { try await until(within: limit) { false } }
        let error = await #expect(throws: WaitInVain.self) { try await wait.value }
        #expect(error?.description.contains("WaitingTests.swift:\(line) ") == true)
    }

    @Test func aDeadlineEndsTheWaitForWorkThatIgnoresCancellation() async {
        let clock = ManualClock()
        let sleeper = Task { try await clock.sleep(until: .seconds(1)) }
        defer { sleeper.cancel() }
        await #expect(throws: WaitInVain.self) { try await withDeadline(within: limit) { try await sleeper.value } }
    }

    @Test func elementsThatDoNotMatchDoNotPutOffTheDeadline() async {
        let zeros = AsyncStream<Int>(unfolding: { 0 })
        await #expect(throws: WaitInVain.self) { try await zeros.firstInTime(within: limit) { $0 == 1 } }
    }
}
