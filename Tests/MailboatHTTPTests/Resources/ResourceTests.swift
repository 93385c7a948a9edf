import Foundation
import Mailboat
import MailboatCore
import MailboatHTTP
import MailboatUI
import TestSupport
import Testing

private struct Person: OfflineRecord {
    var id: Int
    var name: String

    static let schema = RecordSchema<Person>("people")
}

private struct Ticket: OfflineRecord {
    var id: Int
    var team: String
    var number: Int?
    var title: String
    var state = "open"
    var author: Int?
    var photo: OfflineFile?

    static let schema = RecordSchema<Ticket>(
        "tickets", ids: .server, conflicts: .ask, sync: .scopes,
        fields: [.field(\.number, "number", access: .serverOnly), .field(\.state, "state")])
    static let boats = SyncScope<Ticket>("team", parameters: ["team": "boats"])
}

private struct Remark: OfflineRecord {
    var id: Int
    var ticket: Int
    var text: String
    var number: Int?

    static let schema = RecordSchema<Remark>(
        "remarks", ids: .server, sync: .scopes, fields: [.field(\.ticket, "ticket", references: "tickets")])
}

private struct Announce: OfflineAction {
    var team: String
    var words: String

    static let name = "announce"
}

/// A server that has a list at any path, numbers its records, and keeps their parents only in the path.
private final class Tracker: Sendable {
    enum Fault { case loseRequest, loseReply }

    let lists = Locked<[String: [JSONObject]]>([:])
    /// What happens to the next `POST`.
    let fault = Locked<Fault?>(nil)

    func rows(_ path: String = "teams/boats/tickets") -> [JSONObject] { lists.current[path] ?? [] }

    @discardableResult
    func add(_ fields: JSONObject, to path: String = "teams/boats/tickets") -> JSONObject {
        lists.withValue { lists in
            let made: JSONObject = [
                "id": (100 + lists.values.joined().count).recordID,
                "number": (lists[path, default: []].count + 1).recordID,
                "state": "open",
            ]
            lists[path, default: []].append(fields.merging(made))
            return fields.merging(made)
        }
    }

    func answer(_ request: TransportRequest) throws -> TransportResponse {
        let steps = request.url.path().split(separator: "/").dropFirst()
        guard let number = steps.last.flatMap({ Int($0) }) else {
            let path = steps.joined(separator: "/")
            guard request.method == "POST" else { return .json(.array(rows(path).map(JSONValue.object))) }
            let fault = fault.withValue { $0.take() }
            let made = fault == .loseRequest ? [:] : add(request.json.objectValue ?? [:], to: path)
            guard fault == nil else { throw BackendError.noAnswer("The connection broke.") }
            return .json(.object(made), status: 201)
        }
        let path = steps.dropLast().joined(separator: "/")
        return lists.withValue { lists in
            guard let row = lists[path]?.first(where: { $0["number"] == number.recordID }) else {
                return .json([:], status: 404)
            }
            lists[path]?[number - 1] = row.merging(request.json.objectValue ?? [:])
            return .json(.object(row.merging(request.json.objectValue ?? [:])))
        }
    }
}

@Suite(.timeLimit(.minutes(5))) struct ResourceTests {
    private let world: World
    private let tracker = Tracker()
    private let script: Script

    init() throws {
        world = try World()
        script = Script(tracker.answer)
    }

    private static func tickets(
        twin: RESTTwin? = RESTTwin(matching: ["title"]), fields: [RESTField] = [], changes: RESTChanges? = nil
    ) -> RESTRoute {
        .resource(
            Ticket.self, "teams/{team}/tickets", item: "{number}", changes: changes, fields: fields,
            creates: ["title", "photo"],
            twin: twin, deletedWhen: ["state": "trash"])
    }

    private static let remarks = RESTRoute.resource(Remark.self, "teams/{ticket.team}/tickets/{ticket.number}/remarks")

    private func open(_ routes: RESTRoute..., loading: Bool = true) async throws -> OfflineStore {
        let store = try world.open(
            "a", [Person.self, Ticket.self, Remark.self], on: script.backend(routes + [Self.remarks]))
        try await store.subscribe(Ticket.boats)
        if loading { try await world.settle(store) }
        return store
    }

    /// Makes a ticket that is closed at once, a remark on it, and a later edit.
    @discardableResult
    private func work(in store: OfflineStore) async throws -> Ticket {
        let ticket = try await store.create { Ticket(id: $0, team: "boats", title: "Leak", state: "closed") }
        try await store.create { Remark(id: $0, ticket: ticket.id, text: "Patched") }
        try await store.update(Ticket.self, id: ticket.id) { $0.title = "Small leak" }
        return ticket
    }

    private func expectEachOnce(in store: OfflineStore, sourceLocation: SourceLocation = #_sourceLocation) async throws
    {
        let made = tracker.rows().filter { $0["title"] == "Small leak" }
        #expect(made.map { $0["state"] } == ["closed"], sourceLocation: sourceLocation)
        #expect(
            tracker.rows("teams/boats/tickets/\(made.first?["number"] ?? 0)/remarks").count == 1,
            sourceLocation: sourceLocation)
        #expect(try await store.fetch(Ticket.all).count == tracker.rows().count, sourceLocation: sourceLocation)
        #expect(
            try await store.fetch(Remark.all).map(\.ticket.recordID) == made.map { $0["id"] },
            sourceLocation: sourceLocation)
        #expect(try await store.issues() == [], sourceLocation: sourceLocation)
    }

    // MARK: What a resource can say

    @Test func aParentIsOnlyInThePathAndACreateTakesOnlySomeFields() async throws {
        let store = try await open(Self.tickets())
        try await work(in: store)
        try await world.settle(store)
        try await expectEachOnce(in: store)
        let writes = script.requests.filter { $0.method != "GET" }.map { "\($0.line) \($0.text)" }
        #expect(
            writes == [
                #"POST teams/boats/tickets {"title":"Leak"}"#, #"PATCH teams/boats/tickets/1 {"state":"closed"}"#,
                #"POST teams/boats/tickets/1/remarks {"text":"Patched"}"#,
                #"PATCH teams/boats/tickets/1 {"title":"Small leak"}"#,
            ])
    }

    @Test func aScopeIsFoundThroughTheRecordThatItNames() async throws {
        let ticket = tracker.add(["title": "Leak"])
        tracker.add(["title": "Other"], to: "teams/docks/tickets")
        for text in ["One", "Two"] { tracker.add(["text": .string(text)], to: "teams/boats/tickets/1/remarks") }
        let store = try await open(Self.tickets())
        try await store.subscribe(SyncScope<Ticket>("team", parameters: ["team": "docks"]))
        try await store.load(SyncScope<Remark>("ticket", parameters: ["ticket": ticket["id"] ?? .null]))
        try await world.settle(store)
        #expect(try await store.fetch(Remark.all.where(\.ticket == 100)).map(\.text) == ["One", "Two"])
        #expect(try await store.fetch(Ticket.all).map { "\($0.team) \($0.number ?? 0)" } == ["boats 1", "docks 1"])
    }

    @Test func aSingleReadRouteCanUseAStoredField() async throws {
        tracker.add(["title": "Leak", "team": "boats"])
        let item: RESTPath = "teams/{team}/tickets/{number}"
        let store = try await open(
            .list(Ticket.boats, "teams/{team}/tickets"), .read(Ticket.self, item), .update(Ticket.self, item))
        try await store.update(Ticket.self, id: 100) { $0.title = "Flood" }
        try await world.settle(store)
        #expect(tracker.rows()[0]["title"] == "Flood")
    }

    @Test func aPathThatTheParentsRenamingHasSpoiltLosesNoWrite() async throws {
        let ticket = tracker.add(["title": "leak"])
        for text in ["One", "Two"] { tracker.add(["text": .string(text)], to: "leak/remarks") }
        let script = Script { [tracker] in
            $0.method == "DELETE" ? TransportResponse(status: 204) : try tracker.answer($0)
        }
        let remarks = RESTRoute.resource(Remark.self, "{ticket.title}/remarks", item: "{number}")
        let store = try world.open("a", [Ticket.self, Remark.self], on: script.backend([Self.tickets(), remarks]))
        try await store.subscribe(SyncScope<Remark>("ticket", parameters: ["ticket": ticket["id"] ?? .null]))
        try await store.subscribe(Ticket.boats)
        #expect(try await store.sync().failures == [])
        try await store.update(Remark.self, id: 101) { $0.text = "First" }
        try await store.delete(Remark.self, id: 102)
        tracker.lists.withValue { lists in
            lists["teams/boats/tickets"]?[0]["title"] = "flood"
            lists["flood/remarks"] = lists.removeValue(forKey: "leak/remarks")
        }
        try await store.attemptSync()
        #expect(script.lines.filter { !$0.hasPrefix("GET") } == ["PATCH flood/remarks/1", "DELETE flood/remarks/2"])
        #expect(try await store.issues() == [])

        try await store.update(Remark.self, id: 101) { $0.text = "Late" }
        tracker.lists.withValue { $0 = [:] }
        try await world.settle(store)
        #expect(try await store.issues().map(\.fields) == [["text": "Late"]])
        #expect(try await store.sync().failures == [])
    }

    @Test func aNumberThatHasPassedToAnotherRecordIsNotWrittenTo() async throws {
        tracker.add(["title": "Leak"])
        let store = try await open(Self.tickets())
        try await store.update(Ticket.self, id: 100) { $0.title = "Small leak" }
        tracker.lists.withValue {
            $0["teams/boats/tickets"] = [["id": 200, "number": 1, "title": "Flood", "state": "open"]]
        }
        try await world.settle(store)
        #expect(try await store.fetch(Ticket.all).map(\.title) == ["Flood"])
        #expect(try await store.issues().map(\.kind) == [.gone])
    }

    @Test func aFieldOfThePathCannotBeEdited() async throws {
        tracker.add(["title": "Leak"])
        let store = try await open(Self.tickets())
        try await store.update(Ticket.self, id: 100) { $0.team = "docks" }
        try await world.settle(store)
        #expect(try await store.issues().first?.reason.hasPrefix("'team' is in the path") == true)
    }

    @Test func anEmbeddedObjectIsARecordOfItsOwn() async throws {
        tracker.add(["title": "Leak", "user": ["id": 7, "name": "Ada"]])
        let store = try await open(
            Self.tickets(fields: [.embedded("author", Person.self, at: "user", write: "user_id")]))
        #expect(try await store.find(Ticket.self, id: 100)?.author == 7)
        #expect(try await store.find(Person.self, id: 7)?.name == "Ada")
        tracker.lists.withValue { $0["teams/boats/tickets"]?[0]["user"] = ["id": 8, "name": "Bob"] }
        try await store.refresh(Ticket.self, id: 100)
        #expect(try await store.find(Person.self, id: 8)?.name == "Bob")
        try await store.update(Ticket.self, id: 100) { $0.author = 7 }
        try await store.attemptSync()
        #expect(tracker.rows()[0]["user_id"] == 7)
    }

    @Test func aRecordThatLooksDeletedIsDeleted() async throws {
        for title in ["Leak", "Flood"] { tracker.add(["title": .string(title)]) }
        let store = try await open(Self.tickets())
        try await store.update(Ticket.self, id: 101) { $0.title = "Big flood" }
        tracker.lists.withValue { $0 = $0.mapValues { $0.map { $0.merging(["state": "trash"]) } } }
        try await world.settle(store)
        #expect(try await store.fetch(Ticket.all).isEmpty)
        #expect(try await store.issues().map(\.kind) == [.gone])
    }

    @Test func aRecordThatLeavesAFilterLeavesItsScopeUnderChanges() async throws {
        let state = Locked("open")
        let script = Script { request in
            let isShown = state.current == "open" || !request.line.contains("state=open")
            return .json(
                isShown
                    ? [
                        [
                            "id": 1, "title": "Leak", "state": .string(state.current),
                            "at": "2020-01-02T03:04:05.6+01:00",
                        ]
                    ] : [])
        }
        let route = Self.tickets(changes: .since("updated", cursor: .newest("at"), deleted: nil, format: ">={time}Z"))
        let store = try world.open("a", [Ticket.self], on: script.backend([route]))
        try await store.load(SyncScope<Ticket>("open", parameters: ["team": "boats", "state": "open"]))
        state.withValue { $0 = "closed" }
        try await store.sync()
        #expect(script.lines.last == "GET teams/boats/tickets?updated=>=2020-01-02T02:04:05Z")
        #expect(try await store.fetch(Ticket.all).isEmpty)
    }

    @Test(arguments: [
        (RESTRoute.resource(Ticket.self, "teams/{teem}/tickets"), "'{teem}'"),
        (.resource(Ticket.self, item: "{numbr}"), "'{numbr}'"),
        (.resource(Ticket.self, "people/{author.name}/tickets"), "'{author.name}'"),
        (.resource(Remark.self, "tickets/{ticket.numbr}/remarks"), "'{ticket.numbr}'"),
        (.resource(Ticket.self, "teams/{team/tickets"), "brace"), (.resource(Ticket.self, "tickets?state=all"), "'?'"),
        (.resource(Ticket.self, item: "latest"), "/latest'"),
        (.resource(Ticket.self, fields: [.field("labelIds", read: "labels.*.id")]), "'labelIds'"),
        (.resource(Ticket.self, creates: ["titel"]), "'titel'"),
        (.resource(Ticket.self, twin: RESTTwin(matching: ["name"])), "'name'"),
        (.resource(Ticket.self, changes: .since("since", cursor: .etag, deleted: nil, format: "{date}")), "'{date}'"),
    ])
    func aMistakeFailsWhenTheStoreOpens(route: RESTRoute, name: String) async throws {
        let error = await failure { try world.open("a", [Ticket.self, Remark.self], on: script.backend([route])) }
        #expect(
            error?.code == .invalidConfiguration && error?.message.contains(name) == true,
            "\(String(describing: error))")
    }

    // MARK: Twins

    @Test(arguments: [RESTTwin(matching: ["title"]), nil]) func aLostCreateIsSettledByItsTwin(twin: RESTTwin?)
        async throws
    {
        tracker.add(["title": "Leak"])
        let store = try await open(Self.tickets(twin: twin))
        try await work(in: store)
        tracker.fault.withValue { $0 = .loseReply }
        try await world.settle(store)
        try await expectEachOnce(in: store)
        #expect(tracker.rows().map { $0["title"] } == ["Leak", "Small leak"])
    }

    @Test func aCreateWithNoTwinGoesAgainAfterTheGrace() async throws {
        let store = try await open(Self.tickets())
        try await work(in: store)
        tracker.fault.withValue { $0 = .loseRequest }
        for _ in 0..<3 { try await store.attemptSync() }
        #expect(tracker.rows().isEmpty)
        #expect(try await store.fetch(Ticket.all).map(\.title) == ["Small leak"])
        try await world.settle(store)
        try await expectEachOnce(in: store)
    }

    @Test func anEqualCreateOfOurOwnIsNoTwin() async throws {
        let store = try await open(Self.tickets())
        try await store.create { Ticket(id: $0, team: "boats", title: "Leak") }
        tracker.fault.withValue { $0 = .loseRequest }
        try await store.attemptSync()
        try await store.create { Ticket(id: $0, team: "boats", title: "Leak") }
        try await world.settle(store)
        #expect(tracker.rows().count == 2)
    }

    @Test func anOldRecordThatTheDeviceNeverListedIsNoTwin() async throws {
        tracker.add(["title": "Leak", "made": "2001-01-01T00:00:00Z"])
        let store = try await open(Self.tickets(), loading: false)
        try await work(in: store)
        tracker.fault.withValue { $0 = .loseRequest }
        try await world.settle(store)
        #expect(try await store.issues().first?.kind == .outcomeUnknown)
        #expect(tracker.rows().map { $0["state"] } == ["open"])
    }

    @Test func aRecordFromBeforeTheAttemptIsNoTwin() async throws {
        let store = try await open(Self.tickets(twin: RESTTwin(matching: ["title"], madeAt: "made")))
        tracker.add(["title": "Leak", "made": "2001-01-01T00:00:00Z"])
        try await work(in: store)
        tracker.fault.withValue { $0 = .loseRequest }
        try await world.settle(store)
        try await expectEachOnce(in: store)
        #expect(tracker.rows().count == 2)
    }

    @Test func anOldRecordOutsideTheDevicesFilterIsNoTwin() async throws {
        tracker.add(["title": "Leak"])
        let store = try world.open("a", [Ticket.self], on: script.backend([Self.tickets()]))
        try await store.load(SyncScope<Ticket>("closed", parameters: ["team": "boats", "state": "closed"]))
        try await store.create { Ticket(id: $0, team: "boats", title: "Leak", state: "closed") }
        tracker.fault.withValue { $0 = .loseRequest }
        try await world.settle(store)
        #expect(try await store.issues().map(\.kind) == [.outcomeUnknown])
        #expect(tracker.rows().map { $0["state"] } == ["open"])
    }

    @Test func aCreateWithNothingToMatchIsNeverSentAgainByItself() async throws {
        let store = try await open(Self.tickets())
        try await store.create { Ticket(id: $0, team: "boats", title: "") }
        tracker.fault.withValue { $0 = .loseReply }
        try await world.settle(store)
        #expect(try await store.issues().map(\.kind) == [.outcomeUnknown])
        #expect(tracker.rows().count == 1)
    }

    @Test func whatATwinLacksIsListed() async throws {
        let store = try await open(
            .resource(Ticket.self, "teams/{team}/tickets", item: "{number}", twin: RESTTwin(matching: ["title"])))
        tracker.add(["title": "leak", "author": 2])
        try await store.create { Ticket(id: $0, team: "boats", title: "Leak", author: 1) }
        tracker.fault.withValue { $0 = .loseRequest }
        try await world.settle(store)
        let issues = try await store.issues()
        #expect(issues.map(\.kind) == [.overridden] && issues.first?.fields == ["title": "Leak", "author": 1])
    }

    @Test func aSearchThatTheServerRefusesLeavesTheOutcomeToTheUser() async throws {
        let script = Script { request in
            guard request.method == "POST" else {
                return request.line == "GET archive" ? .json([:], status: 405) : .json([])
            }
            throw BackendError.noAnswer("The connection broke.")
        }
        let route = Self.tickets(twin: RESTTwin(matching: ["title"], in: "archive"))
        let store = try world.open("a", [Ticket.self], on: script.backend([route]))
        try await store.create { Ticket(id: $0, team: "boats", title: "Leak") }
        try await world.settle(store)
        #expect(try await store.issues().map(\.kind) == [.outcomeUnknown])
        #expect(script.lines == ["POST teams/boats/tickets", "GET archive"])
    }

    /// A store in which the ticket's create has an unknown outcome, since no search could settle it.
    private func storeInDoubt(applied: Bool) async throws -> (OfflineStore, Ticket, SyncIssue) {
        let store = try await open(Self.tickets(twin: nil), loading: false)
        let ticket = try await work(in: store)
        tracker.fault.withValue { $0 = applied ? .loseReply : .loseRequest }
        try await world.settle(store)
        let issue = try #require(await store.issues().first { $0.kind == .outcomeUnknown })
        #expect(
            try await store.find(Ticket.self, id: ticket.id).map { "\($0.title) \($0.state)" } == "Small leak closed")
        #expect(try await store.fetch(Remark.all).map(\.text) == ["Patched"])
        return (store, ticket, issue)
    }

    @Test func aCreateOfUnknownOutcomeStaysOnShowUntilTheUserNamesItsTwin() async throws {
        let (store, ticket, issue) = try await storeInDoubt(applied: true)
        #expect(issue.likelyTwins == [100])
        for author in [1, 2] { try await store.update(Ticket.self, id: ticket.id) { $0.author = author } }
        #expect(try await store.find(Ticket.self, id: ticket.id)?.author == 2)
        let outbox = await OutboxModel(store: store)
        await outbox.resolve(issue, asExisting: 100)
        #expect(await outbox.error == nil)
        try await world.settle(store)
        try await expectEachOnce(in: store)
        #expect(tracker.rows().map { $0["author"] } == [2])
        #expect(try await store.find(Ticket.self, id: ticket.id)?.id == 100)
    }

    @Test func aCreateOfUnknownOutcomeCanBeRetried() async throws {
        let (store, ticket, issue) = try await storeInDoubt(applied: false)
        #expect(issue.likelyTwins == [])
        for id in [ticket.id, 999] {
            #expect(await failure { try await store.resolve(issue, asExisting: id) }?.code == .notFound)
        }
        try await store.retry(issue.id)
        try await world.settle(store)
        try await expectEachOnce(in: store)
    }

    @Test func deletingARecordOfUnknownOutcomeGivesItUp() async throws {
        let (store, ticket, _) = try await storeInDoubt(applied: false)
        try await store.delete(Ticket.self, id: ticket.id)
        #expect(try await store.fetch(Ticket.all).isEmpty)
        #expect(try await store.fetch(Remark.all).isEmpty)
        #expect(try await store.issues().map(\.collection) == ["remarks"])
    }

    @Test func anActionCanHaveATwin() async throws {
        let twin = RESTTwin(matching: ["title"], arguments: ["title": "words"])
        let announce = RESTRoute.action(Announce.self, returns: Ticket.self, twin: twin) {
            .post("teams/\($0.team)/tickets", body: ["title": .string($0.words)])
        }
        let store = try await open(Self.tickets(), announce)
        try await store.perform(Announce(team: "boats", words: "Ahoy"))
        tracker.fault.withValue { $0 = .loseReply }
        try await world.settle(store)
        #expect(tracker.rows().count == 1)
        #expect(try await store.fetch(Ticket.all).map(\.title) == ["Ahoy"])
        #expect(try await store.issues() == [])
    }

    // MARK: Files

    @Test func aStagedFileKeepsItsNameAndEnding() async throws {
        let store = try await open(
            Self.tickets(), .upload("teams/{team}/files", part: "file", result: "id", parts: ["alt": "{name}"]))
        let source = world.folder.appending(path: #"me"mo.m4a"#)
        try Data("hum".utf8).write(to: source)
        let file = try await store.stage(contentsOf: source, contentType: "audio/x-m4a")
        #expect(try store.url(of: file).map { try ($0.pathExtension, Data(contentsOf: $0).count) }! == ("m4a", 3))
        #expect(store.url(of: try await store.stage(Data(), contentType: "text/plain"))?.pathExtension == "txt")
        try await store.create { Ticket(id: $0, team: "boats", title: "Leak", photo: file) }
        try await world.settle(store)
        let form = try #require(script.requests.first { $0.line == "POST teams/boats/files" }).text
        #expect(
            form.contains(#"name="file"; filename="me%22mo.m4a""#)
                && form.contains("name=\"alt\"\r\n\r\nme\"mo.m4a\r\n"))
    }

    @Test(arguments: [false, true]) func aLostUploadGoesAgainOnlyWhereThatIsSafe(isSafe: Bool) async throws {
        let store = try await open(Self.tickets(), .upload("files", result: "id", safeToRepeat: isSafe))
        let file = try await store.stage(Data("hum".utf8), contentType: "audio/mp4")
        try await store.create { Ticket(id: $0, team: "boats", title: "Leak", photo: file) }
        tracker.fault.withValue { $0 = .loseReply }
        try await world.settle(store)
        #expect(tracker.rows("files").count == (isSafe ? 2 : 1))
        #expect(try await store.issues().map(\.kind) == (isSafe ? [] : [.outcomeUnknown]))
        for issue in try await store.issues() { try await store.retry(issue.id) }
        try await world.settle(store)
        #expect(tracker.rows().map { $0["photo"] } == [101])
    }

    @Test func anEarlierUploadOfOurOwnIsNoTwin() async throws {
        let store = try await open(
            Self.tickets(), .upload("files", result: "id", twin: RESTTwin(matching: ["name"], madeAt: "made")))
        for fault in [nil, Tracker.Fault.loseRequest] {
            let file = try await store.stage(Data([1]), contentType: "image/png")
            try await store.create { Ticket(id: $0, team: "boats", title: "Leak", photo: file) }
            tracker.fault.withValue { $0 = fault }
            try await world.settle(store)
            let made = Int(Date().timeIntervalSince1970).recordID
            tracker.lists.withValue {
                $0["files"] = $0["files"]?.map { $0.merging(["name": "upload.png", "made": made]) }
            }
        }
        #expect(tracker.rows().map { $0["photo"] } == [100, 102])
    }

    @Test func aMissingFileRejectsTheWriteThatCarriesIt() async throws {
        let store = try await open(Self.tickets(fields: [.file("photo")]))
        let file = try await store.stage(Data([1]), contentType: "image/png")
        try await store.create { Ticket(id: $0, team: "boats", title: "Leak", photo: file) }
        try FileManager.default.removeItem(at: #require(store.url(of: file)).deletingLastPathComponent())
        try await world.settle(store)
        #expect(try await store.issues().map(\.reason) == ["The file in 'photo' is missing from this device."])
    }

    @Test func aLostUploadIsSettledByItsTwin() async throws {
        let twin = RESTTwin(matching: ["name"], madeAt: "made")
        let store = try await open(Self.tickets(), .upload("files", result: "id", twin: twin))
        let file = try await store.stage(Data("hum".utf8), contentType: "audio/mp4", name: "memo")
        try await store.create { Ticket(id: $0, team: "boats", title: "Leak", photo: file) }
        tracker.fault.withValue { $0 = .loseRequest }
        try await store.attemptSync()
        tracker.add(["name": "memo.m4a", "made": 0], to: "files")
        tracker.add(["name": "memo.m4a", "made": Int(Date().timeIntervalSince1970).recordID], to: "files")
        try await world.settle(store)
        #expect(tracker.rows("files").count == 2)
        #expect(tracker.rows().map { $0["photo"] } == [101])
    }
}
