import Foundation
import Mailboat
import MailboatTesting
import TestSupport
import Testing

@Suite(.needsServers, .serialized, .timeLimit(.minutes(5)))
struct KintoTests {
    struct Stray: OfflineRecord {
        var id: String
        static let schema = RecordSchema<Stray>("strays")
    }

    /// Kinto takes seconds to import, so the tests take turns on one.
    private static let shared = Task { try await PlainServer(script: "kinto_server") }
    private static let owner: TransportHeaders = ["Authorization": "Basic YWRhOnNlY3JldA=="]

    let devices: World
    let server: PlainServer
    let url: URL
    let backend: RESTBackend
    let a: OfflineStore
    let b: OfflineStore

    init() async throws {
        devices = try World()
        server = try await Self.shared.value
        try await server.reset()
        url = server.url.deletingLastPathComponent().appending(path: "v1")
        backend = RESTBackend.kinto(
            url, bucket: "app", records: [Memo.self, Stray.self], credentials: .headers { Self.owner })
        (a, b) = try (devices.open("a", on: backend), devices.open("b", on: backend))
    }

    private func share(_ memos: [Memo]) async throws {
        try await a.save(all: memos)
        for store in [a, b] { try await store.sync() }
    }

    @Test func recordsGoInBatchesAndComeBackAsChanges() async throws {
        let memos = Memo.many(60)
        try await a.save(all: memos)
        let sent = try await server.requests { try await a.sync() }
        #expect(sent.filter { $0.method != "GET" }.map(\.target) == Array(repeating: "/v1/batch", count: 3))
        #expect(sent.allSatisfy { $0.headers["content-encoding"] == nil })
        try await b.sync()
        #expect(try await b.memos == memos)

        try await b.update(Memo.self, id: "n101") { $0.title = nil }
        try await b.delete(Memo.self, id: "n100")
        // A route that a closure makes may send the whole record, so a copy that only a list gave is read first.
        #expect(try await server.requests { try await b.sync() }.map(\.method) == ["GET", "POST", "GET"])
        #expect(try await server.requests { try await a.sync() }.count == 1)
        #expect(try await a.memos == [Memo(id: "n101", title: nil)] + memos.dropFirst(2))

        let idle = try await server.requests { try await a.sync() }
        #expect(idle.count == 1 && idle[0].headers["if-none-match"] != nil)
    }

    @Test func aStaleWriteIsMergedWithTheCopyInItsRefusal() async throws {
        try await share(Memo.many(1))
        for store in [a, b] {
            try await store.refresh(Memo.self, id: "n100")
            try await store.update(Memo.self, id: "n100") { $0.likes += 1 }
            try await store.save(Memo(id: "same", likes: 1))
        }
        try await a.sync()
        let sent = try await server.requests { try await b.sync() }
        #expect(sent.map(\.method) == ["POST", "PATCH", "GET"])
        try await a.sync()
        // The two creates are equal, so they count as one.
        #expect(try await a.memos.map(\.likes) == [2, 1])
    }

    @Test func aFilteredScopeSeesDeletesAndWhatLeavesIt() async throws {
        struct Oat: OfflineRecord {
            var id: String
            var title: String?
            static let schema = RecordSchema<Oat>("notes", sync: .scopes, fields: [.field(\.title, "title")])
        }
        let filtered = try devices.open("c", [Oat.self], on: backend)
        try await share(Memo.many(3) + [Memo(id: "rye", title: "Rye")])
        try await filtered.subscribe(SyncScope<Oat>("oats", parameters: ["title": "Oats"]))
        #expect(try await filtered.sync().pulled == 3)
        try await a.delete(Memo.self, id: "n100")
        try await a.update(Memo.self, id: "n101") { $0.title = "Rye" }
        try await share([Memo(id: "spelt", title: "Spelt")])
        #expect(try await server.requests { try await filtered.sync() }.count == 1)
        #expect(try await filtered.fetch(Oat.all).map(\.id) == ["n102"])
    }

    @Test func aChangeMadeBetweenPagesIsNotSkipped() async throws {
        try await share(Memo.many(1))
        try await a.save(all: Memo.many(25))
        try await a.sync()
        let before = try await server.requests().count
        try await server.script(.holdReply)
        async let report = b.sync()
        try await server.requests(atLeast: before + 1)
        try await a.update(Memo.self, id: "n124") { $0.title = "Late" }
        try await a.sync()
        try await server.release()
        _ = try await report
        try await b.sync()
        #expect(try await b.memos == a.memos)
    }

    @Test func aRecordDatedInThePastStillReachesOtherDevices() async throws {
        try await share(Memo.many(1))
        try await backend.push(one: .create("old", ["likes": 0, "last_modified": 5]))
        #expect(try await b.sync().pulled == 1)
    }

    @Test func aBackoffLetsThePassEndAndThenKeepsQuiet() async throws {
        try await server.tell(["backoff": 60])
        try await share(Memo.many(25))
        #expect(try await b.memos.count == 25)
        devices.clock.advance(by: .seconds(59))
        #expect(try await server.requests { try await b.attemptSync() }.isEmpty)
        devices.clock.advance(by: .seconds(2))
        #expect(try await server.requests { try await b.sync() }.count == 1)
    }

    @Test func oneBadWriteTakesNoOtherDownWithIt() async throws {
        // Kinto refuses the first id alone, and a whole batch that has "/batch" anywhere in a path.
        for ids in [["a.b", "good"], ["batch1", "fine"]] { try await share(ids.map { Memo(id: $0) }) }
        #expect(try await b.memos.map(\.id) == ["batch1", "fine", "good"])
        #expect(try await a.issues().map(\.recordID) == ["a.b"])
        #expect(
            try await backendFailure { try await backend.read("x", in: "strays") }?.reason
                == "Kinto has no such collection.")
    }

    @Test func credentialsThatABatchRefusesInsideItsSuccessAreRefreshed() async throws {
        let isFresh = Locked(false)
        let credentials = HTTPCredentials.headers({ isFresh.current ? Self.owner : [:] }) {
            isFresh.withValue { $0 = true }
        }
        let backend = RESTBackend.kinto(url, bucket: "app", records: [Memo.self], credentials: credentials)
        let outcomes = try await backend.push([.create("x", ["likes": 0]), .create("y", ["likes": 0])])
        #expect(outcomes.compactMap(\.acceptedRecord).count == 2)
    }

    @Test func itPassesTheConformanceSuite() async throws {
        var suite = ConformanceSuite(collection: "notes", otherFields: ["kind": "list"])
        suite.timeout = .seconds(200)
        let report = try await suite.run(on: backend)
        #expect(report.passed, "\(report)")
        #expect(report.singleApplication == .exceptCreates && report.exactMerging == .full, "\(report)")
    }

    @Test func aRestartInTheMiddleOfASyncLosesNothing() async throws {
        let memos = Memo.many(60)
        try await a.save(all: memos)
        try await server.restart(duringSyncOf: a, afterRequests: 1)
        try await a.close()
        let reopened = try devices.open("a", on: backend)
        try await reopened.sync()
        try await server.restart(duringSyncOf: b, afterRequests: 2)
        try await b.sync()
        #expect(try await b.memos == memos)
        #expect(try await reopened.pendingCount == 0)
        #expect(try await reopened.issues().isEmpty)
    }
}
