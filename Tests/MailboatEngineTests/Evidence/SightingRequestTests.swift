import Foundation
import Mailboat
import MailboatTesting
import TestSupport
import Testing

/// Which requests a pass spends on seeing the effects of its writes.
@Suite(.timeLimit(.minutes(5))) struct SightingRequestTests {
    /// Its lists give versions, so that an edit needs no read first, and it answers writes with a bare 204.
    private func versionedRig(_ extra: [RESTRoute] = [], _ habits: @escaping Rig.Habits = { _ in }) throws -> Rig {
        try Rig.notes(RESTRoute.usual(Note.self, traits: .versioned) + extra, versionField: "rev") {
            $0.checksVersions = true
            $0.showsVersions = true
            $0.reply = .empty
            habits(&$0)
        }
    }

    @Test func theListingThatFollowsIsTheSightingOfEveryEditAndDelete() async throws {
        let rig = try versionedRig()
        try await rig.start(with: Rig.items(1...8))
        for id in 1...4 { try await rig.edit(id) { $0.title = "Rye" } }
        for id in 5...8 { try await rig.store.delete(Note.self, id: id) }
        try await rig.sync()
        #expect(rig.wire.requests("GET") == ["GET notes"])
        for id in 1...8 { try await rig.expectTitle(id <= 4 ? "Rye" : nil, id: id) }
        try await rig.expectNothingWaitingOrListed()
    }

    @Test(arguments: [(1, ["GET notes/1"]), (4, ["GET notes"])])
    func withNoListingDueAPassListsOrReadsWhicheverIsCheaper(count: Int, expected: [String]) async throws {
        let rig = try Rig(
            routes: RESTRoute.usual(Note.self, traits: .versioned), versionField: "rev", isAutomatic: true,
            habits: {
                $0.checksVersions = true
                $0.showsVersions = true
                $0.reply = .empty
            })
        try await rig.start(with: Rig.items(1...4))
        try await rig.awaitPass {
            try await rig.store.write { writer in
                for id in 1...count { try writer.update(Note.self, id: id) { $0.title = "Rye" } }
            }
        }
        #expect(rig.wire.requests("GET") == expected)
        try await rig.expectTitle("Rye", id: count)
    }

    @Test(arguments: [OrdinaryServer.Habits.Reply.record, .empty])
    func withNoListAnUnprovedCreateIsReadAndAProvedOneIsNot(reply: OrdinaryServer.Habits.Reply) async throws {
        let rig = try Rig.notes(RESTRoute.usual(Note.self, without: .list)) { $0.reply = reply }
        try await rig.store.save(Note(id: 1, title: "Oats"))
        for _ in 0..<2 { try await rig.sync() }
        #expect(rig.wire.requests == (reply == .record ? ["POST notes"] : ["POST notes", "GET notes/1"]))
        try await rig.expectTitle("Oats")
    }

    @Test func aWriteThatABackendAcceptsIsNotCheckedAgain() async throws {
        let world = try World()
        let device = try world.device("a", [Note.self])
        try await device.store.save(Note(id: 1, title: "Oats"))
        try await device.store.sync()
        try await device.store.update(Note.self, id: 1) { $0.title = "Rye" }
        let hold = device.network.holdNextReply(.push)
        let pass = Task { try await device.store.sync() }
        try await hold.untilHeld()
        try world.server.put(Rig.oats, in: "notes")
        hold.release()
        #expect(try await withDeadline { try await pass.value }.failures == [])
        #expect(try await device.store.fetch(Note.all) == [Note(id: 1, title: "Oats")])
        #expect(try await device.store.issues() == [])
    }

    @Test func aWriteWhoseSightingFailedIsNotPending() async throws {
        let rig = try versionedRig()
        try await rig.start()
        rig.server.intercept = { $0.method == "GET" ? TransportResponse(status: 503) : nil }
        try await rig.edit { $0.title = "Rye" }
        try await rig.syncFailures()
        try await rig.expectTitle("Rye")
        try await rig.expectNothingWaitingOrListed()
        #expect(try await rig.store.state(of: Note.self, id: 1) == .synced)
    }

    @Test func theSilenceOfAFeedOfChangesIsNoSighting() async throws {
        let rig = try versionedRig([.noteChanges])
        try await rig.start()
        rig.server.refuses = { _, _ in .silently }
        try await rig.edit { $0.title = "Rye" }
        try await rig.syncFailures()
        rig.advance(seconds: 31)
        try await rig.sync()
        try await rig.expectTitle("Oats")
        #expect(try await rig.issueKinds() == [.notTaken])
    }

    @Test func aRowIsNoSightingOfAKeyThatItsListDoesNotCarry() async throws {
        let rig = try versionedRig {
            $0.summarises = ["body"]
            $0.ignoredFields = ["body"]
        }
        try await rig.start(with: [["id": 1, "title": "Oats", "body": "Rolled"]])
        try await rig.store.refresh(Note.self, id: 1)
        try await rig.edit { $0.body = "Cut" }
        try await rig.syncFailures()
        rig.advance(seconds: 31)
        try await rig.sync()
        #expect(try await rig.note()?.body == "Rolled")
        #expect(try await rig.issueKinds() == [.notTaken])
    }

    @Test func aDeleteIsJudgedByTheListingSoASoftlyDeletedRecordStaysAway() async throws {
        let rig = try versionedRig { $0.deletesSoftly = true }
        try await rig.start()
        try await rig.store.delete(Note.self, id: 1)
        try await rig.sync()
        rig.advance(seconds: 31)
        try await rig.sync()
        #expect(rig.wire.requests == ["DELETE notes/1", "GET notes", "GET notes"])
        try await rig.expectTitle(nil)
        try await rig.expectNothingWaitingOrListed()
    }

    @Test func aTombstoneJudgesADelete() async throws {
        let rig = try versionedRig([.noteChanges])
        try await rig.start()
        try await rig.store.delete(Note.self, id: 1)
        try await rig.sync()
        #expect(rig.wire.requests("GET notes/") == [])

        // With the receipt still there, this would be taken for a lagging replica.
        rig.put([["id": 1, "title": "Again"]])
        try await rig.sync()
        try await rig.expectTitle("Again")
        try await rig.expectNothingWaitingOrListed()
    }

    @Test func withNoListingADeleteIsJudgedByARead() async throws {
        let rig = try Rig.notes(RESTRoute.usual(Note.self, without: .list))
        rig.put([Rig.oats])
        try await rig.store.refresh(Note.self, id: 1)
        rig.server.refuses = { _, _ in .silently }
        try await rig.store.delete(Note.self, id: 1)
        try await rig.syncFailures()
        rig.advance(seconds: 31)
        try await rig.sync()
        try await rig.expectTitle("Oats")
        #expect(try await rig.issueKinds() == [.notTaken])
    }
}
