import Foundation
import Mailboat
import MailboatTesting
import Testing

@Suite(.timeLimit(.minutes(10)))
struct MediaPrivacyTests {
    private let device: Device
    private let files = Files()
    private let scan = Files.request("scan/100")

    init() throws { device = try Device() }

    private func open(account: String = "ada", _ configure: (inout MediaOptions) -> Void = { _ in }) throws
        -> OfflineStore
    {
        try device.open(account: account) {
            $0.cache.media.transport = files
            $0.cache.content = { _, _, fetch in try await fetch.media([scan]) }
            configure(&$0.cache.media)
        }
    }

    private func request(_ address: String) throws -> MediaRequest { MediaRequest(try #require(URL(string: address))) }
    private func forbidStoring() { files.headers.withValue { $0 = ["Cache-Control": "private, No-Store"] } }
    private var authorizations: [String?] { files.requests.current.map { $0.headers["Authorization"] } }

    private static func token(of user: String) -> String {
        "e30." + Data(#"{"sub":"\#(user)"}"#.utf8).base64EncodedString().filter { $0 != "=" } + ".signature"
    }

    // MARK: no-store

    @Test func aNoStoreFileStaysInMemory() async throws {
        forbidStoring()
        let store = try open()
        files.midway.withValue { $0 = { #expect(store.filesOnDisk.isEmpty) } }
        for _ in 0..<2 { #expect(try await store.media.load(scan).data == Files.bytes(of: scan.url)) }
        #expect(files.paths.count == 1)
        #expect(store.filesOnDisk.isEmpty)
        #expect(try !store.hasOnDisk("scan/100"))

        files.version.withValue { $0 = 1 }
        device.clock.advance(by: .seconds(3600))
        try await until { store.media.inMemory(scan)?.data.first == 1 }
        #expect(store.filesOnDisk.isEmpty)
    }

    @Test(arguments: ["before", "during", "after"])
    func aNoStoreFileIsOnDiskForAsLongAsItIsPinned(when: String) async throws {
        forbidStoring()
        let store = try open()
        if when == "before" { try await store.media.pin(scan) }
        if when == "during" { files.midway.withValue { $0 = { try await store.media.pin(scan) } } }
        _ = try await store.media.load(scan)
        if when == "after" { try await store.media.pin(scan) }
        #expect(try store.media.contains(scan))
        #expect(files.paths.count == 1)

        try await store.media.unpin(scan)
        #expect(store.filesOnDisk.isEmpty)
    }

    @Test func aNoStoreFileLeavesTheDiskWithThePlanThatPinnedIt() async throws {
        forbidStoring()
        let store = try open()
        try await store.planner.fetch(
            store.planner.plan([PlanCandidate("a", score: 1, estimatedBytes: 1)], budget: 100))
        #expect(store.filesOnDisk == [100])
        try await store.planner.fetch(store.planner.plan([], budget: 100))
        #expect(store.filesOnDisk.isEmpty)
    }

    @Test func aNoStoreFileIsGivenAsAFileEvenDuringALoad() async throws {
        forbidStoring()
        let store = try open()
        files.hold()
        let loading = Task { try await store.media.load(scan) }
        try await until { files.paths.count == 1 }
        let asking = Task { try await store.media.file(scan) }
        try await until { store.media.waiterCount == 2 }
        files.hold(false)
        #expect(try await Data(contentsOf: asking.value.url) == loading.value.data)
    }

    @Test func aCachedFileGoesWhenItsSuccessorMustNotBeStored() async throws {
        let store = try open()
        _ = try await store.media.load(scan)
        forbidStoring()
        files.version.withValue { $0 = 1 }
        #expect(try await store.media.refresh(scan).data.first == 1)
        #expect(store.filesOnDisk.isEmpty)
    }

    // MARK: Secrets in addresses

    @Test func aQueryAndUserInfoNeverReachTheDisk() async throws {
        let store = try open()
        let signed = try request("https://ada:SECRET@files.invalid/a/10?access_token=SECRET")
        let keyed = MediaRequest(signed.url, key: "https://files.invalid/b?sig=SECRET")
        files.cutsNext.withValue { $0 = true }
        #expect(await failure { try await store.media.load(signed) }?.code == .offline)
        for request in [signed, keyed] {
            try await store.media.pin(request)
            try await store.media.file(request)
        }
        #expect(try store.hasOnDisk("files.invalid/a/10"))
        #expect(try !store.hasOnDisk("SECRET"))

        #expect(try [signed, keyed].allSatisfy(store.media.contains))
        for other in [
            "ada:SECRET@files.invalid/a/10?access_token=other", "bob:x@files.invalid/a/10?access_token=SECRET",
        ] {
            #expect(try !store.media.contains(request("https://" + other)))
        }
    }

    @Test func anOlderReleasesKeysAreHiddenAndItsFilesAndPinsKept() async throws {
        let signed = try request("https://files.invalid/a/10?access_token=SECRET")
        let content: (inout StoreOptions) -> Void = {
            $0.cache.media.transport = files
            $0.cache.content = { _, _, fetch in try await fetch.media([signed]) }
        }
        let before = try device.open(content)
        try await before.planner.fetch(
            before.planner.plan([PlanCandidate("a", score: 1, estimatedBytes: 1)], budget: 99))
        try await before.media.pin(signed)
        try await before.database.write { [address = signed.url.absoluteString] transaction in
            try transaction.db.execute(
                """
                UPDATE cache_media SET key = '\(address)'; UPDATE cache_pins SET key = '\(address)';
                DROP INDEX cache_media_released; ALTER TABLE cache_media DROP COLUMN needs_pin;
                ALTER TABLE cache_media DROP COLUMN source; ALTER TABLE cache_media DROP COLUMN lifetime;
                DROP TABLE cache_missing;
                UPDATE settings SET value = '1' WHERE name = 'cacheFormat'
                """)
        }
        try await before.close()
        #expect(try before.hasOnDisk("SECRET"))

        // Its executor runs nothing, so this handle sees the tables as they are until the first write.
        let executor = MortalExecutor()
        executor.stepsLeft = 0
        #expect(try device.open { $0.executor = executor }.media.cached(signed)?.data.count == 10)

        let store = try device.open(content)
        #expect(try await store.planner.availability(of: "a")?.level == .whole)
        try await store.planner.fetch(store.planner.plan([], budget: 0))
        try await store.clearCache()
        #expect(try store.media.contains(signed))
        #expect(files.paths.count == 1)
        try await store.close()
        #expect(try !store.hasOnDisk("SECRET"))
    }

    @Test func neitherDescriptionsNorErrorsShowASecret() async throws {
        struct Failing: HTTPTransport {
            func send(_ request: TransportRequest) async throws -> TransportResponse {
                throw URLError(.timedOut, userInfo: [NSLocalizedDescriptionKey: "\(request.url) timed out"])
            }
        }
        let url = try request("https://ada:SECRET@files.invalid/a?token=SECRET#SECRET").url
        let request = MediaRequest(url, key: url.absoluteString)
        var options = StoreOptions()
        options.cache.media.credentials = [url: .bearer(token: { "token" })]
        let store = try open { $0.transport = Failing() }
        let error = try #require(await failure { try await store.media.load(request) })

        #expect("\(request)" == "https://files.invalid/a")
        for value in [request, [request], options.cache, error] as [Any] {
            var text = "\(value) \(String(reflecting: value))"
            dump(value, to: &text)
            #expect(!text.contains("SECRET"))
        }
    }

    // MARK: Credentials

    @Test(arguments: [
        ("media/9", "media"), ("media", "media"), ("media/a..b/9?next=/../", "media"), ("media/staff/9", "staff"),
        ("media/staffroom/9", "media"), ("account/export", nil), ("media-admin/9", nil), ("/media/9", nil),
        ("media/../account/9", nil), ("media/%2e%2E/account/9", nil), ("media/..%2Faccount/9", nil),
        ("media/%252e%252e/account/9", nil), ("media/..%5Caccount/9", nil), ("media/..;/account/9", nil),
    ])
    func credentialsStayUnderTheirLongestPrefix(path: String, token: String?) async throws {
        let store = try open {
            $0.credentials = [
                Files.request("media/").url: .headers { ["Authorization": "media"] },
                Files.request("media/staff").url: .headers { ["Authorization": "staff"] },
            ].mapValues { (credentials: HTTPCredentials) in credentials.allowingCleartext() }
        }
        files.canned.withValue { $0 = TransportResponse(status: 200, body: Data(count: 9)) }
        _ = try await store.media.load(Files.request(path))
        #expect(authorizations == [token])
    }

    @Test func aRedirectTakesNoCredentialsOutOfTheirPrefix() async throws {
        let prefix = try request("https://files.invalid/media/").url
        let store = try open { $0.credentials = [prefix: .headers { ["Authorization": "media"] }] }
        files.redirects.withValue { $0 = ["/media/a": "../account/export", "/account/export": "/media/9"] }
        _ = try await store.media.load(MediaRequest(prefix.appending(path: "a")))
        #expect(authorizations == ["media", nil, "media"])
    }

    @Test func credentialsAreNotSentInClearText() async throws {
        let store = try open { $0.credentials = [Files.request("").url: .bearer(token: { "token" })] }
        #expect(await failure { try await store.media.load(scan) }?.code == .invalidConfiguration)
        #expect(files.paths.isEmpty)
    }

    @Test func aHeldStoreDownloadsNothingWithTheNextUsersToken() async throws {
        let user = Locked("ada")
        let site = try request("https://next-user.invalid/").url
        let store = try open { $0.credentials = [site: .bearer(token: { Self.token(of: user.current) })] }
        _ = try await store.media.load(MediaRequest(site.appending(path: "8")))
        user.withValue { $0 = "bob" }
        #expect(
            await failure { try await store.media.load(MediaRequest(site.appending(path: "9"))) }?.code == .needsSignIn)
        #expect(files.paths == ["/8"])
    }

    @Test func aHeldStoresQueriesAndPlansUseItsOwnAccount() async throws {
        let user = Locked("ada")
        let site = try request("https://next-query.invalid/9").url
        let origin = try #require(Origin(site))
        let credentials = HTTPCredentials.bearer(token: { Self.token(of: user.current) })
        let call: @Sendable () async throws -> Int = { [files] in
            try await credentials.authorize(for: origin) {
                try await files.send(TransportRequest(url: site, headers: $0))
            }
            .status
        }
        let store = try device.open { $0.cache.content = { _, _, _ in _ = try await call() } }
        let query = RemoteQuery(["inbox"], fetch: call)
        #expect(try await store.queries.refetch(query) == 200)

        user.withValue { $0 = "bob" }
        #expect(try await backendFailure { try await store.queries.refetch(query) }?.code == .needsSignIn)
        let plan = try await store.planner.plan([PlanCandidate("a", score: 1, estimatedBytes: 1)], budget: 9)
        #expect(try await store.planner.fetch(plan).failures["a"]?.code == .needsSignIn)
        #expect(files.paths.count == 1)
    }
}
