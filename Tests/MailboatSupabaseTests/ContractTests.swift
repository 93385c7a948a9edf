import Foundation
import MailboatCore
import MailboatHTTP
import MailboatSupabase
import MailboatTesting
import TestSupport
import Testing

@Suite(.serialized, .timeLimit(.minutes(10))) struct ContractTests {
    private struct Portal: HTTPTransport {
        let body: String

        func send(_ request: TransportRequest) -> TransportResponse {
            TransportResponse(status: 200, body: Data(body.utf8))
        }
    }

    @Test(
        .needsPostgres,
        arguments: [
            (ConformanceSuite.IDSource.uuid, "uuid"), (.integer, "bigint"),
            (.server, "bigint generated always as identity"),
        ])
    func theBackendGetsEveryGuarantee(ids: ConformanceSuite.IDSource, column: String) async throws {
        let world = try await World()
        try await world.sql(
            """
            create table scratch (id \(column) primary key, owner uuid default auth.uid(), title text, body text);
            grant select, insert, update, delete on scratch to authenticated;
            alter table scratch enable row level security;
            create policy own on scratch using (owner = auth.uid())
            """)
        try await world.track(TrackedTable("scratch", owner: "owner"))
        var suite = ConformanceSuite(collection: "scratch", otherFields: ["body": "kept"], ids: ids)
        suite.timeout = .seconds(300)
        let report = try await suite.run(on: world.backend())

        #expect(report.passed, "\(report)")
        #expect([report.convergence, report.singleApplication, report.exactMerging] == [.full, .full, .full])
        #expect(try await world.sql("select id from scratch") == [])
    }

    @Test(arguments: [
        "<html>Log in</html>", "{}", "[]", #"{"items": [{}], "answers": [{}], "identity": "a"}"#, #"{"items": ["#,
    ])
    func aSuccessFromSomethingElseIsNoAnswer(body: String) async throws {
        let backend = try SupabaseBackend(
            url: #require(URL(string: "http://127.0.0.1/")), apiKey: "key", credentials: .bearer(token: { "token" }),
            buckets: ["notes.file": "files"], transport: Portal(body: body))
        let file = OutgoingFile(
            key: "key", url: URL(filePath: "unread"), contentType: "image/png", collection: "notes", field: "file")
        let failures = await [
            failure { try await backend.pullAll() }, failure { try await backend.push([.init(.delete, "a")]) },
            failure { try await backend.read(ReadRequest(collection: "notes", ids: ["a"])) },
            failure { try await backend.upload(file) },
        ]
        for error in failures { #expect(error?.message.contains("captive portal") == true) }
    }
}
