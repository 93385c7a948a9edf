import Foundation
import Mailboat
import MailboatTesting
import Testing

@Suite(.timeLimit(.minutes(5))) struct PullTests {
    @Test(arguments: [true, false]) func aShortPageIsNotTheEnd(hasChangeFeed: Bool) async throws {
        let world = try World { $0.hasChangeFeed = hasChangeFeed }
        try world.seed(2_500)
        let a = try world.device { $0.pageSize = 2_000 }
        #expect(try await a.store.sync().pulled == 2_500)
        #expect(try await a.store.sync().removed == 0)
        #expect(try await a.titles().count == 2_500)
    }

    @Test func progressNeverPassesRowsThatWereNotStored() async throws {
        for step in 0... {
            let world = try World { $0.maxPageCount = 10 }
            try world.seed(25)
            let executor = MortalExecutor()
            let doomed = try world.device { $0.executor = executor }
            executor.stepsLeft = step
            _ = try? await doomed.store.sync()
            let reopened = try world.device()
            try await reopened.store.sync()
            #expect(try await reopened.titles().count == 25, "step \(step)")
            guard executor.isDead else { return #expect(step > 15) }
        }
    }

    @Test func aFailedPageIsResumedAndThenCaughtUp() async throws {
        let world = try World { ($0.maxPageCount, $0.hasChangeFeed) = (10, false) }
        let notes = try world.seed(25)
        let fails = Locked(true)
        let backend = Altered(
            base: world.server,
            onPage: { request, _ in if request.page != nil, fails.current { throw BackendError.tryLater("503") } })
        let a = try world.device(backend: backend)
        #expect(try await a.store.sync().failures.map(\.code) == [.serverUnavailable])
        #expect(try await a.store.status().lastSync == nil)
        for note in notes { try world.edit(note.id, ["title": "new"]) }
        fails.withValue { $0 = false }
        try await a.store.sync()
        #expect(try await a.titles() == Array(repeating: "new", count: 25))
    }

    @Test func oneFailingScopeStopsNoOther() async throws {
        let world = try World()
        try world.seed(2)
        let backend = Altered(
            base: world.server,
            onPage: { request, _ in if request.collection == "pages" { throw BackendError.tryLater("500") } })
        let a = try world.device("a", [Page.self, Note.self], backend: backend)
        let report = try await a.store.sync()
        #expect(report.pulled == 2)
        #expect(report.failures.map(\.message) == ["Could not pull 'pages'. 500"])
    }

    @Test func pagesThatGoRoundInACircleEnd() async throws {
        let world = try World { $0.maxPageCount = 2 }
        try world.seed(5)
        let a = try world.device(
            backend: Altered(base: world.server, onPage: { request, page in page.next = request.page ?? page.next }))
        #expect(try await a.store.sync().failures.first?.message.contains("circle") == true)
    }

    private struct Task: OfflineRecord {
        enum State: String, OfflineValue { case open }
        var id: Int
        var state: State
        static let schema = RecordSchema<Task>("tasks")
    }

    private struct NewerTask: OfflineRecord {
        var id: Int
        var state: String
        static let schema = RecordSchema<NewerTask>("tasks")
    }

    @Test func aBadRowIsKeptRawAndAGapIsFetchedAgain() async throws {
        let world = try World()
        for id in 1...100 { try world.edit(id, in: "tasks", ["state": id == 5 ? "secret-new-case" : "open"]) }
        let hasGap = Locked(true)
        let backend = Altered(
            base: world.server,
            onPage: { _, page in
                guard hasGap.current,
                    let index = page.records.firstIndex(where: { $0.json.starts(with: #"{"id":9,"#.utf8) })
                else { return }
                page.records[index].json = Array("null".utf8)
                page.records[index].id = nil
            })
        let a = try world.device("a", [Task.self], backend: backend)
        #expect(try await a.store.sync().skipped == 1)
        #expect(try await a.store.fetch(Task.all).count == 98)
        let unreadable = try await a.store.unreadableRecords()
        #expect(unreadable.map(\.fields) == [["id": 5, "state": "secret-new-case"]])
        #expect(unreadable.allSatisfy { $0.reason.contains("state") && !$0.reason.contains("secret") })
        #expect(try await a.store.status().unreadableCount == 1)

        hasGap.withValue { $0 = false }
        try await a.store.sync()
        #expect(try await a.store.fetch(Task.all).count == 99)
        try await a.store.close()
        #expect(try await world.device("a", [NewerTask.self]).store.fetch(NewerTask.all).count == 100)
    }

    @Test func aPurgedTombstoneIsMadeUpForByAFinishedListingOnly() async throws {
        let world = try World { ($0.maxPageCount, $0.validate) = (2, { _, _ in nil }) }
        let notes = try world.seed(5)
        let interrupts = Locked(false)
        let backend = Altered(
            base: world.server, onPush: { _ in throw BackendError.tryLater("503") },
            onPage: { request, _ in if request.page != nil, interrupts.current { throw BackendError.noAnswer("Cut.") } }
        )
        let a = try world.device(backend: backend)
        try await a.store.sync()
        try await a.store.save(Note(title: "unsent"))
        try world.server.delete(id: notes[0].id.recordID, in: "notes")
        try world.server.expireCursors()
        interrupts.withValue { $0 = true }
        try await a.store.sync()
        #expect(try await a.titles().count == 6)
        interrupts.withValue { $0 = false }
        #expect(try await a.store.sync().removed == 1)
        #expect(try await a.titles() == ["1", "2", "3", "4", "unsent"])
    }

    @Test func aRowThatAListingSkipsIsReadAndNotRemoved() async throws {
        let world = try World { $0.hasChangeFeed = false }
        try world.seed(3)
        let skips = Locked(false)
        let a = try world.device(
            backend: Altered(base: world.server, onPage: { _, page in if skips.current { page.records.removeFirst() } })
        )
        try await a.store.sync()
        skips.withValue { $0 = true }
        #expect(try await a.store.sync().removed == 0)
        #expect(a.network.reads.count == 1)
    }

    @Test func anEmptiedServerDoesNotWipeTheDeviceUntilAccepted() async throws {
        let world = try World { $0.hasChangeFeed = false }
        let notes = try world.seed(500)
        let a = try world.device()
        try await a.store.sync()
        try world.server.write { for note in notes { try $0.delete(id: note.id.recordID, in: "notes") } }
        try world.seed(600)
        for _ in 0..<3 { try await a.store.sync() }
        #expect(try await a.titles().count == 1_100)
        #expect(try await a.issueKinds() == [.removals])
        #expect(a.network.reads.isEmpty)

        #expect(try await a.store.acceptRemovals().removed == 500)
        #expect(try await a.issueKinds() == [])
    }

    @Test func aReplacedServerStopsTheSyncAndUnsentWorkSurvives() async throws {
        let world = try World()
        let notes = try world.seed(3)
        let a = try world.device()
        try await a.store.sync()
        try world.server.reset()
        try await a.store.sync()
        try await a.store.update(Note.self, id: notes[0].id) { $0.title = "edited" }
        try await a.synced(Note(title: "new"))
        #expect(try await a.titles() == ["1", "2", "edited", "new"])
        #expect(try await a.issueKinds() == [.removals])
        #expect(try world.titles() == [])

        try await a.store.acceptRemovals()
        #expect(try await a.titles() == ["new"])
        #expect(try await a.store.issues().map { try $0.record(Note.self)?.title } == ["edited"])
    }

    @Test func aChangedEndpointRemovesNothingUnasked() async throws {
        let (world, other) = (try World(), try World())
        try world.seed(3)
        let anonymous: @Sendable (PullRequest, inout PullPage) -> Void = { $1.serverIdentity = nil }
        try await world.device(backend: Altered(base: world.server, onPage: anonymous, endpoint: "one")).store.sync()
        let moved = try world.device(backend: Altered(base: other.server, onPage: anonymous, endpoint: "two"))
        try await moved.store.sync()
        #expect(moved.network.pulls.map(\.cursor) == [nil])
        #expect(try await moved.titles().count == 3)
        #expect(try await moved.issueKinds() == [.removals])
    }

    @Test(arguments: [true, false]) func aStaleReadNeverUndoesAVisibleEdit(hasChangeFeed: Bool) async throws {
        let world = try World { $0.hasChangeFeed = hasChangeFeed }
        let a = try world.device()
        let note = try await a.synced(Note(title: "Oats"))
        try world.edit(note.id, ["body": "so that a delta has the row"])
        let hold = a.network.holdNextReply(.pull)
        async let stale = a.store.sync()
        try await hold.untilHeld()
        try await a.store.update(Note.self, id: note.id) { $0.done = true }
        async let next = a.store.sync()
        // The other order, an acknowledgement before the stale page, cannot arise: no push starts while a pull is out.
        let push = a.network.holdNextRequest(.push)
        await Swift.Task.yield()
        #expect(a.sent.isEmpty)
        hold.release()
        try await push.untilHeld()
        #expect(try await a.store.fetch(Note.all).map { [$0.done, !$0.body.isEmpty] } == [[true, true]])
        push.release()
        _ = try await (stale, next)
        #expect(try await a.store.fetch(Note.all).map(\.done) == [true])
    }

    @Test func wrongClocksChangeNothing() async throws {
        let world = try World()
        let (fast, slow) = (ManualClock(now: world.clock.now + 86_400), ManualClock(now: world.clock.now - 86_400))
        let (a, b) = (try world.device("a") { $0.clock = fast }, try world.device("b") { $0.clock = slow })
        try world.edit(UUID(), ["title": "future", "body": "", "done": false, "updatedAt": "2099-01-01T00:00:00Z"])
        let note = try await a.synced(Note(title: "fast"))
        try await b.store.sync()
        slow.setDate(slow.now - 1_000_000)
        try await b.store.update(Note.self, id: note.id) { $0.title = "slow, and later" }
        for device in [b, a] { try await device.store.sync() }
        #expect(try await a.titles() == ["future", "slow, and later"])
        #expect(try await a.issueKinds() + b.issueKinds() == [])
    }

    @Test func childrenSurviveTheirParentsRenameAndLateArrival() async throws {
        let world = try World { $0.maxPageCount = 1 }
        try world.edit(1, in: "folders", ["title": "child", "parentID": 2])
        try world.edit(2, in: "folders", ["title": "parent"])
        let a = try world.device("a", [Folder.self])
        try await a.store.sync()
        try world.edit(2, in: "folders", ["title": "renamed"])
        try await a.store.sync()
        #expect(
            try await a.store.fetch(Folder.all) == [
                Folder(id: 1, title: "child", parentID: 2), Folder(id: 2, title: "renamed"),
            ])
    }
}
