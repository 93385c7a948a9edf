import Foundation
import MailboatCore
import MailboatSupabase
import TestSupport
import Testing

/// Servers that have the first release's set-up.
@Suite(.needsPostgres, .serialized, .timeLimit(.minutes(10))) struct UpgradeTests {
    private let world: World

    init() async throws { world = try await World(isSetUp: false) }

    @Test func todaysClientSyncsWithIt() async throws {
        try await world.project.setUpAsFirstRelease()
        try await world.insert(2)
        let (one, other) = try await (world.device(), world.device())
        for device in [one, other] { try await device.sync() }
        for device in [one, other] { try await device.store.update(Note.self, id: "n1") { $0.count += 1 } }
        try await one.store.delete(Note.self, id: "n2")
        try await other.store.save(Note(id: "a"))
        for device in [one, other, one] { try await device.sync() }
        #expect(try await one.ids() == ["a", "n1"])
        #expect(try await one.store.find(Note.self, id: "n1")?.count == 2)
    }

    @Test func anUpgradeKeepsReceiptsCursorsAndVersions() async throws {
        try await world.project.setUpAsFirstRelease()
        try await world.insert(2)
        let backend = try await world.backend()
        let listing = try await backend.pullAll()
        let writes = [OutgoingMutation(.create, "a"), OutgoingMutation(.delete, "n2")]
        let answers = try await backend.pushAll(writes)

        try await world.track(World.notes)
        #expect(try await backend.pushAll(writes) == answers)
        let changes = try await backend.pullAll(since: listing.cursor)
        #expect(changes.records.map { $0["id"] } == ["a"])
        #expect(changes.deleted == ["n2"])
        #expect(changes.serverIdentity == listing.serverIdentity)
        let edit = OutgoingMutation(.update, "n1", ["count": 1], version: listing.records.first?.version)
        #expect(try await backend.push([edit]).map(\.kind) == ["accepted"])

        let downgrade = await failure { try await world.project.setUpAsFirstRelease() }
        #expect(downgrade?.message.contains("set up by a newer Mailboat") == true)
    }

    @Test func devicesGetBinaryColumnsAfreshOnce() async throws {
        struct Sealed: OfflineRecord {
            var id: String
            var seal: String
            static let schema = RecordSchema<Sealed>("notes")
        }
        try await world.sql(#"alter table notes add seal bytea default '\x00ff'"#)
        try await world.project.setUpAsFirstRelease()
        try await world.insert(1)
        let device = try await world.device(ada, [Sealed.self])
        try await device.sync()

        try await world.track(World.notes)
        try await device.sync()
        #expect(try await device.store.find(Sealed.self, id: "n1")?.seal == "AP8=")
        let cursor = try await world.backend().pullAll().cursor
        try await world.track(World.notes)
        #expect(try await world.backend().pullAll(since: cursor).records == [])
    }
}
