import Foundation
import Mailboat
import TestSupport
import Testing

@Suite(.needsServers, .timeLimit(.minutes(5)))
struct DeltaTests {
    struct Row: OfflineRecord {
        var id: Int
        static let schema = RecordSchema<Row>("rows")
    }

    let devices: World
    let server: PlainServer

    init() async throws {
        devices = try World()
        server = try await PlainServer(.init(idempotencyKeys: false, pageSize: 10), script: "delta_server")
        try await server.tell(["now": "2030-01-01T12:00:00Z"])
    }

    private func open(_ route: RESTRoute) throws -> OfflineStore {
        try devices.open("a", [Row.self], on: RESTBackend(baseURL: server.url, routes: [route]))
    }

    private func openStamped() throws -> OfflineStore {
        try open(
            .list(
                Row.self, "stamped/rows", paging: .after(["since": "updated_at", "after_id": "id"]),
                changes: .since("since", cursor: .newest("updated_at"), deleted: .flag("deleted_at"))))
    }

    private func put(_ ids: ClosedRange<Int64>, at stamp: (Int64) -> String) async throws {
        try await server.edit("rows", ids.map { ["id": .integer($0), "updated_at": .string(stamp($0))] })
    }

    private func synced(_ store: OfflineStore) async throws -> [Int] {
        #expect(try await store.attemptSync() == nil)
        return try await store.fetch(Row.all).map(\.id).sorted()
    }

    @Test(arguments: [false, true])
    func rowsThatShareATimestampAllArrive(areAMicrosecondApart: Bool) async throws {
        let stamp = { (id: Int64) in "2030-01-01T11:00:00.000\(areAMicrosecondApart ? 100 + id : 100)Z" }
        let store = try openStamped()
        try await put(1...25, at: stamp)
        #expect(try await synced(store) == Array(1...25))
        try await put(26...50, at: stamp)
        #expect(try await synced(store) == Array(1...50))
        #expect(try await server.requests { try await store.sync() }.count == 1)

        try await server.edit("rows", [["id": 1, "updated_at": "2030-01-01T11:30:00Z", "deleted_at": "today"]])
        #expect(try await synced(store) == Array(2...50))
    }

    @Test func theServerGetsBackExactlyTheCursorTextItSent() async throws {
        let store = try openStamped()
        let stamps = [
            "2030-01-01T01:00:00Z", "2030-01-01T07:31:00.5+05:30", "2029-12-31T19:00:00.120-08:00",
            "2030-01-01T04:00:00.123450+00:00",
        ]
        for stamp in stamps {
            try await put(1...1) { _ in stamp }
            try await store.sync()
            let target = try #require(await server.requests { try await store.sync() }.first).target
            #expect(!target.contains("+"))
            #expect(target.removingPercentEncoding == "/api/stamped/rows?after_id=1&since=\(stamp)")
        }
    }

    @Test func aRowThatCommitsBehindTheCursorStillArrives() async throws {
        let store = try openStamped()
        try await put(1...1) { _ in "2030-01-01T11:00:00Z" }
        try await put(3...3) { _ in "2030-01-01T11:59:59Z" }
        try await put(9...9) { _ in "2031-01-01T00:00:00Z" }
        #expect(try await synced(store) == [1, 3, 9])
        try await put(2...2) { _ in "2030-01-01T11:59:58Z" }
        try await server.tell(["now": "2030-01-01T13:00:00Z"])
        #expect(try await synced(store) == [1, 2, 3, 9])

        // This one was held for longer than the overlap, so only the next listing finds it.
        try await put(4...4) { _ in "2030-01-01T11:59:57Z" }
        #expect(try await synced(store) == [1, 2, 3, 9])
        try await server.tell(["now": "2030-01-02T12:00:00Z"])
        #expect(try await synced(store) == [1, 2, 3, 4, 9])
        #expect(try await server.requests { try await store.sync() }.count <= 2)
    }

    @Test func anUnchangedListCostsOneRequestAndAChangedOneRemovesWhatItLacks() async throws {
        let store = try open(.list(Row.self, "tagged/rows", changes: .etag))
        try await put(1...3) { _ in "" }
        #expect(try await synced(store) == [1, 2, 3])
        let idle = try await server.requests { try await synced(store) }
        #expect(idle.map { $0.headers["if-none-match"] } == [#"W/"3-3""#])
        try await server.remove("rows", id: 2)
        #expect(try await synced(store) == [1, 3])
    }

    @Test func aDeleteDuringOffsetPagingHidesNoRow() async throws {
        let store = try open(.list(Row.self, "skipping/rows", items: "results", paging: .offset("offset")))
        try await put(1...25) { _ in "" }
        try await server.script(.holdReply)
        async let ids = synced(store)
        try await server.requests(atLeast: 1)
        for id: JSONValue in [1, 2] { try await server.remove("rows", id: id) }
        try await server.release()
        #expect(try await ids == Array(3...25))
    }

    // MARK: Batches

    private func openBulk() throws -> OfflineStore {
        let batch = RESTBatch.writes(limit: 50) { writes in
            .post(
                "bulk",
                body: .array(writes.map { ["op": "\($0.operation)", "id": $0.id, "fields": .object($0.changes)] }))
        } replies: { reply in
            reply.json.values(at: "*").map {
                TransportResponse(status: Int($0["status"]?.integerValue ?? 0), body: Data($0["result"]?.bytes ?? []))
            }
        }
        return try devices.open(on: RESTBackend(baseURL: server.url, batch: batch, gzipsBodies: true))
    }

    @Test func batchesShrinkToFitAndAWriteThatCannotIsSetAside() async throws {
        let store = try openBulk()
        var memos = Memo.many(101)
        for index in memos.indices {
            memos[index].title = String(repeating: "a", count: index == 50 ? 2_000_000 : 50_000)
        }
        try await store.save(all: memos)
        #expect(try await store.sync().pushed == 100)
        let applied = try await server.appliedWrites(in: "notes")
        #expect(applied.count == 100 && Set(applied.values) == [1])
        #expect(try await store.issues().map(\.recordID) == ["n150"])
        #expect(try await store.issues().map(\.reason) == [BackendError.tooLarge.reason])
        let posts = try await server.requests().filter { $0.method == "POST" }
        #expect(posts.count < 30 && posts.allSatisfy { $0.headers["content-encoding"] == "gzip" })
    }

    @Test func onlyTheConfirmedWritesOfABatchCountAsSent() async throws {
        let store = try openBulk()
        try await store.save(all: Memo.many(3))
        try await server.refuse("notes", id: "n101", message: "Never.")
        try await server.script(.reply(200, body: #"[{"status":201,"result":{"id":"n100"}}]"#))
        #expect(try await store.attemptSync() == .serverUnavailable)
        #expect(try await store.pendingCount == 3)

        try await server.refuse("notes", id: "n101", message: nil)
        try await store.sync()
        try await server.refuse("notes", id: "n101", message: "Never.")
        for memo in Memo.many(3) { try await store.update(Memo.self, id: memo.id) { $0.title = "Rye" } }
        #expect(try await store.sync().pushed == 2)
        #expect(try await store.issues().map(\.reason) == ["Never."])
        #expect(try await store.memos.map(\.title) == ["Rye", "Oats", "Rye"])
    }
}
