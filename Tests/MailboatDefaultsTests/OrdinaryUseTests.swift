import Foundation
import Mailboat
import MailboatTesting
import TestSupport
import Testing

@testable import MailboatCore

@Suite struct OrdinaryUseTests {
    private let world: World

    init() throws { world = try .pinging { $0.uploadsValidFor = .seconds(3600) } }

    private func stage(_ text: String, in store: OfflineStore) async throws -> OfflineFile {
        try await store.stage(Data(text.utf8), contentType: "text/plain")
    }

    private func uploaded(_ reference: JSONValue?) throws -> String? {
        try world.server.uploadedFile(reference?.stringValue ?? "").map { try String(contentsOf: $0, encoding: .utf8) }
    }

    @Test func aCallThatThrowsInsideAWriteChangesNothing() async throws {
        /// It encodes any number, and decodes only a positive one, so the save fails after it has written.
        struct Picky: OfflineRecord {
            var id = 1
            var size: Int
            init(id: Int = 1, size: Int) { (self.id, self.size) = (id, size) }
            init(from decoder: any Decoder) throws {
                let values = try decoder.container(keyedBy: CodingKeys.self)
                try self.init(
                    id: values.decode(Int.self, forKey: .id), size: Int(values.decode(UInt8.self, forKey: .size)))
            }
            static let schema = RecordSchema<Picky>("notes")
        }
        let (device, picky) = try await world.pulled(Picky.self, ["id": 1, "size": 1])
        try await device.store.write { writer in
            #expect(throws: MailboatError.self) { try writer.update(Picky.self, id: 1) { $0.size = -1 } }
            try writer.save(Picky(id: 2, size: 2))
            #expect(throws: MailboatError.self) { try writer.save(Picky(size: -2)) }
            #expect(throws: MailboatError.self) { try writer.save(Picky(size: -3), from: picky) }
            #expect(throws: MailboatError.self) { try writer.save(Picky(id: 3, size: -4)) }
        }
        try await device.store.sync()
        #expect(try world.server.records(in: "notes") == [["id": 1, "size": 1], ["id": 2, "size": 2]])
    }

    @Test func aFileOutlivesItsLastUseByADay() async throws {
        let store = try world.device("a", [Note.self]).store
        let note = Note(photo: try await stage("first", in: store))
        try await store.save(note)
        world.clock.advance(by: .seconds(3 * 86_400))
        try await store.delete(Note.self, id: 1)
        try await store.sync()
        world.clock.advance(by: .seconds(86_000))
        try await store.sync()

        try await store.save(note)
        try await store.sync()
        #expect(try uploaded(world.onServer()?["photo"]) == "first")
        world.clock.advance(by: .seconds(86_401))
        try await store.sync()
        #expect(try store.url(of: #require(note.photo)) == nil)
    }

    @Test func aReplacedPhotoDoesNotStopTheNextSaveOfTheLoadedValue() async throws {
        let store = try world.device("a", [Note.self]).store
        var loaded = try await store.save(Note(photo: stage("first", in: store)))
        try await store.save(Note(photo: stage("second", in: store)), from: loaded)
        try await store.sync()
        loaded.body = "Typed"
        try await store.save(loaded)
        try await store.sync()
        #expect(try world.onServer()?["body"] == "Typed")
        #expect(try uploaded(world.onServer()?["photo"]) != nil)
    }

    @Test func aSyncedDraftKeepsItsFileBeyondItsUpload() async throws {
        let device = try world.device("a", [])
        let drafts = device.store.drafts(Ping.self, named: "drafts", synced: true)
        let file = try await stage("photo", in: device.store)
        try await drafts.save(Ping(file: file), key: "new")
        for _ in 0..<3 {
            try await device.store.sync()
            world.clock.advance(by: .seconds(2 * 86_400))
        }
        #expect(device.store.url(of: file) != nil)

        device.network.clearLog()
        try await drafts.submit("new")
        try await device.store.sync()
        #expect(device.network.calls.count { $0.kind == .upload } == 1)
        #expect(try uploaded(world.server.records(in: "pings").first?["file"]) == "photo")
    }

    @Test func aFileOfAnotherAccountIsRefused() async throws {
        let file = try await stage("Ada's", in: world.device("a", [Note.self]).store)
        let bob = try world.device("a", [Note.self], account: "bob").store
        #expect(await failure { try await bob.save(Note(photo: file)) }?.code == .notFound)
        #expect(await failure { try await bob.perform(Ping(file: file)) }?.code == .notFound)
        #expect(
            await failure { try await bob.drafts(Ping.self, named: "d").save(Ping(file: file), key: "k") }?.code
                == .notFound)
        #expect(try await bob.pendingWrites() == [])
    }

    @Test func aPauseDoesNotOutlastARebootWeeksLater() async throws {
        let device = try world.device("a", [Note.self])
        device.network.failNext(with: .throttled(retryAfter: .seconds(3600)))
        for _ in 0..<2 { #expect(await failure { try await device.store.sync() }?.code == .serverUnavailable) }
        try await device.store.close()

        let rebooted = ManualClock(now: world.clock.now + 21 * 86_400)
        rebooted.advance(by: .seconds(60))
        try await world.device("a", [Note.self]) { $0.clock = rebooted }.store.sync()
    }

    @Test func aDraftFromAClockFarAheadDatesNoOtherAhead() async throws {
        let drafts = try world.device("a", []).store.drafts(Ping.self, named: "pings")
        let now = world.clock.now
        world.clock.setDate(now + 10 * 365 * 86_400)
        try await drafts.save(Ping(), key: "first")
        world.clock.setDate(now)
        try await drafts.save(Ping(), key: "second")
        let all = try await drafts.all()
        #expect(all.map(\.id) == ["second", "first"])
        #expect(all.allSatisfy { $0.savedAt <= now })
    }

    @Test func theFirstOfManyDeliveredActionsSaysDelivered() async throws {
        let store = try world.device("a", []).store
        let withdrawn = try await store.perform(Ping())
        try await store.discard(withdrawn.id)
        let handles = try await store.write { writer in try (0...1000).map { _ in try writer.perform(Ping()) } }
        try await store.sync()
        #expect(try await handles[0].states.firstInTime()?.phase == .delivered)
        try await handles[0].settled()
        #expect(try await withdrawn.states.firstInTime()?.phase == .withdrawn)
    }

    @Test func aFieldThatTheServerNeverGivesMustBeOptional() async throws {
        struct Starred: OfflineRecord {
            var id = 1
            var isStarred = false
            static let schema = RecordSchema<Starred>(
                "notes", fields: [.field(\.isStarred, "isStarred", access: .localOnly)])
        }
        #expect(
            await failure { try await world.device("a", [Starred.self]).store.save(Starred()) }?.message.contains(
                "default:") == true)
    }

    @Test func onlyCommitsThatHoldTheUsersWorkFlushTheDrive() async throws {
        #expect(StoreOptions().durability.flushesDrive)
        let store = try world.device("a", [Note.self]).store
        let flushes = Locked(0)
        let subscription = store.database.hub.listen { if $0?.holdsUserWork == true { flushes.withValue { $0 += 1 } } }
        defer { withExtendedLifetime(subscription) {} }

        try world.server.put(Note().json, in: "notes")
        try await store.sync()
        #expect(flushes.current == 0)
        try await store.save(Note(id: 2))
        #expect(flushes.current == 1)
        // The mark of doubt and the answer.
        try await store.sync()
        #expect(flushes.current == 3)
    }

    @Test func aReadDoesNotWaitBehindFilesThatAreBeingStaged() async throws {
        let store = try world.device("a", [Note.self]).store
        let (gate, started) = (DispatchSemaphore(value: 0), Locked(0))
        let stagings = (0..<8).map { _ in
            Task {
                try await FileStaging(database: store.database).stage(contentType: "text/plain", name: nil) { url in
                    started.withValue { $0 += 1 }
                    gate.wait()
                    try Data().write(to: url)
                }
            }
        }
        try await until { started.current > 0 }
        try await store.write { _ in }
        #expect(try await withDeadline { try await store.count(Note.all) } == 0)
        for _ in stagings { gate.signal() }
        for staging in stagings { _ = try await staging.value }
    }
}
