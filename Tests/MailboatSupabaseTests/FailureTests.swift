import Foundation
import MailboatCore
import MailboatHTTP
import MailboatSupabase
import TestSupport
import Testing

@Suite(.needsPostgres, .serialized, .timeLimit(.minutes(10))) struct FailureTests {
    /// Answers in the server's place when a call is for more than `maxRows`, and notes how many each call is for.
    private final class Bottleneck: HTTPTransport {
        let maxRows: Locked<Int>
        let counts = Locked<[Int]>([])
        private let refusal: TransportResponse
        private let transport = SessionTransport()

        init(maxRows: Int, status: Int, body: String) {
            self.maxRows = Locked(maxRows)
            refusal = TransportResponse(status: status, body: Data(body.utf8))
        }

        func send(_ request: TransportRequest) async throws -> TransportResponse {
            guard let body = request.body?.data else { return refusal }
            let arguments = try JSONValue(parsing: body)
            let list = (arguments["ids"] ?? arguments["writes"])?.arrayValue
            let count = list?.count ?? Int(arguments["count"]?.integerValue ?? 0)
            counts.withValue { $0.append(count) }
            return count > maxRows.current ? refusal : try await transport.send(request)
        }
    }

    private static let statementTimeOut = #"{"code":"57014","message":"canceling statement due to statement timeout"}"#

    private let world: World

    init() async throws { world = try await World() }

    /// Makes the insert of each note run the statement that its id is the index of.
    private func onInsert(run statements: [String]) async throws {
        let branches = statements.enumerated().map { "when '\($0)' then \($1);" }.joined(separator: "\n")
        try await world.sql(
            """
            create function react() returns trigger language plpgsql as $$
              begin case new.id \(branches) else null; end case; return new; end $$;
            create trigger react before insert on notes for each row execute function react()
            """)
    }

    @Test func aTriggersOwnRefusalIsFinalButABrokenTriggerIsNot() async throws {
        func postgREST(_ status: Int) -> String {
            #"raise sqlstate 'PGRST' using message = '{"code":"1","message":"No."}', detail = '{"status":\#(status)}'"#
        }
        let final = ["MB001", "45000", "28000", "P0002", "55000", "0A000", "PT402"]
        let passing = ["40001", "55P03", "53300", "PT429", "PT503"]
        let raise = { (code: String) in "raise 'No.' using errcode = '\(code)'" }
        let refusals = final.map(raise) + ["assert false, 'No.'", postgREST(402)]
        let failures = passing.map(raise) + [postgREST(503), "perform absent()", "delete from absent"]
        try await onInsert(run: refusals + failures)
        let outcomes = try await world.backend().pushAll(
            (0...refusals.count + failures.count).map { OutgoingMutation(.create, .string("\($0)")) })

        #expect(
            outcomes.map(\.kind) == refusals.map { _ in "rejected" } + failures.map { _ in "failed" } + ["accepted"])
        #expect(Set(outcomes.prefix(refusals.count).map(\.reason)) == ["No."])
    }

    @Test func aRefusedWriteLeavesASmallReceipt() async throws {
        let large = String(repeating: "x", count: 2 << 20)
        try await onInsert(run: ["raise '%', new.title"])
        try await world.sql("insert into notes (id, owner, title) values ('wide', '\(ada)', repeat('x', 100000))")
        let backend = try await world.backend()
        let batch: [OutgoingMutation] = [
            .init(.create, "a", [large: 1]), .init(.create, "0", ["title": .string(large)]),
            .init(.update, "wide", ["count": 1], version: "old"),
        ]
        for _ in 1...2 {
            #expect(try await backend.pushAll(batch).map(\.kind) == ["rejected", "rejected", "conflict"])
        }
        #expect(
            try await world.sql("select count(*) from mailboat.receipts where length(answer::text) < 1000") == ["3"])
    }

    @Test func aConflictWhoseReceiptHasNoRowIsStillMerged() async throws {
        try await world.sql("insert into notes (id, owner, title) values ('wide', '\(ada)', repeat('x', 100000))")
        let device = try await world.device()
        try await device.sync()
        try await world.sql("update notes set count = 10")
        try await device.store.update(Note.self, id: "wide") { $0.count += 1 }
        device.network.loseNextReply()
        _ = await failure { try await device.store.sync() }
        try await device.sync()
        #expect(try await world.sql("select count from notes") == ["11"])
        #expect(try await device.store.issues() == [])
    }

    @Test func aFaultInTheDatabaseIsQuoted() async throws {
        try await world.insert(1)
        let backend = try await world.backend()
        try await world.sql("create policy circular on notes as restrictive using (id in (select id from notes))")
        #expect(await failure { try await backend.pullAll() }?.message.contains("infinite recursion") == true)
        #expect(try await backend.push([.init(.delete, "n1")]).map(\.kind) == ["failed"])

        try await world.sql(
            """
            create function slow() returns boolean language plpgsql as $$
              begin raise query_canceled using message = 'statement timeout'; end $$;
            alter policy circular on notes using (slow())
            """)
        #expect(await failure { try await backend.pullAll() }?.message.contains("statement timeout") == true)
    }

    @Test(arguments: [
        (540, "Project paused", "project is paused"), (504, #"{"code":"PGRST003"}"#, "no free connection"),
    ])
    func aProjectThatTakesNoRequestsSaysWhyAndCostsNoWrite(status: Int, body: String, words: String) async throws {
        let front = Bottleneck(maxRows: 0, status: status, body: body)
        let store = try await world.store(world.backend(transport: front))
        try await store.save(Note(id: "a"))
        #expect(await failure { try await store.sync() }?.message.contains(words) == true)
        front.maxRows.withValue { $0 = .max }
        #expect(try await store.sync().pushed == 1)
    }

    @Test(arguments: [(500, statementTimeOut), (504, ""), (544, "")])
    func aPageThatTimesOutShrinksAndLaterGrowsBack(status: Int, body: String) async throws {
        try await world.insert(60)
        let front = Bottleneck(maxRows: 30, status: status, body: body)
        let backend = try await world.backend(transport: front)
        let listing = try await backend.pullAll(limit: 400)
        #expect(listing.records.count == 60)
        #expect(front.counts.current == [400, 100, 25, 25, 25])

        let ids = (1...60).map { JSONValue.string("n\($0)") }
        let reader = try await world.backend(transport: front)
        #expect(try await reader.read(ReadRequest(collection: "notes", ids: ids)).map { $0["id"] } == ids)

        front.maxRows.withValue { $0 = .max }
        for _ in 0..<20 { _ = try await backend.pullAll(since: listing.cursor, limit: 400) }
        #expect(front.counts.current.last == 50)
    }

    @Test func aWriteThatTimesOutHoldsUpNoOther() async throws {
        try await onInsert(run: ["raise query_canceled"])
        let device = try await world.device()
        for id in ["a", "b", "0", "c", "d"] { try await device.store.save(Note(id: id)) }
        #expect(try await device.store.sync().failures.map(\.code) == [.serverUnavailable])
        #expect(try await world.sql("select id from notes order by id") == ["a", "b", "c", "d"])
        #expect(try await device.store.status().pendingCount == 1)
    }

    @Test func writesThatTheGatewayGaveUpOnStayInDoubt() async throws {
        let backend = try await world.backend(transport: Bottleneck(maxRows: 1, status: 504, body: ""))
        let error = await #expect(throws: BackendError.self) {
            try await backend.push([.init(.create, "a"), .init(.create, "b")])
        }
        #expect(error?.isUnapplied == false)
    }

    @Test(arguments: ["iat", "nbf"]) func aTokenFromTheFutureWaitsAndIsNotRefreshed(claim: String) async throws {
        let project = world.project
        let token = try await Locked(
            project.token(["role": "authenticated", "sub": ada.recordID, claim: 99_999_999_999]))
        let credentials = HTTPCredentials.bearer(token: { token.current }) { Issue.record("The token was refreshed.") }
        let store = try world.store(SupabaseBackend(url: project.url, apiKey: project.apiKey, credentials: credentials))
        try await store.save(Note(id: "a"))
        let error = await failure { try await store.sync() }
        #expect(error?.code == .serverUnavailable)
        #expect(error?.message.contains("not valid yet") == true)

        let valid = try await project.token(for: ada)
        token.withValue { $0 = valid }
        #expect(try await store.sync().pushed == 1)
    }
}
