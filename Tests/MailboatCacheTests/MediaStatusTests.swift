import Foundation
import Mailboat
import MailboatTesting
import Testing

/// A status means to media what it means to REST.
@Suite(.needsServers, .timeLimit(.minutes(10))) struct MediaStatusTests {
    private let device: Device
    private let server: PlainServer
    private let photo: MediaRequest

    init() async throws {
        device = try Device()
        server = try await PlainServer()
        photo = MediaRequest(server.url.appending(path: "photo"))
    }

    private func open() throws -> OfflineStore {
        try device.open {
            $0.cache.media.maxDownloads = 1
            $0.cache.content = { _, _, fetch in try await fetch.media([photo]) }
        }
    }

    @Test(arguments: [
        (429, ["Retry-After": "30"]), (503, ["Retry-After": "30"]), (404, ["Retry-After": "30"]),
        (403, ["X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "30"]),
    ])
    func aLoadWaitsOutAShortPauseAndHoldsUpNoOtherServer(status: Int, headers: [String: String]) async throws {
        let store = try open()
        let other = try await PlainServer()
        try await server.script(.reply(status, headers: headers))
        for server in [server, other] { try await server.script(.reply(200, body: "photo")) }
        let loading = Task { try await store.media.load(photo) }
        try await device.clock.untilSleeper(dueWithin: .seconds(30))
        device.clock.advance(by: .seconds(29))
        #expect(try await store.media.load(MediaRequest(other.url)).data.count == 5)
        #expect(try await server.requests().count == 1)
        device.clock.advance(by: .seconds(1))
        #expect(try await withDeadline { try await loading.value }.data.count == 5)
    }

    @Test func a429ThatNamesNoTimeIsBackedOffFromAndNotForEver() async throws {
        let store = try open()
        try await server.script(.reply(429), times: 99)
        let loading = Task { try await store.media.load(photo) }
        for pause in 0..<5 {
            try await device.clock.untilSleeper(dueWithin: .seconds(1 << pause))
            #expect(try await server.requests().count == pause + 1)
            device.clock.advance(by: .seconds(1 << pause))
        }
        #expect(await failure { try await withDeadline { try await loading.value } }?.code == .serverUnavailable)
    }

    @Test func duringALongPauseLoadsFailWithoutARequest() async throws {
        let store = try open()
        try await server.script(.reply(429, headers: ["Retry-After": "3600"]))
        try await server.script(.reply(200, body: "photo"))
        for request in [photo, MediaRequest(server.url.appending(path: "other"))] {
            #expect(await failure { try await store.media.load(request) }?.code == .serverUnavailable)
        }
        #expect(try await server.requests().count == 1)
        device.clock.advance(by: .seconds(3600))
        #expect(try await store.media.load(photo).data.count == 5)
    }

    @Test func closingEndsAWait() async throws {
        let store = try open()
        try await server.script(.reply(429, headers: ["Retry-After": "30"]))
        let loading = Task { try await store.media.load(photo) }
        try await device.clock.untilSleeper(dueWithin: .seconds(30))
        try await store.close()
        #expect(await failure { try await withDeadline { try await loading.value } }?.code == .closed)
    }

    @Test func aDownloadGoesOnAfterAPauseThatOutlastsItsRetries() async throws {
        let store = try open()
        try await server.script(.reply(429, headers: ["Retry-After": "3600"]))
        try await server.script(.reply(200, body: "photo"))
        try await store.planner.download(["thread"], named: "thread")
        for round in 0..<7 {
            try await device.clock.untilSleeper(dueWithin: .seconds(1 << round))
            device.clock.advance(by: .seconds(1 << round))
        }
        try await device.clock.untilSleeper(dueWithin: .seconds(3600))
        #expect(try await server.requests().count == 1)
        device.clock.advance(by: .seconds(3600))
        let end = try await store.planner.progress(ofDownload: "thread").firstInTime { $0?.isFinished == true }
        #expect(end??.missingFiles == 0 && end??.bytes == 5)
    }

    @Test(arguments: [
        (404, "", true), (410, "", true), (403, "<Error>AccessDenied</Error>", true), (451, "", true),
        (407, "", false), (423, "", false), (500, "", false), (401, "", false),
        (403, #"{"code":"token_not_valid"}"#, false), (403, "<!doctype html><title>Blocked</title>", false),
    ])
    func aDownloadGivesUpOnlyOnAFileThatWasItselfRefused(status: Int, body: String, isFinal: Bool) async throws {
        let store = try open()
        let type = body.hasPrefix("<!") ? "text/html" : body.hasPrefix("<") ? "application/xml" : "application/json"
        try await server.script(.reply(status, headers: ["Content-Type": type], body: body), times: 9)
        try await store.planner.download(["thread"], named: "thread")
        let end = try await store.planner.progress(ofDownload: "thread").firstInTime {
            $0?.isFinished == true || $0?.error != nil
        }
        #expect(end??.isFinished == isFinal)
        #expect(end??.missingFiles == (isFinal ? 1 : 0))
    }

    @Test func a403AboutTheTokenRefreshesIt() async throws {
        let token = Locked("old")
        let credentials = HTTPCredentials.bearer(token: { token.current }, refresh: { token.withValue { $0 = "new" } })
        let store = try device.open { $0.cache.media.credentials = [server.url: credentials] }
        try await server.script(.reply(403, body: #"{"code":"token_not_valid"}"#))
        try await server.script(.reply(203, body: "photo"))
        #expect(try await store.media.load(photo).data.count == 5)
        #expect(try await server.requests().map { $0.headers["authorization"] } == ["Bearer old", "Bearer new"])
    }
}
