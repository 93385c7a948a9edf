import Foundation
import Mailboat
import MailboatTesting
import TestSupport
import Testing

@Suite(.needsServers, .timeLimit(.minutes(5)))
struct RouteTests {
    let server: PlainServer

    init() async throws { server = try await PlainServer() }

    /// The targets that a listing asks for when it gets these replies, and its last page.
    private func walk(_ route: RESTRoute, _ bodies: String..., cursor: String? = nil) async throws -> (
        [String], PullPage
    ) {
        let backend = RESTBackend(baseURL: server.url, routes: [route])
        for body in bodies { try await server.script(.reply(200, body: body)) }
        var page = PullPage(records: [])
        let requests = try await server.requests {
            repeat {
                page = try await backend.pull(
                    PullRequest(collection: "notes", cursor: cursor, page: page.next, limit: 7))
            } while page.next != nil
        }
        return (requests.map { String($0.target.dropFirst("/api/".count)) }, page)
    }

    @Test func eachKindOfPagingGoesOnUntilTheServerSaysStop() async throws {
        let linked = try await walk(
            .list(Memo.self, "n/", items: "r", limit: "max", paging: .link(at: "next")),
            #"{"r":[],"next":"?p=2"}"#, #"{"r":[],"next":null}"#)
        #expect(linked.0 == ["n/?max=7", "n/?p=2"])
        let tokens = try await walk(
            .list(Memo.self, "n", query: ["all": true], items: "e.*.node", paging: .token("t", at: "t")),
            #"{"e":[],"t":"a+b=="}"#, #"{"e":[{"node":{"id":1}},null],"t":""}"#)
        #expect(tokens.0 == ["n?all=true", "n?all=true&t=a%2Bb%3D%3D"])
        #expect(tokens.1.records.map { String(decoding: $0.json, as: UTF8.self) } == [#"{"id":1}"#, "null"])
        let numbered = RESTRoute.list(Memo.self, "n", paging: .number("p"))
        #expect(try await walk(numbered, #"[{"id":1}]"#, #"[{"id":2}]"#, "[]").0 == ["n?p=1", "n?p=2", "n?p=3"])
        let stuck = try await backendFailure { try await walk(numbered, #"[{"id":1}]"#, #"[{"id":1}]"#) }
        #expect(stuck?.reason == "The server gave the same page again. It may not know 'p'.")
        #expect(try await backendFailure { try await walk(numbered, "{}") }?.kind == .noAnswer)
    }

    @Test func ofARunsCursorsTheFirstIsKeptUnlessItAlsoPages() async throws {
        let pages = (#"{"r":[],"c":"A","t":1,"more":true}"#, #"{"r":[],"c":"B","gone":["x"],"more":false}"#)
        let changes = RESTChanges.since("c", cursor: .body("c"), deleted: .ids(at: "gone"))
        let pagings: [RESTPaging] = [.token("t", at: "t"), .token("c", at: "c", hasMore: "more")]
        for (paging, expected) in zip(pagings, ["n?c=A", "n?c=B"]) {
            let route = RESTRoute.list(Memo.self, "n", items: "r", paging: paging, changes: changes)
            let last = try await walk(route, pages.0, pages.1).1
            #expect(last.deleted == ["x"])
            #expect(try await walk(route, pages.1, cursor: last.cursor).0 == [expected])
            try await server.script(.reply(410))
            #expect(try await backendFailure { try await walk(route, cursor: last.cursor) } == .cursorExpired)
            #expect(try await backendFailure { try await walk(route, cursor: "from another route") } == .cursorExpired)
        }
    }

    @Test func placeholdersTakeAScopesParametersAndAWritesFields() async throws {
        let team = SyncScope<Memo>("team")
        let routes: [RESTRoute] = [
            .list(team, "teams/{team}/notes"), .update(Memo.self, "teams/{team}/notes/{id}.json"),
        ]
        let backend = RESTBackend(baseURL: server.url, preset: .plain, routes: routes)
        try await server.script(.reply(200, body: "[]"), times: 2)
        _ = try await backend.pull(
            PullRequest(collection: "notes", scope: "team", parameters: ["team": "a/b", "done": false]))
        #expect(try await backend.push(one: .update("{team}", ["team": 7])) == .unconfirmed)
        #expect(try await backend.push(one: .update(1)).rejection?.contains("needs a string or an integer") == true)
        for team: JSONValue in ["", ".."] {
            #expect(
                try await backend.push(one: .update(1, ["team": team])).rejection?.contains("cannot be empty") == true)
        }
        #expect(try await backend.push(one: .create(1)).acceptedRecord != nil)
        let targets = ["/api/teams/a%2Fb/notes?done=false", "/api/teams/7/notes/%7Bteam%7D.json", "/api/notes"]
        #expect(try await server.requests().map(\.target) == targets)
    }

    @Test func anEnvelopeSaysWhereTheRecordAndItsVersionAre() async throws {
        let backend = RESTBackend(
            baseURL: server.url, routes: [.update(Memo.self, "n/{id}", traits: .init(checksVersions: true))],
            envelope: RESTEnvelope(record: "data", version: "rev", conflictStatus: 409))
        let record = ServerRecord(collection: "notes", fields: ["id": 1, "rev": 8], version: #""8""#)
        for status in [200, 409] { try await server.script(.reply(status, body: #"{"data":{"id":1,"rev":8}}"#)) }
        try await server.script(.reply(200, body: #"{"data":{"ok":true}}"#))
        try await server.script(.reply(404, headers: ["Content-Type": "text/html"]))
        #expect(try await backend.push(one: .update(1, version: #""7""#)).acceptedRecord == record.asPartial)
        #expect(try await backend.push(one: .update(1)) == .conflict(record))
        #expect(try await backend.push(one: .update(1)).isBareAnswer)
        #expect(
            try await backend.push(one: .update(1)).missingRoute?.hasPrefix("The server has no route 'n/{id}'") == true)
        #expect(try await server.requests().first?.headers["if-match"] == #""7""#)
    }

    @Test func aRefusalInsideASuccessIsARejection() async throws {
        let backend = RESTBackend(
            baseURL: server.url, routes: [.update(Memo.self, "n/{id}")], envelope: RESTEnvelope(error: "error"))
        for body in [#"{"error":"No."}"#, #"{"error":null}"#] { try await server.script(.reply(200, body: body)) }
        let outcomes = try await backend.push([.update(1), .update(2)])
        #expect(outcomes[0] == .rejected("No.") && outcomes[1].isBareAnswer)
    }

    @Test func aFileCanBeTheWholeBody() async throws {
        let backend = RESTBackend(baseURL: server.url, routes: [.upload("files/{key}", method: "PUT", result: nil)])
        let url = URL(filePath: #filePath)
        try await server.script(.reply(201))
        let file = OutgoingFile(key: "k", url: url, contentType: "text/plain", collection: "notes", field: "file")
        #expect(try await backend.upload(file) == .uploaded("k"))
        let sent = try #require(await server.requests().first)
        #expect([sent.method, sent.target, sent.headers["content-type"]] == ["PUT", "/api/files/k", "text/plain"])
        #expect(try sent.body == String(contentsOf: url, encoding: .utf8))
    }

    @Test func aRequestOverTheRateLimitWaitsItsTurn() async throws {
        let clock = ManualClock()
        let backend = RESTBackend(baseURL: server.url, rateLimit: RateLimit(2, per: .seconds(100), clock: clock))
        for _ in 0..<2 { _ = try await backend.firstPage() }
        #expect(try await backendFailure { try await backend.firstPage() } == .throttled(retryAfter: .seconds(100)))
        clock.advance(by: .seconds(70))
        let cancelled = Task { try await backendFailure { try await backend.push(one: .create(1)) } }
        try await clock.untilSleeper()
        cancelled.cancel()
        #expect(try await cancelled.value?.kind == .unreachable)

        async let waiting = backend.firstPage()
        try await clock.untilSleeper()
        #expect(try await server.requests().count == 2)
        clock.advance(by: .seconds(30))
        _ = try await waiting
        #expect(try await server.requests().count == 3)
    }
}
