import Foundation
import Mailboat
import MailboatTesting
import Testing

@Suite(.timeLimit(.minutes(5))) struct AccountTests {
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
