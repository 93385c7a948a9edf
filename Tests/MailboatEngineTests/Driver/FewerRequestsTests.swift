import Foundation
import Mailboat
import MailboatTesting
import TestSupport
import Testing

/// A pass asks only for what may have changed, and writes only what has.
@Suite(.timeLimit(.minutes(5))) struct FewerRequestsTests {
    /// Has notes under a feed of changes, three topics, and a scope of posts for each topic.
    private func forum(isAutomatic: Bool = false, signal: WakeSignal = WakeSignal()) async throws -> Rig {
        let routes = RESTRoute.usual(Note.self) + RESTRoute.usual(Topic.self) + RESTRoute.usual(Post.self)
        let rig = try Rig(
            [Note.self, Topic.self, Post.self], routes: routes + [.noteChanges], isAutomatic: isAutomatic,
            // What a signal names must also get through a wrapper.
            backend: { backend, _ in ActionBackend([], otherwise: backend.woken(by: signal)) })
        rig.put(Rig.items(1...3, with: ["postCount": 1]), in: "topics")
        try await rig.subscribe(toTopics: 1...3)
        try await rig.start()
        return rig
    }

    // MARK: The pass after a write

    @Test func thePassAfterAWritePullsOnlyTheChangesOfItsCollection() async throws {
        let rig = try await forum(isAutomatic: true)
        try await rig.awaitPass { try await rig.store.save(Note(id: 2, title: "Rye")) }
        #expect(rig.wire.requests.count == 2)
        #expect(rig.wire.requests("GET notes?").count == 1)
        try await rig.expectTitle("Rye", id: 2)
    }

    @Test func thePassAfterAWriteLeavesOtherScopesAlone() async throws {
        let rig = try await forum(isAutomatic: true)
        try await rig.awaitPass { try await rig.store.update(Post.self, id: 2) { $0.title = "Edited" } }
        #expect(rig.wire.requests.filter { $0 != "GET posts?topic=2" } == ["GET posts/2", "PATCH posts/2"])
        #expect(rig.onServer(2, in: "posts")?["title"] == "Edited")
    }

    @Test func aProvedCreateJoinsItsScopeWithoutAListing() async throws {
        let rig = try await forum(isAutomatic: true)
        try await rig.awaitPass { try await rig.store.save(Post(id: 9, title: "Reply", topic: 2)) }
        #expect(rig.wire.requests == ["POST posts"])
        #expect(rig.onServer(9, in: "posts")?["topic"] == 2)
        #expect(try await rig.ids(Post.in(Post.scope(topic: 2))) == [2, 9])

        try await rig.sync()
        #expect(try await rig.ids(Post.in(Post.scope(topic: 2))) == [2, 9])
    }

    @Test(arguments: [false, true]) func aWriteReadsFirstOnlyIfTheListGaveNoVersion(versioned: Bool) async throws {
        let rig = try Rig.notes(RESTRoute.usual(Note.self, traits: .versioned), versionField: versioned ? "rev" : nil) {
            $0.checksVersions = true
            $0.showsVersions = versioned
        }
        try await rig.start(with: Rig.items(1...2))
        try await rig.edit(1) { $0.title = "Rye" }
        try await rig.store.delete(Note.self, id: 2)
        try await rig.sync()
        #expect(rig.wire.requests("GET notes/") == (versioned ? [] : ["GET notes/1", "GET notes/2"]))
        try await rig.expectTitle("Rye", id: 1)
        try await rig.expectTitle(nil, id: 2)
    }

    // MARK: Freshness

    @Test func aScopeIsLeftAloneForAsLongAsItStaysFresh() async throws {
        let rig = try Rig([Post.self], routes: RESTRoute.usual(Post.self))
        let scope = Post.scope(topic: 1, freshness: .lasting(.seconds(600)))
        try await rig.store.subscribe(scope)
        try await rig.start(with: Rig.items([1], with: ["topic": 1]), in: "posts")
        rig.put(Rig.items([2], with: ["topic": 1]), in: "posts")
        rig.advance(seconds: 599)
        try await rig.restart()
        try await rig.sync()
        #expect(rig.wire.requests == [])

        rig.advance(seconds: 2)
        for _ in 0..<2 { try await rig.sync() }
        #expect(rig.wire.requests == ["GET posts?topic=1"])
        #expect(try await rig.ids(Post.in(scope)) == [1, 2])
    }

    @Test func loadingAScopePullsItEvenIfItIsFresh() async throws {
        let rig = try Rig([Post.self], routes: RESTRoute.usual(Post.self))
        let scope = Post.scope(topic: 1, freshness: .lasting(.seconds(600)))
        try await rig.store.load(scope)
        rig.put(Rig.items([1], with: ["topic": 1]), in: "posts")
        try await rig.store.load(scope)
        #expect(try await rig.ids(Post.in(scope)) == [1])
    }

    @Test func aScopeThatWatchesAValueIsPulledInThePassThatBringsItsChange() async throws {
        let rig = try Rig([Post.self, Topic.self], routes: RESTRoute.usual(Post.self) + RESTRoute.usual(Topic.self))
        let scopes = (1...3).map {
            Post.scope(topic: $0, freshness: .untilChange(of: "postCount", in: Topic.self, id: $0))
        }
        for scope in scopes { try await rig.store.subscribe(scope) }
        try await rig.start(with: Rig.items(1...3, with: ["postCount": 0]), in: "topics")
        rig.editOnServer(["title": "Renamed"], id: 1, in: "topics")
        try await rig.sync()
        #expect(rig.wire.requests == ["GET topics"])

        rig.clearLog()
        rig.put(Rig.items([7], with: ["topic": 2]), in: "posts")
        rig.editOnServer(["postCount": 1], id: 2, in: "topics")
        try await rig.sync()
        #expect(try await rig.ids(Post.in(scopes[1])) == [7])
        try await rig.sync()
        #expect(rig.wire.requests == ["GET topics", "GET posts?topic=2", "GET topics"])
    }

    @Test func aScopeWhosePullFailedIsNotFresh() async throws {
        let rig = try Rig([Post.self, Topic.self], routes: RESTRoute.usual(Post.self) + RESTRoute.usual(Topic.self))
        let scope = Post.scope(topic: 1, freshness: .untilChange(of: "postCount", in: Topic.self, id: 1))
        try await rig.store.subscribe(scope)
        try await rig.start(with: Rig.items([1], with: ["postCount": 0]), in: "topics")
        rig.put(Rig.items([7], with: ["topic": 1]), in: "posts")
        rig.editOnServer(["postCount": 1], in: "topics")
        rig.server.intercept = { $0.name.hasPrefix("GET posts") ? TransportResponse(status: 503) : nil }
        #expect(try await rig.syncFailures().count == 1)
        rig.server.intercept = { _ in nil }
        try await rig.sync()
        #expect(try await rig.ids(Post.in(scope)) == [7])
    }

    // MARK: The disk

    /// How much a pass that finds nothing new adds to the database's log, to which every commit is appended.
    private func bytesWrittenByAnIdlePass(on rig: Rig) async throws -> Int {
        let log = URL(filePath: rig.store.database.folder.database.path + "-wal")
        for _ in 0..<2 { try await rig.sync() }
        let before = try Data(contentsOf: log)
        rig.advance(seconds: 300)
        try await rig.sync()
        let after = try Data(contentsOf: log)
        try #require(after.starts(with: before), "The log was started again, so its size says nothing.")
        return after.count - before.count
    }

    @Test(arguments: [false, true]) func scopesWithNothingNewWriteNothingToDisk(tagsPages: Bool) async throws {
        let rig = try await forum()
        rig.server.habits.tagsPages = tagsPages
        // Any pass stores the time at which it ended.
        let withoutScopes = try await bytesWrittenByAnIdlePass(on: Rig([Post.self], routes: RESTRoute.usual(Post.self)))
        #expect(try await bytesWrittenByAnIdlePass(on: rig) == withoutScopes)
    }

    // MARK: One record

    @Test func refreshingARecordReadsOnlyThatAndKeepsUnsentEditsOnTop() async throws {
        let rig = try await forum()
        try await rig.edit { $0.title = "Mine" }
        rig.editOnServer(["body": "Theirs"])
        #expect(try await rig.store.refresh(Note.self, id: 1) == Note(id: 1, title: "Mine", body: "Theirs"))
        #expect(rig.wire.requests == ["GET notes/1"])
        #expect(try await rig.pendingCount() == 1)
    }

    @Test func refreshingADeletedRecordRemovesIt() async throws {
        let rig = try await forum()
        rig.server.delete(1, in: "topics")
        #expect(try await rig.store.refresh(Topic.self, id: 1) == nil)
        #expect(try await rig.ids(Topic.all) == [2, 3])
    }

    @Test(arguments: [404, 503]) func aRefreshThatFailsThrowsAndKeepsTheRecord(status: Int) async throws {
        let rig = try await forum()
        rig.server.intercept = { _ in .json(["message": "no route"], status: status) }
        #expect(await failure { try await rig.store.refresh(Note.self, id: 1) }?.code == .serverUnavailable)
        try await rig.expectTitle("Oats")
    }

    @Test func refreshingARecordThatCannotBeReadByIDPullsItsList() async throws {
        let rig = try Rig.notes(RESTRoute.usual(Note.self, without: .read))
        try await rig.start()
        rig.editOnServer(["title": "Rye"])
        #expect(try await rig.store.refresh(Note.self, id: 1)?.title == "Rye")
        #expect(rig.wire.requests == ["GET notes"])
    }

    // MARK: Wake signals

    enum Named: CaseIterable { case collection, scope, record, nothing }

    @Test(arguments: Named.allCases) func aWakeSignalHasOnlyWhatItNamesPulled(named: Named) async throws {
        let signal = WakeSignal()
        let rig = try await forum(isAutomatic: true, signal: signal)
        rig.editOnServer(["title": "New"], id: 2, in: "posts")
        try await rig.awaitPass {
            switch named {
            case .collection: signal.send(Post.self)
            case .scope: signal.send(Post.scope(topic: 2))
            case .record: signal.send(Post.self, id: 2)
            case .nothing: signal.send()
            }
        }
        let requests = rig.wire.requests.sorted()
        switch named {
        case .collection: #expect(requests == (1...3).map { "GET posts?topic=\($0)" })
        case .scope: #expect(requests == ["GET posts?topic=2"])
        case .record: #expect(requests == ["GET posts/2"])
        case .nothing: #expect(requests.count == 5)
        }
        #expect(try await rig.store.find(Post.self, id: 2)?.title == "New")
    }
}
