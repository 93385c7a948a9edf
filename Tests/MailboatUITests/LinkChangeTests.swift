import Foundation
import Mailboat
import MailboatTesting
import TestSupport
import Testing

@Suite(.needsServers, .timeLimit(.minutes(2))) struct LinkChangeTests {
    let server: PlainServer
    let clock = ManualClock()
    let links = HostRelay()
    let transport: SessionTransport
    var request: TransportRequest { TransportRequest(url: server.url.appending(path: "notes")) }

    init() async throws {
        server = try await PlainServer()
        transport = SessionTransport(idleTimeout: .seconds(30), maxReplyBytes: 1000, clock: clock, links: links)
    }

    @Test func aConnectionOfTheOldLinkIsNotUsedAgain() async throws {
        for _ in 0..<2 { _ = try await transport.send(request) }
        links.send(.connectivityChanged)
        _ = try await transport.send(request)
        let ports = try await server.requests().map(\.clientPort)
        #expect(ports[0] == ports[1] && ports[1] != ports[2])
    }

    @Test(arguments: [true, false]) func aRequestUnderWayGetsThreeSecondsToAnswer(answers: Bool) async throws {
        try await server.script(.holdReply)
        async let response = transport.send(request)
        try await server.requests(atLeast: 1)
        links.send(.connectivityChanged)
        try await clock.untilSleeper(dueWithin: .seconds(3))
        clock.advance(by: .seconds(answers ? 2 : 3))
        if answers { try await server.release() }
        do {
            let status = try await response.status
            #expect(answers && status == 200)
        } catch let error as BackendError {
            #expect(!answers && error.kind == .noAnswer)
        }
    }
}
