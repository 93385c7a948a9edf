import Foundation
import MailboatCore
import MailboatHTTP
import MailboatTesting
import TestSupport
import Testing

@Suite(.needsServers, .timeLimit(.minutes(5)))
struct DeadlineTests {
    /// Reports each reading of the time, which is how a transport notes that bytes have come.
    private struct WatchedClock: SyncClock {
        let manual = ManualClock()
        let readings = AsyncStream.makeStream(of: Duration.self)

        var now: Date { manual.now }
        var uptime: Duration {
            let time = manual.uptime
            readings.continuation.yield(time)
            return time
        }

        func sleep(until deadline: Duration) async throws { try await manual.sleep(until: deadline) }
    }

    let server: PlainServer

    init() async throws { server = try await PlainServer() }

    @Test func aSilentServerIsGivenUpOnAfterThirtySeconds() async throws {
        let clock = ManualClock()
        try await server.script(.neverAnswer)
        async let error = backendFailure {
            try await SessionTransport(clock: clock).send(server.request("POST", body: "{}"))
        }
        try await server.requests(atLeast: 1)
        try await clock.untilSleeper()
        #expect(clock.nextDeadline == .seconds(30))
        clock.advance(by: .seconds(60))
        #expect(try await error?.kind == .noAnswer)
    }

    @Test func aSlowReplyOutlivesTheDeadlineWhileBytesKeepComing() async throws {
        let clock = WatchedClock()
        let transport = SessionTransport(idleTimeout: .milliseconds(300), clock: clock)
        let piece = String(repeating: "x", count: 1_000)
        let head = "HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: 2000\r\n\r\n"
        try await server.script(.raw("", head + piece, piece))
        async let response = transport.send(server.request())
        try await clock.manual.untilSleeper()

        clock.manual.advance(by: .milliseconds(200))
        try await server.release()
        // The head and the piece each count as activity.
        _ = try await clock.readings.stream.filter { $0 == .milliseconds(200) }.dropFirst().firstInTime()
        clock.manual.advance(by: .milliseconds(200))
        try await clock.manual.untilSleeper()
        #expect(clock.manual.nextDeadline == .milliseconds(500))

        try await server.release()
        #expect(try await response.body.count == 2_000)
        #expect(clock.manual.sleeperCount == 0)
    }

    @Test func anEndlessTimeoutDoesNotTrap() async throws {
        #expect(try await SessionTransport(idleTimeout: .seconds(Int64.max)).send(server.request()).status == 200)
    }

    @Test func cancellingEndsARequestThatIsNeverAnswered() async throws {
        try await server.script(.neverAnswer)
        let transport = SessionTransport(clock: ManualClock())
        let task = Task { try await backendFailure { try await transport.send(server.request("POST", body: "{}")) } }
        try await server.requests(atLeast: 1)
        task.cancel()
        #expect(try await task.value?.kind == .noAnswer)
    }

    @Test func cancellingAtAnyMomentNeitherHangsNorBreaksTheTransport() async throws {
        let transport = SessionTransport(clock: ManualClock())
        try await server.script(.redirect(to: "/api/notes"), times: 1_000, path: "moved")
        try await server.script(.reply(401, headers: ["WWW-Authenticate": "Basic realm=a"]), times: 1_000, path: "shut")
        try await server.script(.loseReply, times: 1_000, path: "lost")
        for round in 0..<10 {
            let tasks = (0..<24).map { index in
                let request = server.request(
                    ["GET", "DELETE", "GET"][index % 3], ["notes", "moved", "shut", "lost"][index % 4])
                return Task { try await backendFailure { try await transport.send(request) } }
            }
            // The others are at every stage by the time that this one ends.
            _ = try await tasks[round].value
            for task in tasks { task.cancel() }
            for task in tasks { _ = try await task.value }
        }
        #expect(try await transport.send(server.request()).status == 200)
    }
}
