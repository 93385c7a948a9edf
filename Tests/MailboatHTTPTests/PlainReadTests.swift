import Foundation
import MailboatCore
import MailboatHTTP
import TestSupport
import Testing

@Suite(.needsServers, .timeLimit(.minutes(5)))
struct PlainReadTests {
    let server: PlainServer
    let backend: RESTBackend

    init() async throws {
        server = try await PlainServer(.init(pageSize: 1_000))
        backend = RESTBackend(baseURL: server.url)
    }

    @Test func aRowCapBelowTheRequestedSizeIsNotTheEnd() async throws {
        let rows: [JSONObject] = (1...2_500).map { ["id": .integer($0)] }
        try await server.edit("notes", rows)
        #expect(try await backend.list() == rows)
        #expect(try await server.requests().count == 3)
    }

    @Test func itemsArePassedOnByteForByteWhateverTheyAre() async throws {
        let deep = #"{"id":3,"a":\#(String(repeating: "[", count: 9_000) + String(repeating: "]", count: 9_000))}"#
        let items = [#"{ "id": 1, "price": 1.10, "name": "\u00e9" }"#, "null", #"{"title":"No id"}"#, deep]
        try await server.script(.reply(200, body: "\u{FEFF}[\(items.joined(separator: ",\r\n"))]"))
        #expect(try await backend.firstPage().records.map { String(decoding: $0.json, as: UTF8.self) } == items)
    }

    @Test func whatIsNotAWholePageIsNeverAnEmptyOrAShortOne() async throws {
        let faults: [PlainServer.Fault] = [
            .captivePortal, .redirect(to: "/login"), .reply(200), .reply(204), .reply(200, body: "{}"),
            .raw("HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n[{\"id\":1},"),
            .gzip("[" + (1...500).map { #"{"id":\#($0)}"# }.joined(separator: ",") + "]", missingBytes: 100),
        ]
        for fault in faults {
            try await server.script(fault, times: 2)
            #expect(try await backendFailure { try await backend.firstPage() }?.kind == .noAnswer, "\(fault)")
            #expect(try await backendFailure { try await backend.read(1) }?.kind == .noAnswer, "\(fault)")
        }
    }

    @Test func aRefusedListQuotesOnlyTheServersHeadline() async throws {
        try await server.script(.reply(403, body: #"{"detail":"Not yours.","title":["secret"]}"#), times: 3)
        let refusal = BackendError.tryLater("The server refused to read 'notes' with HTTP 403. It said: Not yours.")

        #expect(try await backendFailure { try await backend.firstPage() } == refusal)
    }

    @Test func aReadLeavesOutWhatTheServerLacks() async throws {
        try await server.edit("notes", [["id": 1], ["id": 2], ["id": 3]])
        try await server.remove("notes", id: 2)
        let records = try await backend.read(ReadRequest(collection: "notes", ids: [1, 2, 3]))
        #expect(try records.map { try $0.fields["id"] } == [1, 3])
        #expect(records.map(\.version) == [#""1""#, #""3""#])
    }

    @Test func aMissingFirstPageNamesTheRouteAndAMissingLaterOneHasExpired() async throws {
        try await server.script(.reply(404), times: 2)
        let error = try await backendFailure { try await backend.firstPage() }
        #expect(error?.kind == .tryLater)
        #expect(error?.reason.contains("no route 'notes'") == true)
        let later = PullRequest(following: server.url.absoluteString + "notes?page=9")
        #expect(try await backendFailure { try await backend.pull(later) } == .cursorExpired)
    }

    @Test func scopeParametersReachTheServerUnchanged() async throws {
        let since: JSONValue = "2026-01-01T00:00:00+01:00 &=é"
        try await server.edit(
            "notes", [["id": 1, "since": since, "done": true], ["id": 2, "since": since, "done": false]])
        #expect(try await backend.list(parameters: ["since": since, "done": true]).map { $0["id"] } == [1])
        _ = try await backend.list(parameters: ["a+b": [1, "x"], "none": []])
        #expect(try await server.requests().last?.target == "/api/notes?a%2Bb=1&a%2Bb=x&none=")
    }

    @Test func aBaseURLWorksWithOrWithoutItsSlashAndKeepsItsQuery() async throws {
        for suffix in ["", "/", "?key=k#top"] {
            let backend = RESTBackend(baseURL: try #require(URL(string: server.url.absoluteString.dropLast() + suffix)))
            _ = try await backend.list(parameters: ["a": 1])
            #expect(backend.endpoint == server.url.absoluteString)
        }
        #expect(
            try await server.requests().map(\.target) == ["/api/notes?a=1", "/api/notes?a=1", "/api/notes?key=k&a=1"])
    }

    @Test func aBaseURLThatIsNoWebAddressIsNamed() async throws {
        for address in ["api/v1", "http:///api", FileManager.default.temporaryDirectory.absoluteString] {
            let backend = RESTBackend(baseURL: try #require(URL(string: address)))
            let error = try await backendFailure { try await backend.firstPage() }
            #expect(error == .unreachable("The base URL must start with http:// or https:// and a host."))
        }
    }

    @Test func theNextLinkIsFoundAsServersWriteIt() async throws {
        let cases: [(String, String?)] = [
            (#"<\#(server.url)notes?c=a%2Bb+c>; rel="next""#, "notes?c=a%2Bb+c"),
            ("<?page=2>;rel=next", "notes?page=2"),
            (#"</api/a>; rel="prev", </api/b?ids=1,2;3>; title="x, <y>; rel=prev"; REL="last Next""#, "b?ids=1,2;3"),
            (#"</api/a>; title="; rel=next"; rel=prev"#, nil), (#"</api/a>; rel="next-archive""#, nil),
            ("</api/a>; rel=prev\r\nLink: </api/b>; rel=next\r\nLink: </api/c>; rel=last", "b"),
        ]
        for (header, next) in cases {
            try await server.script(.raw("HTTP/1.1 200 OK\r\nLink: \(header)\r\nConnection: close\r\n\r\n[]"))
            #expect(try await backend.firstPage().nextLink == next.map { server.url.absoluteString + $0 }, "\(header)")
        }
    }

    @Test func aPageThatLinksToItselfDoesNotLoop() async throws {
        try await server.script(.reply(200, headers: ["Link": "</api/notes>; rel=next"], body: "[]"))
        #expect(try await backendFailure { try await backend.firstPage() }?.reason.contains("links to itself") == true)
    }
}
