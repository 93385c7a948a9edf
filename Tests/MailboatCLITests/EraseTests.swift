import Foundation
import Mailboat
import MailboatTesting
import TestSupport
import Testing

@Suite(.needsLinux, .timeLimit(.minutes(10))) struct EraseTests {
    @Test(arguments: [
        EraseFlow(.killedWithForce, opensStore: false), EraseFlow(.killed, opensStore: true),
        EraseFlow(.resumed, opensStore: false), EraseFlow(.killedBeforeBobSignsIn, opensStore: true),
    ])
    func anEraseThatIsInterruptedAtAnyStepLeavesAllOrNothing(flow: EraseFlow) async throws {
        try await flow.run()
    }

    @Test func anEraseInAnotherProcessEndsLiveQueries() async throws {
        let cli = try CLI()
        let folder = cli.folder.appending(path: "app")
        let store = try EraseFlow.open(folder)
        var live = store.observe(EraseFlow.Memo.all).makeTimedIterator()
        #expect(try await live.next()?.isEmpty == true)
        try await cli.startApp(["erase", folder.path]).result().exiting(0)
        #expect(try await live.next() == nil)
        #expect(await failure { try await store.fetch(EraseFlow.Memo.all) }?.code == .closed)
    }

    @Test(.needsServers) func nothingStaysOfAnUploadThatWasKilled() async throws {
        let cli = try CLI()
        let server = try await PlainServer()
        let folder = cli.folder.appending(path: "device/app")
        let temporary = cli.folder.appending(path: "device/tmp")
        try FileManager.default.createDirectory(at: temporary, withIntermediateDirectories: true)
        try await server.script(.neverAnswer, method: "POST")
        let app = try cli.startApp(
            ["upload", folder.path, server.url.absoluteString], environment: ["TMPDIR": temporary.path])
        try await until(every: .milliseconds(20)) {
            try await server.writeRequests().contains { $0.body.contains("a private photo") }
        }
        app.send(SIGKILL)
        try await app.result().exiting(-SIGKILL)
        let device = folder.deletingLastPathComponent()
        #expect(
            try EraseFlow.files(holding: "a private photo", in: device).count == 2, "The staged file, and the form.")

        try await OfflineStore.erase(account: "ada", at: folder, force: true)
        #expect(try FileManager.default.subpathsOfDirectory(atPath: device.path).sorted() == ["app", "tmp"])
    }
}

@Suite(.needsLinux) struct FullDiskTests {
    private let cli: CLI
    private let folder: URL
    private let fullDisk: [String: String]

    init() async throws {
        cli = try CLI()
        folder = cli.folder.appending(path: "app")
        fullDisk = try await cli.diskFaults().merging(["FULL_FOLDER": folder.path]) { $1 }
        let store = try OfflineStore(
            at: folder, account: "ada", records: [EraseFlow.Memo.self], backend: EmbeddedBackend.inMemory(),
            syncs: false)
        try await store.save(EraseFlow.Memo(id: "unsent"))
        for index in 0..<5 {
            let picture = MediaRequest(try #require(URL(string: "http://127.0.0.1/pictures/\(index)")))
            try await store.media.store(
                Data(repeating: UInt8(index), count: 400_000), contentType: "image/png", for: picture)
        }
        try await store.close()
    }

    @Test func aStoreOpensAndItsCacheCanBeCleared() async throws {
        try await cli.startApp(["clear-cache", folder.path], environment: fullDisk).result().exiting(0)
        let store = try EraseFlow.open(folder)
        #expect(try await store.pendingWrites().map(\.recordID) == ["unsent", "saved after clearing"])
        #expect(try await store.storageUse().media == 0)
    }

    @Test func exportAndEraseNeedNoRoomAtAll() async throws {
        try FileManager.default.removeItem(at: StoreFolder(in: folder, account: "ada").reserve)
        #expect(
            try await cli.startApp(["clear-cache", folder.path], environment: fullDisk).result().output == "diskFull\n")
        let export = try await cli.start(["export", folder.path], environment: fullDisk).result().exiting(0)
        #expect(try export.lines().column("id") == ["unsent"])
        try await cli.startApp(["erase", folder.path, "force"], environment: fullDisk).result().exiting(0)
        #expect(try FileManager.default.contentsOfDirectory(atPath: folder.path) == [])
    }
}
