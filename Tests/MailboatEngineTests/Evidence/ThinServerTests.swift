import Foundation
import Mailboat
import MailboatTesting
import TestSupport
import Testing

/// Servers that give the engine little to go by: no read by id, excerpts, short refusals, and ids that come back.
@Suite(.timeLimit(.minutes(5))) struct ThinServerTests {
    @Test(arguments: [true, false]) func withNoReadARowShowsThatAFieldWasIgnored(hasRoute: Bool) async throws {
        let rig = try Rig.notes(hasRoute ? RESTRoute.usual(Note.self) : RESTRoute.usual(Note.self, without: .read)) {
            $0.missingMethods = ["GET"]
            $0.ignoredFields = ["due"]
        }
        try await rig.start()
        try await rig.edit { $0.due = "Monday" }
        try await rig.syncFailures()
        rig.advance(seconds: 31)
        try await rig.sync()
        #expect(try await rig.store.issues().map(\.fields) == [["due": "Monday"]])
        #expect(try await rig.issueKinds() == [.notTaken])
        #expect(try await rig.note() == Note(id: 1, title: "Oats"))
    }

    @Test func aDroppedCreateInAFilteredScopeWithNoReadIsListed() async throws {
        let rig = try Rig([Post.self], routes: RESTRoute.usual(Post.self, without: .read))
        try await rig.subscribe(toTopics: 1...1)
        try await rig.sync()
        rig.server.refuses = { _, _ in .silently }
        try await rig.store.save(Post(id: 9, title: "Reply", topic: 1))
        try await rig.syncFailures()
        #expect(try await rig.ids(Post.all) == [1, 9])
        rig.advance(seconds: 31)
        try await rig.sync()
        #expect(try await rig.issueKinds() == [.notTaken])
        #expect(try await rig.ids(Post.all) == [1])
    }

    @Test func aPutIsNotBuiltFromAnExcerptOfTheSameVersion() async throws {
        let rig = try versionedPuts()
        try await rig.start(with: [["id": 1, "title": "Oats", "body": "Soak overnight"]])
        try await rig.store.refresh(Note.self, id: 1)
        rig.server.intercept = {
            $0.name == "GET notes" ? .json([["id": 1, "title": "Oats", "body": "Soak…", "rev": 0]]) : nil
        }
        try await rig.sync()
        try await rig.edit { $0.title = "Rye" }
        try await rig.syncFailures()
        #expect(rig.onServer() == ["id": 1, "title": "Rye", "body": "Soak overnight"])
    }

    @Test func aPutIsNotBuiltFromAShortRefusal() async throws {
        let rig = try versionedPuts()
        try await rig.start(with: [["id": 1, "title": "Oats", "body": "Soak overnight"]])
        try await rig.store.refresh(Note.self, id: 1)
        rig.editOnServer(["due": "Monday"])
        rig.server.intercept = { $0.headers["If-Match"] == #""0""# ? .json(["id": 1, "rev": 1], status: 412) : nil }
        try await rig.edit { $0.title = "Rye" }
        try await rig.sync()
        #expect(rig.onServer() == ["id": 1, "title": "Rye", "body": "Soak overnight", "due": "Monday"])
    }

    @Test func withNoReadAPutIsNotBuiltFromAShortRefusal() async throws {
        let rig = try Rig.notes(
            RESTRoute.usual(Note.self, without: .read) + [.notePut(traits: .versioned)], versionField: "rev"
        ) {
            $0.checksVersions = true
            $0.showsVersions = true
        }
        try await rig.start(with: [["id": 1, "title": "Oats", "body": "Soak overnight"]])
        rig.editOnServer(["due": "Monday"])
        rig.server.intercept = { $0.headers["If-Match"] == #""0""# ? .json(["id": 1, "rev": 1], status: 412) : nil }
        try await rig.edit { $0.title = "Rye" }
        try await rig.sync()
        #expect(rig.onServer() == ["id": 1, "title": "Rye", "body": "Soak overnight", "due": "Monday"])
    }

    @Test func withNoReadARecordThatAFeedBroughtGoesWhenTheMirrorLacksIt() async throws {
        let feed = SyncScope<Note>("newest", kind: .feed(pageSize: 20))
        let newest = RESTRoute.list(feed, "notes", query: ["order": "newest"], paging: .number("page"))
        let rig = try Rig.notes(RESTRoute.usual(Note.self, without: .read) + [newest])
        rig.put(Rig.items(1...3))
        rig.server.intercept = { $0.name == "GET notes" ? .json([:], status: 503) : nil }
        try await rig.store.load(feed)
        try await rig.store.unsubscribe(feed, evict: false)
        rig.server.intercept = { _ in nil }
        rig.server.delete(2, in: "notes")
        try await rig.sync()
        #expect(try await rig.ids(Note.all) == [1, 3])
    }

    @Test func aCreateThatFindsItsRecordLeavesThatRecordsEditsAlone() async throws {
        let rig = try Rig([Folder.self], routes: RESTRoute.usual(Folder.self))
        try await rig.start(with: Rig.items(1...2), in: "folders")
        rig.server.intercept = { $0.method == "POST" ? .json(["id": 2, "title": "Item 2"]) : nil }
        try await rig.store.create { Folder(id: $0, title: "Item 2") }
        try await rig.store.update(Folder.self, id: 2) { $0.parent = 1 }
        try await rig.sync()
        #expect(rig.onServer(2, in: "folders")?["parent"] == 1)
        try await rig.expectNothingWaitingOrListed()
    }

    @Test func aCreateWhoseIDGoesToTheNextOneIsListed() async throws {
        let rig = try Rig([Folder.self], routes: RESTRoute.usual(Folder.self))
        try await rig.sync()
        rig.server.intercept = { $0.json["title"] == "Rolled back" ? .json(["id": 1], status: 201) : nil }
        try await rig.store.create { Folder(id: $0, title: "Rolled back") }
        try await rig.store.create { Folder(id: $0, title: "Kept") }
        try await rig.sync()
        #expect(try await rig.store.fetch(Folder.all) == [Folder(id: 1, title: "Kept")])
        #expect(try await rig.issueKinds() == [.notTaken])
        #expect(try await rig.store.issues().first?.fields["title"] == "Rolled back")
    }

    @Test func aLostCreateWaitsWhileItsTombstoneCannotBeLookedFor() async throws {
        let rig = try Rig.notes(RESTRoute.usual(Note.self) + [.noteChanges])
        try await rig.start()
        try await rig.store.save(Note(id: 2, title: "Rye"))
        try await rig.syncLosingReplies(to: "POST notes")
        rig.server.delete(2, in: "notes")
        rig.server.intercept = { $0.name.contains("since=") ? .json([:], status: 500) : nil }
        for _ in 0..<2 { try await rig.syncFailures() }
        #expect(rig.wire.writes == ["POST notes"])
        #expect(try await rig.pendingCount() == 1)
    }

    @Test func aListingWhoseRowsMovedByAWholePageStartsOver() async throws {
        let paged = RESTRoute.list(Note.self, "notes", query: ["order": "newest"], paging: .number("page"))
        let rig = try Rig.notes(RESTRoute.usual(Note.self) + [paged]) { $0.pageSize = 2 }
        rig.put(Rig.items(1...4))
        rig.server.intercept = { $0.name.contains("page=2") ? .json([:], status: 503) : nil }
        #expect(try await rig.syncFailures() != [])
        rig.server.intercept = { _ in nil }
        rig.put(Rig.items(5...6))
        try await rig.syncFailures()
        try await rig.sync()
        #expect(try await rig.ids(Note.all) == Array(1...6))
    }

    @Test(arguments: [true, false]) func pagesFromAReplicaThatLaggedDoNotJudgeACreateLater(hasRoute: Bool) async throws
    {
        let paged = RESTRoute.list(Note.self, "notes", query: ["order": "newest"], paging: .number("page"))
        let usual = hasRoute ? RESTRoute.usual(Note.self) : RESTRoute.usual(Note.self, without: .read)
        let rig = try Rig.notes(usual + [paged]) {
            $0.missingMethods = ["GET"]
            $0.reply = .empty
            $0.lag = .seconds(3)
        }
        try await rig.start()
        try await rig.store.save(Note(id: 2, title: "Rye"))
        try await rig.syncFailures()
        rig.server.intercept = { $0.name.contains("page=2") ? .json([:], status: 503) : nil }
        try await rig.syncFailures()
        rig.server.intercept = { _ in nil }
        rig.advance(seconds: 31)
        try await rig.sync()
        try await rig.expectNothingWaitingOrListed()
        try await rig.expectTitle("Rye", id: 2)
    }

    @Test func refreshingARecordThatNeitherSideHasGivesNil() async throws {
        let rig = try Rig([Post.self], routes: RESTRoute.usual(Post.self))
        #expect(try await rig.store.refresh(Post.self, id: 7) == nil)
        #expect(rig.wire.requests == ["GET posts/7"])
    }

    @Test func refreshingADeletedRecordDuringAPassGivesNil() async throws {
        let rig = try Rig(isAutomatic: true)
        try await rig.start(with: Rig.items(1...2))
        rig.server.delete(1, in: "notes")
        rig.wire.hold("GET notes/1")
        let refresh = Task { try await rig.store.refresh(Note.self, id: 1) }
        try await rig.held(atLeast: 1)
        try await rig.edit(2) { $0.title = "Rye" }
        try await rig.held(atLeast: 1)
        rig.wire.releaseAll()
        #expect(try await withDeadline { try await refresh.value } == nil)
    }

    @Test(arguments: [false, true]) func onlyActionsThatCanBeRepeatedShareABatch(hasKeys: Bool) async throws {
        let route = RESTRoute.action(Ping.self, traits: hasKeys ? .keyed : PushTraits()) { _ in .post("actions/ping") }
        let rig = try Rig(backend: { _, wire in
            RESTBackend(
                baseURL: OrdinaryServer.url, routes: [route], batch: .requests("batch", limit: 5), transport: wire)
        })
        rig.server.intercept = { _ in .json(["responses": [["status": 204], ["status": 204]]]) }
        for number in 1...2 { try await rig.store.perform(Ping(number: number)) }
        try await rig.sync()
        #expect(rig.wire.writes == (hasKeys ? ["POST batch"] : ["POST actions/ping", "POST actions/ping"]))
    }

    private func versionedPuts() throws -> Rig {
        try Rig.notes(RESTRoute.usual(Note.self) + [.notePut(traits: .versioned)], versionField: "rev") {
            $0.checksVersions = true
            $0.showsVersions = true
        }
    }
}
