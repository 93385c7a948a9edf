import Foundation
import Mailboat
import MailboatTesting
import TestSupport
import Testing

@Suite struct OthersWorkTests {
    private let world: World

    init() throws { world = try World() }

    // MARK: A plain save of an old copy

    @Test func aTextOrAListThatArrivedMeanwhileStays() async throws {
        var (device, note) = try await world.pulled(Note(body: "Rolled, not cut", tags: ["food"]))
        try await device.receive(["body": "Cut, not rolled", "tags": ["food", "shop"]])
        for title in ["Rye", "Barley"] {
            note.title = title
            try await device.saveAndSync(note)
            #expect(try world.onServer() == Note(title: title, body: "Cut, not rolled", tags: ["food", "shop"]).json)
        }
        let issues = try await device.store.issues()
        try #require(issues.map(\.kind) == [.overridden])
        #expect(issues[0].fields == ["body": "Rolled, not cut", "tags": ["food"]])
        #expect(try await device.store.status().issueCount == 0)
    }

    @Test func aSmallValueIsAppliedAndWhatItReplacedIsLogged() async throws {
        var (device, note) = try await world.pulled(Note())
        try await device.receive(["done": true])
        note.title = "Rye"
        try await device.saveAndSync(note)
        #expect(try world.onServer()?["done"] == false)
        #expect(try await device.store.overwrittenValues().flatMap(\.fields).map(\.theirs) == [true])
    }

    @Test func anOldListOrTextThatWasEditedKeepsWhatItNeverHad() async throws {
        struct Step: Codable, Equatable {
            var id: Int
            var done = false
        }
        struct Plan: OfflineRecord, Equatable {
            var id = 1
            var steps = [Step(id: 1)]
            var body = "Teh first line."
            static let schema = RecordSchema<Plan>("notes")
        }
        var (device, plan) = try await world.pulled(Plan.self, Plan().json)
        try await device.receive(
            Plan(steps: [Step(id: 1), Step(id: 2), Step(id: 3)], body: "Teh first line.\nAnother.").json)
        plan = Plan(steps: [Step(id: 1, done: true)], body: "The first line.")
        try await device.saveAndSync(plan)
        plan = Plan(steps: [Step(id: 1, done: true), Step(id: 2), Step(id: 3)], body: "The first line.\nAnother.")
        #expect(try world.onServer() == plan.json)

        // This copy has some of what arrived, so it is a fresh one.
        plan.steps.removeLast()
        try await device.saveAndSync(plan)
        #expect(try world.onServer() == plan.json)
    }

    @Test func anOldCopyDoesNotResetACounter() async throws {
        var (device, note) = try await world.pulled(Note())
        try await device.receive(["likes": 10])
        note.title = "Rye"
        try await device.saveAndSync(note)
        #expect(try world.onServer() == Note(title: "Rye", likes: 10).json)
    }

    @Test func aStampIsNoOtherChange() async throws {
        struct Stamped: OfflineRecord {
            var id = 1
            var tags: [String] = []
            var updatedAt = 1
            static let schema = RecordSchema<Stamped>("notes")
        }
        let (device, _) = try await world.pulled(Stamped.self, Stamped().json)
        try await device.receive(["tags": ["spam"], "updatedAt": 2])
        try await device.saveAndSync(Stamped(updatedAt: 3))
        #expect(try world.onServer()?["tags"] == [])
    }

    @Test func puttingBackATextAloneIsMeant() async throws {
        let (device, note) = try await world.pulled(Note(body: "Rolled, not cut"))
        try await device.receive(["body": "Cut, not rolled"])
        try await device.saveAndSync(note)
        #expect(try world.onServer()?["body"] == "Rolled, not cut")
        #expect(try await device.store.overwrittenValues().flatMap(\.fields).map(\.theirs) == ["Cut, not rolled"])
    }

    @Test func whatWasReplacedIsForgottenAfterADay() async throws {
        var (device, note) = try await world.pulled(Note(body: "Rolled, not cut"))
        try await device.receive(["body": "Cut, not rolled"])
        world.clock.advance(by: .seconds(86_401))
        try await device.store.sync()
        note.title = "Rye"
        try await device.saveAndSync(note)
        #expect(try world.onServer()?["body"] == "Rolled, not cut")
    }

    @Test func aRecordThatWasDeletedMeanwhileStaysDeletedUntilRetried() async throws {
        var (device, note) = try await world.pulled(Note())
        try world.server.delete(id: 1, in: "notes")
        try await device.store.sync()
        for title in ["Rye", "Barley"] {
            note.title = title
            try await device.saveAndSync(note)
        }
        #expect(try world.onServer() == nil)
        let issues = try await device.store.issues()
        try #require(issues.map(\.kind) == [.gone])

        try await device.store.retry(issues[0].id)
        try await device.store.sync()
        #expect(try world.onServer() == note.json)
    }

    @Test func aRemovedRecordWithANaturalIDIsMadeAgain() async throws {
        struct Setting: OfflineRecord {
            var id: String
            static let schema = RecordSchema<Setting>("settings", ids: .natural("id"))
        }
        let (device, setting) = try await world.pulled(Setting.self, ["id": "theme"])
        try world.server.delete(id: "theme", in: "settings")
        try await device.store.sync()
        try await device.saveAndSync(setting)
        #expect(try world.onServer("theme", in: "settings") != nil)
    }

    @Test func aSyncedDraftRemembersWhatItLastGave() async throws {
        let stores = try ["a", "b"].map { try world.device($0, []).store }
        let drafts = stores.map { $0.drafts(Ping.self, named: "pings", synced: true) }
        try await drafts[0].save(Ping(text: "Dear"), key: "new")
        try await stores[0].sync()
        _ = try await drafts[1].all()
        try await stores[1].sync()
        _ = try await drafts[1].find("new")
        try await drafts[1].save(Ping(text: "Dear Bob"), key: "new")
        try await stores[1].sync()
        try await stores[0].sync()

        try await drafts[0].save(Ping(text: "Dear Ada"), key: "new")
        try await stores[0].sync()
        #expect(try await drafts[0].conflicts().map(\.theirs.value.text) == ["Dear Bob"])
        #expect(try world.onServer("new", in: "pings")?[path: "value.text"] == "Dear Bob")
    }

    @Test(arguments: ["find", "all", "observe"]) func aSyncedDraftThatTheEditorHasNotSeenIsAConflict(way: String)
        async throws
    {
        let store = try world.device("a", []).store
        let drafts = store.drafts(String.self, named: "notes", synced: true)
        if way == "find" { _ = try await drafts.find("k") } else { _ = try await drafts.all() }
        for text in ["Dear", "Dear Bob"] {
            try world.edit(["savedAt": "2027-01-01T00:00:00Z", "value": .string(text)], id: "k")
            try await store.sync()
            if way == "observe" { try await drafts.observe().firstInTime() } else { _ = try await drafts.all() }
        }
        try await drafts.save("H", key: "k")
        try await store.sync()
        #expect(try await drafts.conflicts().map { [$0.mine?.value, $0.theirs.value] } == [["H", "Dear Bob"]])
    }

    // MARK: The editor

    @Test(arguments: [true, false]) func whatWasRefusedGoesAgainWithTheCorrection(isNew: Bool) async throws {
        let world = try World { $0.validate = { $1["title"] == "" ? "A title is required." : nil } }
        let device = try await isNew ? world.device("a", [Note.self]) : world.pulled(Note()).0
        let editor = try device.store.editor(for: Note())
        for note in [
            Note(title: "", body: "Rolled"), Note(title: "", body: "Rolled", likes: 1),
            Note(title: "Rye", body: "Rolled", likes: 1),
        ] {
            try await editor.save(note)
            try await device.store.sync()
            #expect(try await device.issueKinds() == (note.title.isEmpty ? [.rejected] : []))
        }
        #expect(try world.onServer() == editor.value.json)
    }

    @Test func anEditorLeavesARefusalThatHoldsAnotherScreensEdit() async throws {
        let world = try World { $0.validate = { $1["title"] == "" ? "A title is required." : nil } }
        let (device, _) = try await world.pulled(Note())
        let editor = try device.store.editor(for: Note())
        try await editor.save(Note(title: ""))
        try await device.store.update(Note.self, id: 1) { $0.body = "From elsewhere" }
        try await device.store.sync()
        try await editor.save(Note(title: "Rye"))
        #expect(try await device.store.issues().map { $0.fields["body"] } == ["From elsewhere"])
    }

    @Test(arguments: [true, false]) func anEditorOfARecordThatTheStoreLackedSendsOnlyTheEdit(isPulled: Bool)
        async throws
    {
        struct Day: OfflineRecord {
            var id = 1
            var title = ""
            var body = ""
            static let schema = RecordSchema<Day>("notes", sync: .scopes)
        }
        try world.edit(Day(body: "Theirs").json)
        let device = try world.device("a", [Day.self])
        let editor = try device.store.editor(for: Day())
        if isPulled { try await device.store.refresh(Day.self, id: 1) }
        try await editor.save(Day(title: "Mine"))
        try await device.store.sync()
        #expect(try world.onServer() == Day(title: "Mine", body: "Theirs").json)
        #expect(try await device.issueKinds() == [])
    }

    @Test func anEditorCountsOnceAndTakesBackWhatIsTakenBack() async throws {
        var (device, note) = try await world.pulled(Note())
        let editor = try device.store.editor(for: note)
        try await device.receive(["likes": 10, "done": true])
        note.likes += 1
        for title in ["R", "Ry", "Rye", "Oats"] {
            note.title = title
            try await editor.save(note)
            try await device.store.sync()
        }
        #expect(try world.onServer() == Note(done: true, likes: 11).json)
        #expect(try await editor.reload() == Note(done: true, likes: 11))
        #expect(try await device.issueKinds() == [])
    }

    @Test @MainActor func anEditorMakesARecordAndFollowsItsNewID() async throws {
        let store = try world.device("a", [Label.self]).store
        let editor = try await store.editor { Label(id: $0) }
        #expect(try await store.pendingWrites() == [])
        var label = editor.value
        for name in ["b", "bu", "bug"] {
            label.name = name
            try await editor.save(label)
            try await store.sync()
        }
        #expect(try world.server.records(in: "labels").map { $0["name"] } == ["bug"])
        #expect(try await store.issues() == [])
    }

    @Test func anEditorsRecordIsDeletedUnderIt() async throws {
        var (device, note) = try await world.pulled(Note())
        let editor = try device.store.editor(for: note)
        try world.server.delete(id: 1, in: "notes")
        try await device.store.sync()
        for body in ["R", "Ro", "Rolled"] {
            note.body = body
            try await editor.save(note)
        }
        #expect(try await device.store.issues().map { try $0.record(Note.self) } == [note])
    }

    // MARK: The default policy

    @Test func anUnseenEditBeatsADeleteWhichIsListed() async throws {
        let (device, _) = try await world.pulled(Note())
        try await device.store.delete(Note.self, id: 1)
        try await device.receive(["body": "A week of work"])
        #expect(try await device.store.find(Note.self, id: 1)?.body == "A week of work")
        let issues = try await device.store.issues()
        try #require(issues.map(\.operation) == [.delete])

        try await device.store.retry(issues[0].id)
        try await device.store.sync()
        #expect(try world.onServer() == nil)
    }

    @Test func aTyposFixKeepsANewParagraph() async throws {
        var (device, note) = try await world.pulled(Note(body: "Teh first line."))
        note.body = "The first line."
        try await device.store.save(note)
        try await device.receive(["body": "Teh first line.\n\nA new paragraph."])
        #expect(try world.onServer()?["body"] == "The first line.\n\nA new paragraph.")
        #expect(try await device.issueKinds() == [])
    }

    @Test func otherwiseThisDeviceWinsAndTheOtherValueCanBeRestored() async throws {
        var (device, note) = try await world.pulled(Note(title: "Buy rolled oats"))
        note.title = "Buy rolled rye"
        try await device.store.save(note)
        try await device.receive(["title": "Sell rolled oats"])
        #expect(try world.onServer()?["title"] == "Buy rolled rye")
        let issues = try await device.store.issues()
        try #require(issues.map(\.kind) == [.replaced])
        #expect(try await device.store.status().issueCount == 0)

        try await device.store.retry(issues[0].id)
        try await device.store.sync()
        #expect(try world.onServer()?["title"] == "Sell rolled oats")
        #expect(try await device.issueKinds() == [])
    }

    @Test(arguments: ["comments", "views", "updatedAt"]) func aDeleteConflictsOnlyWithWhatTheModelCanWrite(key: String)
        async throws
    {
        struct Ticket: OfflineRecord {
            var id: Int
            var views: Int
            var updatedAt: Int
            static let schema = RecordSchema<Ticket>(
                "notes", conflicts: .serverWins, fields: [.field(\.views, "views", access: .serverOnly)])
        }
        let (device, _) = try await world.pulled(Ticket.self, ["id": 1, "comments": 1, "views": 1, "updatedAt": 1])
        try await device.store.delete(Ticket.self, id: 1)
        try await device.receive([key: 2])
        #expect(try world.onServer() == nil)
        #expect(try await device.issueKinds() == [])
    }

    @Test(.needsServers) func whatDjangoMadeOfOurOwnWriteIsNoConflict() async throws {
        struct Memo: OfflineRecord {
            var id = UUID()
            var title: String
            static let schema = RecordSchema<Memo>("notes", conflicts: .ask)
        }
        let django = try await DjangoServer()
        let store = try world.store("a", [Memo.self], backend: RESTBackend(baseURL: django.url, preset: .django)) {
            $0.prepareForRealServer()
        }
        let first = try await store.save(Memo(title: "Buy "))
        try await store.sync()
        try await store.save(Memo(id: first.id, title: "Buy milk"), from: first)
        try await store.sync()
        #expect(try await store.issues() == [])
        #expect(try await store.refresh(Memo.self, id: first.id)?.title == "Buy milk")
        withExtendedLifetime(django) {}
    }

    @Test func anyRewritingOfOurOwnWriteIsNoConflict() async throws {
        struct Code: OfflineRecord {
            var id = 1
            var title: String
            static let schema = RecordSchema<Code>("notes", conflicts: .ask)
        }
        let front = Front(world)
        front.server.intercept = { [server = front.server] request in
            guard request.method == "POST" else { return nil }
            return .json(.object(server.put(["id": 1, "title": "AB"], in: "notes")), status: 201)
        }
        let store = try world.store("a", [Code.self], backend: front.backend())
        let first = try await store.save(Code(title: "ab"))
        try await store.sync()
        try await store.save(Code(title: "abc"), from: first)
        try await store.sync()
        #expect(try await store.issues() == [])
        #expect(front.server.record(1, in: "notes")?["title"] == "abc")
    }
}
