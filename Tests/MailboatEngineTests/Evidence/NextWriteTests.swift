import Foundation
import Mailboat
import MailboatTesting
import TestSupport
import Testing

/// How a write to a record follows one that the server has answered.
@Suite(.timeLimit(.minutes(5))) struct NextWriteTests {
    /// Sends "Rye", and queues "Barley" while that is on its way, so that the two cannot be folded into one.
    private func sendTwoEdits(_ rig: Rig) async throws {
        try await rig.edit { $0.title = "Rye" }
        rig.wire.hold("PATCH")
        let pass = rig.startSync()
        try await rig.held(atLeast: 1)
        try await rig.edit { $0.title = "Barley" }
        rig.wire.releaseAll()
        _ = try await pass.value
        try await rig.syncFailures()
    }

    private func unlistedRig(traits: PushTraits, _ habits: @escaping Rig.Habits) async throws -> Rig {
        let rig = try Rig.notes(RESTRoute.usual(Note.self, without: .list, traits: traits), habits)
        rig.put([Rig.oats])
        rig.clock.advance(by: rig.server.habits.lag)
        try await rig.store.refresh(Note.self, id: 1)
        rig.clearLog()
        return rig
    }

    @Test func twoIgnoredEditsOfAFieldDoNotHideEachOther() async throws {
        let rig = try Rig.notes {
            $0.ignoredFields = ["title"]
            $0.reply = .empty
        }
        try await rig.start()
        try await sendTwoEdits(rig)
        #expect(rig.wire.writes == ["PATCH notes/1"])
        #expect(try await rig.note()?.title == "Barley")

        for _ in 0..<2 {
            rig.advance(seconds: 31)
            try await rig.syncFailures()
        }
        try await rig.expectTitle("Oats")
        #expect(try await rig.issueKinds() == [.notTaken, .notTaken])
        #expect(try await rig.store.issues().map(\.fields) == [["title": "Rye"], ["title": "Barley"]])
    }

    @Test func theNextWriteUsesTheVersionOfTheSighting() async throws {
        let rig = try await unlistedRig(traits: .versioned) {
            $0.checksVersions = true
            $0.reply = .empty
        }
        try await sendTwoEdits(rig)
        #expect(rig.wire.requests == ["PATCH notes/1", "GET notes/1", "PATCH notes/1", "GET notes/1"])
        #expect(rig.statuses("PATCH") == [204, 204])
        try await rig.expectTitle("Barley")
        try await rig.expectNothingWaitingOrListed()
    }

    @Test func theNextWriteIsMergedWithTheSighting() async throws {
        let rig = try Rig.notes { $0.reply = .empty }
        try await rig.start(with: [["id": 1, "title": "Oats", "likes": 0]])
        try await rig.edit { $0.title = "Rye" }
        // Another write keeps the edits apart, so both are waiting when the pass begins.
        try await rig.store.save(Note(id: 2, title: "Between"))
        try await rig.edit { $0.likes = 1 }
        rig.wire.afterEachAnswer { [server = rig.server] request in
            if request == "POST notes" { server.put(["id": 1, "title": "Rye", "likes": 10], in: "notes") }
        }
        try await rig.sync()
        #expect(rig.onServer() == ["id": 1, "title": "Rye", "likes": 11])
        #expect(try await rig.note() == Note(id: 1, title: "Rye", likes: 11))
    }

    @Test func afterAProvedWriteTheNextUsesTheVersionInTheReplyAndReadsNothing() async throws {
        let rig = try await unlistedRig(traits: .versioned) { $0.checksVersions = true }
        try await sendTwoEdits(rig)
        #expect(rig.wire.requests == ["PATCH notes/1", "PATCH notes/1"])
        #expect(rig.statuses("PATCH") == [200, 200])
        try await rig.expectTitle("Barley")
    }

    @Test func afterAProvedWriteWithNoVersionTheNextReadsFirst() async throws {
        let rig = try await unlistedRig(traits: PushTraits()) { _ in }
        try await sendTwoEdits(rig)
        #expect(rig.wire.requests == ["GET notes/1", "PATCH notes/1", "GET notes/1", "PATCH notes/1"])
        try await rig.expectTitle("Barley")
    }

    @Test func aReadBackWaitsOutTheGraceOfTheRecordsReceipts() async throws {
        let rig = try await unlistedRig(traits: .versioned) {
            $0.checksVersions = true
            $0.lag = .seconds(20)
        }
        try await rig.edit { $0.title = "Rye" }
        try await rig.sync()
        try await rig.edit { $0.title = "Barley" }
        try await rig.syncLosingReplies(to: "PATCH")
        rig.advance(seconds: 10)
        try await rig.syncFailures()
        #expect(try await rig.store.pendingWrites().map(\.isInDoubt) == [true])
        #expect(try await rig.issueKinds() == [])

        rig.advance(seconds: 21)
        try await rig.sync()
        try await rig.expectTitle("Barley")
        try await rig.expectNothingWaitingOrListed()
        #expect(rig.wire.writes == ["PATCH notes/1", "PATCH notes/1"])
    }

    @Test func aConflictsCopyIsStoredEvenIfItShowsAnOldValueWithinTheGrace() async throws {
        let rig = try await unlistedRig(traits: .versioned) { $0.checksVersions = true }
        try await rig.edit { $0.title = "Rye" }
        try await rig.sync()
        rig.editOnServer(["title": "Oats"])
        try await rig.edit { $0.body = "Rolled" }
        try await rig.sync()
        #expect(rig.statuses("PATCH") == [200, 412, 200])
        #expect(rig.onServer() == ["id": 1, "title": "Oats", "body": "Rolled"])
        #expect(try await rig.note() == Note(id: 1, title: "Oats", body: "Rolled"))
    }

    @Test func aConflictsCopyEndsNoReceipt() async throws {
        let rig = try await unlistedRig(traits: .versioned) {
            $0.checksVersions = true
            $0.lag = .seconds(20)
        }
        try await rig.edit { $0.title = "Rye" }
        try await rig.sync()
        rig.editOnServer(["body": "Theirs"])
        // The second write is refused after its conflict, so that only the first has a receipt.
        rig.server.refuses = { _, _ in .saysNo }
        try await rig.edit { $0.due = "May" }
        try await rig.sync()
        #expect(rig.statuses("PATCH") == [200, 412, 200])
        #expect(try await rig.store.refresh(Note.self, id: 1) == Note(id: 1, title: "Rye", body: "Theirs"))
    }

    @Test func writesToOtherRecordsAndToChildrenDoNotWaitForASighting() async throws {
        let rig = try Rig(
            [Order.self, Line.self], routes: RESTRoute.usual(Order.self) + RESTRoute.usual(Line.self),
            habits: {
                $0.reply = .empty
                $0.lag = .seconds(20)
            })
        try await rig.store.save(Order(id: 1, state: "draft"))
        try await rig.store.save(Line(id: 1, order: 1))
        try await rig.store.save(Order(id: 2, state: "draft"))
        try await rig.syncFailures()
        #expect(rig.wire.requests.prefix(3) == ["POST orders", "POST lines", "POST orders"])
        #expect(rig.onServer(1, in: "lines") == ["id": 1, "order": 1])
        #expect(try await rig.ids(Order.all) == [1, 2])
    }
}
