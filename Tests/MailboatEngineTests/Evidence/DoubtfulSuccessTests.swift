import Foundation
import Mailboat
import MailboatTesting
import TestSupport
import Testing

/// Servers whose 200 does not mean what it seems to.
@Suite(.timeLimit(.minutes(5))) struct DoubtfulSuccessTests {
    private struct Article: OfflineRecord, Equatable {
        struct Title: OfflineValue, Equatable {
            var raw: String
            var rendered: String
        }

        var id: Int
        var title: Title

        static let schema = RecordSchema<Article>("articles")
    }

    private struct MakeFolder: OfflineAction {
        static let name = "makeFolder"
        var title: String

        func apply(to effects: inout OptimisticEffects) throws { try effects.insert { Folder(id: $0, title: title) } }
    }

    // MARK: A refusal under status 200

    static let refusals: [JSONValue] = [
        ["ok": false, "message": "Over quota"], ["success": false, "message": "Over quota"], ["error": "Over quota"],
        ["errors": ["Over quota"]],
    ]

    @Test(arguments: refusals) func aBodyThatSaysNoRejectsAnyWriteWithThatAnswer(body: JSONValue) async throws {
        let rig = try Rig.notes(RESTRoute.usual(Note.self) + [Ping.route])
        try await rig.start(with: Rig.items(1...2))
        rig.server.intercept = { $0.method == "GET" ? nil : .json(body) }
        try await rig.edit(1) { $0.title = "Rye" }
        try await rig.store.delete(Note.self, id: 2)
        try await rig.store.save(Note(id: 3, title: "New"))
        try await rig.store.perform(Ping())
        try await rig.sync()

        let issues = try await rig.store.issues()
        #expect(issues.map(\.operation) == [.update, .delete, .create, .action])
        #expect(issues.allSatisfy { $0.kind == .rejected && $0.reason.contains("Over quota") })
        #expect(issues.first { $0.operation == .create }?.fields["title"] == "New")
        for id in 1...2 { try await rig.expectTitle("Item \(id)", id: id) }
        #expect(rig.onServer(3) == nil)
    }

    @Test func aBareOkFalseIsARejection() async throws {
        let rig = try Rig.notes()
        rig.server.refuses = { _, _ in .saysNo }
        try await rig.store.save(Note(id: 1, title: "Oats"))
        try await rig.sync()
        #expect(try await rig.issueKinds() == [.rejected])
        #expect(try await rig.store.issues().first?.record(Note.self) == Note(id: 1, title: "Oats"))
        #expect(rig.onServer() == nil)
    }

    @Test(arguments: [["ok": true], ["errors": []], ["error": .null], ["error": ""]] as [JSONValue])
    func anEmptyErrorIsNoRejection(body: JSONValue) async throws {
        let rig = try Rig.notes([Ping.route])
        rig.server.intercept = { _ in .json(body) }
        try await rig.store.perform(Ping())
        try await rig.sync()
        try await rig.expectNothingWaitingOrListed()
    }

    @Test func aRecordMayHaveAnErrorFieldOfItsOwn() async throws {
        let rig = try Rig.notes()
        try await rig.start(with: [["id": 1, "title": "Oats", "ok": false, "error": "Build failed"]])
        try await rig.edit { $0.title = "Rye" }
        try await rig.sync()
        try await rig.expectTitle("Rye")
        try await rig.expectNothingWaitingOrListed()
    }

    @Test func aBackendThatSaysHowToJudgeIsJudgedOnlySo() async throws {
        let rig = try Rig(backend: { _, wire in
            RESTBackend(
                baseURL: OrdinaryServer.url, routes: [Ping.route], envelope: RESTEnvelope(error: "fault"),
                transport: wire)
        })
        rig.server.intercept = { .json($0.json["number"] == 1 ? ["errors": ["A warning"]] : ["fault": "Refused"]) }
        for number in 1...2 { try await rig.store.perform(Ping(number: number)) }
        try await rig.sync()
        #expect(try await rig.store.issues().map(\.fields) == [["number": 2]])
    }

    @Test(arguments: ["save", "save.note"]) func aGraphQLPayloadThatSaysNoIsARejection(path: String) async throws {
        let save = "mutation($id: Int, $title: String) { save(id: $id, title: $title) { ok errors note { id title } } }"
        let routes: [GraphQLRoute] = [
            .list(Note.self, "{ notes { id title } }", items: "notes"), .save(Note.self, save, at: path) { $0.changes },
        ]
        let rig = try Rig(backend: { GraphQLBackend(url: OrdinaryServer.url, routes: routes, transport: $1) })
        rig.server.intercept = { request in
            let isMutation = request.json["query"]?.stringValue?.hasPrefix("mutation") == true
            let payload: JSONValue = ["ok": false, "errors": ["Over quota"], "note": .null]
            return .json(["data": isMutation ? ["save": payload] : ["notes": []]])
        }
        try await rig.store.save(Note(id: 1, title: "Oats"))
        try await rig.sync()
        let issue = try #require(try await rig.store.issues().first)
        #expect(issue.kind == .rejected)
        #expect(issue.reason.contains("Over quota"))
        #expect(issue.fields["title"] == "Oats")
    }

    // MARK: An ignored field

    @Test func aFieldThatTheServerWillNotClearIsListed() async throws {
        let rig = try Rig.notes { $0.ignoredFields = ["due"] }
        try await rig.start(with: [["id": 1, "title": "Oats", "due": "May"]])
        try await rig.edit { $0.due = nil }
        try await rig.sync()
        #expect(try await rig.note()?.due == "May")
        #expect(rig.onServer()?["due"] == "May")
        #expect(try await rig.issueKinds() == [.notTaken])
        #expect(try await rig.store.issues().map(\.fields) == [["due": .null]])
        #expect(try await rig.store.state(of: Note.self, id: 1) == .rejected)
    }

    @Test func aNestedKeyThatMergePatchDoesNotRemoveIsListed() async throws {
        let rig = try Rig.notes()
        try await rig.start(with: [["id": 1, "title": "Oats", "labels": ["aisle": "4", "shelf": "top"]]])
        rig.server.intercept = { [unowned server = rig.server] request in
            guard request.method == "PATCH", var note = server.record(1, in: "notes") else { return nil }
            let merged = (note["labels"]?.objectValue ?? [:]).merging(request.json["labels"]?.objectValue ?? [:])
            note["labels"] = .object(merged.filtered { !$1.isNull })
            return .json(.object(server.put(note, in: "notes")))
        }
        try await rig.edit { $0.labels?["shelf"] = nil }
        try await rig.sync()
        #expect(try await rig.note()?.labels == ["aisle": "4", "shelf": "top"])
        #expect(rig.onServer()?["labels"] == ["aisle": "4", "shelf": "top"])
        #expect(try await rig.issueKinds() == [.notTaken])
        #expect(try await rig.store.issues().first?.reason.contains("labels.shelf") == true)
    }

    // MARK: A reply without the record

    @Test(arguments: [OrdinaryServer.Habits.Reply.record, .emptyObject], [false, true])
    func aDeleteThatIsAnsweredWithAnyObjectIsDelivered(reply: OrdinaryServer.Habits.Reply, keys: Bool) async throws {
        let rig = try Rig.notes(RESTRoute.usual(Note.self, traits: keys ? .keyed : PushTraits())) {
            $0.reply = reply
            $0.deduplicates = keys
        }
        try await rig.start()
        try await rig.store.delete(Note.self, id: 1)
        for _ in 0..<2 { try await rig.sync() }
        #expect(rig.statuses("DELETE") == [200])
        try await rig.expectTitle(nil)
        try await rig.expectNothingWaitingOrListed()
    }

    @Test func anActionsNewRecordStaysUntilItsScopeHasBeenPulled() async throws {
        let route = RESTRoute.action(MakeFolder.self) { .post("actions/make", body: ["title": .string($0.title)]) }
        let rig = try Rig([Folder.self], routes: RESTRoute.usual(Folder.self) + [route], habits: { $0.reply = .empty })
        rig.server.actions["make"] = { arguments, _ in ("folders", arguments) }
        try await rig.sync()
        rig.server.intercept = { $0.method == "GET" ? TransportResponse(status: 503) : nil }
        try await rig.store.perform(MakeFolder(title: "Pantry"))
        try await rig.syncFailures()
        rig.advance(seconds: 600)
        try await rig.restart()
        try await rig.syncFailures()
        #expect(try await rig.store.fetch(Folder.all).map(\.title) == ["Pantry"])
        try await rig.expectNothingWaitingOrListed()

        rig.server.intercept = { _ in nil }
        try await rig.sync()
        #expect(try await rig.store.fetch(Folder.all) == [Folder(id: 1, title: "Pantry")])
        #expect(rig.server.records(in: "folders") == [["id": 1, "title": "Pantry"]])
    }

    // MARK: Reads that lag

    @Test(arguments: OrdinaryServer.Habits.Reply.allCases, [false, true])
    func aNewRecordStaysWhileReadsLagBehindWrites(reply: OrdinaryServer.Habits.Reply, canRead: Bool) async throws {
        let routes = canRead ? RESTRoute.usual(Note.self) : RESTRoute.usual(Note.self, without: .read)
        let rig = try Rig.notes(routes) {
            $0.reply = reply
            $0.lag = .seconds(20)
        }
        try await rig.store.save(Note(id: 1, title: "Oats", isStarred: true))
        for _ in 0..<3 {
            try await rig.syncFailures()
            #expect(try await rig.note() == Note(id: 1, title: "Oats", isStarred: true))
            rig.advance(seconds: 10)
        }
        try await rig.expectTitle("Oats")
        try await rig.expectNothingWaitingOrListed()
        #expect(rig.wire.writes == ["POST notes"])
    }

    @Test func aDeletedRecordStaysAwayWhileReadsLagBehindWrites() async throws {
        let rig = try Rig.notes { $0.lag = .seconds(20) }
        try await rig.start()
        try await rig.store.delete(Note.self, id: 1)
        for _ in 0..<3 {
            try await rig.syncFailures()
            try await rig.expectTitle(nil)
            rig.advance(seconds: 10)
        }
        try await rig.expectNothingWaitingOrListed()
    }

    // MARK: A lost reply

    @Test func aReadBackPassesOverALeafThatTheServerDerives() async throws {
        let rig = try Rig([Article.self], routes: RESTRoute.usual(Article.self))
        try await rig.start(with: [["id": 1, "title": ["raw": "Oats", "rendered": "<p>Oats</p>"]]], in: "articles")
        try await rig.store.update(Article.self, id: 1) { $0.title.raw = "Rye" }
        rig.server.intercept = { [unowned server = rig.server] request in
            guard request.method == "PATCH", let raw = request.json[path: "title.raw"]?.stringValue else { return nil }
            let title: JSONValue = ["raw": .string(raw), "rendered": .string("<p>\(raw)</p>")]
            return .json(.object(server.put(["id": 1, "title": title], in: "articles")))
        }
        try await rig.syncLosingReplies(to: "PATCH")
        try await rig.sync()
        #expect(try await rig.store.find(Article.self, id: 1)?.title == .init(raw: "Rye", rendered: "<p>Rye</p>"))
        #expect(rig.onServer(in: "articles")?[path: "title.raw"] == "Rye")
        try await rig.expectNothingWaitingOrListed()
        #expect(rig.wire.writes == ["PATCH articles/1"])
    }

    @Test func aReadBackTakesCRLFForTheLFThatWasSent() async throws {
        let rig = try Rig.notes { $0.tidiesText = true }
        try await rig.start()
        try await rig.edit { $0.title = "Rye\nBarley" }
        try await rig.syncLosingReplies(to: "PATCH")
        try await rig.sync()
        try await rig.expectTitle("Rye\r\nBarley")
        try await rig.expectNothingWaitingOrListed()
        #expect(rig.wire.writes == ["PATCH notes/1"])
    }
}
