import Foundation
import MailboatCore
import MailboatHTTP
import TestSupport
import Testing

/// Replies and requests whose fault could be one record's or everyone's.
@Suite(.needsServers, .timeLimit(.minutes(5)))
struct RefusalTests {
    private static let page = PlainServer.Fault.reply(404, headers: ["Content-Type": "text/html"], body: "<h1>404</h1>")
    private static let forbidden = PlainServer.Fault.reply(403, body: #"{"detail":"Not yours."}"#)

    let devices: World
    let server: PlainServer
    let backend: RESTBackend

    init() async throws {
        devices = try World()
        server = try await PlainServer()
        backend = RESTBackend(baseURL: server.url)
    }

    private func storeWithTwoMemos() async throws -> OfflineStore {
        let store = try devices.open(on: backend)
        try await store.save(all: Memo.many(2))
        try await store.sync()
        return store
    }

    @Test(arguments: [page, .reply(404, body: "404 page not found")])
    func aDeleteOutlastsAProxyThatFindsNothing(fault: PlainServer.Fault) async throws {
        let store = try await storeWithTwoMemos()
        try await store.delete(Memo.self, id: "n100")
        try await server.script(fault, times: 100)
        for _ in 0..<2 { #expect(try await store.attemptSync() == .serverUnavailable) }
        #expect(try await store.pendingCount == 1)
        try await server.heal()
        try await store.attemptSync()
        devices.clock.advance(by: .seconds(30))
        #expect(try await store.attemptSync() == nil)
        #expect(try await server.records(in: "notes").map { $0["id"] } == ["n101"])
    }

    @Test func aServerThatIsBackJustAfterAProxyAnsweredGetsTheWrite() async throws {
        let store = try await storeWithTwoMemos()
        try await store.delete(Memo.self, id: "n100")
        try await server.script(Self.page)
        try await store.attemptSync()
        devices.clock.advance(by: .seconds(30))
        try await store.sync()
        #expect(try await server.records(in: "notes").map { $0["id"] } == ["n101"])
        #expect(try await store.issues().isEmpty)
    }

    @Test func aServersOwnPageForAMissingRecordIsBelievedOnceTheListLacksIt() async throws {
        let store = try await storeWithTwoMemos()
        try await store.update(Memo.self, id: "n100") { $0.title = "Rye" }
        try await server.remove("notes", id: "n100")
        try await server.script(Self.page, times: 100, path: "notes/")
        try await store.sync()
        #expect(try await store.issues().map(\.kind) == [.gone])
    }

    @Test func aRefusalOfEveryRequestDoesNotSayThatARecordIsGone() async throws {
        try await server.edit("notes", [["id": "a", "likes": 0]])
        let store = try devices.open(on: backend)
        try await store.sync()
        try await store.update(Memo.self, id: "a") { $0.title = "Rye" }
        try await server.script(Self.forbidden, times: 100)
        for _ in 0..<3 {
            #expect(try await store.attemptSync() == .serverUnavailable)
            devices.clock.advance(by: .seconds(60))
        }
        #expect(try await store.pendingCount == 1)
        #expect(try await store.memos.map(\.title) == ["Rye"])
    }

    @Test func aRecordThatTheUserMayNoLongerReadLeavesTheDevice() async throws {
        let store = try await storeWithTwoMemos()
        try await server.remove("notes", id: "n100")
        try await server.script(Self.forbidden, times: 100, path: "n100")
        #expect(try await store.attemptSync() == nil)
        #expect(try await store.memos.map(\.id) == ["n101"])
    }

    @Test func anEditToARecordThatTheUserMayNoLongerReadBecomesAnIssue() async throws {
        try await server.edit("notes", [["id": "a", "likes": 0]])
        let store = try devices.open(on: backend)
        try await store.sync()
        try await store.update(Memo.self, id: "a") { $0.title = "Rye" }
        try await server.script(Self.forbidden, times: 100, path: "notes/a")
        try await store.sync()
        #expect(try await store.issues().map(\.reason) == ["Not yours."])
    }

    @Test func withNoListOnlyARefusalInJSONIsAboutTheRecord() async throws {
        let routed = RESTBackend(baseURL: server.url, routes: [.read(Memo.self, "notes/{id}")])
        try await server.script(.reply(403, body: "<h1>Blocked</h1>"))
        #expect(try await backendFailure { try await routed.read(1) }?.kind == .tryLater)
        try await server.script(Self.forbidden, times: 2)
        #expect(try await routed.read(1) == nil)
    }

    @Test func aRouteTellsARecordUnderAnotherIDFromAReceipt() async throws {
        let routed = RESTBackend(baseURL: server.url, routes: [.create(Memo.self, "notes")])
        let create = OutgoingMutation.create("a", ["title": "Oats"])
        try await server.script(.reply(201, body: #"{"id":7,"title":"Oats"}"#))
        #expect(try await routed.push(one: create) == .createdUnderAnotherID(in: "notes"))
        try await server.script(.reply(202, body: #"{"id":7,"state":"queued"}"#))
        #expect(try await routed.push(one: create).isBareAnswer)
    }

    @Test func aMalformedWriteIsRejectedAloneAndAMalformedPullFailsOnlyItsScope() async throws {
        let broken = SyncScope<Memo>("broken", priority: 9)
        let create = RESTRoute.create(Memo.self) { write in
            .post(
                "notes", headers: ["Title": write.changes["title"]?.stringValue ?? ""],
                body: .object(write.changes))
        }
        let list = RESTRoute.list(
            broken, call: { _ in .get("notes", headers: ["Tag": "a\nb"]) }, page: { _ in PullPage(records: []) })
        let store = try devices.open(on: RESTBackend(baseURL: server.url, preset: .plain, routes: [create, list]))
        try await server.edit("notes", [["id": "c", "likes": 0]])
        try await store.subscribe(broken)
        try await store.subscribe(SyncScope<Memo>("all"))
        try await store.save(all: [Memo(id: "a", title: "Two\nlines"), Memo(id: "b")])

        let failures = try await store.sync().failures.map(\.message)
        #expect(failures.count == 1)
        #expect(failures.joined().contains("'tag' holds a line break"))
        #expect(try await store.issues().map(\.kind) == [.rejected])
        #expect(try await store.memos.map(\.id) == ["b", "c"])
        #expect(try await store.pendingCount == 0)
    }

    @Test func aFileWhoseTypeIsMalformedIsRejected() async throws {
        let routed = RESTBackend(baseURL: server.url, routes: [.upload("files", result: nil)])
        let file = OutgoingFile(key: "k", url: devices.folder, contentType: "a\nb", collection: "notes", field: "photo")
        let reason = "The header 'content-type' holds a line break or another control character."
        #expect(try await routed.upload(file) == .rejected(reason))
    }
}
