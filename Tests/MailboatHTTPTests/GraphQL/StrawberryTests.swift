import Foundation
import Mailboat
import MailboatTesting
import TestSupport
import Testing

@Suite(.needsServers, .serialized, .timeLimit(.minutes(5)))
struct StrawberryTests {
    private static let shared = Task { try await PlainServer(script: "graphql_server") }

    let devices: World
    let server: PlainServer
    let backend: GraphQLBackend
    let store: OfflineStore

    init() async throws {
        devices = try World()
        server = try await Self.shared.value
        try await server.reset()
        try await server.configure(.init())
        backend = notesAPI(server.url)
        store = try devices.open(on: backend)
    }

    private func put(_ count: Int, changing fields: [Int: JSONObject] = [:]) async throws {
        let notes = Memo.many(count).enumerated().map { index, memo in
            JSONValue.object(JSONObject([("id", .string(memo.id)), ("title", "Oats")]).merging(fields[index] ?? [:]))
        }
        try await server.tell(["put": .array(notes)])
    }

    private var state: JSONValue { get async throws { try await server.tell([:]) } }

    @Test func aWatchListIsSavedInBatchesListedInChunksAndDeletedByTheServersID() async throws {
        try await server.configure(.init(token: "new"))
        let token = Locked("old")
        let backend = aniList(
            server.url, auth: .bearer(token: { token.current }, refresh: { token.withValue { $0 = "new" } }))
        let (a, b) = try (devices.open("x", [Entry.self], on: backend), devices.open("y", [Entry.self], on: backend))
        for id in 1...12 { try await a.save(Entry(mediaId: id, status: id < 4 ? "CURRENT" : "PLANNING", progress: id)) }
        #expect(try await server.requests { try await a.sync() }.count == 3)
        try await b.subscribe(Entry.library(1))
        #expect(try await b.sync().pulled == 12)
        #expect(try await b.find(Entry.self, id: 12)?.media?.title.romaji == "Show 12")
        #expect(try await b.fetch(Entry.all.matching("show 12")).map(\.id) == [12])
        #expect(try await b.count(Entry.where(\.status == "CURRENT")) == 3)

        try await b.delete(Entry.self, id: 1)
        try await b.update(Entry.self, id: 2) { $0.progress = -1 }
        try await b.update(Entry.self, id: 3) { $0.progress = 30 }
        #expect(try await b.sync().pushed == 2)
        #expect(try await b.issues().map(\.reason) == ["The progress must be at least 0."])
        let progress = try await state["progress"]
        #expect(["1", "2", "3"].map { progress?[$0] } == [nil, 2, 30])
        #expect(try await backend.push([.delete(1, in: "entries")]) == [.unconfirmed])
    }

    @Test func mutationsInOneRequestSucceedAndFailOneByOne() async throws {
        try await put(5)
        var stale = OutgoingMutation.update("n102")
        stale.server = ["version": 7]
        let batch = [.update("n100"), .update("n101", ["title": ""]), stale, .update("gone"), .delete("n104")]
        let outcomes = try await backend.push(batch)
        #expect(try outcomes[0].acceptedRecord?.fields["title"] == "Rye")
        #expect(
            outcomes[1...3].map(\.answer) == [.rejected(reason: "A title cannot be blank."), .conflict(nil), .gone])
        #expect(outcomes[4].isBareAnswer)
        #expect(outcomes[0].sharesAFailure && outcomes[4].sharesAFailure)
        #expect(try await backend.read(ReadRequest(collection: "notes", ids: ["n100", "n104", "n101"])).count == 2)
        #expect(try await server.requests().count == 2)
    }

    @Test func writesAppliedBeforeANullResultAreNeitherLostNorRepeated() async throws {
        try await store.save(all: [Memo(id: "a", kind: nil), Memo(id: "b", title: ""), Memo(id: "c")])
        for _ in 0..<2 { try await store.attemptSync() }
        let state = try await state
        #expect(state["notes"]?.objectValue?.keys == ["a", "c"] && state["writes"] == 2)
        #expect(state[path: "notes.a.kind"] == #"$5 } # " {"#)
        #expect(try await store.issues().map(\.reason) == ["A title cannot be blank."])
        #expect(try await store.pendingCount == 0)
    }

    @Test func aSignInErrorAfterAnAppliedWriteDoesNotDisownIt() async throws {
        let outcomes = try await backend.push([
            .create("a", ["id": "a"]), .create("b", ["id": "b", "title": "Expired"]),
        ])
        #expect(outcomes[0].isBareAnswer && outcomes[0].sharesAFailure)
        #expect(outcomes[1] == .failed(.needsSignIn))
    }

    @Test func aGatewaysNotFoundLosesNoDeleteAndRemovesNoRecord() async throws {
        try await put(2)
        try await store.sync()
        try await store.delete(Memo.self, id: "n100")
        try await server.script(.reply(404, body: #"{"errors":[{"status":404,"message":"no route"}]}"#), times: 100)
        #expect(try await store.attemptSync() != nil)
        #expect(await failure { try await store.refresh(Memo.self, id: "n101") } != nil)
        #expect(try await store.pendingCount == 1)
        try await server.heal()
        try await store.sync()
        #expect(try await state["notes"]?.objectValue?.keys == ["n101"])
        #expect(try await store.memos.map(\.id) == ["n101"])
    }

    @Test func aNumberBeyond32BitsIsRejectedAlone() async throws {
        try await store.save(all: [Memo(id: "a"), Memo(id: "b", likes: 1 << 31), Memo(id: "c")])
        #expect(try await store.sync().pushed == 2)
        let reason = try #require(await store.issues().first).reason
        #expect(reason.contains("'$likes'") && reason.contains("32-bit"))
        #expect(try await state["writes"] == 2)
    }

    @Test func aMistakeInADocumentIsNamedAndLosesNothing() async throws {
        try await put(1)
        let mistakes = [
            "{ allNotes { nope } }": "Cannot query field 'nope'", "{ allNotes": "Syntax Error",
            "{ other: allNotes { id } }": "nothing at 'allNotes'",
        ]
        for (document, words) in mistakes {
            let backend = notesAPI(server.url, extra: [.list(Memo.self, document, items: "allNotes")])
            let error = try await backendFailure { try await backend.pull(PullRequest(collection: "notes")) }
            #expect(error?.reason.contains(words) == true)
        }
        let outcomes = try await backend.push([.update("n100", ["colour": "red"])])
        #expect(outcomes == [.rejected("The document for the update 'notes' has no variable '$colour'.")])
    }

    @Test func aNullItemIsAGapAndNotADelete() async throws {
        let list = GraphQLRoute.list(Memo.self, "{ allNotes { id title kind likes summary } }", items: "allNotes")
        let store = try devices.open("b", on: notesAPI(server.url, extra: [list]))
        try await put(100, changing: [1: ["kind": "poll"], 2: ["likes": 3_000_000_000]])
        #expect(try await store.sync().skipped == 1)
        #expect(try await store.memos.count == 98)
        #expect(try await store.unreadableRecords().map { $0.fields["id"] } == ["n101"])

        try await put(100, changing: [3: ["likes": 3_000_000_000], 4: ["title": "Unsummarised"]])
        #expect(try await store.sync().skipped == 2)
        #expect(try await store.memos.count == 100)
    }

    @Test func aDeleteBetweenRelayPagesHidesNoRecord() async throws {
        try await put(25)
        try await server.script(.holdReply)
        async let report = store.sync()
        try await server.requests(atLeast: 1)
        try await server.tell(["remove": ["n100"]])
        try await server.release()
        _ = try await report
        #expect(try await store.memos.map(\.id) == Memo.many(25).dropFirst().map(\.id))
    }

    @Test func aFeedGoesTowardOlderRecords() async throws {
        try await put(15)
        let newest = try await backend.pull(PullRequest(collection: "notes", isFeed: true))
        let older = try await backend.pull(PullRequest(collection: "notes", isFeed: true, older: newest.older))
        #expect(newest.records.count == 10 && older.records.count == 5)
        #expect(newest.next == nil && older.older == nil)
    }

    @Test func countersStayExactAndAnActionGoesAlone() async throws {
        try await put(1)
        let other = try devices.open("b", on: backend)
        for device in [store, other] {
            try await device.sync()
            try await device.update(Memo.self, id: "n100") { $0.likes += 1 }
        }
        for device in [store, other] { try await device.sync() }
        try await other.save(Memo(id: "blank", title: ""))
        let handle = try await other.perform(Like(id: "n100"))
        try await other.sync()
        #expect(try await withDeadline { try await handle.settled() }.record(Memo.self)?.likes == 3)
    }

    @Test func onlyADefiniteErrorRejectsAWrite() async throws {
        let cases: [(PlainServer.Fault, BackendError.Kind?)] = [
            (.captivePortal, .noAnswer), (.reply(200, body: "{}"), .noAnswer),
            (.reply(200, body: #"{"data":null,"errors":[{"message":"Oops"}]}"#), .tryLater),
            (.reply(200, body: #"{"errors":[{"extensions":{"code":"INTERNAL_SERVER_ERROR"}}]}"#), .tryLater),
            (.reply(200, body: #"{"errors":[{"extensions":{"code":"THROTTLED"}}]}"#), .throttled),
        ]
        for (fault, kind) in cases {
            try await server.script(fault)
            #expect(try await backendFailure { try await backend.push([.update("a"), .update("b")]) }?.kind == kind)
        }
        try await server.script(.reply(200, body: #"{"data":{"note":{"userErrors":[{"message":"No."}]}}}"#))
        try await server.script(.reply(200, body: #"{"data":{"note":null}}"#))
        #expect(
            try await backend.push([.update("a")]) + backend.push([.update("a")]) == [.rejected("No."), .unconfirmed])
    }

    @Test func aResultThatIsNotTheRecordConfirmsNothing() async throws {
        let bodies = [
            #"{"data":{"createNote":{"message":"Taken."}}}"#,
            #"{"data":null,"errors":[{"message":"Null.","path":["createNote","id"]}]}"#,
        ]
        for body in bodies {
            try await server.script(.reply(200, body: body))
            #expect(try await backend.push([.create(.null)]) == [.unconfirmed])
        }
    }

    @Test func itPassesTheConformanceSuite() async throws {
        var suite = ConformanceSuite(collection: "notes", otherFields: ["kind": "list"])
        suite.timeout = .seconds(200)
        let report = try await suite.run(on: backend)
        #expect(report.passed, "\(report)")
        #expect(report.singleApplication == .exceptCreates && report.exactMerging == .full, "\(report)")
    }

    @Test func aRestartInTheMiddleOfASyncLosesNothing() async throws {
        let memos = Memo.many(35)
        try await store.save(all: memos)
        try await server.restart(duringSyncOf: store, afterRequests: 1)
        try await store.close()
        let (reopened, other) = try (devices.open(on: backend), devices.open("b", on: backend))
        try await reopened.sync()
        try await server.restart(duringSyncOf: other, afterRequests: 2)
        try await other.sync()
        #expect(try await other.memos == memos)
        #expect(try await state["writes"] == 35)
        #expect(try await reopened.issues().isEmpty)
    }
}
