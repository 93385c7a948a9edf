import Foundation
import Mailboat
import MailboatTesting
import TestSupport
import Testing

/// What a look at a record says of a write that the server answered with a success.
@Suite(.timeLimit(.minutes(5))) struct SightingTests {
    // MARK: No old value

    @Test(arguments: OrdinaryServer.Habits.Reply.allCases)
    func theNewValueDeliversTheWriteAndEndsItsReceipt(reply: OrdinaryServer.Habits.Reply) async throws {
        let rig = try Rig.notes { $0.reply = reply }
        try await rig.start()
        try await rig.edit { $0.title = "Rye" }
        try await rig.sync()
        try await rig.expectTitle("Rye")

        // With the receipt still there, this would be taken for a lagging replica.
        rig.editOnServer(["title": "Oats"])
        try await rig.sync()
        try await rig.expectTitle("Oats")
        try await rig.expectNothingWaitingOrListed()
    }

    @Test(arguments: ["RYE", "Barley"]) func aThirdValueDeliversTheWrite(third: String) async throws {
        let rig = try Rig.notes { $0.reply = .empty }
        try await rig.start()
        try await rig.edit { $0.title = "Rye" }
        rig.wire.afterEachAnswer { if $0 == "PATCH notes/1" { rig.editOnServer(["title": .string(third)]) } }
        try await rig.sync()
        rig.wire.afterEachAnswer(nil)
        try await rig.expectTitle(third)
        try await rig.expectNothingWaitingOrListed()
        #expect(rig.wire.writes == ["PATCH notes/1"])
    }

    @Test func anAbsentRecordDeliversAnEdit() async throws {
        let rig = try Rig.notes { $0.reply = .empty }
        try await rig.start()
        try await rig.edit { $0.title = "Rye" }
        rig.wire.afterEachAnswer { [server = rig.server] in if $0 == "PATCH notes/1" { server.delete(1, in: "notes") } }
        try await rig.sync()
        try await rig.expectTitle(nil)
        try await rig.expectNothingWaitingOrListed()
    }

    @Test func anAnsweredIncrementCountsOnceWhileTheReplicaLagsAndAfterwards() async throws {
        let rig = try Rig.notes {
            $0.reply = .empty
            $0.lag = .seconds(10)
        }
        try await rig.start(with: [["id": 1, "title": "Oats", "likes": 5]])
        try await rig.edit { $0.likes = 6 }
        try await rig.syncFailures()
        #expect(try await rig.note()?.likes == 6)

        rig.advance(seconds: 10)
        try await rig.sync()
        #expect(try await rig.note()?.likes == 6)
        #expect(rig.onServer()?["likes"] == 6)
        try await rig.expectNothingWaitingOrListed()
    }

    // MARK: An old value, within the grace

    @Test func anOldValueWithinTheGraceIsNotStoredAndTheWriteIsPending() async throws {
        let rig = try Rig.notes {
            $0.reply = .empty
            $0.lag = .seconds(20)
        }
        try await rig.start()
        try await rig.edit { $0.title = "Rye" }
        #expect(try await rig.store.sync().failures.map(\.code) == [.serverUnavailable])
        try await rig.expectTitle("Rye")
        #expect(try await rig.pendingCount() == 1)
        #expect(try await rig.store.pendingWrites().map(\.fields) == [["title": "Rye"]])
        #expect(try await rig.issueKinds() == [])

        rig.advance(seconds: 20)
        try await rig.sync()
        try await rig.expectTitle("Rye")
        try await rig.expectNothingWaitingOrListed()
        #expect(rig.wire.writes == ["PATCH notes/1"])
    }

    @Test func aContradictedWriteIsLookedAtAgainAfterABackoff() async throws {
        let rig = try Rig(
            isAutomatic: true,
            habits: {
                $0.reply = .empty
                $0.lag = .seconds(1)
            })
        try await rig.start()
        try await rig.awaitPass { try await rig.edit { $0.title = "Rye" } }
        #expect(try await rig.pendingCount() == 1)

        try await rig.clock.untilSleeper(dueWithin: .seconds(1))
        try await rig.awaitPass { rig.advance(seconds: 1) }
        try await rig.expectTitle("Rye")
        try await rig.expectNothingWaitingOrListed()
    }

    @Test func aLaggingReplicaDoesNotUndoAProvedWriteWhichIsNotPending() async throws {
        let rig = try Rig.notes { $0.lag = .seconds(20) }
        try await rig.start()
        try await rig.edit { $0.title = "Rye" }
        try await rig.sync()
        rig.advance(seconds: 19)
        try await rig.sync()
        try await rig.expectTitle("Rye")
        try await rig.expectNothingWaitingOrListed()
    }

    @Test func aLeafThatTheReplyAlsoShowedAsOldGetsNoGrace() async throws {
        let rig = try Rig.notes { $0.ignoredFields = ["title"] }
        try await rig.start()
        try await rig.edit { $0.title = "Rye" }
        try await rig.sync()
        try await rig.expectTitle("Oats")
        #expect(try await rig.issueKinds() == [.notTaken])
    }

    // MARK: An old value, after the grace

    @Test(arguments: [false, true])
    func anOldValueAfterTheGraceListsTheWriteWithTheServersAnswer(restarts: Bool) async throws {
        let rig = try Rig.notes()
        try await rig.start()
        rig.server.intercept = { $0.method == "PATCH" ? .json(["status": "queued"]) : nil }
        try await rig.edit { $0.title = "Rye" }
        try await rig.syncFailures()
        if restarts { try await rig.restart() }
        rig.advance(seconds: 29)
        try await rig.syncFailures()
        #expect(try await rig.note()?.title == "Rye")
        #expect(try await rig.issueKinds() == [])

        rig.advance(seconds: 2)
        for _ in 0..<2 { try await rig.sync() }
        try await rig.expectTitle("Oats")
        let issue = try #require(try await rig.store.issues().first)
        #expect(issue.kind == .notTaken)
        #expect(issue.fields == ["title": "Rye"])
        #expect(issue.reason.contains(#"{"status":"queued"}"#))
        #expect(try await rig.store.status().issueCount == 1)
        #expect(try await rig.pendingCount() == 0)
        #expect(rig.wire.writes == ["PATCH notes/1"])

        rig.server.intercept = { _ in nil }
        try await rig.store.retry(issue.id)
        try await rig.sync()
        try await rig.expectTitle("Rye")
    }

    @Test func anOldValueAfterTheGraceIsSomeoneElsesUndoingOfAProvedWrite() async throws {
        let rig = try Rig.notes()
        try await rig.start()
        try await rig.edit { $0.title = "Rye" }
        rig.wire.afterEachAnswer { if $0 == "PATCH notes/1" { rig.editOnServer(["title": "Oats"]) } }
        try await rig.sync()
        rig.wire.afterEachAnswer(nil)
        #expect(try await rig.note()?.title == "Rye")

        rig.advance(seconds: 31)
        try await rig.sync()
        try await rig.expectTitle("Oats")
        try await rig.expectNothingWaitingOrListed()
    }

    @Test func aWriteThatWasPartlyTakenIsListedButNeedsNoAttention() async throws {
        let rig = try Rig.notes { $0.ignoredFields = ["due"] }
        try await rig.start(with: [["id": 1, "title": "Oats", "due": "May"]])
        try await rig.edit {
            $0.title = "Rye"
            $0.due = "June"
        }
        for _ in 0..<2 { try await rig.sync() }
        #expect(try await rig.note() == Note(id: 1, title: "Rye", due: "May"))
        #expect(rig.onServer() == ["id": 1, "title": "Rye", "due": "May"])
        #expect(try await rig.issueKinds() == [.partlyTaken])
        #expect(try await rig.store.issues().map(\.fields) == [["due": "June"]])
        #expect(try await rig.store.status().issueCount == 0)
        #expect(try await rig.store.state(of: Note.self, id: 1) == .synced)
        #expect(rig.wire.writes == ["PATCH notes/1"])
    }

    @Test func aCreateThatNeverShowsIsListedWithItsValues() async throws {
        let rig = try Rig.notes()
        rig.server.refuses = { _, _ in .silently }
        try await rig.store.save(Note(id: 1, title: "Oats"))
        try await rig.syncFailures()
        rig.advance(seconds: 31)
        try await rig.sync()
        #expect(try await rig.issueKinds() == [.notTaken])
        #expect(try await rig.store.issues().first?.fields["title"] == "Oats")
        #expect(rig.onServer() == nil)
        #expect(rig.wire.writes == ["POST notes"])
    }

    @Test func aDeleteThatWasNotTakenIsListedAndItsRecordComesBack() async throws {
        let rig = try Rig.notes()
        try await rig.start()
        rig.server.refuses = { _, _ in .silently }
        try await rig.store.delete(Note.self, id: 1)
        try await rig.syncFailures()
        #expect(try await rig.note() == nil)

        rig.advance(seconds: 31)
        try await rig.sync()
        try await rig.expectTitle("Oats")
        #expect(try await rig.issueKinds() == [.notTaken])
        #expect(rig.wire.writes == ["DELETE notes/1"])
    }

    // MARK: What is not old

    @Test func afterChangingAValueAndChangingItBackTheFirstValueIsNotOld() async throws {
        let rig = try Rig.notes(RESTRoute.usual(Note.self, without: .list, traits: .versioned)) {
            $0.checksVersions = true
        }
        rig.put([Rig.oats])
        try await rig.store.refresh(Note.self, id: 1)
        for title in ["Rye", "Oats"] {
            try await rig.edit { $0.title = title }
            try await rig.sync()
        }
        rig.editOnServer(["body": "Rolled"])
        #expect(try await rig.store.refresh(Note.self, id: 1) == Note(id: 1, title: "Oats", body: "Rolled"))
        #expect(rig.wire.writes == ["PATCH notes/1", "PATCH notes/1"])
        try await rig.expectTitle("Oats")
        try await rig.expectNothingWaitingOrListed()
    }

    @Test(arguments: ["Oats\nRye", " Oats\r\nRye \n"], [OrdinaryServer.Habits.Reply.record, .empty])
    func aTextThatDiffersOnlyInLineEndingsOrOuterSpaceCountsAsTheNewOne(
        title: String, reply: OrdinaryServer.Habits.Reply
    ) async throws {
        let rig = try Rig.notes {
            $0.tidiesText = true
            $0.reply = reply
        }
        try await rig.start(with: [["id": 1, "title": "Oats\r\nRye"]])
        try await rig.edit { $0.title = title }
        try await rig.sync()
        rig.advance(seconds: 31)
        try await rig.sync()
        #expect(rig.wire.writes == ["PATCH notes/1"])
        try await rig.expectTitle("Oats\r\nRye")
        try await rig.expectNothingWaitingOrListed()
    }

    // MARK: Nothing to look at

    @Test func anActionsSuccessCounts() async throws {
        let rig = try Rig.notes([Ping.route])
        rig.server.intercept = { _ in TransportResponse(status: 204) }
        let handle = try await rig.store.perform(Ping())
        try await rig.sync()
        try await withDeadline { try await handle.settled() }
        try await rig.expectNothingWaitingOrListed()
        #expect(rig.wire.requests == ["POST actions/ping"])
    }

    @Test func aSuccessCountsInACollectionWithNoReadOrList() async throws {
        let rig = try Rig.notes(RESTRoute.usual(Note.self, without: .list, .read)) { $0.reply = .empty }
        try await rig.store.save(Note(id: 1, title: "Oats"))
        try await rig.sync()
        try await rig.edit { $0.title = "Rye" }
        try await rig.sync()
        try await rig.expectTitle("Rye")
        try await rig.expectNothingWaitingOrListed()
        #expect(rig.wire.requests == ["POST notes", "PATCH notes/1"])
    }

    @Test(arguments: [OrdinaryServer.Habits.Reply.record, .empty])
    func aWriteOnlyFieldIsSentAndNeitherCheckedNorKept(reply: OrdinaryServer.Habits.Reply) async throws {
        let rig = try Rig.notes {
            $0.ignoredFields = ["password"]
            $0.reply = reply
        }
        let received = Locked<[JSONValue?]>([])
        rig.server.refuses = { _, body in
            received.withValue { $0.append(body["password"]) }
            return nil
        }
        try await rig.store.save(Note(id: 1, title: "Oats", password: "first"))
        try await rig.sync()
        try await rig.edit { $0.password = "second" }
        try await rig.sync()
        rig.advance(seconds: 31)
        try await rig.sync()
        #expect(received.current == ["first", "second"])
        #expect(try await rig.note() == Note(id: 1, title: "Oats"))
        try await rig.expectNothingWaitingOrListed()
    }

    @Test func aListingEndsADeletesReceiptSoALaterRecordOfThatIDIsNoIssue() async throws {
        let rig = try Rig.notes()
        try await rig.start()
        try await rig.store.delete(Note.self, id: 1)
        try await rig.sync()
        rig.advance(seconds: 60)
        rig.put([Rig.oats])
        try await rig.sync()
        try await rig.expectTitle("Oats")
        try await rig.expectNothingWaitingOrListed()
    }
}
