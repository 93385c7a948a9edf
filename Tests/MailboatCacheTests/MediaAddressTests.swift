import Foundation
import Mailboat
import MailboatTesting
import Testing

/// The addresses that media comes from, and the names that its files get.
@Suite(.timeLimit(.minutes(10))) struct MediaAddressTests {
    private let device: Device
    private let files = Files()
    private let scratch = ScratchFolder()

    init() throws {
        device = try Device()
        try FileManager.default.createDirectory(at: scratch.url, withIntermediateDirectories: true)
    }

    private func open(_ configure: (inout StoreOptions) -> Void = { _ in }) throws -> OfflineStore {
        try device.open {
            $0.cache.media.transport = files
            configure(&$0)
        }
    }

    private func request(_ address: String) throws -> MediaRequest { MediaRequest(try #require(URL(string: address))) }

    private func write(_ text: String, to name: String) throws -> URL {
        let url = scratch.url.appending(path: name)
        try Data(text.utf8).write(to: url)
        return url
    }

    // MARK: Endings

    @Test(arguments: [
        ("clip", ["Content-Type": "video/quicktime"], "mov"), ("clip.bin", ["Content-Type": "audio/mp4; a=b"], "m4a"),
        ("memo.M4A?v=1.2", ["Content-Type": "application/octet-stream"], "m4a"), ("memo.m4a", [:], "m4a"),
        ("book.epub", ["Content-Type": "application/zip"], "epub"), ("get.php", ["Content-Type": "text/plain"], "txt"),
        ("get.php", ["Content-Disposition": #"attachment; filename="../my notes.docx""#], "docx"),
        ("blob", ["Content-Type": "a/../../b"], ""), ("blob", [:], ""),
    ])
    func aFileHasTheEndingOfItsTypeOrItsName(path: String, headers: [String: String], ending: String) async throws {
        let store = try open()
        files.canned.withValue { $0 = .init(status: 200, headers: TransportHeaders(headers), body: Data(count: 9)) }
        #expect(try await store.media.file(Files.request(path)).url.pathExtension == ending)
        #expect(store.filesOnDisk == [9])
    }

    @Test(arguments: 0..<8) func anOlderFileGetsItsEndingAndNoCrashLosesIt(steps: Int) async throws {
        let executor = MortalExecutor()
        let before = try open { $0.executor = executor }
        let clip = Files.request("clip")
        try await until { before.isCacheIdle }
        try await before.media.pin(clip)
        try await before.media.store(Data(count: 9), contentType: "application/octet-stream", for: clip)
        try await before.database.write { _ = try $0.db.run("UPDATE cache_media SET type = 'video/mp4'") }
        executor.stepsLeft = steps
        _ = await failure { try await before.media.file(clip) }

        let store = try open()
        try await until { store.isCacheIdle }
        let file = try await store.media.file(clip)
        #expect(file.url.pathExtension == "mp4")
        #expect(try Data(contentsOf: file.url) == Data(count: 9))
        #expect(try await store.media.file(clip) == file)
        #expect(try await store.storageUse().pinned == 9)
        #expect(store.filesOnDisk == [9] && files.paths.isEmpty)
    }

    @Test func aStagedFileCountsOnceThoughItHasTwoNames() async throws {
        let store = try open()
        let file = try await store.stage(Data(count: 1000), contentType: "audio/mp4")
        #expect(store.url(of: file)?.pathExtension == "m4a")
        #expect(try await store.storageUse().unsent == 1000)
    }

    // MARK: HTML

    @Test(arguments: [
        ("my%20cat[1].png", "https://a.example/t/my%20cat%5B1%5D.png"),
        ("/i?fit=9|crop&amp;sig=a%2Bb", "https://a.example/i?fit=9%7Ccrop&sig=a%2Bb"),
        ("100%.png?a=%2B%zz#b#c", "https://a.example/t/100%25.png?a=%2B%25zz#b%23c"),
        ("é%20\n1.png", "https://a.example/t/%C3%A9%201.png"), ("..\\up.png?a=\\", "https://a.example/up.png?a=%5C"),
        ("//[::1]:8/a%20[1].png", "https://[::1]:8/a%20%5B1%5D.png"),
        ("http://bücher.example/a%20|.png", "http://xn--bcher-kva.example/a%20%7C.png"),
    ])
    func anAddressKeepsItsEscapes(written: String, expected: String) {
        let urls = HTMLImages.urls(in: "<img src='\(written)'>", relativeTo: URL(string: "https://a.example/t/"))
        #expect(urls.map(\.absoluteString) == [expected])
    }

    @Test func lazyImagesAreFound() {
        let html = """
            <img src="data:image/gif;base64,R0lG" data-src=a data-srcset="b 1x, c 2x"><source data-srcset=d>
            <img data-lazy-src=e><img data-original=f><div data-src=no>
            """
        let urls = HTMLImages.urls(in: html, relativeTo: URL(string: "https://a.example/"))
        #expect(urls.map(\.lastPathComponent) == ["a", "b", "c", "d", "e", "f"])
    }

    // MARK: Local addresses

    @Test func aFileURLIsReadWhereItIs() async throws {
        let store = try open { $0.cache.media.maxFileBytes = 10 }
        let logo = MediaRequest(try write("<svg/>", to: "my logo.svg"))
        #expect(try await store.media.load(logo).contentType == "image/svg+xml")
        _ = try write("GIF89a", to: "my logo.svg")
        #expect(try store.media.cached(logo)?.contentType == "image/gif")
        #expect(try await store.media.file(logo).url == logo.url)
        try await store.media.remove(logo)
        #expect(try store.media.contains(logo))

        let large = MediaRequest(try write("more than ten bytes", to: "large"))
        #expect(await failure { try await store.media.load(large) }?.code == .limitExceeded)
        for url in [scratch.url, scratch.url.appending(path: "none")] {
            #expect(await failure { try await store.media.load(MediaRequest(url)) }?.code == .notFound)
            #expect(try store.media.cached(MediaRequest(url)) == nil)
        }
        #expect(store.filesOnDisk.isEmpty && files.paths.isEmpty)
    }

    @Test(arguments: [
        ("data:image/png;base64,R0lGODlhIQ==", Array("GIF89a!".utf8), "image/gif", "gif"),
        ("DATA:;BASE64,R0lG%20ODlhIQ", Array("GIF89a!".utf8), "image/gif", "gif"),
        ("data:image/svg+xml;utf8,%3Csvg/%3E", Array("<svg/>".utf8), "image/svg+xml", "svg"),
        ("data:,%FF,?", [0xFF, 0x2C, 0x3F], "text/plain", "txt"),
    ])
    func aDataURLIsDecoded(address: String, bytes: [UInt8], type: String, ending: String) async throws {
        let store = try open()
        let inline = try request(address)
        let media = try await store.media.load(inline)
        #expect(media.data == Data(bytes) && media.contentType == type)
        #expect(store.media.inMemory(inline) == media)
        let file = try await store.media.file(inline)
        #expect(try Data(contentsOf: file.url) == media.data && file.url.pathExtension == ending)
        #expect(try !store.hasOnDisk(address) && "\(inline)" == "data:")
    }

    @Test(arguments: ["data:", "data:image/png", "data:,", "data:;base64,!!!!", "data:;base64,A"])
    func aMalformedDataURLThrows(address: String) async throws {
        let store = try open()
        #expect(await failure { try await store.media.load(request(address)) }?.code == .invalidRecord)
    }

    @Test func aFileURLFromAServerIsNeverRead() async throws {
        let secret = try write("SECRET", to: "secret.txt")
        let store = try open { $0.cache.content = { _, _, fetch in try await fetch.media([secret]) } }
        for target in [secret.absoluteString, "FILE://localhost" + secret.path, "data:,SECRET"] {
            files.redirects.withValue { $0 = ["/a": target] }
            #expect(await failure { try await store.media.load(Files.request("a")) }?.code == .invalidConfiguration)
        }
        #expect(files.paths == ["/a", "/a", "/a"])
        #expect(HTMLImages.urls(in: "<img src=\(secret) data-src=secret.txt>", relativeTo: secret).isEmpty)

        try await store.planner.download(["post"], named: "post")
        _ = try await store.planner.progress(ofDownload: "post").firstInTime { $0?.isFinished == true }
        #expect(try await store.levels(of: ["post"]) == [.whole])
        #expect(try !store.hasOnDisk("SECRET"))
    }
}
