import Foundation
import Mailboat
import MailboatTesting
import TestSupport
import Testing

@Suite struct IDTests {
    private struct Ticket: OfflineRecord {
        var id = 1
        var labelID: Int?
        var labels: [Label]?
        var ranks: [String: Int]?
        var link: String?
        var balance: Int?
        static let schema = RecordSchema<Ticket>("notes", sync: .scopes)
    }

    private struct Todo: OfflineRecord {
        var id: String
        var title: String
        static let schema = RecordSchema<Todo>("notes")
    }

    private let world: World

    init() throws { world = try .pinging() }

    @Test func anUnsetIDIsRefusedByName() async throws {
        struct Keyed: OfflineRecord {
            var id: UUID
            static let schema = RecordSchema<Keyed>("keyed")
        }
        let (numbers, texts) = (
            try world.device("a", [Note.self, Keyed.self]).store, try world.device("b", [Todo.self]).store
        )
        let errors = [
            await failure { try await numbers.save(Note(id: 0)) },
            await failure { try await texts.save(Todo(id: "", title: "Milk")) },
            await failure {
                try await numbers.save(Keyed(id: UUID(uuid: (0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0))))
            },
        ]
        for error in errors {
            #expect(["ids: .server", ".natural"].allSatisfy { error?.message.contains($0) == true })
        }
        #expect(try await numbers.pendingWrites() == [])
    }

    @Test func aPulledRecordMayHaveTheIDZero() async throws {
        var (device, note) = try await world.pulled(Note(id: 0))
        note.title = "Rye"
        try await device.saveAndSync(note)
        #expect(try world.onServer(0)?["title"] == "Rye")
    }

    @Test(arguments: [true, false]) func anIDThatAnotherDeviceTookIsRejected(overHTTP: Bool) async throws {
        let front = Front(world)
        let backend: any SyncBackend = overHTTP ? try front.backend() : world.server
        let devices = try ["a", "b", "c"].map { try world.device($0, [Todo.self], backend: backend) }
        for (device, title) in zip(devices, ["Milk", "Bread", "Milk"]) {
            try await device.store.save(Todo(id: "todo-1", title: title))
        }
        for device in devices { try await device.store.sync() }

        let issues = try await devices[1].store.issues()
        try #require(issues.map(\.kind) == [.rejected])
        #expect(issues[0].reason.contains("taken"))
        #expect(try issues[0].record(Todo.self)?.title == "Bread")
        #expect(try await devices[2].issueKinds() == [])
        for device in devices { #expect(try await device.store.fetch(Todo.all).map(\.title) == ["Milk"]) }
        #expect(await failure { try await devices[1].store.retry(issues[0].id) }?.code == .invalidState)
    }

    @Test func anIDThatIsNeverDecodedIsRefusedByName() async throws {
        /// This is what the compiler makes of `let id = UUID()`, less its warning.
        struct Constant: OfflineRecord {
            let id = UUID()
            init() {}
            init(from decoder: any Decoder) {}
            enum CodingKeys: CodingKey { case id }
            static let schema = RecordSchema<Constant>("notes")
        }
        let store = try world.device("a", [Constant.self]).store
        #expect(await failure { try await store.save(Constant()) }?.message.contains("let id") == true)
        #expect(try await store.pendingWrites() == [])
    }

    @Test(arguments: [false, true]) func aProvisionalIDIsFoundWhereverItIs(afterItWasReplaced: Bool) async throws {
        let device = try world.device("a", [Label.self, Ticket.self])
        let label = try await device.store.create { Label(id: $0) }
        #expect((-(1 << 53)...(-(1 << 52))).contains(label.id))
        if afterItWasReplaced { try await device.store.sync() }
        try await device.store.save(
            Ticket(
                labelID: label.id, labels: [label], ranks: ["\(label.id)": 1], link: "/labels/\(label.id)/", balance: -1
            ))
        try await device.store.perform(Ping(text: "\(label.id)"))
        try await device.store.subscribe(SyncScope<Ticket>("label", parameters: ["labelID": label.id.recordID]))
        try await device.store.sync()

        let id = try #require(try await device.store.find(Label.self, id: label.id)?.id)
        #expect(
            try world.onServer()
                == Ticket(
                    labelID: id, labels: [Label(id: id)], ranks: ["\(id)": 1], link: "/labels/\(id)/", balance: -1
                ).json)
        #expect(try world.server.records(in: "pings").map { $0["text"] } == [.string("\(id)")])
        #expect(device.network.pulls.filter { $0.scope != nil }.map(\.parameters) == [["labelID": id.recordID]])
    }

    @Test(arguments: [false, true]) func anIDThatIsMadeOfAProvisionalOneFollowsIt(afterItWasReplaced: Bool) async throws
    {
        let store = try world.device("a", [Label.self, Todo.self]).store
        let drafts = store.drafts(String.self, named: "replies")
        let label = try await store.create { Label(id: $0) }
        if afterItWasReplaced { try await store.sync() }
        try await store.save(Todo(id: "ada:\(label.id)", title: "Made"))
        try await store.perform(Ping())
        try await store.save(Todo(id: "ada:\(label.id)", title: "Edited"))
        try await drafts.save("Dear", key: "label/\(label.id)")
        try await store.sync()

        let id = try #require(try await store.find(Label.self, id: label.id)?.id)
        #expect(try world.server.records(in: "notes") == [["id": .string("ada:\(id)"), "title": "Edited"]])
        #expect(try await store.fetch(Todo.all).map(\.id) == ["ada:\(id)"])
        for key in [id, label.id] { #expect(try await drafts.find("label/\(key)")?.value == "Dear") }
        #expect(try await store.issues() == [])
    }

    @Test func whatHoldsTheIDOfARefusedRecordIsNeverSent() async throws {
        let world = try World.pinging { $0.validate = { collection, _ in collection == "labels" ? "No." : nil } }
        let device = try world.device("a", [Label.self, Ticket.self])
        let label = try await device.store.create { Label(id: $0) }
        try await device.store.save(Ticket(labels: [label]))
        try await device.store.subscribe(SyncScope<Ticket>("label", parameters: ["labelID": label.id.recordID]))
        for _ in 0..<2 { try await device.store.sync() }
        #expect(device.sent.map(\.collection) == ["labels"])
        #expect(device.network.pulls.allSatisfy { $0.scope == nil })
        #expect(try await device.issueKinds() == [.rejected, .rejected])
    }

    @Test func aSmallProvisionalIDFollowsOnlyDeclaredReferences() async throws {
        struct SmallID: RecordIdentifier, Codable {
            var value: Int32
            static let recordIDKind = RecordIDKind.integer
            var recordID: JSONValue { .integer(Int64(value)) }
            init?(recordID: JSONValue) {
                guard let value = recordID.integerValue.flatMap(Int32.init(exactly:)) else { return nil }
                self.value = value
            }
            init(from decoder: any Decoder) throws { value = try Int32(from: decoder) }
            func encode(to encoder: any Encoder) throws { try value.encode(to: encoder) }
        }
        struct Node: OfflineRecord {
            var id: SmallID
            var parent: SmallID?
            var balance: Int32 = 0
            static let schema = RecordSchema<Node>(
                "nodes", ids: .server, fields: [.field(\.parent, "parent", references: "nodes")])
        }
        let store = try world.device("a", [Node.self]).store
        let parent = try await store.create { Node(id: $0) }
        try await store.create { Node(id: $0, parent: parent.id, balance: parent.id.value) }
        try await store.sync()
        let nodes = try world.server.records(in: "nodes")
        #expect(nodes.last?["parent"] == nodes.first?["id"])
        #expect(nodes.last?["balance"] == -1)
    }

    @Test func aUUIDIsSentAsItsRecordSpellsIt() async throws {
        struct Page: OfflineRecord {
            var id = UUID()
            var parent: UUID?
            static let schema = RecordSchema<Page>("notes")
        }
        let (device, parent) = try await world.pulled(Page.self, ["id": .string(UUID().uuidString)])
        try await device.saveAndSync(Page(parent: parent.id))
        #expect(device.sent.map { $0.changes["parent"] } == [.string(parent.id.uuidString)])
    }
}
