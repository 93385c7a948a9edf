import Foundation
import Mailboat
import MailboatTesting
import Testing

@Suite(.timeLimit(.minutes(5))) struct AccountTests {
    private struct Album: OfflineRecord {
        var id = UUID()
        var cover: OfflineFile?
        var remark: String?

        static let schema = RecordSchema<Album>("albums", fields: [.field(\.remark, "remark", access: .localOnly)])
    }

    private struct Sketch: OfflineRecord {
        var id: Int

        static let schema = RecordSchema<Sketch>("sketches", sync: .localOnly)
    }

    private struct Share: OfflineAction {
        static let name = "share"
        var files: [OfflineFile]
    }

    @Test func oneUsersQueueIsNeverSentAsTheNextUsers() async throws {
        let world = try World()
        let ada = try world.device(account: "ada")
        try await ada.store.save(Note(title: "Ada's"))
        try await ada.store.close()

        let bob = try world.device(account: "Ada")
        try await bob.store.sync()
        #expect(try await bob.titles() == [] && bob.sent.isEmpty)
        try await bob.store.erase()

        try await world.device(account: "ada").store.sync()
        #expect(try world.titles() == ["Ada's"])
    }

    @Test func erasingUnsentWorkNeedsForce() async throws {
        let world = try World()
        let folder = world.folder.appendingPathComponent("a")
        let (a, widget) = (try world.device(), try world.device())
        try await a.store.drafts(String.self, named: "search").save("oats", key: "last")
        #expect(await failure { try await a.store.erase() }?.code == .unsentWork)
        try await a.store.drafts(String.self, named: "search").discard("last")
        try await a.store.save(Note(title: "unsent"))
        try await a.store.close()
        #expect(await failure { try await OfflineStore.erase(account: "ada", at: folder) }?.code == .unsentWork)

        try await OfflineStore.erase(account: "ada", at: folder, force: true)
        #expect(try FileManager.default.contentsOfDirectory(atPath: folder.path) == [])
        // A write into the removed file would be lost.
        #expect(await failure { try await widget.store.save(Note(title: "late")) }?.code == .closed)
    }

    @Test(arguments: [false, true]) func erasingLocalOnlyDataNeedsForce(isWholeRecord: Bool) async throws {
        let world = try World()
        let folder = world.folder.appendingPathComponent("a")
        let store = try world.device("a", [Album.self, Sketch.self]).store
        let album = try await store.save(Album(remark: isWholeRecord ? nil : "for my eyes"))
        if isWholeRecord { try await store.save(Sketch(id: 1)) }
        try await store.sync()
        #expect(await failure { try await store.erase() }?.code == .unsentWork)
        #expect(await failure { try await OfflineStore.erase(account: "ada", at: folder) }?.code == .unsentWork)
        try await store.delete(Sketch.self, id: 1)
        try await store.update(Album.self, id: album.id) { $0.remark = nil }
        try await store.erase()
        #expect(try FileManager.default.contentsOfDirectory(atPath: folder.path) == [])
    }

    @Test(arguments: [false, true]) func erasingClosesEveryOtherHandle(byName: Bool) async throws {
        let world = try World()
        let (a, widget) = (try world.device(), try world.device())
        try await a.synced(Note(title: "Ada's"))
        var live = widget.store.observe(Note.all).makeTimedIterator()
        var events = widget.store.events.makeTimedIterator()
        #expect(try await live.next()?.count == 1)
        try await byName
            ? OfflineStore.erase(account: "ada", at: world.folder.appendingPathComponent("a")) : a.store.erase()
        #expect(await failure { try await widget.titles() }?.code == .closed)
        #expect(await failure { try await widget.store.sync() }?.code == .closed)
        #expect(try await live.next() == nil)
        #expect(try await events.next() == nil)

        // Closing the old handle must not disturb the new store in the same place.
        let again = try world.device()
        try await again.store.save(Note(title: "anew"))
        try await widget.store.close()
        #expect(try await world.device().titles() == ["anew"])
    }

    @Test func erasingWhileFilesAreBeingStoredLeavesNothing() async throws {
        let world = try World()
        let folder = world.folder.appendingPathComponent("a")
        let photo = Data(repeating: 7, count: 300_000)
        for round in 1...8 {
            let (a, widget) = (try world.device().store, try world.device().store)
            let stored = Locked(0)
            try await withThrowingTaskGroup(of: Void.self) { group in
                for (store, isMedia) in [(a, false), (widget, false), (a, true), (widget, true)] {
                    group.addTask {
                        _ = await failure { () -> Int in
                            while true {
                                if isMedia {
                                    let picture = MediaRequest(try #require(URL(string: "http://127.0.0.1/\(UUID())")))
                                    try await store.media.store(
                                        photo + Data(UUID().uuidString.utf8), contentType: "image/png", for: picture)
                                } else {
                                    _ = try await store.stage(photo, contentType: "image/jpeg")
                                }
                                stored.withValue { $0 += 1 }
                            }
                        }
                    }
                }
                try await until { stored.current >= round }
                try await a.erase(force: true)
            }
            #expect(try FileManager.default.subpathsOfDirectory(atPath: folder.path) == [])
        }
    }

    @Test func aFileThatWasStagedInAnotherAccountIsRefused() async throws {
        let world = try World()
        let ada = try world.device("a", [Album.self], account: "ada")
        let bob = try world.device("a", [Album.self], account: "bob")
        let cover = try await ada.store.stage(Data([1]), contentType: "image/png")
        let album = try await bob.synced(Album())
        #expect(await failure { try await bob.store.save(Album(cover: cover)) }?.code == .notFound)
        #expect(
            await failure { try await bob.store.update(Album.self, id: album.id) { $0.cover = cover } }?.code
                == .notFound)
        #expect(await failure { try await bob.store.perform(Share(files: [cover])) }?.code == .notFound)
        #expect(
            await failure {
                try await bob.store.drafts(Share.self, named: "shares").save(Share(files: [cover]), key: "new")
            }?.code == .notFound)
        try await bob.store.sync()
        #expect(bob.sent.isEmpty)
    }

    @Test func aLateReplyAfterErasingIsStoredNowhere() async throws {
        let world = try World()
        try world.seed(3)
        let late = LateReplies(server: world.server, clock: world.clock)
        let ada = try world.device(backend: late)
        let pass = Task { try await ada.store.sync() }
        try await world.clock.untilSleeper()
        try await ada.store.erase()
        let bob = try world.device(account: "bob")
        #expect(late.answered.current == 3)
        #expect(await failure { try await pass.value }?.code == .closed)
        #expect(try await bob.titles() == [])
        #expect(
            try FileManager.default.contentsOfDirectory(atPath: world.folder.appendingPathComponent("a").path).count
                == 1)

        let again = try world.device()
        try await again.store.sync()
        #expect(again.network.pulls.map(\.cursor) == [nil])
    }

    /// Copies a closed store as a backup would, without the file that backups leave out.
    private func backUp(_ device: Device, as name: String) async throws {
        try await device.store.close()
        let (folder, copy) = (device.store.database.folder, device.world.folder.appendingPathComponent(name))
        try FileManager.default.copyItem(at: folder.url.deletingLastPathComponent(), to: copy)
        try FileManager.default.removeItem(
            at: StoreFolder(exactly: copy.appendingPathComponent(folder.url.lastPathComponent)).marker)
    }

    @Test(arguments: ServerKind.all) func aRestoredBackupSendsNothingTwiceAndItsNewWritesArrive(kind: ServerKind)
        async throws
    {
        let world = try kind.world()
        let types: [any OfflineRecord.Type] = [Note.self, Page.self, Folder.self]
        let a = try world.device("a", types)
        let page = try await a.synced(Page())
        try await a.store.save(Note(title: "one"))
        try await a.store.update(Page.self, id: page.id) { $0.likes += 1 }
        try await a.store.create { Folder(id: $0, title: "Pantry") }
        try await backUp(a, as: "restored")
        try await world.device("a", types).synced(Note(title: "two"))

        let restored = try world.device("restored", types)
        try await restored.store.save(Note(title: "three"))
        try await restored.store.sync()
        #expect(try world.titles() == ["one", "three", "two"])
        #expect(try world.titles(in: "folders") == ["Pantry"])
        #expect(try world.server.records(in: "pages").map { $0["likes"] } == [1])
        #expect(
            try await restored.store.issues().map { "\($0.collection) \($0.kind)" } == [
                "pages unknown", "folders unknown",
            ])
    }

    @Test func aRestoredWriteThatNeverWentOutIsSent() async throws {
        let world = try World()
        let a = try world.device("a", [Page.self])
        let page = try await a.synced(Page())
        for _ in 0..<2 { try await a.store.save(Page(id: page.id, likes: 1), from: page) }
        try await backUp(a, as: "restored")
        let restored = try world.device("restored", [Page.self])
        try await restored.store.sync()
        #expect(try world.server.records(in: "pages").map { $0["likes"] } == [2])
        #expect(try await restored.issueKinds() == [])
    }
}

/// Answers a pull only once it has been cancelled.
private struct LateReplies: SyncBackend {
    let server: EmbeddedBackend
    let clock: ManualClock
    let answered = Locked(0)

    func push(_ batch: [OutgoingMutation]) async throws -> [PushOutcome] { try await server.push(batch) }
    func read(_ request: ReadRequest) async throws -> [ServerRecord] { try await server.read(request) }

    func pull(_ request: PullRequest) async throws -> PullPage {
        try? await clock.sleep(until: .seconds(1_000_000))
        let page = try await server.pull(request)
        answered.withValue { $0 += page.records.count }
        return page
    }
}
