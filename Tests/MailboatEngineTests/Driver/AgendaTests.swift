import Foundation
import Mailboat
import MailboatTesting
import TestSupport
import Testing

/// What goes first in a pass, how much goes at once, and how far one failure reaches.
@Suite(.timeLimit(.minutes(5))) struct AgendaTests {
    /// An app's own backend around another, which passes on only what it must.
    private struct Wrapper: SyncBackend {
        let base: any SyncBackend

        func push(_ batch: [OutgoingMutation]) async throws -> [PushOutcome] { try await base.push(batch) }
        func pull(_ request: PullRequest) async throws -> PullPage { try await base.pull(request) }
        func read(_ request: ReadRequest) async throws -> [ServerRecord] { try await base.read(request) }
    }

    private func forum(backend: ((RESTBackend, Wire) -> any SyncBackend)? = nil) async throws -> Rig {
        let rig = try Rig([Post.self], routes: RESTRoute.usual(Post.self), backend: backend)
        try await rig.subscribe(toTopics: 11...22)
        return rig
    }

    /// Starts a pass over a forum, answers its first page, and holds the pages that follow.
    private func startWidePass(_ rig: Rig) async throws -> Task<[MailboatError], any Error> {
        rig.wire.hold("GET posts?")
        let pass = rig.startSync()
        #expect(try await rig.held(atLeast: 1).count == 1)
        rig.wire.release()
        #expect(try await rig.held(atLeast: 5).count == 5)
        return pass
    }

    // MARK: How many at once

    @Test func aPassStartsWithOneRequestAndWidensToSixOfWhichOneIsKeptForTheUser() async throws {
        let rig = try await forum()
        let pass = try await startWidePass(rig)
        let loads = [1, 2].map { topic in Task { try await rig.store.load(Post.scope(topic: topic)) } }
        #expect(try await rig.held(atLeast: 6).count == 6)

        try await rig.finish(pass)
        for load in loads { #expect(try await withDeadline { try await load.value }.isLoaded) }
        #expect(rig.wire.mostOpen == 6)
        #expect(try await rig.ids(Post.all) == Array(11...22))
    }

    @Test func aBackendTakesOneCallAtATimeByDefaultEvenAroundOneThatTakesMore() async throws {
        let rig = try await forum { backend, _ in Wrapper(base: backend) }
        rig.wire.hold("GET")
        let pass = rig.startSync()
        try await rig.held(atLeast: 1)
        let refresh = Task { try await rig.store.refresh(Post.self, id: 22) }
        for _ in 0..<3 {
            #expect(try await rig.held(atLeast: 1).count == 1)
            rig.wire.release()
        }
        try await rig.finish(pass)
        #expect(try await withDeadline { try await refresh.value }?.id == 22)
        #expect(rig.wire.mostOpen == 1)
        #expect(try await rig.ids(Post.all) == Array(11...22))
    }

    @Test func backendsThatShareAStoreTakeAsFewCallsAsTheNarrowest() {
        let rest = RESTBackend(baseURL: OrdinaryServer.url, writeConcurrency: 4)
        let routed = RoutedBackend(rest, routes: ["notes": Wrapper(base: rest)])
        #expect(rest.maxConcurrentCalls == 6 && rest.writeConcurrency == 4)
        #expect(routed.maxConcurrentCalls == 1 && routed.writeConcurrency == 1)
    }

    @Test(arguments: [(401, MailboatError.Code.needsSignIn), (429, .serverUnavailable)])
    func aFirstRequestThatGets401Or429IsTheOnlyOne(status: Int, code: MailboatError.Code) async throws {
        let rig = try await forum()
        rig.server.intercept = { _ in TransportResponse(status: status) }
        #expect(await failure { try await rig.store.sync() }?.code == code)
        #expect(rig.wire.requests.count == 1)
    }

    @Test(arguments: [401, 429]) func noMoreRequestsStartAfterA401OrA429(status: Int) async throws {
        let rig = try await forum()
        rig.server.intercept = { [unowned server = rig.server] _ in
            server.exchanges?.isEmpty == true ? nil : TransportResponse(status: status)
        }
        let pass = try await startWidePass(rig)
        rig.wire.releaseAll()
        #expect(try await pass.value != [])
        #expect(rig.wire.requests.count == 6)

        rig.server.intercept = { _ in nil }
        try await rig.sync()
        #expect(try await rig.ids(Post.all) == Array(11...22))
    }

    @Test func silenceDoesNotWidenAPassAndSoonEndsIt() async throws {
        let rig = try await forum()
        rig.wire.loseReplies(to: "GET")
        #expect(await failure { try await rig.store.sync() }?.code == .offline)
        #expect(rig.wire.mostOpen == 1)
        #expect(rig.wire.requests.count <= 3)
    }

    // MARK: What goes first

    @Test func writesGoBeforePagesAndPagesGoByPriority() async throws {
        let rig = try Rig([Post.self], routes: RESTRoute.usual(Post.self), backend: { rest, _ in Wrapper(base: rest) })
        for (topic, priority) in [(1, 0), (2, 9), (3, 5)] {
            try await rig.store.subscribe(Post.scope(topic: topic, priority: priority))
        }
        try await rig.store.save(Post(id: 1, title: "Hello", topic: 1))
        try await rig.sync()
        #expect(rig.wire.requests == ["POST posts", "GET posts?topic=2", "GET posts?topic=3", "GET posts?topic=1"])
    }

    @Test func aSaveALoadAndARefreshDuringALongPassEachTakeOneReply() async throws {
        let rig = try await forum()
        let pass = try await startWidePass(rig)
        rig.wire.stopHolding()
        rig.put(Rig.items(1...2, with: ["topic": 1]), in: "posts")
        rig.wire.clearLog()

        #expect(try await withDeadline { try await rig.store.refresh(Post.self, id: 1) }?.title == "Item 1")
        try await withDeadline { try await rig.store.load(Post.scope(topic: 1)) }
        try await rig.store.save(Post(id: 3, title: "Hello", topic: 1))
        try await until { try await rig.pendingCount() == 0 }
        #expect(rig.wire.requests == ["GET posts/1", "GET posts?topic=1", "POST posts"])
        #expect(rig.wire.held.count == 5)
        try await rig.finish(pass)
        #expect(try await rig.ids(Post.all) == [1, 2, 3] + Array(11...22))
        #expect(rig.onServer(3, in: "posts")?["title"] == "Hello")
    }

    @Test(arguments: [false, true]) func steadyEditingDoesNotStarveThePull(isAutomatic: Bool) async throws {
        let rig = try Rig(
            [Note.self, Topic.self], routes: RESTRoute.usual(Note.self) + RESTRoute.usual(Topic.self),
            isAutomatic: isAutomatic)
        try await rig.start()
        rig.put(Rig.items([1]), in: "topics")
        // Each edit is followed by the next before its reply arrives, so the outbox is never empty.
        let isTyping = Locked(true)
        rig.wire.afterEachAnswer { request in
            if request == "PATCH notes/1", isTyping.current { try await rig.edit { $0.title += "!" } }
        }
        try await rig.edit { $0.title = "Rye" }
        try await rig.sync()
        #expect(try await rig.ids(Topic.all) == [1])

        isTyping.withValue { $0 = false }
        for _ in 0..<2 { try await rig.sync() }
        rig.wire.afterEachAnswer(nil)
        let typed = try await rig.note()?.title
        #expect(typed?.hasPrefix("Rye!") == true)
        try await rig.expectTitle(typed)
        try await rig.expectNothingWaitingOrListed()
    }

    // MARK: Failures

    @Test(arguments: [301, 500]) func oneCollectionsFailureStopsNoOtherAndIsNotOffline(status: Int) async throws {
        let rig = try Rig([Order.self, Note.self], routes: RESTRoute.usual(Order.self) + RESTRoute.usual(Note.self))
        rig.put([Rig.oats])
        rig.server.intercept = { request in
            guard request.url.path().hasPrefix("/orders") else { return nil }
            return TransportResponse(status: status, headers: ["Location": "/v2/orders"])
        }
        for id in 1...3 { try await rig.store.save(Order(id: id, state: "draft")) }
        for id in 2...3 {
            try await rig.store.save(Note(id: id, title: "Rye"))
            let failures = try await rig.store.sync().failures
            #expect(Set(failures.map(\.code)) == [.serverUnavailable])
            #expect(try await rig.store.status().lastError?.code == .serverUnavailable)
            try await rig.expectTitle("Rye", id: id)
        }
        try await rig.expectTitle("Oats")
        #expect(try await rig.pendingCount() == 3)

        rig.server.intercept = { _ in nil }
        try await rig.sync()
        #expect(rig.server.records(in: "orders").count == 3)
        try await rig.expectNothingWaitingOrListed()
    }
}
