import Foundation
import Mailboat
import MailboatTesting
import TestSupport
import Testing

@Suite(.needsServers, .timeLimit(.minutes(5)))
struct MastodonTests {
    let devices: World
    let network = SimulatedNetwork()
    let server: PlainServer
    let backend: RESTBackend
    let store: OfflineStore

    init() async throws {
        devices = try World()
        server = try await PlainServer(script: "mastodon_server")
        backend = mastodon(
            server.url, auth: .bearer(token: { "token" }), transport: network.wrapping(SessionTransport()))
        store = try devices.open("a", [Status.self, Marker.self], on: backend)
    }

    private var posted: [JSONValue] { get async throws { try await server.tell([:]).values(at: "statuses.*") } }

    @Test func workDoneOfflineArrivesInTheServersShapeAndUnderItsIDs() async throws {
        try await store.subscribe(Status.home)
        let photo = try await store.stage(Data(repeating: 1, count: 3_000_000), contentType: "image/jpeg")
        let drafts = store.drafts(Compose.self, named: "compose")
        try await drafts.save(Compose(text: "Hi", media: [photo]), key: "new")
        let handle = try await drafts.submit("new")
        let provisional = try #require(await store.fetch(Status.all).first).id
        try await store.perform(Toggle(kind: .favourite, status: provisional, on: true))
        try await store.perform(Compose(text: "Again", replyTo: provisional))
        #expect(try await store.sync().pushed == 3)

        let statuses = try await posted
        #expect(statuses.map { $0["in_reply_to_id"] } == [.null, "2"])
        #expect(
            statuses[0]["media_attachments"] == [["id": "1", "bytes": 3_000_000, "adler32": .integer(Self.adler32)]])
        #expect(try await withDeadline { try await handle.settled() }.record(Status.self)?.content == "<p>Hi</p>")
        #expect(try await store.find(Status.self, id: provisional)?.favouritesCount == 1)
        let forms = network.calls.compactMap { $0.request?.body?.file }
        let form = try #require(forms.first)
        #expect(!FileManager.default.fileExists(atPath: form.path))

        try await store.perform(Toggle(kind: .favourite, status: "2", on: false))
        try await store.delete(Status.self, id: "3")
        try await store.sync()
        #expect(try await posted.map { $0["favourited"] } == [false])
        #expect(try await store.issues().isEmpty)
    }

    /// Of three million ones.
    private static var adler32: Int64 {
        let count: Int64 = 3_000_000
        let high = (count + count * (count + 1) / 2) % 65521
        return high << 16 | (count + 1) % 65521
    }

    @Test(arguments: [false, true])
    func aLostReplyIsResentOnlyWhileTheServerRemembersItsKey(hasExpired: Bool) async throws {
        try await store.subscribe(Status.home)
        try await store.perform(Compose(text: "Hi"))
        try await server.script(.loseReply, method: "POST")
        #expect(try await store.attemptSync() == .serverUnavailable)
        if hasExpired { try await server.tell(["forget": true]) }
        devices.clock.advance(by: .seconds(hasExpired ? 3601 : 600))
        try await store.sync()
        #expect(try await posted.count == 1)
        #expect(try await store.issues().map(\.kind) == (hasExpired ? [.outcomeUnknown] : []))
        #expect(try await store.fetch(Status.all).map(\.id) == ["1"])
    }

    @Test func aFileThatTheServerHasDroppedIsUploadedAgainAfterThePauseItAskedFor() async throws {
        let photo = try await store.stage(Data([1, 2]), contentType: "image/png")
        try await store.perform(Compose(text: "Hi", media: [photo]))
        let headers = ["X-RateLimit-Reset": "2015-10-21T07:33:00.000000Z", "Date": "Wed, 21 Oct 2015 07:28:00 GMT"]
        try await server.script(.reply(429, headers: headers), path: "statuses")
        #expect(try await store.attemptSync() == .serverUnavailable)
        devices.clock.advance(by: .seconds(299))
        #expect(try await server.requests { try await store.attemptSync() }.isEmpty)

        try await server.tell(["forget": true])
        devices.clock.advance(by: .seconds(86_400))
        try await store.sync()
        #expect(try await posted.first?[path: "media_attachments.0.id"] == "2")
    }

    @Test func aRefusedActionOrFileIsUndoneAndSaysWhy() async throws {
        let text = try await store.stage(Data([1]), contentType: "text/plain")
        let huge = try await store.stage(Data([1]), contentType: "image/png")
        for action in [Compose(text: "Big", media: [huge]), Compose(text: "Hi", media: [text]), Compose(text: "")] {
            try await store.perform(action)
        }
        try await store.perform(Toggle(kind: .bookmark, status: "../../v2/media", on: true))
        try await server.script(.reply(413))
        try await store.sync()
        let reasons = [
            "The file in 'media' is larger than the server takes.", "Validation failed: File content type is invalid",
            "Validation failed: Text can't be blank", "Record not found",
        ]
        #expect(try await store.issues().map(\.reason) == reasons)
        #expect(try await server.requests().last?.target == "/api/v1/statuses/..%2F..%2Fv2%2Fmedia/bookmark")
        #expect(try await store.fetch(Status.all).isEmpty)
    }

    @Test func aMarkerNeverMovesBack() async throws {
        let other = try devices.open("b", [Status.self, Marker.self], on: backend)
        try await other.save(Marker(lastReadID: "100"))
        try await store.save(Marker(lastReadID: "99"))
        for device in [other, store] {
            try await device.subscribe(Marker.mine)
            #expect(try await device.attemptSync() == nil)
        }
        #expect(try await server.tell([:])[path: "markers.home.last_read_id"] == "100")
        #expect(try await store.find(Marker.self, id: "home")?.lastReadID == "100")
    }

    @Test func aCaptivePortalIsNoAnswerToAnyRoute() async throws {
        try await server.script(.captivePortal, times: 100)
        let file = try #require(store.url(of: await store.stage(Data([1]), contentType: "image/png")))
        let upload = OutgoingFile(key: "k", url: file, contentType: "image/png", collection: "compose", field: "media")
        let toggle: JSONObject = ["kind": "bookmark", "status": "1", "on": true]
        let action = OutgoingMutation(key: "k", operation: .action, collection: "toggle", id: .null, changes: toggle)
        let failures = try await [
            backendFailure { try await backend.upload(upload) }, backendFailure { try await backend.push(one: action) },
            backendFailure { try await backend.push(one: .update("home", in: "markers")) },
            backendFailure { try await backend.push(one: .delete("1", in: "statuses")) },
            backendFailure { try await backend.read("home", in: "markers") },
            backendFailure { try await backend.pull(PullRequest(collection: "markers", scope: "markers")) },
            backendFailure { try await backend.pull(PullRequest(collection: "statuses", scope: "home")) },
        ]
        #expect(failures.map { $0?.kind } == Array(repeating: .noAnswer, count: 7))
    }

    @Test func aFeedIsPagedTowardBothEndsWithoutAGap() async throws {
        func pull(cursor: String? = nil, page: String? = nil, older: String? = nil) async throws -> PullPage {
            try await backend.pull(
                PullRequest(
                    collection: "statuses", scope: "home", cursor: cursor, page: page, isFeed: true, older: older))
        }
        func ids(_ range: ClosedRange<Int>) -> [JSONValue] { range.reversed().map { .string(String($0)) } }
        try await server.tell(["post": 30])
        let newest = try await pull()
        let older = try await pull(older: newest.older)
        #expect(try newest.ids + older.ids == ids(1...30))
        #expect(newest.next == nil && older.cursor == nil)
        #expect(try await pull(older: older.older) == PullPage(records: []))

        try await server.tell(["post": 25])
        let first = try await pull(cursor: newest.cursor)
        let second = try await pull(cursor: newest.cursor, page: first.next)
        #expect(try second.ids + first.ids == ids(31...55))
        #expect(try await pull(cursor: newest.cursor, page: second.next) == PullPage(records: []))
        #expect(try await pull(cursor: second.cursor) == PullPage(records: []))
    }

    @Test func whatHasNoRouteIsNotAskedFor() async throws {
        #expect(!backend.canList("statuses") && !backend.canRead("notes") && !backend.canPerform("boost"))
        let outcome = try await backend.push(one: .update("1", in: "statuses"))
        #expect(outcome == .rejected("The backend has no route for the update 'statuses'."))
        #expect(try await server.requests { try await store.sync() }.isEmpty)
    }

    @Test func theHomeTimelineLoadsItsNewestPageAndThenOlderOnes() async throws {
        func shown() async throws -> [Int] { try await store.fetch(Status.in(Status.home)).compactMap { Int($0.id) } }
        try await server.tell(["post": 30])
        #expect(try await store.load(Status.home).hasOlder)
        #expect(try await shown() == Array((11...30).reversed()))
        _ = try await store.loadOlder(Status.home)
        #expect(try await shown() == Array((1...30).reversed()))
        #expect(try await !store.loadOlder(Status.home).hasOlder)

        try await server.tell(["post": 2])
        try await store.sync()
        #expect(try await shown() == Array((1...32).reversed()))
    }
}
