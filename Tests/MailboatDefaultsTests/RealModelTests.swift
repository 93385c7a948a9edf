import Foundation
import Mailboat
import MailboatTesting
import TestSupport
import Testing

@Suite struct RealModelTests {
    private enum Progress: Codable, Equatable {
        case open
        case started(by: String)
        case dropped(why: String)
    }

    private enum Kind: String, Codable {
        case photo, unknown
        init(from decoder: any Decoder) throws { self = Kind(rawValue: try String(from: decoder)) ?? .unknown }
    }

    private struct Attachment: Codable {
        var kind: Kind
        var caption: String
        var ratio: Float
    }

    private struct Product: Codable, Identifiable {
        var id: String
        var name: String
        enum CodingKeys: String, CodingKey { case id = "sku", name }
    }

    private struct Step: Codable, Equatable {
        var id: Int
        var done = false
    }

    private struct Person: Codable {
        var id: Int
        var name: String
    }

    private struct Place: Codable {
        var street: String
        var city: String
    }

    private struct Card: OfflineRecord {
        var id: Int
        var progress: Progress?
        var attachments: [Attachment]?
        var products: [Product]?
        var steps: [Step]?
        var owner: Person?
        var place: Place?
        var due: Date?

        static let schema = RecordSchema<Card>(
            "notes", conflicts: .ask, fields: [.field(\.place, "place", merge: .whole)])
    }

    private let world: World

    init() throws { world = try World() }

    /// Edits a card that the server has as `raw`, while another device sets `theirs`, and returns the server's card.
    private func edit(_ raw: JSONObject, theirs: JSONObject = [:], conflicts: Int = 0, _ change: (inout Card) -> Void)
        async throws -> JSONObject?
    {
        var (device, card) = try await world.pulled(Card.self, raw.merging(["id": 1]))
        change(&card)
        try await device.store.save(card)
        try await device.receive(theirs)
        #expect(try await device.store.conflicts(Card.self).count == conflicts)
        #expect(try await device.store.count(Card.all) == 1)
        #expect(try await device.store.unreadableRecords() == [])
        return try world.onServer()
    }

    @Test func twoCasesOfAnEnumConflict() async throws {
        let theirs: JSONValue = ["dropped": ["why": "Too dear"]]
        let card = try await edit(["progress": ["open": [:]]], theirs: ["progress": theirs], conflicts: 1) {
            $0.progress = .started(by: "Ada")
        }
        #expect(card?["progress"] == theirs)
    }

    @Test func anEmbeddedObjectWhoseIDChangedIsOneValue() async throws {
        let theirs: JSONValue = ["id": 2, "name": "Ada", "mail": "second@"]
        let card = try await edit(
            ["owner": ["id": 1, "name": "Ada", "mail": "first@"]], theirs: ["owner": theirs], conflicts: 1
        ) { $0.owner?.name = "Ada L." }
        #expect(card?["owner"] == theirs)
    }

    @Test func anotherObjectInheritsNoKeys() async throws {
        let card = try await edit(["owner": ["id": 1, "name": "Ada", "mail": "ada@"]]) {
            $0.owner = Person(id: 2, name: "Bob")
        }
        #expect(card?["owner"] == ["id": 2, "name": "Bob"])
    }

    @Test func aRuleTakesAFieldWhole() async throws {
        let theirs: JSONValue = ["street": "High St", "city": "Bath"]
        let card = try await edit(
            ["place": ["street": "High St", "city": "York"]], theirs: ["place": theirs], conflicts: 1
        ) { $0.place?.street = "Low St" }
        #expect(card?["place"] == theirs)
    }

    @Test func editingOneItemWritesNothingThatTheCoderDidToTheOthers() async throws {
        let poll: JSONValue = ["kind": "poll", "caption": "Vote", "ratio": 0.123456789012, "options": ["a"]]
        let card = try await edit([
            "attachments": [poll, ["kind": "photo", "caption": "Old", "ratio": 1.3333333333, "blur": "x"]]
        ]) { $0.attachments?[1].caption = "New" }
        #expect(
            card?["attachments"] == [poll, ["kind": "photo", "caption": "New", "ratio": 1.3333333333, "blur": "x"]])
    }

    @Test func anItemIsKnownByItsIdentityUnderAnyKey() async throws {
        let raw: JSONObject = [
            "products": [["sku": "jug", "name": "Jug", "price": 5], ["sku": "pot", "name": "Pot", "price": 9]]
        ]
        let card = try await edit(raw) {
            $0.products = [Product(id: "cup", name: "Pot"), Product(id: "jug", name: "Big jug")]
        }
        #expect(card?["products"] == [["sku": "cup", "name": "Pot"], ["sku": "jug", "name": "Big jug", "price": 5]])
    }

    @Test func keepingBothListsHasEachItemOnce() async throws {
        var (device, card) = try await world.pulled(Card.self, ["id": 1, "products": [["sku": "jug", "name": "Jug"]]])
        card.products?[0].name = "Big jug"
        try await device.store.save(card)
        try await device.receive(["products": [["sku": "jug", "name": "Small jug"]]])
        try await device.store.resolve(#require(await device.store.conflicts(Card.self).first), as: .both)
        #expect(try await device.store.find(Card.self, id: 1)?.products?.map(\.name) == ["Big jug"])
    }

    @Test func withoutAnIdentityAReplacementInheritsNothing() async throws {
        let card = try await edit(["attachments": [["kind": "poll", "caption": "Vote", "ratio": 1, "options": ["a"]]]])
        {
            $0.attachments = [Attachment(kind: .photo, caption: "Sea", ratio: 1)]
        }
        #expect(card?["attachments"] == [["kind": "photo", "caption": "Sea", "ratio": 1]])
    }

    @Test func withoutAnIdentityATypoOrADateIsAnEdit() async throws {
        struct Entry: Codable {
            var text: String?
            var due: Date?
        }
        struct Sheet: OfflineRecord {
            var id: Int
            var entries: [Entry]
            static let schema = RecordSchema<Sheet>("notes")
        }
        var (device, sheet) = try await world.pulled(
            Sheet.self, ["id": 1, "entries": [["text": "mlik", "by": "Bob"], ["due": "2024-03-05", "ref": 7]]])
        sheet.entries[0].text = "milk"
        sheet.entries[1].due? += 86_400
        sheet.entries.append(Entry(due: sheet.entries[1].due))
        try await device.saveAndSync(sheet)
        #expect(
            try world.onServer()?["entries"] == [
                ["text": "milk", "by": "Bob"], ["due": "2024-03-06", "ref": 7], ["due": "2024-03-06"],
            ])
    }

    @Test func aValueThatIsNeverDecodedIsNotWrittenOverTheRealOne() async throws {
        /// This is what the compiler makes of `let id = UUID()`, less its warning.
        struct Entry: Codable {
            let id = UUID()
            init(from decoder: any Decoder) {}
            enum CodingKeys: CodingKey { case id }
        }
        struct Sheet: OfflineRecord {
            var id: Int
            var title: String?
            var entries: [Entry]
            static let schema = RecordSchema<Sheet>("notes")
        }
        var (device, sheet) = try await world.pulled(Sheet.self, ["id": 1, "entries": [["id": UUID().recordID]]])
        sheet.title = "Rye"
        #expect(await failure { try await device.store.save(sheet) }?.message.contains("'entries.id'") == true)
        #expect(try await device.store.pendingWrites() == [])
    }

    @Test func itemsMergeOneByOneWithAdditionsRemovalsAndMoves() async throws {
        func steps(_ ids: [Int], done: [Int] = []) -> JSONValue {
            .array(ids.map { ["id": $0.recordID, "done": .bool(done.contains($0))] })
        }
        let card = try await edit(["steps": steps([1, 2, 3, 4])], theirs: ["steps": steps([1, 2, 4, 5], done: [2])]) {
            $0.steps = [Step(id: 2), Step(id: 1, done: true), Step(id: 6), Step(id: 3), Step(id: 4)]
        }
        #expect(card?["steps"] == steps([2, 1, 6, 4, 5], done: [1, 2]))
    }

    @Test(arguments: [
        ("2024-03-05", "2024-03-06"), ("2024-03-05T10:00:00+02:00", "2024-03-06T10:00:00+02:00"),
        ("2024-03-05 10:00:00", "2024-03-06 10:00:00"), ("2024-03-05T10:00:00Z", "2024-03-06T10:00:00Z"),
    ])
    func anEditedDateKeepsItsForm(before: String, after: String) async throws {
        let card = try await edit(["due": .string(before)]) { $0.due? += 86_400 }
        #expect(card?["due"]?.stringValue == after)
    }

    @Test func aFieldDeclaresItsFormOfDate() async throws {
        struct Trip: OfflineRecord, Equatable {
            var id = 1
            var day, start, own, plain: Date

            static let hours = RecordCoding.DateFormat.custom(
                read: {
                    $0.stringValue.flatMap { Double($0.dropLast()) }.map { Date(timeIntervalSince1970: $0 * 3600) }
                },
                write: { .string("\(Int($0.timeIntervalSince1970 / 3600))h") })
            static let schema = RecordSchema<Trip>(
                "notes",
                fields: [
                    .field(\.day, "day", date: .day), .field(\.start, "start", date: .unixSeconds),
                    .field(\.own, "own", date: hours),
                ])
        }
        let date = Date(timeIntervalSince1970: 86_400)
        let trip = Trip(day: date, start: date, own: date, plain: .distantPast)
        try await world.device("a", [Trip.self]).saveAndSync(trip)
        #expect(
            try world.onServer() == [
                "id": 1, "day": "1970-01-02", "start": 86_400, "own": "24h", "plain": "0001-01-01T00:00:00Z",
            ])

        let other = try world.device("b", [Trip.self]).store
        try await other.sync()
        #expect(try await other.fetch(Trip.where(\.day == date && \.start == date && \.own > date - 3600)) == [trip])
        #expect(try other.read { try $0.max(Trip.all, of: \.start) } == date)
    }

    @Test(arguments: ["address_line_1", "address_line1"]) func aNumberedKeyIsReadAndWrittenAsTheServerSpellsIt(
        key: String
    ) async throws {
        struct Address: OfflineRecord {
            var id: Int
            var addressLine1: String?
            static let schema = RecordSchema<Address>("notes", coding: .snakeCase())
        }
        var (device, address) = try await world.pulled(Address.self, ["id": 1, key: "High St"])
        #expect(address.addressLine1 == "High St")
        address.addressLine1 = "Low St"
        try await device.saveAndSync(address)
        try await device.saveAndSync(Address(id: 2, addressLine1: "New St"))
        #expect(
            try world.server.records(in: "notes") == [
                ["id": 1, key: "Low St"], ["id": 2, key: "New St"],
            ])
    }
}
