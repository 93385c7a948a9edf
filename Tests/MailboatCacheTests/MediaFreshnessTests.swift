import Foundation
import Mailboat
import MailboatTesting
import Testing

/// Redirects, freshness, validators and ranges, as RFC 9110 and RFC 9111 have them, over a real socket.
@Suite(.needsServers, .timeLimit(.minutes(10))) struct MediaFreshnessTests {
    private static let year = "max-age=31536000"

    private let device: Device
    private let server: PlainServer
    private let store: OfflineStore
    private let avatar: MediaRequest

    init() async throws {
        device = try Device()
        server = try await PlainServer()
        store = try device.open { $0.cache.media.maxMemoryCount = 0 }
        avatar = MediaRequest(server.url.appending(path: "avatar"))
    }

    private func text() async throws -> String {
        String(decoding: try await store.media.load(avatar).data, as: UTF8.self)
    }

    /// Moves the clock, shows the file, and returns whether that asked the server.
    private func asks(after seconds: Int) async throws -> Bool {
        let before = try await server.requests().count
        device.clock.advance(by: .seconds(seconds))
        _ = try await text()
        try await until { store.isCacheIdle }
        return try await server.requests().count > before
    }

    private func redirect(to path: String, _ headers: [String: String] = [:]) async throws {
        try await server.script(.reply(302, headers: headers.merging(["Location": path]) { $1 }), path: "avatar")
    }

    private func cutOff(after body: String, of length: Int, _ headers: String) async throws {
        try await server.script(.raw("HTTP/1.1 200 OK\r\nContent-Length: \(length)\r\n\(headers)\r\n\r\n\(body)"))
        #expect(await failure { try await text() }?.code == .offline)
    }

    private func part(_ range: String, _ body: String) async throws {
        try await server.script(
            .reply(206, headers: ["Content-Range": "bytes \(range)", "ETag": #""1""#], body: body))
    }

    // MARK: Redirects

    @Test(arguments: [(["Cache-Control": "max-age=300"], 300), ([:], 86_400)])
    func aChangedAvatarShowsOnceItsRedirectIsStale(headers: [String: String], seconds: Int) async throws {
        // The two files have one ETag, as those of one size and date do on nginx.
        let file = ["Cache-Control": Self.year, "ETag": #""1""#]
        try await redirect(to: "/old", headers)
        try await server.script(.reply(200, headers: file, body: "old"), path: "old")
        #expect(try await text() == "old")
        #expect(try await !asks(after: seconds - 1))

        try await redirect(to: "/new", headers)
        try await server.script(.reply(200, headers: file, body: "new"), path: "new")
        #expect(try await asks(after: 2))
        #expect(try await text() == "new")
        #expect(try await server.requests().allSatisfy { $0.headers["if-none-match"] == nil })
    }

    @Test(arguments: [("ETag", "if-none-match"), ("Last-Modified", "if-modified-since")])
    func aValidatorGoesOnlyToTheAddressThatGaveIt(name: String, condition: String) async throws {
        try await redirect(to: "/file")
        try await server.script(.reply(200, headers: [name: "mark"], body: "old"), path: "file")
        _ = try await text()
        try await redirect(to: "/file", ["Cache-Control": "max-age=100"])
        try await server.script(.reply(304, headers: ["Cache-Control": Self.year]), path: "file")
        #expect(try await store.media.refresh(avatar).data == Data("old".utf8))
        #expect(try await server.requests().map { $0.headers[condition] } == [nil, nil, nil, "mark"])
        #expect(try await asks(after: 101))
    }

    @Test func aPartIsNotResumedFromAnotherAddress() async throws {
        try await redirect(to: "/old")
        try await cutOff(after: "old", of: 6, #"ETag: "1""#)
        try await redirect(to: "/new")
        try await server.script(.reply(200, headers: ["ETag": #""1""#], body: "newnew"))
        #expect(try await text() == "newnew")
        #expect(try await server.requests().allSatisfy { $0.headers["range"] == nil })
        #expect(store.filesOnDisk == [6])
    }

    @Test func aLocationKeepsItsEscapes() async throws {
        try await redirect(to: "/my%20cat[1].png?fit=9|crop&sig=a%2Bb")
        try await server.script(.reply(200, body: "cat"))
        #expect(try await text() == "cat")
        #expect(try await server.requests().last?.target == "/my%20cat%5B1%5D.png?fit=9%7Ccrop&sig=a%2Bb")
    }

    // MARK: Freshness

    @Test(arguments: [
        (["Cache-Control": "max-age=1000", "Age": "900"], 100), (["Cache-Control": #"max-age="200""#], 200),
        (["Date": "Mon, 01 Jan 2001 00:00:00 GMT", "Expires": "Mon, 01 Jan 2001 00:05:00 GMT"], 300),
        (["Date": "Mon, 01 Jan 2001 00:00:00 GMT", "Expires": "Mon, 01 Jan 2001 00:05:00 GMT", "Age": "60"], 240),
        (["Cache-Control": "max-age=400", "Expires": "0"], 400), (["Expires": "0"], 0), (["Expires": "-1"], 0),
        (["Cache-Control": "max-age=500", "Age": "-7"], 500), (["Cache-Control": "max-age=soon"], 0),
        (["Cache-Control": "max-age=9", "Age": "99999999999999999999"], 0), (["Age": "900"], 86_400),
    ])
    func aFileIsFreshForAsLongAsItsServerSays(headers: [String: String], seconds: Int) async throws {
        try await server.script(.reply(200, headers: headers, body: "file"))
        _ = try await text()
        if seconds > 0 { #expect(try await !asks(after: seconds - 1)) }
        #expect(try await asks(after: 2))
    }

    @Test func a304KeepsWhatItDoesNotMention() async throws {
        try await server.script(.reply(200, headers: ["Cache-Control": "max-age=100", "ETag": "a"], body: "file"))
        try await server.script(.reply(304, headers: ["ETag": "b"]), times: 2)
        _ = try await text()
        #expect(try await asks(after: 101))
        #expect(try await !asks(after: 99))
        #expect(try await asks(after: 2))
        #expect(try await server.requests().map { $0.headers["if-none-match"] } == [nil, "a", "b"])
    }

    @Test(arguments: [(410, false), (404, false), (403, true), (500, true)])
    func onlyAFileThatTheServerNoLongerHasIsRemoved(status: Int, stays: Bool) async throws {
        try await server.script(.reply(200, body: "file"))
        try await server.script(.reply(status))
        _ = try await text()
        #expect(try await asks(after: 86_401))
        #expect(try store.media.contains(avatar) == stays)
        #expect(store.filesOnDisk.count == (stays ? 1 : 0))
    }

    // MARK: Ranges

    @Test func aResumedFileKeepsWhatItsFirstReplySaid() async throws {
        try await cutOff(after: "abc", of: 6, "ETag: \"1\"\r\nContent-Type: audio/mp4\r\nCache-Control: max-age=100")
        try await server.script(.reply(206, headers: ["Content-Range": "bytes 3-5/6"], body: "def"))
        let file = try await store.media.file(avatar)
        #expect(file.contentType == "audio/mp4" && file.url.pathExtension == "m4a")
        #expect(try await text() == "abcdef")
        #expect(try await asks(after: 101))
        #expect(try await server.requests().last?.headers["if-none-match"] == #""1""#)
    }

    @Test func aShortPartIsFollowedByARequestForTheRest() async throws {
        try await cutOff(after: "abc", of: 10, #"ETag: "1""#)
        try await part("3-4/10", "de")
        try await part("4-7/*", "efgh")
        try await part("8-9/10", "ij")
        #expect(try await text() == "abcdefghij")
        #expect(try await server.requests().map { $0.headers["range"] } == [nil, "bytes=3-", "bytes=5-", "bytes=8-"])
        #expect(store.filesOnDisk == [10])
    }

    @Test func aServerMayAnswerTheFirstRequestWithAPart() async throws {
        try await part("0-2/6", "abc")
        try await part("3-5/6", "def")
        #expect(try await text() == "abcdef")
    }

    @Test(arguments: ["4-5/6", "0-2/6", "3-6/7", "5-3/6", "3-9223372036854775807/*", "none"])
    func aPartThatDoesNotFitIsNeverSpliced(range: String) async throws {
        try await cutOff(after: "abc", of: 6, #"ETag: "1""#)
        try await part(range, "XXX")
        try await server.script(.reply(200, body: "abcdef"))
        #expect(try await text() == "abcdef")
        #expect(store.filesOnDisk == [6])
    }
}
