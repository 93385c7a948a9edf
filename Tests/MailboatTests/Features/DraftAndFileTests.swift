import Foundation
import Mailboat
import MailboatTesting
import Testing

@Suite(.timeLimit(.minutes(5))) struct DraftAndFileTests {
    private let jpeg = Data((0..<50_000).map { UInt8(truncatingIfNeeded: $0 &* 31) })

    private func uploaded(_ reference: JSONValue?, in world: World) throws -> Data? {
        try reference?.stringValue.flatMap(world.server.uploadedFile).map { try Data(contentsOf: $0) }
    }

    @Test func draftsSurviveARestartNewestFirstWhateverTheClockSays() async throws {
        let world = try Post.world()
        let before = try world.device("a", [Post.self])
        for (key, text) in [("a", "H"), ("b", "other"), ("a", "Hi")] {
            try await before.store.drafts(Compose.self, named: "compose").save(Compose(text: text), key: key)
            world.clock.setDate(world.clock.now - 60)
        }
        try await before.store.close()
        let a = try world.device("a", [Post.self])
        try await a.store.sync()
        #expect(
            try await a.store.drafts(Compose.self, named: "compose").observe().firstInTime()?.map(\.value.text)
                == ["Hi", "other"])
        #expect(a.sent.isEmpty)
    }

    @Test func submittingSwapsTheDraftForItsActionInOneCommitAndUploadsFirst() async throws {
        let world = try Post.world()
        let executor = MortalExecutor()
        let doomed = try world.device("a", [Post.self]) { $0.executor = executor }
        let file = try await doomed.store.stage(jpeg, contentType: "image/jpeg")
        let drafts = doomed.store.drafts(Compose.self, named: "compose")
        try await drafts.save(Compose(text: "Hi", media: [file]), key: "new")
        world.clock.advance(by: .seconds(30 * 86_400))
        try await doomed.store.sync()
        #expect(try Data(contentsOf: #require(doomed.store.url(of: file))) == jpeg)
        executor.stepsLeft = 1
        _ = try? await drafts.submit("new")

        let a = try world.device("a", [Post.self])
        #expect(try await a.store.drafts(Compose.self, named: "compose").all().isEmpty)
        try await a.store.sync()
        #expect(a.network.calls.map(\.kind).prefix(2) == [.upload, .push])
        #expect(try uploaded(world.server.records(in: "posts").first?[path: "media.0"], in: world) == jpeg)
        world.clock.advance(by: .seconds(86_401))
        try await a.store.sync()
        #expect(a.store.url(of: file) == nil)
    }

    @Test(arguments: ["mine", "theirs", "mine\n\ntheirs"]) func twoVersionsOfASyncedDraftAskTheUser(text: String)
        async throws
    {
        let world = try Post.world()
        let (a, b) = (try world.device("a", [Post.self]), try world.device("b", [Post.self]))
        let (mine, theirs) = (
            a.store.drafts(Compose.self, named: "compose", synced: true),
            b.store.drafts(Compose.self, named: "compose", synced: true)
        )
        try await theirs.save(Compose(text: "theirs"), key: "new")
        for length in 1...4 { try await mine.save(Compose(text: String("mine".prefix(length))), key: "new") }
        #expect(try await a.store.status().pendingCount == 1)
        for device in [b, a] { try await device.store.sync() }
        let conflict = try #require(try await mine.conflicts().first)
        #expect(conflict.fields.map(\.field) == ["value.text"])
        try await mine.resolve(conflict, as: text == "mine" ? .mine : text == "theirs" ? .theirs : .both)
        for device in [a, b] { try await device.store.sync() }
        #expect(try await theirs.find("new")?.value.text == text)

        try await theirs.submit("new")
        for device in [b, a] { try await device.store.sync() }
        #expect(try await mine.all().isEmpty)
        #expect(try await a.store.fetch(Post.all).map(\.text) == [text])
    }

    @Test func anUploadGoesAfterTheAppsFolderMoved() async throws {
        let world = try World()
        let before = try world.device("a", [Post.self])
        let source = world.folder.appendingPathComponent("picked.jpg")
        try jpeg.write(to: source)
        let file = try await before.store.stage(contentsOf: source, contentType: "image/jpeg")
        var stale = try await before.store.create { Post(id: $0, text: "Hi", photo: file) }
        try await before.store.close()
        try FileManager.default.removeItem(at: source)
        try FileManager.default.moveItem(
            at: world.folder.appendingPathComponent("a"), to: world.folder.appendingPathComponent("moved"))

        let a = try world.device("moved", [Post.self])
        try await a.store.sync()
        #expect(
            a.network.calls.first?.file.map { "\($0.collection).\($0.field) \($0.contentType)" }
                == "posts.photo image/jpeg")
        #expect(try await uploaded(a.store.find(Post.self, id: 1)?.photo?.uploaded, in: world) == jpeg)
        a.network.clearLog()
        stale.text = "edited in a copy that still holds the staged file"
        try await a.store.save(stale)
        try await a.store.sync()
        #expect(a.sent.map(\.changes.keys) == [["text"]])
    }

    @Test func aFileStaysForAsLongAsAnIssueNeedsIt() async throws {
        let world = try Post.world()
        let a = try world.device("a", [Post.self])
        let (used, unused) = (
            try await a.store.stage(jpeg, contentType: "image/jpeg"),
            try await a.store.stage(jpeg, contentType: "image/png")
        )
        let handle = try await a.store.perform(Compose(text: "bad", media: [used]))
        try await a.store.sync()
        #expect(a.store.url(of: used) != nil && a.store.url(of: unused) != nil)
        try await a.store.discard(handle.id)
        world.clock.advance(by: .seconds(2 * 86_400))
        try await a.store.sync()
        #expect(a.store.url(of: used) == nil && a.store.url(of: unused) == nil)
        #expect(await failure { try await a.store.perform(Compose(text: "Hi", media: [unused])) }?.code == .notFound)
    }

    @Test func anUploadThatExpiredIsSentAgainAndOneThatFailedHoldsOnlyItsWrite() async throws {
        let world = try Post.world { $0.uploadsValidFor = .seconds(3600) }
        let a = try world.device("a", [Post.self])
        try await a.store.perform(Compose(text: "photo", media: [a.store.stage(jpeg, contentType: "image/jpeg")]))
        try await a.store.perform(Compose(text: "plain"))
        a.network.failNext(.upload, with: .tryLater("503"))
        try await a.store.sync()
        #expect(a.sent.map { $0.changes["text"] } == ["plain"])
        a.network.failNext(.push, with: .unreachable("Offline."))
        _ = try? await a.store.sync()
        world.clock.advance(by: .seconds(7200))
        try await a.store.sync()
        #expect(a.network.calls.count { $0.kind == .upload } == 3)
        #expect(try world.server.records(in: "posts").count == 2)
    }

    @Test func aMissingFileRejectsItsWriteByName() async throws {
        let a = try Post.world().device("a", [Post.self])
        let file = try await a.store.stage(jpeg, contentType: "image/jpeg")
        try await a.store.perform(Compose(text: "Hi", media: [file]))
        try FileManager.default.removeItem(at: #require(a.store.url(of: file)).deletingLastPathComponent())
        try await a.store.sync()
        #expect(try await a.store.issues().map(\.reason) == ["The file in 'media' is missing from this device."])
        #expect(await failure { try await a.store.stage(contentsOf: a.world.folder, contentType: "image/png") } != nil)
    }
}
