import Foundation
import Mailboat
import MailboatTesting
import TestSupport
import Testing

@Suite(.needsNginx, .timeLimit(.minutes(10))) struct NginxTests {
    private let device: Device
    private let nginx: NginxServer

    init() async throws { (device, nginx) = (try Device(), try await NginxServer()) }

    private func request(_ path: String) -> MediaRequest { MediaRequest(nginx.url(path)) }

    /// Starts a download, and returns once half of it is on disk.
    private func stall(_ store: OfflineStore) async throws -> Task<CachedMedia, any Error> {
        let loading = Task { try await store.media.load(request("stalling/large.png")) }
        try await until { store.filesOnDisk.first ?? 0 >= 380 << 10 }
        return loading
    }

    @Test func aHundredRequestsMakeOneDownloadThatSurvivesARestart() async throws {
        let (store, image) = (try device.open(), try nginx.image("large.png"))
        try await withThrowingTaskGroup(of: CachedMedia.self) { group in
            for _ in 0..<100 { group.addTask { try await store.media.load(request("large.png")) } }
            for try await media in group { #expect(media.data == image) }
        }
        #expect(try await nginx.requests().count == 1)
        try await store.close()
        try await nginx.stop()
        let later = try device.open()
        #expect(try await later.media.load(request("large.png")).data == image)
        #expect(try await Data(contentsOf: later.media.file(request("large.png")).url) == image)
    }

    @Test(arguments: ["cut", "cancelled", "closed"])
    func aDownloadThatStopsHalfwayResumesByteForByte(how: String) async throws {
        var store = try device.open()
        let (loading, image) = (try await stall(store), try nginx.image("large.png"))
        switch how {
        case "cut": try await nginx.stop()
        case "cancelled": loading.cancel()
        default: try await store.close()
        }
        #expect(await failure { try await loading.value } != nil)
        if how == "cut" { try await nginx.start() }
        if how == "closed" { store = try device.open() }
        #expect(try store.media.cached(request("stalling/large.png")) == nil)

        #expect(try await store.media.load(request("stalling/large.png")).data == image)
        // nginx logs a request when it ends, so the abandoned one may come last.
        let resumed = try #require(try await nginx.requests().last { $0.status == 206 })
        #expect(resumed.bytes < image.count * 6 / 10)
        #expect(store.filesOnDisk == [image.count])
    }

    @Test func aFileThatChangedMeanwhileIsNotSpliced() async throws {
        let store = try device.open()
        let loading = try await stall(store)
        try await nginx.stop()
        #expect(await failure { try await loading.value }?.code == .offline)
        let file = nginx.images.appending(path: "large.png")
        var image = try nginx.image("large.png")
        image[100] ^= 1
        try image.write(to: file)
        try FileManager.default.setAttributes(
            [.modificationDate: Date(timeIntervalSince1970: 1e9)], ofItemAtPath: file.path)
        try await nginx.start()
        #expect(try await store.media.load(request("stalling/large.png")).data == image)
        #expect(store.filesOnDisk == [image.count])
    }

    @Test func whatIsNotTheFileIsNeverCached() async throws {
        let store = try device.open { $0.cache.media.maxFileBytes = 100_000 }
        let cases: [(String, MailboatError.Code)] = [
            ("late.png", .notFound), ("portal/photo.png", .offline), ("sly-portal/photo.png", .offline),
            ("to-portal/photo.png", .offline), ("private/photo.png", .needsSignIn), ("loop/a", .serverUnavailable),
            ("large.png", .limitExceeded),
        ]
        for (path, code) in cases {
            #expect(await failure { try await store.media.load(request(path)) }?.code == code, "\(path)")
            #expect(try store.media.cached(request(path)) == nil)
        }
        #expect(store.filesOnDisk.isEmpty)
        try nginx.image("photo.png").write(to: nginx.images.appending(path: "late.png"))
        #expect(try await store.media.load(request("late.png")).data == nginx.image("photo.png"))
    }

    @Test func theTypeComesFromTheBytesAndAnImageWithNoLengthMustEnd() async throws {
        let (store, files) = (try device.open(), Files())
        let lengthless = try device.open(account: "bob") { $0.cache.media.transport = files }
        for (name, type) in [("jpg", "jpeg"), ("png", "png"), ("gif", "gif"), ("webp", "webp")] {
            let media = try await store.media.load(request("mislabelled/photo.\(name)"))
            #expect(media.contentType == "image/\(type)")
            for missing in [media.data.count / 2, 1, 0] {
                files.canned.withValue { $0 = TransportResponse(status: 200, body: media.data.dropLast(missing)) }
                let code = await failure { try await lengthless.media.load(Files.request(name)) }?.code
                #expect(code == (missing == 0 ? nil : .offline), "\(name) without \(missing) bytes")
            }
        }
    }

    @Test func aStaleFileIsGivenAtOnceAndRevalidatedByETag() async throws {
        let store = try device.open()
        let old = try await store.media.load(request("photo.png"))
        #expect(try await store.media.refresh(request("photo.png")) == old)
        #expect(try await nginx.requests().map(\.status) == [200, 304])
        let new = try nginx.image("1.png")
        try new.write(to: nginx.images.appending(path: "photo.png"))
        device.clock.advance(by: .seconds(86_400))
        #expect(try await store.media.load(request("photo.png")) == old)
        try await until { try store.media.cached(request("photo.png"))?.data == new }
        try await until { store.filesOnDisk == [new.count] }
    }

    @Test func aFileHasTheEndingOfWhatItIs() async throws {
        let store = try device.open()
        try Data(count: 99).write(to: nginx.images.appending(path: "memo.m4a"))
        try nginx.image("photo.jpg").write(to: nginx.images.appending(path: "wrong.png"))
        let endings = ["photo.png": "png", "wrong.png": "jpg", "memo.m4a": "m4a", "mislabelled/memo.m4a": "m4a"]
        for (path, ending) in endings { #expect(try await store.media.file(request(path)).url.pathExtension == ending) }
        #expect(store.filesOnDisk.count == endings.count)
    }

    @Test func anImageWithAnOddNameIsFoundFromHTML() async throws {
        let store = try device.open()
        try nginx.image("1.png").write(to: nginx.images.appending(path: "my cat[1].png"))
        let urls = HTMLImages.urls(
            in: "<img data-src='my%20cat[1].png?fit=9|crop&sig=a%2Bb'>", relativeTo: nginx.origin)
        #expect(try await store.media.load(MediaRequest(#require(urls.first))).data == nginx.image("1.png"))
        #expect(try await nginx.requests().map(\.uri) == ["/my%20cat%5B1%5D.png?fit=9%7Ccrop&sig=a%2Bb"])
    }

    @Test func aDeletedImageIsNoLongerShownUnlessItIsPinned() async throws {
        let store = try device.open()
        try await store.media.pin(request("2.png"))
        for name in ["1.png", "2.png"] {
            _ = try await store.media.load(request(name))
            try FileManager.default.removeItem(at: nginx.images.appending(path: name))
        }
        device.clock.advance(by: .seconds(86_401))
        for name in ["1.png", "2.png", "2.png", "2.png"] {
            _ = try await store.media.load(request(name))
            try await until { store.isCacheIdle }
        }
        #expect(try await nginx.requests().map(\.status) == [200, 200, 404, 404])
        #expect(await failure { try await store.media.load(request("1.png")) }?.code == .notFound)
        #expect(try store.media.contains(request("2.png")))
        try await store.media.unpin(request("2.png"))
        #expect(store.filesOnDisk.isEmpty)
    }

    @Test func aDownloadFinishesWithoutItsBrokenImagesAndCountsThem() async throws {
        func open() throws -> OfflineStore {
            try device.open {
                $0.cache.content = { item, _, fetch in
                    try await fetch.media([request("broken.png"), request("lost-\(item).png")])
                    try await fetch.media([request("\(item).png")])
                    try await fetch.media([request("no-avatar.png")], required: false)
                }
            }
        }
        let before = try open()
        try await before.planner.download(["1", "2"], named: "forum")
        let end = try await before.planner.progress(ofDownload: "forum").firstInTime { $0?.isFinished == true }
        #expect(end??.missingFiles == 3 && end??.error == nil)
        #expect(before.filesOnDisk.count == 2)
        try await before.close()

        let store = try open()
        var progress = store.planner.progress(ofDownload: "forum").makeTimedIterator()
        #expect(try await progress.next()??.missingFiles == 3)
        try nginx.image("3.png").write(to: nginx.images.appending(path: "broken.png"))
        _ = try await store.media.load(request("broken.png"))
        #expect(try await progress.next()??.missingFiles == 2)
    }

    @Test func aStableKeyFindsTheFileUnderANewSignature() async throws {
        let store = try device.open { $0.cache.media.ignoredParameters = ["sig", "expires"] }
        let signed = try await store.media.load(request("photo.png?sig=a&w=64&expires=1"))
        let keyed = try await store.media.load(MediaRequest(nginx.url("1.png?token=a"), key: "avatar/1"))
        try await nginx.stop()
        #expect(try await store.media.load(request("photo.png?w=64&sig=b#top")) == signed)
        #expect(try await store.media.load(MediaRequest(nginx.url("1.png?token=b"), key: "avatar/1")) == keyed)
        #expect(await failure { try await store.media.load(request("photo.png?w=32&sig=a")) }?.code == .offline)
    }

    @Test func credentialsGoToTheirOwnOriginAlone() async throws {
        let token = Locked("expired")
        let credentials = HTTPCredentials.bearer(
            token: { token.current }, refresh: { token.withValue { $0 = "secret" } })
        let store = try device.open { $0.cache.media.credentials = [nginx.origin: credentials] }
        _ = try await store.media.load(request("private/1.png"))
        #expect(try await store.media.load(request("elsewhere/2.png")).data == nginx.image("2.png"))
        _ = try await store.media.load(MediaRequest(nginx.otherOrigin.appending(path: "3.png")))
        let seen = try await nginx.requests().map {
            "\($0.port == nginx.origin.port ? "own" : "other") \($0.authorization)"
        }
        #expect(seen == ["own Bearer expired", "own Bearer secret", "own Bearer secret", "other ", "other "])
    }

    @Test func aDeletedFolderHealsAndKeepsItsPins() async throws {
        let store = try device.open { $0.cache.media.maxMemoryCount = 0 }
        try await store.media.pin(request("1.png"))
        for name in ["1.png", "2.png"] { try await store.media.file(request(name)) }
        try FileManager.default.removeItem(at: store.mediaFolder)
        #expect(try !store.media.contains(request("1.png")))
        let image = try nginx.image("1.png")
        #expect(try await store.media.load(request("1.png")).data == image)
        let use = try await store.storageUse()
        #expect(use.media == image.count && use.pinned == image.count)
    }

    @Test func aDownloadThatEndsAfterItsAccountLeavesNothing() async throws {
        let (store, remote) = (try device.open(), Remote(1))
        remote.hold()
        let screen = Screen(RemoteQuery(["n"], fetch: remote.call), in: store)
        try await until { remote.calls == 1 }
        _ = try await store.media.load(request("large.png"))
        let loading = Task { try await store.media.load(request("stalling/large.png")) }
        try await until { store.filesOnDisk.count == 2 }
        try await store.erase()
        let next = try device.open(account: "bob")
        remote.hold(false)
        try await screen.ended()
        #expect(await failure { try await loading.value }?.code == .closed)
        #expect(await failure { try await store.media.load(request("large.png")) }?.code == .closed)
        #expect(try await next.storageUse().total == 0)
        #expect(try FileManager.default.contentsOfDirectory(atPath: device.folder.path).count == 1)
    }
}
