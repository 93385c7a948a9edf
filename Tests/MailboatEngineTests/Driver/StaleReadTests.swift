import Foundation
import Mailboat
import MailboatTesting
import TestSupport
import Testing

/// A reply may be older than one that was asked for later and came first.
@Suite(.timeLimit(.minutes(5))) struct StaleReadTests {
    private func startedRig(_ routes: [RESTRoute] = RESTRoute.usual(Note.self)) async throws -> Rig {
        let rig = try Rig([Note.self, Topic.self], routes: routes + RESTRoute.usual(Topic.self))
        rig.put(Rig.items([1]), in: "topics")
        try await rig.start()
        return rig
    }

    /// Starts a pass, and holds the reply that lists the notes as they are now. Other requests can overtake it.
    private func holdListing(_ rig: Rig) async throws -> Task<[MailboatError], any Error> {
        rig.wire.hold("GET notes")
        let pass = rig.startSync()
        try await rig.held(atLeast: 1)
        rig.wire.stopHolding()
        // A pass widens only after its first answer.
        try await withDeadline { try await rig.store.refresh(Topic.self, id: 1) }
        return pass
    }

    @Test func aPageDoesNotUndoAReadThatOvertookItEvenIfTheReadAfterItFails() async throws {
        let rig = try await startedRig()
        let pass = try await holdListing(rig)
        rig.editOnServer(["title": "Rye"])
        try await withDeadline { try await rig.store.refresh(Note.self, id: 1) }
        rig.server.intercept = { _ in TransportResponse(status: 503) }
        rig.wire.releaseAll()
        _ = try await pass.value
        try await rig.expectTitle("Rye")
    }

    @Test func aPageThatWasOvertakenButIsTheNewerHasItsRecordReadAgainAfterARestart() async throws {
        let rig = try await startedRig(RESTRoute.usual(Note.self) + [.noteChanges])
        rig.wire.hold("GET notes?", at: .beforeServer)
        let pass = rig.startSync()
        try await rig.held(atLeast: 1)
        // This read changes nothing, and still counts as a mention.
        try await withDeadline { try await rig.store.refresh(Note.self, id: 1) }
        rig.editOnServer(["title": "Rye"])
        rig.server.intercept = { $0.name == "GET notes/1" ? TransportResponse(status: 503) : nil }
        rig.wire.releaseAll()
        _ = try await pass.value

        // The cursor has passed the change, so only the note that was stored with it can bring that back.
        rig.server.intercept = { _ in nil }
        try await rig.restart()
        try await rig.sync()
        try await rig.expectTitle("Rye")
    }

    enum Write: CaseIterable { case create, edit, delete }

    @Test(arguments: Write.allCases) func aPageDoesNotUndoAWriteThatOvertookIt(write: Write) async throws {
        let rig = try await startedRig()
        let pass = try await holdListing(rig)
        switch write {
        case .create: try await rig.store.save(Note(id: 2, title: "Rye"))
        case .edit: try await rig.edit { $0.title = "Rye" }
        case .delete: try await rig.store.delete(Note.self, id: 1)
        }
        try await until { try await rig.pendingCount() == 0 }
        // A read ends the write's receipt, which would otherwise keep the page out by itself.
        if write == .edit { try await withDeadline { try await rig.store.refresh(Note.self, id: 1) } }
        try await rig.finish(pass)
        try await rig.expectTitle(write == .delete ? nil : "Rye", id: write == .create ? 2 : 1)
        try await rig.expectNothingWaitingOrListed()
    }

    @Test func aRowThatIsHeldStillJoinsItsScope() async throws {
        let rig = try Rig([Post.self], routes: RESTRoute.usual(Post.self))
        try await rig.subscribe(toTopics: 1...1)
        rig.wire.hold("GET posts?")
        let pass = rig.startSync()
        try await rig.held(atLeast: 1)
        rig.editOnServer(["title": "Newer"], in: "posts")
        try await withDeadline { try await rig.store.refresh(Post.self, id: 1) }
        try await rig.finish(pass)
        #expect(try await rig.store.fetch(Post.in(Post.scope(topic: 1))) == [Post(id: 1, title: "Newer", topic: 1)])
    }

    @Test func anAnswerThatWasOvertakenLandsAndHasItsRecordReadAgain() async throws {
        let rig = try await startedRig()
        let scope = SyncScope<Note>("every")
        try await rig.edit { $0.title = "Rye" }
        rig.wire.hold("PATCH")
        let pass = rig.startSync()
        try await rig.held(atLeast: 1)
        rig.editOnServer(["title": "Barley"])
        try await withDeadline { try await rig.store.load(scope) }
        #expect(try await rig.note()?.title == "Rye")

        rig.server.intercept = { $0.name == "GET notes" ? TransportResponse(status: 503) : nil }
        rig.wire.releaseAll()
        _ = try await pass.value
        try await rig.expectTitle("Barley")
        try await rig.expectNothingWaitingOrListed()
    }

    @Test func aScopeHasOnePageOnItsWay() async throws {
        let rig = try Rig([Post.self], routes: RESTRoute.usual(Post.self))
        try await rig.subscribe(toTopics: 1...1)
        rig.wire.hold("GET")
        let pass = rig.startSync()
        try await rig.held(atLeast: 1)
        rig.put(Rig.items([2], with: ["topic": 1]), in: "posts")
        let load = Task { try await rig.store.load(Post.scope(topic: 1)) }
        #expect(try await rig.held(atLeast: 1).count == 1)
        try await rig.finish(pass)
        try await withDeadline { try await load.value }
        #expect(rig.wire.mostOpen == 1)
        #expect(try await rig.ids(Post.all) == [1, 2])
    }

    @Test func inACollectionThatCannotBeReadByIDNothingOverlapsAWrite() async throws {
        let rig = try await startedRig(RESTRoute.usual(Note.self, without: .read))
        let pass = try await holdListing(rig)
        try await rig.store.save(Note(id: 2, title: "Rye"))
        try await rig.held(atLeast: 1)
        #expect(rig.wire.writes == [])
        try await rig.finish(pass)
        try await rig.sync()
        try await rig.expectTitle("Rye", id: 2)
    }

    @Test func aRecordIsNotReadWhileItsWriteIsOnItsWay() async throws {
        let rig = try Rig.notes()
        try await rig.start()
        try await rig.edit { $0.title = "Rye" }
        rig.wire.hold("PATCH notes/1", at: .beforeServer)
        let pass = rig.startSync()
        try await rig.held(atLeast: 1)
        rig.clearLog()
        let refresh = Task { try await rig.store.refresh(Note.self, id: 1) }
        try await rig.held(atLeast: 1)
        #expect(rig.wire.requests == [])
        try await rig.finish(pass)
        #expect(try await refresh.value?.title == "Rye")
    }
}
