import Foundation
import Mailboat
import MailboatCouchDB
import MailboatSupabase
import MailboatTesting
import TestSupport
import Testing

@Suite(.timeLimit(.minutes(5))) struct CredentialTests {
    private let world: World
    private let front: Front
    private let address = "https://\(UUID()).invalid"
    private let session = Locked("")

    init() throws {
        world = try World()
        front = Front(world)
    }

    private func jwt(_ user: String, issue: Int = 1) -> String {
        let payload = Data(#"{"sub":"\#(user)","iat":\#(issue)}"#.utf8).base64EncodedString().replacing("=", with: "")
        return "e30.\(payload).signature"
    }

    private func signIn(_ token: String) { session.withValue { $0 = token } }

    private func open(_ account: String, _ credentials: HTTPCredentials? = nil) throws -> OfflineStore {
        let backend = try front.backend(address, credentials ?? .bearer(token: { [session] in session.current }))
        return try world.store("a", [Note.self], account: account, backend: backend)
    }

    @Test func theTokenAndItsRefreshAreAskedForByAccount() async throws {
        let refreshed = Locked<[String]>([])
        let credentials = HTTPCredentials.bearer(
            token: { refreshed.current.contains($0) ? "\($0)-new" : "\($0)-old" },
            refresh: { account in refreshed.withValue { $0.append(account) } })
        front.server.intercept = {
            $0.headers["Authorization"]?.hasSuffix("old") == true ? TransportResponse(status: 401) : nil
        }
        try await open("ada", credentials).sync()
        try await open("bob", credentials).sync()
        #expect(refreshed.current == ["ada", "bob"])
        #expect(front.tokens == ["Bearer ada-old", "Bearer ada-new", "Bearer bob-old", "Bearer bob-new"])
    }

    @Test func aStoreRefusesAnotherUsersJWTAlsoAfterARestart() async throws {
        signIn(jwt("ada"))
        let first = try open("ada")
        try await first.sync()
        try await first.save(Note())
        try await first.close()

        signIn(jwt("bob"))
        let ada = try open("ada")
        #expect(await failure { try await ada.sync() }?.code == .needsSignIn)
        #expect(front.tokens == ["Bearer \(jwt("ada"))"])
        #expect(try await ada.pendingWrites().map(\.isInDoubt) == [false])

        signIn(jwt("ada", issue: 2))
        #expect(try await ada.sync().pushed == 1)
    }

    @Test func aTokenThatTheServerRefusedBindsNothing() async throws {
        let ada = try open("ada")
        front.server.intercept = { _ in TransportResponse(status: 401) }
        signIn(jwt("stale"))
        #expect(await failure { try await ada.sync() }?.code == .needsSignIn)
        front.server.intercept = { _ in nil }
        signIn(jwt("ada"))
        try await ada.sync()
    }

    @Test func forgettingTheUserLetsTheNextOneIn() async throws {
        let store = try open("ada")
        signIn(jwt("guest"))
        try await store.sync()
        signIn(jwt("member"))
        #expect(await failure { try await store.sync() }?.code == .needsSignIn)
        try await store.forgetUser()
        try await store.sync()
        signIn(jwt("guest"))
        #expect(await failure { try await store.sync() }?.code == .needsSignIn)
    }

    @Test(arguments: [false, true]) func aTokenThatAnotherAccountHasUsedPausesTheStore(isJWT: Bool) async throws {
        let ada = try open("ada")
        try await ada.save(Note())
        signIn(isJWT ? jwt("bob") : "bobs-token")
        let bob = try open("bob")
        try await bob.sync()

        #expect(await failure { try await ada.sync() }?.code == .needsSignIn)
        #expect(front.writes.isEmpty)
        signIn(isJWT ? jwt("ada") : "adas-token")
        #expect(try await ada.sync().pushed == 1)
    }

    @Test func aSecondHostIsNoWayRoundTheCheck() async throws {
        let credentials = HTTPCredentials.bearer(token: { [session] in session.current })
        let ada = try open("ada")
        signIn(jwt("ada"))
        try await ada.sync()
        signIn(jwt("bob"))
        try await open("bob").sync()

        let media = try front.backend("https://\(UUID()).invalid", credentials)
        let error = try await backendFailure {
            try await AccountGuard(ada.database).running { try await media.pull(PullRequest(collection: "notes")) }
        }
        #expect(error?.code == .needsSignIn)
    }

    @Test func theUserFollowsAServerThatMoves() async throws {
        signIn(jwt("ada"))
        try await open("ada").sync()
        signIn(jwt("bob"))
        let former = try #require(URL(string: address))
        let backend = try front.backend("https://\(UUID()).invalid", .bearer(token: { [session] in session.current }))
        let moved = try world.store("a", [Note.self], backend: backend) { $0.formerServers = [former] }
        #expect(await failure { try await moved.sync() }?.code == .needsSignIn)
    }

    @Test func tryingATokenOfflineDoesNotTakeItFromTheStoreThatIsOpenedNext() async throws {
        let credentials = HTTPCredentials.headers { ["Authorization": "Token bobs"] }
        let ada = try open("ada", credentials)
        front.server.intercept = { _ in TransportResponse(status: 503) }
        _ = await failure { try await ada.sync() }
        front.server.intercept = { _ in nil }
        try await open("bob", credentials).sync()
        #expect(await failure { try await ada.sync() }?.code == .needsSignIn)

        try await OfflineStore.erase(account: "bob", at: world.folder.appending(path: "a"))
        try await open("Bob", credentials).sync()
    }

    @Test func otherHeadersMayBeShared() async throws {
        let key = HTTPCredentials.headers { ["X-API-Key": "app", "Authorization": "Bearer app"] }
        try await open("ada", key).sync()
        try await open("bob", key).sync()
        #expect(front.requests.current.count == 2)
    }

    @Test(arguments: [
        "http://api.example.com", "http://8.8.8.8", "http://010.0.0.1", "http://localhost.example.com",
        "http://[2001:db8::1]",
    ])
    func credentialsNeverCrossTheInternetInClearText(address: String) async throws {
        let token = HTTPCredentials.bearer { "secret-\(address)" }
        let withPassword = address.replacing("//", with: "//ada:secret@")
        for (name, backend) in [("a", try front.backend(address, token)), ("b", try front.backend(withPassword))] {
            let store = try world.store(name, [Note.self], backend: backend)
            try await store.save(Note())
            let error = await failure { try await store.sync() }
            #expect(error?.code == .invalidConfiguration)
            #expect(error?.message.contains("https://") == true)
            #expect(try await store.pendingWrites().map(\.isInDoubt) == [false])
        }
        #expect(front.requests.current.isEmpty)
        #expect(
            try await world.store("a", [Note.self], backend: front.backend(address, token.allowingCleartext())).sync()
                .pushed == 1)
    }

    @Test(arguments: [
        "localhost:8000", "127.0.0.1", "[::1]", "10.0.2.2", "192.168.1.9", "172.16.0.1", "mac.local", "server",
    ])
    func aLocalAddressNeedsNoTLS(host: String) async throws {
        try await world.store("a", [Note.self], backend: front.backend("http://\(host)", .bearer { "local-\(host)" }))
            .sync()
        #expect(front.tokens == ["Bearer local-\(host)"])
    }

    @Test func aTokenThatComesAfterCloseIsNotUsed() async throws {
        let (asked, answer, ended) = (Promise<Void>(), Promise<String>(), Promise<Void>())
        let store = try open(
            "ada",
            .bearer {
                asked.resolve(.success(()))
                defer { ended.resolve(.success(())) }
                return try await Task { try await answer.value() }.value
            })
        try await store.save(Note())
        let pass = Task { try await store.sync() }
        try await withDeadline { try await asked.value() }
        try await withDeadline { try await store.close() }

        answer.resolve(.success("the-next-users"))
        try await withDeadline { try await ended.value() }
        _ = await pass.result
        #expect(front.requests.current.isEmpty)
        #expect(try await open("ada").pendingWrites().map(\.isInDoubt) == [false])
    }

    @Test func aTokenClosureMayCloseItsOwnStore() async throws {
        let (own, closed) = (Locked<OfflineStore?>(nil), Promise<Void>())
        let store = try open(
            "ada",
            .bearer {
                try await own.current?.close()
                closed.resolve(.success(()))
                return nil
            })
        own.withValue { $0 = store }
        #expect(await failure { try await withDeadline { try await store.sync() } } != nil)
        try await withDeadline { try await closed.value() }
    }

    @Test func aTokenClosureThatIgnoresCancellationStillTimesOut() async throws {
        let answer = Promise<String>()
        defer { answer.resolve(.success("late")) }
        let backend = try front.backend(address, .bearer { try await Task { try await answer.value() }.value })
        let store = try world.store("a", [Note.self], backend: backend) { $0.requestTimeout = .seconds(5) }
        let pass = Task { await failure { try await withDeadline { try await store.sync() } } }
        try await world.clock.untilSleeper(dueWithin: .seconds(5))
        world.clock.advance(by: .seconds(5))
        #expect(await pass.value?.code == .offline)
    }

    @Test func closeSaysSoIfACallOutlastsIt() async throws {
        let (called, release) = (Promise<Void>(), Promise<Void>())
        defer { release.resolve(.success(())) }
        let stubborn = ActionSender(Ping.self) { _, _ in
            called.resolve(.success(()))
            try await Task { try await release.value() }.value
            return .accepted([])
        }
        let store = try world.store("a", [], backend: ActionBackend([stubborn]))
        try await store.perform(Ping())
        Task { try await store.sync() }
        try await withDeadline { try await called.value() }
        #expect(await failure { try await withDeadline { try await store.close() } }?.code == .stillSending)
        #expect(await failure { try await store.status() }?.code == .closed)
    }

    @Test func printingABackendShowsNoSecret() throws {
        let url = try #require(URL(string: "https://ada:hunter2@example.invalid/api?key=hunter2"))
        let backends: [any SyncBackend] = [
            RESTBackend(baseURL: url), GraphQLBackend(url: url, routes: []), CouchDBBackend(database: url),
            SupabaseBackend(url: url, apiKey: "hunter2", credentials: .bearer { "hunter2" }),
            RoutedBackend(RESTBackend(baseURL: url), routes: [:]),
        ]
        for backend in backends {
            var text = "\(backend) \(String(reflecting: backend))"
            dump(backend, to: &text)
            #expect(!text.contains("hunter2"))
            #expect(!text.contains(Data("ada:hunter2".utf8).base64EncodedString()))
        }
    }
}
