import Foundation
import MailboatCore
import MailboatHTTP
import TestSupport
import Testing

@Suite(.needsServers, .timeLimit(.minutes(5)))
struct PlainWriteTests {
    let server: PlainServer
    let backend: RESTBackend

    init() async throws {
        server = try await PlainServer()
        backend = RESTBackend(baseURL: server.url, idempotencyKeys: true)
    }

    private func outcome(of mutation: OutgoingMutation, given fault: PlainServer.Fault) async throws -> PushOutcome {
        try await server.script(fault)
        do { return try await backend.push(one: mutation) } catch let error as BackendError { return .failed(error) }
    }

    private func error(given fault: PlainServer.Fault) async throws -> BackendError? {
        try await server.script(fault)
        return try await backendFailure { try await backend.push(one: .update(1)) }
    }

    @Test func aRecordIsCreatedChangedAndDeletedUnderItsVersion() async throws {
        let create = OutgoingMutation.create(9_007_199_254_740_993, ["title": "Oats", "body": "é"])
        let created = try #require(await backend.push(one: create).acceptedRecord)
        let update = OutgoingMutation.update(create.id, ["body": .null], version: created.version)
        let updated = try #require(await backend.push(one: update).acceptedRecord)
        #expect(try updated.fields == ["id": create.id, "title": "Oats", "body": .null])
        #expect(try await backend.read(create.id)?.asPartial == updated)

        let current = try await backend.read(create.id)
        #expect(try await backend.push(one: .delete(create.id, version: created.version)) == .conflict(current))
        #expect(try await backend.push(one: .delete(create.id, version: updated.version)).isBareAnswer)
        #expect(try await backend.push(one: .update(create.id)).missingRoute != nil)
        #expect(try await backend.push(one: .delete(create.id)).missingRoute != nil)
        #expect(try await backend.read(create.id) == nil)

        let sent = try await server.requests()
        #expect(sent.prefix(2).map { $0.headers["idempotency-key"] } == [create.key, update.key])
        #expect(sent.prefix(2).map { $0.headers["if-match"] } == [nil, #""1""#])
        #expect(sent[1].body == #"{"body":null}"#)
    }

    @Test(arguments: [true, false])
    func aWriteResentAfterALostReplyIsAppliedOnceOnlyIfTheServerHonoursKeys(keys: Bool) async throws {
        try await server.configure(.init(idempotencyKeys: keys, etags: false))
        let create = OutgoingMutation.create(.null, ["id": .null, "title": "Oats"])
        try await server.script(.loseReply)
        #expect(try await backendFailure { try await backend.push(one: create) }?.kind == .noAnswer)
        let record = try #require(await backend.push(one: create).acceptedRecord)
        #expect(try record.fields["id"] == (keys ? 1 : 2))
        #expect(record.version == nil)
        #expect(try await server.records(in: "notes").count == (keys ? 1 : 2))
        #expect(try await server.requests().map(\.body) == [#"{"title":"Oats"}"#, #"{"title":"Oats"}"#])
    }

    @Test func traitsPromiseOnlyWhatThePresetDoes() {
        func traits(_ preset: RESTStyle, keys: Bool) -> PushTraits {
            RESTBackend(baseURL: server.url, preset: preset, idempotencyKeys: keys).traits(of: .update, in: "notes")
        }
        #expect(traits(.plain, keys: false) == PushTraits(checksVersions: true))
        #expect(traits(.plain, keys: true) == PushTraits(checksVersions: true, deduplicates: .always))
        #expect(traits(.django, keys: false) == PushTraits())
        #expect(traits(.django, keys: true) == PushTraits())
    }

    @Test func anyIdIsOnePathSegment() async throws {
        for id in ["a/b", "../x", "a b+c", "50%", "%2E%2E", "?q=1#f", "Zürich 🚤", "...", "a;b"] as [JSONValue] {
            try await backend.push(one: .create(id))
            #expect(try await backend.push(one: .update(id)).acceptedRecord?.fields == ["id": id, "title": "Rye"])
        }
    }

    @Test func aWriteThatNoURLCanNameIsRejectedUnsent() async throws {
        for id in ["", ".", "..", true, [1]] as [JSONValue] {
            for write in [OutgoingMutation.create(id), .update(id), .delete(id)] {
                #expect(try await backend.push(one: write).rejection?.contains("An id in 'notes'") == true)
            }
            await #expect(throws: MailboatError.self) { try await backend.read(id) }
        }
        let action = OutgoingMutation(key: "k", operation: .action, collection: "toggle", id: .null)
        #expect(try await backend.push(one: action) == .rejected("The backend has no route for the action 'toggle'."))
        #expect(try await server.requests().isEmpty)
    }

    @Test func aReplyThatIsNotTheAPIsIsNoAnswer() async throws {

        let faults: [PlainServer.Fault] = [.captivePortal, .redirect(to: "/login"), .reply(304), .reply(600)]
        for fault in faults + [.reply(200, body: #"{"id":1"#)] {
            #expect(try await error(given: fault)?.kind == .noAnswer, "\(fault)")
        }
        try await server.script(.reply(201, body: "{}"))
        #expect(try await backendFailure { try await backend.push(one: .create(.null)) }?.kind == .noAnswer)
    }

    @Test(arguments: ["", "{}", "null", #"{"ok":true}"#, #"{"id":2}"#, #"{"id":null}"#, #"[{"id":1}]"#])
    func aSuccessThatIsNotTheRecordIsLeftToBeChecked(body: String) async throws {
        #expect(try await outcome(of: .update(1), given: .reply(200, body: body)).isBareAnswer)
    }

    @Test func aSuccessThatNamesNoRowIsUnconfirmed() async throws {
        #expect(try await outcome(of: .update(1), given: .reply(200, body: "[ ]\n")) == .unconfirmed)
        #expect(try await outcome(of: .delete(1), given: .reply(200, body: "[]")) == .unconfirmed)
    }

    @Test func anIdIsRecognisedAsServersWriteIt() async throws {
        let uuid = "E621E1F8-C36C-495A-93FC-0C247A3E6E5F"
        let cases: [(JSONValue, JSONValue, Bool)] = [
            (.string(uuid), .string(uuid.lowercased()), true), (7, "7", true), ("7", 7, true), ("Ab", "ab", false),
        ]
        for (sent, returned, matches) in cases {
            let outcome = try await outcome(of: .update(sent), given: .reply(200, body: "\u{FEFF}{\"id\":\(returned)}"))
            #expect((outcome.acceptedRecord != nil) == matches, "\(sent)")
        }
    }

    @Test func onlyAStrongETagIsAVersion() async throws {
        for (etag, version) in [(#""7""#, #""7""#), (#"W/"7""#, nil)] {
            let outcome = try await outcome(of: .update(1), given: .reply(204, headers: ["ETag": etag]))
            #expect(outcome.isBareAnswer && outcome.success?.version == version)
        }
    }

    @Test func only412IsAConflictAndOnlyACreatesMissingRouteIsRejectedAtOnce() async throws {
        let stale = PlainServer.Fault.reply(412, body: #"{"error":"Stale."}"#)
        #expect(try await outcome(of: .update(1, version: #""1""#), given: stale) == .conflict())
        #expect(
            try await outcome(of: .create(1), given: .reply(409, body: #"{"error":"Taken."}"#)) == .rejected("Taken."))
        try await backend.push(one: .create(1))
        let first = try #require(await backend.read(1))
        #expect(try await backend.push(one: .create(1)) == .conflict(first))

        #expect(try await outcome(of: .update(1), given: .reply(410)).missingRoute != nil)
        let missing = try await outcome(of: .create(2), given: .reply(404))
        #expect(missing.rejection?.hasPrefix("The server has no route 'notes' (HTTP 404).") == true)
    }

    @Test func aRejectionCarriesTheServersMessageAsOneShortLine() async throws {
        let fallback = "The server refused the request with HTTP 422."
        let cases = [
            (
                #"{"title":["Too long.","Not nice."],"tags":{"0":["Unknown."]}}"#,
                "title: Too long. title: Not nice. tags.0: Unknown."
            ),
            (#"{"message":"Invalid.","code":"E7","errors":{"title":["Blank."]}}"#, "Invalid. title: Blank."),
            (#"{"error":{"code":400,"message":"Bad."}}"#, "Bad."),
            (#"{"non_field_errors":["No."],"message":["Required."]}"#, "No. message: Required."),
            (#"{"detail":"One\r\n\ttwo\u001b"}"#, "One two"),
            ("\"\(String(repeating: "é", count: 9_000))\"", String(repeating: "é", count: 500) + "…"),
            (String(repeating: "[", count: 50_000), fallback), ("<html>Nope</html>", fallback), ("", fallback),
        ]
        for (body, reason) in cases {
            #expect(try await outcome(of: .update(1), given: .reply(422, body: body)) == .rejected(reason))
        }
        let text = PlainServer.Fault.reply(403, headers: ["Content-Type": "text/plain"], body: "Not yours.\n")
        #expect(try await outcome(of: .update(1), given: text) == .rejected("Not yours."))

        try await server.refuse("notes", id: 1, message: "Never.")
        #expect(try await backend.push(one: .create(1)) == .rejected("Never."))
    }

    @Test func theServersWaitIsPassedOnWhateverItsForm() async throws {
        let cases: [(String, Duration?)] = [
            ("300", .seconds(300)), ("Wed, 21 Oct 2015 07:30:00 GMT", .seconds(120)), ("0.5", .milliseconds(500)),
            ("-5", .zero), ("Wed, 21 Oct 1998 07:28:00 GMT", .zero), ("soon", nil), ("nan", nil),
            (String(repeating: "9", count: 400), .seconds(86_400)), ("inf", .seconds(86_400)),
        ]
        for (text, wait) in cases {
            let headers = ["Retry-After": text, "Date": "Wed, 21 Oct 2015 07:28:00 GMT"]
            #expect(try await error(given: .reply(429, headers: headers)) == .throttled(retryAfter: wait), "\(text)")
        }
        for status in [408, 500, 503] {
            let error = try await error(given: .reply(status, headers: ["Retry-After": "7"], body: "secret"))
            #expect(error == .tryLater("The server failed with HTTP \(status).", retryAfter: .seconds(7)))
        }
    }

    @Test func aFailureInABatchKeepsTheAnswersBeforeItAndSendsNoMore() async throws {
        try await server.script(.reply(429), method: "PATCH")
        let outcomes = try await backend.push([.create(1), .update(2), .create(3)])
        #expect(outcomes.first?.acceptedRecord != nil)
        #expect(outcomes.dropFirst() == [.failed(.throttled(retryAfter: nil)), .notAttempted])
        #expect(try await server.requests().count == 2)
    }

    @Test func repliesLostAtRandomStillApplyEachWriteOnce() async throws {
        try await server.loseReplies(rate: 0.3, seed: 1)
        var losses = 0
        for id in Int64(1)...30 {
            let create = OutgoingMutation.create(.null, ["n": .integer(id)])
            while losses < 100, try await backendFailure(of: { try await backend.push(one: create) }) != nil {
                losses += 1
            }
        }
        #expect((1..<100).contains(losses))
        #expect(try await server.records(in: "notes").map { $0["n"]?.integerValue } == Array(1...30))
    }
}
