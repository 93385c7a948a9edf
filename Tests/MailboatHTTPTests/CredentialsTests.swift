import Foundation
import MailboatCore
import MailboatHTTP
import TestSupport
import Testing

@Suite(.needsServers, .timeLimit(.minutes(5)))
struct CredentialsTests {
    private actor Session {
        var token: String? = "expired"
        var refreshes = 0
        var failures: [any Error]

        init(failingWith failures: [any Error] = []) { self.failures = failures }

        func set(_ token: String?) { self.token = token }

        func refresh() throws {
            refreshes += 1
            if !failures.isEmpty { throw failures.removeFirst() }
            token = "fresh"
        }

        nonisolated func credentials(before: @escaping @Sendable () async throws -> Void = {}) -> HTTPCredentials {
            .bearer(
                token: { await self.token },
                refresh: {
                    try await before()
                    try await self.refresh()
                })
        }
    }

    private struct Leaky: Error { let token = "secret" }

    let server: PlainServer

    init() async throws { server = try await PlainServer(.init(token: "fresh")) }

    @Test func everyWaiterSharesOneRefreshAndSendsOnceMore() async throws {
        let session = Session()
        let credentials = session.credentials { try await server.requests(atLeast: 5) }
        try await withThrowingTaskGroup(of: PushOutcome.self) { group in
            for id in Int64(1)...5 {
                let backend = RESTBackend(baseURL: server.url, credentials: credentials)
                group.addTask { try await backend.push(one: .create(.integer(id))) }
            }
            for try await outcome in group { #expect(outcome.acceptedRecord != nil) }
        }
        #expect(await session.refreshes == 1)
        #expect(try await server.requests().count == 10)
        #expect(try await server.appliedWrites(in: "notes") == ["1": 1, "2": 1, "3": 1, "4": 1, "5": 1])
    }

    @Test func aRefusalThatComesAfterTheRefreshDoesNotStartAnother() async throws {
        let session = Session()
        let backend = RESTBackend(baseURL: server.url, credentials: session.credentials())
        try await server.script(.holdReply)
        async let late = backend.firstPage()
        try await server.requests(atLeast: 1)
        _ = try await backend.firstPage()
        try await server.release()
        _ = try await late
        #expect(await session.refreshes == 1)
    }

    @Test func aRefreshThatFailsInPassingDidNothingAndIsTriedAgain() async throws {
        let session = Session(failingWith: [Leaky(), BackendError.noAnswer("secret")])
        let backend = RESTBackend(baseURL: server.url, credentials: session.credentials())
        for _ in 0..<2 {
            let error = try #require(await backendFailure { try await backend.push(one: .create(1)) })
            #expect(error.kind == .unreachable)
            #expect(!error.reason.contains("secret"))
        }
        #expect(try await backend.push(one: .create(1)).acceptedRecord != nil)
        #expect(await session.refreshes == 3)
    }

    @Test func aDeadSessionNeedsASignIn() async throws {
        let session = Session(failingWith: [BackendError.needsSignIn])
        let backend = RESTBackend(baseURL: server.url, credentials: session.credentials())
        #expect(try await backendFailure { try await backend.firstPage() } == .needsSignIn)
        #expect(try await server.requests().count == 1)

        try await server.configure(.init(token: "another"))
        #expect(try await backendFailure { try await backend.firstPage() } == .needsSignIn)
        #expect(try await server.requests().count == 3)
    }

    @Test func theTokenIsAskedForEachTimeAndNothingIsSentWithoutOne() async throws {
        let session = Session()
        let backend = RESTBackend(baseURL: server.url, credentials: .bearer(token: { await session.token }))
        #expect(try await backendFailure { try await backend.firstPage() } == .needsSignIn)
        await session.set("fresh\r\n")
        _ = try await backend.firstPage()
        await session.set(nil)
        #expect(try await backendFailure { try await backend.firstPage() } == .needsSignIn)
        #expect(try await server.requests().map { $0.headers["authorization"] } == ["Bearer expired", "Bearer fresh"])
    }

    @Test func cancellingAWaiterLeavesTheRefreshRunning() async throws {
        let session = Session()
        let (started, gate) = (AsyncStream.makeStream(of: Void.self), AsyncStream.makeStream(of: Void.self))
        let credentials = session.credentials {
            started.continuation.finish()
            for await _ in gate.stream {}
            try Task.checkCancellation()
        }
        let backend = RESTBackend(baseURL: server.url, credentials: credentials)
        let waiter = Task { try await backendFailure { try await backend.push(one: .create(1)) } }
        try await started.stream.firstInTime()
        waiter.cancel()
        #expect(try await waiter.value?.kind == .unreachable)

        async let next = backend.firstPage()
        try await server.requests(atLeast: 2)
        gate.continuation.finish()
        _ = try await next
        #expect(await session.refreshes == 1)
    }

    @Test func anyHeadersCanBeCredentials() async throws {
        let credentials = HTTPCredentials.headers { ["apikey": "anon", "Authorization": "Bearer fresh"] }
        _ = try await RESTBackend(baseURL: server.url, credentials: credentials).firstPage()
        #expect(try await server.requests().first?.headers["apikey"] == "anon")
    }

    @Test func aLinkToAnotherOriginIsRefused() async throws {
        let elsewhere = try await PlainServer()
        let backend = RESTBackend(baseURL: server.url, credentials: .bearer(token: { "fresh" }))
        let (own, other) = (try #require(server.url.port), try #require(elsewhere.url.port))
        for link in [
            "http://127.0.0.1:\(other)/api/notes?key=secret", "//127.0.0.1:\(other)/api/notes",
            "https://127.0.0.1:\(own)/api/notes", "http://127.0.0.1:\(own)@127.0.0.1:\(other)/api/notes",
        ] {
            try await server.script(.reply(200, headers: ["Link": "<\(link)>; rel=next"], body: "[]"))
            let error = try #require(await backendFailure { try await backend.firstPage() })
            #expect(error.reason.contains("not the base URL's origin") && !error.reason.contains("secret"))
            let stored = PullRequest(following: link)
            #expect(try await backendFailure { try await backend.pull(stored) }?.kind == .tryLater)
        }
        #expect(try await elsewhere.requests().isEmpty)
    }

    @Test func aPasswordInTheBaseURLIsSentButNeverStored() async throws {
        try await server.configure(.init(pageSize: 1))
        try await server.edit("notes", [["id": 1], ["id": 2]])
        let address = server.url.absoluteString.replacing("//", with: "//ada:secret@")
        let backend = RESTBackend(baseURL: try #require(URL(string: address)))
        #expect(backend.endpoint == server.url.absoluteString)
        #expect(try await backend.firstPage().nextLink == server.url.absoluteString + "notes?_after=1")
        #expect(try await server.requests().first?.headers["authorization"] == "Basic YWRhOnNlY3JldA==")
    }

    @Test func aRefreshThatEndsAfterSigningOutSendsNothingAsTheNextUser() async throws {
        struct Note: OfflineRecord {
            var id = UUID()

            static let schema = RecordSchema<Note>("notes")
        }
        let folder = ScratchFolder()
        defer { folder.remove() }
        let session = Session()
        let (started, gate) = (AsyncStream.makeStream(of: Void.self), AsyncStream.makeStream(of: Void.self))
        let credentials = session.credentials {
            started.continuation.finish()
            for await _ in gate.stream {}
        }
        func open(_ account: String) throws -> OfflineStore {
            var options = StoreOptions()
            options.syncsAutomatically = false
            let backend = RESTBackend(baseURL: server.url, credentials: credentials)
            return try OfflineStore(
                at: folder.url, account: account, records: [Note.self], backend: backend, options: options)
        }
        let ada = try open("ada")
        try await ada.save(Note())
        let pass = Task { try await ada.sync() }
        try await started.stream.firstInTime()
        try await ada.erase(force: true)
        let bob = try open("bob")
        gate.continuation.finish()

        await #expect(throws: MailboatError.self) { try await pass.value }
        try await bob.sync()
        #expect(try await bob.count(Note.all) == 0)
        #expect(
            try await server.requests().filter { $0.method == "POST" }.map { $0.headers["authorization"] } == [
                "Bearer expired"
            ])
        try await bob.close()
    }
}
