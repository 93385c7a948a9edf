import Foundation
import Mailboat
import MailboatTesting
import Testing

@Suite(.timeLimit(.minutes(10))) struct MediaRaceTests {
    private let files = Files()
    private let executor = InterruptingExecutor()
    private let request = Files.request("a/100")
    private let device: Device
    private let store: OfflineStore

    init() async throws {
        let device = try Device()
        let store = try device.open { [files, executor] in ($0.cache.media.transport, $0.executor) = (files, executor) }
        (self.device, self.store) = (device, store)
        try await until { store.isCacheIdle }
    }

    @Test(arguments: ["cleared", "deleted", "stored"]) func aDownloadOutlivesWhatHappensHalfway(event: String)
        async throws
    {
        files.midway.withValue {
            $0 = {
                try await until { store.filesOnDisk == [50] }
                switch event {
                case "cleared": try await store.clearCache()
                case "deleted": try FileManager.default.removeItem(at: store.mediaFolder)
                default: try await store.media.store(Data(count: 7), contentType: "a/b", for: request)
                }
            }
        }
        #expect(try await Data(contentsOf: store.media.file(request).url) == Files.bytes(of: request.url))
        #expect(files.paths.count == (event == "stored" ? 1 : 2))
        #expect(store.filesOnDisk == [100])
        #expect(try await store.storageUse().media == 100)
    }

    @Test func aSecondHandleLeavesAFileThatIsBeingWrittenAlone() async throws {
        // Without a validator the file cannot resume, and so looks like what a crash left.
        files.headers.withValue { $0 = ["ETag": "W/\"weak\""] }
        files.midway.withValue {
            $0 = {
                try await until { store.filesOnDisk == [50] }
                let widget = try device.open { $0.cache.media.transport = files }
                try await until { widget.isCacheIdle }
                try await widget.close()
            }
        }
        #expect(try await store.media.load(request).data == Files.bytes(of: request.url))
        #expect(files.paths.count == 1)
    }

    @Test func noWriteFailsWhileOtherHandlesOpen() async throws {
        let opening = Task {
            var count = 0
            while !Task.isCancelled {
                let widget = try device.open()
                while !widget.isCacheIdle { await Task.yield() }
                try await widget.close()
                count += 1
            }
            return count
        }
        defer { opening.cancel() }
        let requests = (0..<300).map { Files.request("\($0)") }
        for request in requests { try await store.media.store(Data(count: 2000), contentType: "a/b", for: request) }
        opening.cancel()
        #expect(try await opening.value > 0)
        #expect(try requests.allSatisfy(store.media.contains))
    }

    @Test func noLoadFailsThoughEachFileEvictsTheLast() async throws {
        let size = 2 << 20
        let store = try device.open(account: "bob") {
            $0.cache.media.transport = files
            $0.cache.media.maxDiskBytes = Int64(size + size / 2)
            $0.cache.media.maxMemoryCount = 0
        }
        try await withThrowingTaskGroup(of: Bool.self) { group in
            for index in 0..<100 {
                let request = Files.request("\(index)/\(size)")
                group.addTask { try await store.media.load(request).data == Files.bytes(of: request.url) }
            }
            for try await isRight in group { #expect(isRight) }
        }
        #expect(files.paths.count == 100)
        #expect(store.filesOnDisk == [size])
    }

    @Test func aLoadThatJoinsADownloadOfTheFileAloneGetsItsBytes() async throws {
        files.hold()
        let ahead = Task { try await store.media.file(request) }
        try await until { files.paths.count == 1 }
        let loading = Task { try await store.media.load(request) }
        try await until { store.media.waiterCount == 2 }
        files.hold(false)
        #expect(try await loading.value.data == Data(contentsOf: ahead.value.url))
        #expect(files.paths.count == 1)
    }

    @Test(arguments: [false, true])
    func aDownloadThatOutlivesItsAccountBringsNothingBack(hasBegun: Bool) async throws {

        files.hold(!hasBegun)
        let isErased = Locked(false)
        files.midway.withValue { $0 = { try await Task { try await until { isErased.current } }.value } }
        let loading = Task { try await store.media.load(request) }
        try await until { hasBegun ? store.filesOnDisk == [50] : files.paths.count == 1 }
        let late = files.requests.current.last?.sink

        try await store.erase()
        isErased.withValue { $0 = true }
        // A transport may deliver bytes although it was cancelled.
        _ = late?.receive(TransportResponse(status: 200, body: Data(count: 10)))
        #expect(await failure { try await loading.value }?.code == .closed)
        #expect(await failure { try await store.media.store(Data(count: 7), contentType: "a/b", for: request) } != nil)
        #expect(try FileManager.default.contentsOfDirectory(atPath: device.folder.path) == [])
    }

    @Test func whatACrashLeftBeforeItHadARowIsRemoved() async throws {
        try await store.media.file(request)
        let leftover = store.database.folder.url.appending(path: "media-incoming/leftover")
        try Data(count: 9).write(to: leftover)
        try await store.close()

        let later = try device.open()
        try await until { later.isCacheIdle }
        #expect(!FileManager.default.fileExists(atPath: leftover.path))
        #expect(try later.media.contains(request))
    }

    @Test func aSlowReadDoesNotBringAReplacedFileBackIntoMemory() async throws {
        try await store.media.store(Data(count: 2 << 20), contentType: "a/b", for: request)
        executor.afterNext(returning: CachedMedia?.self) {
            try await store.media.store(Data(count: 7), contentType: "a/b", for: request)
        }
        #expect(try await store.media.load(request).data.count == 2 << 20)
        #expect(try await store.media.load(request).data.count == 7)
    }

    @Test func aFileWhoseRowIDIsTakenIsFoundAndDisplacesNone() async throws {
        let other = Files.request("b/50")
        try await store.media.file(request)
        // As if the two keys had one hash.
        try await store.database.write { [key = other.url.absoluteString] in
            _ = try $0.db.run("UPDATE cache_media SET key = ?", [.text(key)])
        }
        try await store.media.store(Data(count: 7), contentType: "a/b", for: request)
        #expect(try store.media.cached(request)?.data.count == 7)
        #expect(try store.media.cached(other)?.data.count == 100)
    }
}
