import Foundation
import Mailboat
import MailboatCore
import MailboatHTTP
import TestSupport
import Testing

/// Paging, filters and bodies, and the two presets whose servers are not run here.
@Suite(.timeLimit(.minutes(5))) struct StyleTests {
    private static func rows(_ ids: some Sequence<Int>) -> JSONValue { .array(ids.map { ["id": $0.recordID] }) }

    private static func page(of request: TransportRequest) -> Int? {
        URLComponents(url: request.url, resolvingAgainstBaseURL: false)?.queryItems?.first { $0.name == "page" }?.value
            .flatMap { Int($0) }
    }

    enum Ending: CaseIterable { case header, body, nullNext, notFound, badRequest }

    @Test(arguments: Ending.allCases) func aNumberedListEndsAsItsServerSays(ending: Ending) async throws {
        let script = Script { request in
            let page = Self.page(of: request) ?? 99
            guard page <= 2 else { return .json([:], status: ending == .notFound ? 404 : 400) }
            var body: JSONObject = ["rows": Self.rows([page * 2, page * 2 + 1]), "size": 4]
            if ending == .nullNext { body["next"] = page == 2 ? .null : "?page=2" }
            return .json(.object(body), headers: ending == .header ? ["X-WP-Total": "4"] : [:])
        }
        let style = RESTStyle(
            envelope: RESTEnvelope(items: "rows"), paging: .number("page", total: ending == .body ? "size" : nil),
            limit: "n",
            maxPageSize: 2)
        #expect(try await script.backend(preset: style).list().count == 4)
        let pages = [.notFound, .badRequest].contains(ending) ? 1...3 : 1...2
        #expect(script.lines == pages.map { "GET notes?n=2&page=\($0)" })
    }

    @Test func aPageThatWasPromisedAndIsMissingEndsNoList() async throws {
        let script = Script {
            Self.page(of: $0) == 1 ? .json(Self.rows([1]), headers: ["X-Total-Count": "2"]) : .json([:], status: 404)
        }
        #expect(
            try await backendFailure { try await script.backend(preset: RESTStyle(paging: .number("page"))).list() }
                == .cursorExpired)
    }

    @Test(arguments: [RESTStyle.fastAPI, .laravel]) func aFrameworksListMayHaveNoPages(preset: RESTStyle) async throws {
        let script = Script(always: .json(preset.wrapsRecords ? ["data": Self.rows(1...3)] : Self.rows(1...3)))
        #expect(Set(try await script.backend(preset: preset).list().map { $0["id"] }) == [1, 2, 3])
    }

    @Test func springCountsPagesFromZeroAndHasIDsInItsLinks() async throws {
        let script = Script { request in
            guard let page = Self.page(of: request) else {
                return .json(["_links": ["self": ["href": "http://x/notes/9"]]])
            }
            let note: JSONValue = [
                "title": "Oats", "_links": ["self": ["href": "http://x/notes/\(page + 1){?projection}"]],
            ]
            return .json(["_embedded": ["notes": [note]], "page": ["totalElements": 2]])
        }
        let backend = script.backend(preset: .springData)
        #expect(try await backend.list().map { $0["id"] } == [1, 2])
        #expect(try await backend.push(one: .create(.null)).acceptedRecord?.fields["id"] == 9)
        #expect(
            try await Script(always: .json(["page": ["totalElements": 0]])).backend(preset: .springData).list() == [])
    }

    @Test func oDataHasDotsInItsKeys() async throws {
        let script = Script { request in
            guard request.method == "GET" else { return TransportResponse(status: 204) }
            let isFirst = !request.line.contains("skip")
            var body: JSONObject = ["value": [["id": isFirst ? "o'a" : "b", "@odata.etag": #"W/"4""#]]]
            // The server is behind a proxy that ends TLS.
            if isFirst { body["@odata.nextLink"] = "http://api.test/v1/notes?$skip=1" }
            return .json(.object(body))
        }
        let backend = script.backend(preset: .oData)
        #expect(try await backend.list(parameters: ["team": ["a'", "b"], "due": .null]).count == 2)
        #expect(script.lines[0] == "GET notes?$filter=(team eq 'a''' or team eq 'b') and due eq null")
        #expect(script.requests[1].url.scheme == "https")
        try await backend.push(one: .update("o'a", version: backend.firstPage().records[0].version))
        #expect(script.lines.last == "PATCH notes('o''a')")
        #expect(script.requests.last?.headers["If-Match"] == #"W/"4""#)
    }

    @Test func aFieldsKeyMayHaveDots() async throws {
        struct Host: OfflineRecord {
            enum CodingKeys: String, CodingKey {
                case id
                case name = "host.name"
            }
            var id: Int
            var name: String
            static let schema = RecordSchema<Host>("hosts", fields: [.field(\.name, "host.name", indexed: true)])
        }
        let world = try World()
        let script = Script(always: .json([["id": 1, "host.name": "mast"], ["id": 2, "host.name": "keel"]]))
        let store = try world.open("a", [Host.self], on: script.backend())
        try await store.sync()
        try await store.save(Host(id: 3, name: "keel"))
        #expect(try await store.fetch(Host.all.where(\.name == "keel")).map(\.id) == [2, 3])
    }

    /// A search that began again at each bracket would not end within the suite's time limit.
    @Test func aLinkHeaderIsReadInOnePass() {
        let brackets = String(repeating: "<", count: 600_000)
        #expect(TransportHeaders(["Link": brackets]).link("next") == nil)
        #expect(TransportHeaders(["Link": #"<a>; title="x, <b>; rel=next", <c>; rel="prev next""#]).link("next") == "c")
    }

    @Test(
        arguments: [
            (RESTStyle.django, ["a", "b"], "notes/?team__in=a,b"), (.django, .null, "notes/?team__isnull=true"),
            (.django, ["a"], "notes/?team=a"), (.django, ["a,b", "c"], nil),
            (.rails, ["a", "b"], "notes?team[]=a&team[]=b"),
            (.laravel, ["a", "b"], "notes?team[]=a&team[]=b&page=1"), (.fastAPI, ["a", "b"], "notes/?team=a&team=b"),
            (.jsonAPI, "a", "notes?filter[team]=a"), (.plain, .null, nil),
            (RESTStyle(filters: .commas), ["a", "b"], "notes?team=a,b"),
            (RESTStyle(filters: RESTFilters(null: ("no_{name}", "1"))), .null, "notes?no_team=1"), (.rails, .null, nil),
            (.laravel, ["a", .null], nil),
        ] as [(RESTStyle, JSONValue, String?)])
    func aFilterIsWrittenAsTheServerReadsItOrRefused(preset: RESTStyle, team: JSONValue, target: String?) async throws {
        let script = Script(always: .json([]))
        let error = await failure { try await script.backend(preset: preset).list(parameters: ["team": team]) }
        #expect(script.lines == target.map { ["GET \($0)"] } ?? [])
        #expect(error?.message.contains("'team'") == (target == nil ? true : nil))
    }

    @Test(arguments: [
        (RESTStyle.Update.put, #"PUT notes/a {"memo":{"id":"a","title":"Rye","likes":3}}"#),
        (.putChanges, #"PUT notes/a {"memo":{"title":"Rye"}}"#), (.post, #"POST notes/a {"memo":{"title":"Rye"}}"#),
    ])
    func anEditGoesAsTheStyleSays(update: RESTStyle.Update, request: String) async throws {
        let script = Script(always: TransportResponse(status: 204))
        var edit = OutgoingMutation.update("a")
        edit.server = ["id": "a", "title": "Oats", "likes": 3]
        let style = RESTStyle(wrapper: "{singular}", update: update)
        try await script.backend(style: style, [.resource(Memo.self, singular: "memo")]).push(one: edit)
        #expect(script.requests.map { "\($0.line) \($0.text)" } == [request])
    }

    @Test func aBodyCanBeAForm() async throws {
        let script = Script(always: .json(["id": 1]))
        var style = RESTStyle.rails
        style.body = .form
        try await script.backend(preset: style).push(
            one: .update(1, ["title": "a&b=c ü", "tags": [1, 2], "due": .null]))
        #expect(script.requests[0].headers["Content-Type"] == "application/x-www-form-urlencoded")
        #expect(
            script.requests[0].text
                == "note%5Btitle%5D=a%26b%3Dc%20%C3%BC&note%5Btags%5D%5B%5D=1&note%5Btags%5D%5B%5D=2&note%5Bdue%5D=")
    }

    @Test func aClosureCanReadAnyReply() async throws {
        let script = Script { request in
            request.method == "GET"
                ? .text("<li>a</li>") : TransportResponse(status: 302, headers: ["Location": "/thread/1"])
        }
        let backend = script.backend([
            .list(Memo.self, accepting: "text/html", call: { _ in .get("forum") }) { _ in
                PullPage(records: [ServerRecord(collection: "notes", fields: ["id": "a"])])
            },
            .read(Memo.self, call: { _ in .get("thread") }) {
                ["title": .string(String(decoding: $0.body, as: UTF8.self))]
            },
            .write(Memo.self, .create, call: { .post("reply", body: .object($0.changes)).encoded(as: .multipart) }) {
                $0.headers["Location"] == "/thread/1" ? .accepted([]) : .rejected("Refused.")
            },
        ])
        #expect(try await backend.list().count == 1)
        #expect(try await backend.read("a")?.fields == ["title": "<li>a</li>"])
        #expect(try await backend.push(one: .create("a", ["title": "Oats"])) == .accepted([]))
        #expect(script.requests[2].text.contains("name=\"title\"\r\n\r\nOats\r\n"))
    }
}

extension RESTStyle {
    fileprivate var wrapsRecords: Bool { !envelope.record.isEmpty }
}
