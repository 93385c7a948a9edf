import Foundation
import Mailboat
import MailboatTesting
import TestSupport
import Testing

@Suite struct LocalValueTests {
    private struct Diary: OfflineRecord {
        var id = 1
        var title = "Monday"
        var secret: String?
        static let schema = RecordSchema<Diary>("notes", fields: [.field(\.secret, "secret", access: .localOnly)])
    }

    private struct Slim: OfflineRecord {
        var id = 1
        var title = "Monday"
        static let schema = RecordSchema<Slim>("notes")
    }

    private struct Shared: OfflineRecord {
        var id = 1
        var title = "Monday"
        var secret: String?
        static let schema = RecordSchema<Shared>("notes")
    }

    private struct AllLocal: OfflineRecord {
        var id = 1
        var title = "Monday"
        var secret: String?
        static let schema = RecordSchema<AllLocal>("notes", sync: .localOnly)
    }

    private func widget(_ type: any OfflineRecord.Type, in world: World) throws -> OfflineStore {
        try OfflineStore(
            at: world.folder.appending(path: "a"), account: "ada", records: [type], backend: world.server, syncs: false)
    }

    @Test(arguments: [false, true]) func aDeletedLocalPropertyIsNeverUploaded(wasSynced: Bool) async throws {
        let world = try World()
        let old = try world.device("a", [Diary.self]).store
        try await old.save(Diary(secret: "hush"))
        if wasSynced { try await old.sync() }
        try await old.close()

        // The second launch has only the stored rules to go by.
        for title in ["Tuesday", "Wednesday"] {
            let new = try world.device("a", [Slim.self])
            try await new.saveAndSync(Slim(title: title))
            #expect(try world.onServer() == ["id": 1, "title": .string(title)])
            try await new.store.close()
        }
        #expect(try await world.device("a", [Diary.self]).store.find(Diary.self, id: 1)?.secret == "hush")
    }

    @Test func aKeyIsSharedOnceATypeEncodesItAndDoesNotCallItLocal() async throws {
        let world = try World()
        try await world.device("a", [Diary.self]).saveAndSync(Diary(secret: "hush"))
        try await world.device("a", [Slim.self]).store.sync()
        try await world.device("a", [Shared.self]).store.sync()
        #expect(try world.onServer()?["secret"] == "hush")
    }

    @Test func aLocalCollectionThatStartsToSyncSendsOnlyWhatItsTypeHas() async throws {
        let world = try World()
        try await world.device("a", [AllLocal.self]).store.save(AllLocal(secret: "hush"))
        try await world.device("a", [Slim.self]).store.sync()
        #expect(try world.onServer() == ["id": 1, "title": "Monday"])
    }

    @Test func anExtensionNeverChangesTheRules() async throws {
        let world = try World()
        let app = try world.device("a", [Diary.self])
        try await app.saveAndSync(Diary(secret: "hush"))
        try await widget(Slim.self, in: world).save(Slim(title: "Tuesday"))
        try await widget(Shared.self, in: world).save(Shared(id: 2, secret: "hush too"))
        try await app.store.sync()

        #expect(
            try world.server.records(in: "notes") == [["id": 1, "title": "Tuesday"], ["id": 2, "title": "Monday"]])
        #expect(try await app.store.fetch(Diary.all).map(\.secret) == ["hush", "hush too"])
    }

    @Test func anExtensionThatIsNewerThanItsAppCannotQueueALocalValue() async throws {
        let world = try World()
        let app = try world.device("a", [Slim.self])
        let error = await failure { try await widget(Diary.self, in: world).save(Diary(secret: "hush")) }
        #expect(error?.message.contains("'secret'") == true)
        #expect(try await app.store.pendingWrites() == [])
    }

    @Test func aFieldThatBecomesLocalLeavesTheWritesThatAreWaiting() async throws {
        let world = try World()
        try await world.device("a", [Shared.self]).store.save(Shared(secret: "hush"))
        let new = try world.device("a", [Diary.self]).store
        try await new.sync()
        #expect(try world.onServer() == ["id": 1, "title": "Monday"])
        #expect(try await new.find(Diary.self, id: 1)?.secret == "hush")
    }

    @Test func aLocalKeyWithANumberStaysLocalUnderEitherSpelling() async throws {
        struct Card: OfflineRecord {
            var id = 1
            var pin2: String?
            static let schema = RecordSchema<Card>(
                "notes", coding: .snakeCase(), fields: [.field(\.pin2, "pin_2", access: .localOnly)])
        }
        let device = try World().device("a", [Card.self])
        for pin in ["1234", "5678"] { try await device.saveAndSync(Card(pin2: pin)) }
        #expect(try device.world.onServer() == ["id": 1])
        #expect(try await device.store.find(Card.self, id: 1)?.pin2 == "5678")
    }

    @Test func aRecordInsideAnotherValueKeepsItsLocalValuesToo() async throws {
        struct Shelf: OfflineRecord {
            var id = 1
            var diaries: [Diary]
            static let schema = RecordSchema<Shelf>("shelves")
        }
        struct Share: OfflineAction {
            static let name = "ping"
            var diary = Diary(secret: "hush")
        }
        let device = try World.pinging().device("a", [Diary.self, Shelf.self])
        try await device.saveAndSync(Shelf(diaries: [Diary(secret: "hush")]))
        try await device.store.update(Shelf.self, id: 1) { $0.diaries.append(Diary(id: 2, secret: "hush")) }
        try await device.store.perform(Share())
        try await device.store.drafts(Diary.self, named: "shared", synced: true).save(Diary(secret: "hush"), key: "k")
        try await device.store.sync()
        #expect(device.sent.count == 4)
        #expect(device.sent.allSatisfy { !"\($0.changes)".contains("hush") && "\($0.changes)".contains("Monday") })

        let own = device.store.drafts(Diary.self, named: "own")
        try await own.save(Diary(secret: "hush"), key: "k")
        #expect(try await own.find("k")?.value.secret == "hush")
    }

    @Test func aLocalValueThatDiffersFromItsDefaultIsWorthKeeping() async throws {
        struct Topic: OfflineRecord {
            var id = 1
            var notifies = true
            static let schema = RecordSchema<Topic>(
                "notes", fields: [.field(\.notifies, "notifies", access: .localOnly, default: true)])
        }
        let device = try World().device("a", [Topic.self])
        try await device.saveAndSync(Topic(notifies: false))
        #expect(await failure { try await device.store.erase() }?.code == .unsentWork)
        try await device.store.save(Topic())
        try await device.store.erase()
    }
}
