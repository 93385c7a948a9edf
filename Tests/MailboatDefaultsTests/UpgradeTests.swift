import Foundation
import Mailboat
import MailboatTesting
import TestSupport
import Testing

/// Changes of a type or a schema between two launches, with no migration and with writes waiting.
@Suite struct UpgradeTests {
    private protocol Rules: Sendable {
        static var ids: IDStrategy { get }
        static var sync: SyncExtent { get }
        static var access: FieldAccess { get }
    }

    private struct Item<Version: Rules>: OfflineRecord {
        var id: Int
        var title: String
        var size: String?

        static var schema: RecordSchema<Item> {
            RecordSchema(
                "notes", ids: Version.ids, sync: Version.sync, fields: [.field(\.size, "size", access: Version.access)])
        }
    }

    private enum Plain: Rules {
        static let (ids, sync, access) = (IDStrategy.client, SyncExtent.mirror, FieldAccess.readWrite)
    }
    private enum ServerIDs: Rules {
        static let (ids, sync, access) = (IDStrategy.server, SyncExtent.mirror, FieldAccess.readWrite)
    }
    private enum NaturalIDs: Rules {
        static let (ids, sync, access) = (IDStrategy.natural("id"), SyncExtent.mirror, FieldAccess.readWrite)
    }
    private enum Scoped: Rules {
        static let (ids, sync, access) = (IDStrategy.client, SyncExtent.scopes, FieldAccess.readWrite)
    }
    private enum Local: Rules {
        static let (ids, sync, access) = (IDStrategy.client, SyncExtent.localOnly, FieldAccess.readWrite)
    }
    private enum ServerField: Rules {
        static let (ids, sync, access) = (IDStrategy.client, SyncExtent.mirror, FieldAccess.serverOnly)
    }
    private enum FixedField: Rules {
        static let (ids, sync, access) = (IDStrategy.client, SyncExtent.mirror, FieldAccess.createOnly)
    }
    private enum LocalField: Rules {
        static let (ids, sync, access) = (IDStrategy.client, SyncExtent.mirror, FieldAccess.localOnly)
    }
    private enum HiddenField: Rules {
        static let (ids, sync, access) = (IDStrategy.client, SyncExtent.mirror, FieldAccess.writeOnly)
    }

    private static let versions: [any Rules.Type] = [
        Plain.self, ServerIDs.self, NaturalIDs.self, Scoped.self, Local.self, ServerField.self, FixedField.self,
        LocalField.self, HiddenField.self,
    ]

    private struct Pinned: OfflineRecord {
        var id: Int
        var title: String
        var isPinned = false
        static let schema = RecordSchema<Pinned>("notes")
    }

    private struct Defaulted: OfflineRecord {
        var id: Int
        var isPinned = false
        static let schema = RecordSchema<Defaulted>("notes", fields: [.field(\.isPinned, "isPinned", default: false)])
    }

    private let world: World

    init() throws { world = try World() }

    /// Leaves an edit, a create, an edit of that and a delete waiting, and returns the values that the user wrote.
    private func work<Version: Rules>(under _: Version.Type) async throws -> [String] {
        typealias Record = Item<Version>
        let store = try world.device("a", [Record.self]).store
        for id: JSONValue in [1, 2] where Version.sync != .localOnly { try world.edit(["title": "old"], id: id) }
        if Version.sync == .scopes { try await store.subscribe(SyncScope<Record>("all")) }
        if Version.sync == .localOnly { try await store.save(Record(id: 1, title: "old")) }
        try await store.sync()

        let setsSize = Version.access != .serverOnly
        let editsSize = setsSize && Version.access != .createOnly
        let made = try await store.create { id in
            Record(id: id, title: "made", size: setsSize ? "small" : nil)
        } ifAssigned: {
            Version.ids == .server
        }
        try await store.update(Record.self, id: 1) { ($0.title, $0.size) = ("edited", editsSize ? "large" : nil) }
        try await store.update(Record.self, id: made.id) { $0.title = "renamed" }
        try await store.delete(Record.self, id: 2)
        try await store.close()
        return ["edited", "renamed"] + (setsSize ? ["small"] : []) + (editsSize ? ["large"] : [])
    }

    private func expectAccountedFor<Version: Rules>(_ values: [String], under _: Version.Type) async throws {
        let device = try world.device("a", [Item<Version>.self])
        for _ in 0..<2 { try await device.store.sync() }
        #expect(try await device.store.pendingWrites() == [])
        #expect(try await device.store.unreadableRecords() == [])

        let onServer = try world.server.records(in: "notes")
        let issues = try await device.store.issues()
        let shown = try await device.store.fetch(Item<Version>.all)
        let keptLocal =
            Version.sync == .localOnly
            ? shown.flatMap { [$0.title, $0.size] } : Version.access == .localOnly ? shown.map(\.size) : []
        let found =
            (onServer + issues.map(\.fields)).flatMap { [$0["title"]?.stringValue, $0["size"]?.stringValue] }
            + keptLocal
        for value in values { #expect(found.contains(value), "\(value) under \(Version.self)") }
        #expect(onServer.allSatisfy { $0["id"]?.integerValue ?? 0 > 0 })
        #expect(onServer.count { $0["title"] == "old" && $0["id"] == 2 } == issues.count { $0.operation == .delete })
        #expect(onServer.count { $0["title"] == "made" || $0["title"] == "renamed" } <= 1)
        if Version.access == .localOnly { #expect(device.sent.allSatisfy { $0.changes["size"] == nil }) }
    }

    @Test(arguments: versions.indices, versions.indices) func eachWaitingWriteIsDeliveredOrListed(old: Int, new: Int)
        async throws
    {
        let values = try await work(under: Self.versions[old])
        try await expectAccountedFor(values, under: Self.versions[new])
    }

    @Test func idsChangeTheirTypeAndTheirKey() async throws {
        struct Text: OfflineRecord {
            var id: String
            var title: String
            enum CodingKeys: String, CodingKey { case id = "slug", title }
            static let schema = RecordSchema<Text>("notes", ids: .client(key: "slug"))
        }
        struct Before: OfflineRecord {
            var id: UUID
            var title: String
            static let schema = RecordSchema<Before>("notes")
        }
        let old = try await world.device("a", [Before.self]).store.save(Before(id: UUID(), title: "made"))
        let device = try world.device("a", [Text.self])
        try await device.store.update(Text.self, id: old.id.uuidString.lowercased()) { $0.title = "renamed" }
        try await device.store.sync()
        #expect(try world.server.records(in: "notes") == [["slug": old.id.recordID, "title": "renamed"]])
    }

    @Test func aTypeThatOutgrowsItsRecordsSaysSoAndStillSends() async throws {
        let (old, _) = try await world.pulled(Note())
        try await old.store.save(Note(id: 2))
        try await old.store.close()

        let new = try world.device("a", [Pinned.self])
        let issues = try await new.store.issues()
        try #require(issues.map(\.kind) == [.outgrownType])
        #expect(["isPinned", "default:"].allSatisfy(issues[0].reason.contains))
        #expect(await failure { try await new.store.fetch(Pinned.all) }?.message == issues[0].reason)
        #expect(await failure { try await new.store.count(Pinned.all) }?.message == issues[0].reason)
        #expect(try await new.store.sync().pushed == 1)
        #expect(new.network.pulls.first?.cursor == nil)

        try await new.receive(["isPinned": true])
        #expect(try await new.store.fetch(Pinned.all).map(\.id) == [1])
        #expect(try await new.issueKinds() == [.outgrownType])
        try await new.store.close()

        let mended = try world.device("a", [Defaulted.self])
        #expect(try await mended.store.fetch(Defaulted.all).map(\.isPinned) == [true, false])
        #expect(try await mended.issueKinds() == [])
    }

    @Test func aDraftWhoseTypeGainedAFieldIsListedAsUnreadable() async throws {
        struct Longer: Codable {
            var text: String
            var isUrgent = false
        }
        try await world.device("a", []).store.drafts(Ping.self, named: "pings").save(Ping(text: "Dear"), key: "new")
        let drafts = try world.device("a", []).store.drafts(Longer.self, named: "pings")
        #expect(try await drafts.all().isEmpty)
        let unreadable = try await drafts.unreadable()
        #expect(unreadable.map { $0.fields[path: "value.text"] } == ["Dear"])
        #expect(unreadable.first?.reason.contains("isUrgent") == true)
    }
}

extension OfflineStore {
    /// Makes a record under a provisional id where the server assigns them, and otherwise under the id 3.
    fileprivate func create<Record: OfflineRecord>(_ make: @escaping @Sendable (Int) -> Record, ifAssigned: () -> Bool)
        async throws -> Record where Record.ID == Int
    {
        try await ifAssigned() ? create(make) : save(make(3))
    }
}
