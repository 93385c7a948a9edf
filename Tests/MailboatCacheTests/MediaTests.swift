import Foundation
import Mailboat
import MailboatTesting
import Testing

@Suite(.timeLimit(.minutes(10))) struct MediaTests {
    private let device: Device
    private let files = Files()

    init() throws { device = try Device() }

    private func open(_ configure: (inout MediaOptions) -> Void = { _ in }) throws -> OfflineStore {
        try device.open {
            $0.cache.media.transport = files
            configure(&$0.cache.media)
        }
    }

    private func onDisk(_ names: String, in store: OfflineStore) throws -> String {
        try names.filter { try store.media.contains(Files.request("\($0)/100")) }
    }

    private func load(_ names: String, in store: OfflineStore) async throws {
        for name in names { _ = try await store.media.load(Files.request("\(name)/100")) }
    }

    @Test(arguments: [true, false]) func bothTiersDropTheLeastRecentlyUsed(byBytes: Bool) async throws {
        let store = try open {
            if byBytes {
                ($0.maxDiskBytes, $0.maxMemoryBytes) = (500, 400)
            } else {
                ($0.maxDiskCount, $0.maxMemoryCount) = (5, 4)
            }
        }
        try await load("abcdaef", in: store)
        #expect(try onDisk("abcdef", in: store) == "acdef")
        #expect("abcdef".filter { store.media.inMemory(Files.request("\($0)/100")) != nil } == "adef")
        #expect(files.paths.count == 6)
        device.host.send(.memoryPressure)
        #expect(store.media.memoryUse == (0, 0))
    }

    @Test func whatIsUnusedForAWeekExpiresUnlessPinned() async throws {
        let before = try open { $0.revalidatesAfter = .seconds(365 * 86_400) }
        try await before.media.pin(Files.request("a/100"))
        try await load("abc", in: before)
        device.clock.advance(by: .seconds(4 * 86_400))
        try await load("b", in: before)
        device.clock.advance(by: .seconds(4 * 86_400))
        #expect(before.media.inMemory(Files.request("c/100")) == nil)
        try await before.close()
        let store = try open()
        #expect(try onDisk("abc", in: store) == "ab")
        try await until { store.filesOnDisk.count == 2 }
    }

    @Test func whatWasUsedWhileTheClockWasAheadStillMakesWay() async throws {
        let (store, now) = (try open { $0.maxDiskCount = 2 }, device.clock.now)
        device.clock.setDate(now + 365 * 86_400)
        try await load("a", in: store)
        device.clock.setDate(now)
        try await load("b", in: store)
        try await store.close()
        device.clock.advance(by: .seconds(1))
        let later = try open { $0.maxDiskCount = 2 }
        try await load("cd", in: later)
        #expect(try onDisk("abcd", in: later) == "cd")
    }

    @Test(arguments: ["http://files.invalid:80", "files.invalid", "http://files.invalid/a/../b"])
    func credentialsWithoutAnAddressOfTheirOwnAreRefused(address: String) async throws {
        let (url, credentials) = (try #require(URL(string: address)), HTTPCredentials.bearer(token: { "secret" }))
        let store = try open { $0.credentials = [Files.request("").url: credentials, url: credentials] }
        #expect(await failure { try await load("a", in: store) }?.code == .invalidConfiguration)
        #expect(files.paths.isEmpty)
    }

    @Test func whenPinsFillTheDiskAFileIsStillShownButNotKept() async throws {
        let store = try open { $0.maxDiskBytes = 250 }
        for name in "ab" { try await store.media.pin(Files.request("\(name)/100")) }
        try await load("abc", in: store)
        #expect(await failure { try await store.media.file(Files.request("d/100")) }?.code == .limitExceeded)
        #expect(store.filesOnDisk == [100, 100])
        try await store.media.unpin(Files.request("a/100"))
        try await load("d", in: store)
        #expect(try onDisk("abcd", in: store) == "bd")
    }

    @Test func downloadsWaitTheirTurnByPriorityAndAnUnwantedOneNeverStarts() async throws {
        let store = try open { $0.maxDownloads = 1 }
        files.hold()
        var tasks: [Task<MediaFile, any Error>] = []
        let asked: [(String, MediaPriority)] = [
            ("first", .low), ("low", .low), ("raised", .low), ("normal", .normal), ("dropped", .high),
            ("raised", .high),
        ]
        for (name, priority) in asked {
            tasks.append(Task { try await store.media.file(Files.request("\(name)/9", priority)) })
            try await until { store.media.waiterCount == tasks.count }
        }
        tasks.remove(at: 4).cancel()
        try await until { store.media.waiterCount == tasks.count && !files.paths.isEmpty }
        #expect(files.paths == ["/first/9"])
        files.hold(false)
        for task in tasks { _ = try await task.value }
        #expect(files.paths == ["/first/9", "/raised/9", "/normal/9", "/low/9"])
    }

    @Test func thePolicyGovernsCostlyPathsButNotTheCache() async throws {
        let store = try open()
        files.hold()
        let ahead = Task { try await store.media.file(Files.request("a/9", .low)) }
        try await until { files.paths.count == 1 }
        device.host.connectivity = .cellular
        #expect(await failure { try await ahead.value }?.code == .restrictedNetwork)
        files.hold(false)
        #expect(await failure { try await store.media.load(Files.request("b/9")) } == nil)
        store.media.policy = MediaPolicy(expensive: nil, constrained: .high)
        #expect(await failure { try await store.media.load(Files.request("c/9", .high)) }?.code == .restrictedNetwork)
        #expect(await failure { try await store.media.load(Files.request("b/9", .low)) } == nil)
        device.host.connectivity = Connectivity(isConnected: true, isConstrained: true, interface: .wifi)
        #expect(await failure { try await store.media.load(Files.request("c/9")) }?.code == .restrictedNetwork)
        #expect(await failure { try await store.media.load(Files.request("c/9", .high)) } == nil)
    }

    @Test func aResumeWhoseEarlierBytesWereClearedMeanwhileStartsOver() async throws {
        let (store, request) = (try open(), Files.request("a/100"))
        files.cutsNext.withValue { $0 = true }
        #expect(await failure { try await store.media.load(request) }?.code == .offline)
        files.hold()
        let loading = Task { try await store.media.load(request) }
        try await until { files.requests.current.last?.headers["Range"] == "bytes=50-" }
        try await store.clearCache()
        files.hold(false)
        #expect(try await loading.value.data == Files.bytes(of: request.url))
        #expect(store.filesOnDisk == [100])
    }

    @Test func aBodyOfTheWrongLengthOrKindIsRefused() async throws {
        let store = try open { $0.maxFileBytes = 50 }
        let body = Data(repeating: 65, count: 40)
        let cases: [(TransportResponse, MailboatError.Code)] = [
            (TransportResponse(status: 200, headers: ["Content-Length": "41"], body: body), .offline),
            (TransportResponse(status: 200, headers: ["Content-Type": "image/png"], body: body), .offline),
            (TransportResponse(status: 200), .offline),
            (TransportResponse(status: 200, body: body + body), .limitExceeded),
            (
                TransportResponse(status: 206, headers: ["Content-Range": "bytes 0-39/50"], body: body),
                .serverUnavailable
            ),
            (TransportResponse(status: 302, headers: ["Location": "file:///photo.png"]), .invalidConfiguration),
        ]
        for (reply, code) in cases {
            files.canned.withValue { $0 = reply }
            #expect(await failure { try await store.media.load(Files.request("a")) }?.code == code)
            #expect(store.filesOnDisk.isEmpty)
        }
    }

    @Test func clearingLeavesUnsentWorkDraftsAndPins() async throws {
        let store = try open()
        _ = try await store.create { Post(id: $0, html: "unsent") }
        _ = try await store.stage(Data(count: 1000), contentType: "image/png")
        try await store.drafts(String.self, named: "replies").save("draft", key: "new")
        try await store.queries.setData("abc", for: ["word"])
        try await store.media.pin(Files.request("a/100"))
        try await load("ab", in: store)
        try await store.media.store(Data(count: 7), contentType: "audio/ogg", for: Files.request("own"))
        #expect(try store.media.cached(Files.request("own"))?.contentType == "audio/ogg")
        let before = try await store.storageUse()
        #expect([before.queries, before.media, before.pinned] == [5, 207, 100])
        #expect(before.unsent > 1000 && before.drafts > 0 && before.records > 0)

        try await store.clearCache()
        #expect(try onDisk("ab", in: store) == "a")
        #expect(store.media.inMemory(Files.request("b/100")) == nil)
        try await store.clearCache(includingPinned: true)
        #expect(try await store.storageUse().total == before.unsent + before.drafts + before.records)
        #expect(store.filesOnDisk.isEmpty)
        #expect(try await store.pendingWrites().count == 1)
    }

    @Test func imagesAreFoundInHTMLAsPeopleWriteIt() {
        let html = """
            <p>1 < 2 <IMG alt="a > b" SRC=a.png><img data-alt="no.png" src = '../b.png?x=1&amp;y=&#50;&copy=3' />
            <!-- <img src="comment.png"> --><script>"<img src='script.png'>"</SCRIPT>
            <picture><source srcset="//cdn.example/c,1.webp 1x,/d.webp 2x, e.webp, f.webp"><source src="clip.mp4"></picture>
            <img src="data:image/png;base64,AAAA"><img src=""><img src=" a.png "><img src="café 1.png"><img src="cut
            """
        let urls = HTMLImages.urls(in: html, relativeTo: URL(string: "https://forum.example/t/1/")).map(
            \.absoluteString)
        let expected = [
            "forum.example/t/1/a.png", "forum.example/t/b.png?x=1&y=2&copy=3", "cdn.example/c,1.webp",
            "forum.example/d.webp",
            "forum.example/t/1/e.webp", "forum.example/t/1/f.webp", "forum.example/t/1/caf%C3%A9%201.png",
            "forum.example/t/1/cut",
        ]
        #expect(urls == expected.map { "https://" + $0 })
    }
}
