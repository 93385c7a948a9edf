import Foundation
import MailboatCore
import MailboatHTTP
import MailboatTesting
import TestSupport
import Testing

/// The clock never moves here, so none of these failures is the deadline's.
@Suite(.needsServers, .timeLimit(.minutes(5)))
struct DeliveryTests {
    static let writes: [(String, String?)] = [("POST", "{}"), ("PATCH", "{}"), ("DELETE", nil), ("POST", nil)]

    let server: PlainServer
    let transport = SessionTransport(clock: ManualClock())

    init() async throws { server = try await PlainServer() }

    @Test(arguments: writes)
    func aWriteToAServerThatWentDownProvablyDidNothing(method: String, body: String?) async throws {
        _ = try await transport.send(server.request())
        try await server.stop()
        for _ in 0..<3 {
            #expect(
                try await backendFailure { try await transport.send(server.request(method, body: body)) }?.kind
                    == .unreachable
            )
        }
        try await server.start()
        #expect(try await transport.send(server.request()).status == 200)
    }

    @Test func readsFromAServerThatIsDownAreUnreachable() async throws {
        try await server.stop()
        var request = server.request()
        request.url.append(queryItems: [URLQueryItem(name: "key", value: "secret")])
        for _ in 0..<3 {
            let error = try #require(await backendFailure { try await transport.send(request) })
            #expect(error.kind == .unreachable)
            #expect(error.reason.contains("127.0.0.1") && !error.reason.contains("secret"))
        }
    }

    @Test(arguments: writes + [("GET", nil)])
    func aRequestThatArrivedBeforeTheServerDiedIsNeverCalledUnreachable(method: String, body: String?) async throws {
        _ = try await transport.send(server.request())
        try await server.script(.neverAnswer)
        async let error = backendFailure { try await transport.send(server.request(method, body: body)) }
        try await server.requests(atLeast: 2)
        try await server.stop()
        #expect(try await error?.kind == .noAnswer)
    }

    #if os(Linux)
        @Test(arguments: writes)
        func aWriteOnABrokenKeptAliveConnectionArrivesOnceAndDoesNotHang(method: String, body: String?) async throws {
            _ = try await transport.send(server.request())
            try await server.script(.loseReply)
            #expect(
                try await backendFailure { try await transport.send(server.request(method, body: body)) }?.kind
                    == .noAnswer)
            #expect(try await transport.send(server.request()).status == 200)
            #expect(try await server.requests().map(\.method) == ["GET", method, "GET"])
        }
    #endif

    @Test func aFailedTLSHandshakeDeliversNoWrite() async throws {
        var request = server.request("POST", body: "{}")
        request.url = try #require(URL(string: request.url.absoluteString.replacing("http:", with: "https:")))
        #expect(try await backendFailure { try await transport.send(request) }?.kind == .unreachable)
    }

    @Test func aRequestCancelledBeforehandIsNotSent() async throws {
        let task = Task {
            withUnsafeCurrentTask { $0?.cancel() }
            return try await backendFailure { try await transport.send(server.request("POST", body: "{}")) }
        }
        #expect(try await task.value?.kind == .unreachable)
        #expect(try await server.requests().isEmpty)
    }
}
