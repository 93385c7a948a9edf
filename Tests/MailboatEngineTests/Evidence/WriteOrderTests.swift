import Foundation
import Mailboat
import MailboatTesting
import TestSupport
import Testing

/// Writes reach the server in the order that they were made, and hit the records that they were made for.
@Suite(.timeLimit(.minutes(5))) struct WriteOrderTests {
    private struct AskingNote: OfflineRecord {
        var id: Int
        var title: String

        static let schema = RecordSchema<AskingNote>("notes", conflicts: .ask)
    }

    private func shop() throws -> Rig {
        let rig = try Rig([Order.self, Line.self], routes: RESTRoute.usual(Order.self) + RESTRoute.usual(Line.self))
        rig.server.intercept = { [unowned server = rig.server] request in
            let isClosed = server.record(1, in: "orders")?["state"] == "submitted"
            return request.name == "POST lines" && isClosed ? .json(["error": "Submitted."], status: 422) : nil
        }
        return rig
    }

    @Test func anEditIsNotFoldedPastAnotherRecordsWrite() async throws {
        let rig = try shop()
        try await rig.store.save(Order(id: 1, state: "draft"))
        try await rig.store.save(Line(id: 1, order: 1))
        try await rig.store.update(Order.self, id: 1) { $0.state = "submitted" }
        try await rig.sync()
        #expect(rig.wire.writes == ["POST orders", "POST lines", "PATCH orders/1"])
        #expect(rig.onServer(in: "orders") == ["id": 1, "state": "submitted"])
        #expect(rig.onServer(in: "lines") == ["id": 1, "order": 1])
        #expect(try await rig.store.fetch(Order.all) == [Order(id: 1, state: "submitted")])
        try await rig.expectNothingWaitingOrListed()
    }

    @Test func anEditIsFoldedIntoTheWriteJustBeforeIt() async throws {
        let rig = try shop()
        try await rig.store.save(Order(id: 1, state: "draft"))
        try await rig.store.update(Order.self, id: 1) { $0.state = "submitted" }
        try await rig.sync()
        #expect(rig.wire.writes == ["POST orders"])
        #expect(rig.onServer(in: "orders") == ["id": 1, "state": "submitted"])
    }

    @Test func aCollectionThatCannotBeReadByIDIsListedBeforeItsEditsGo() async throws {
        let rig = try Rig([AskingNote.self], routes: RESTRoute.usual(AskingNote.self, without: .read))
        try await rig.start(with: Rig.items(1...2))
        for id in 1...2 { try await rig.store.update(AskingNote.self, id: id) { $0.title = "Mine" } }
        rig.editOnServer(["title": "Theirs"])
        try await rig.sync()
        #expect(rig.wire.requests.prefix(2) == ["GET notes", "PATCH notes/2"])
        #expect(rig.server.records(in: "notes").map { $0["title"] } == ["Theirs", "Mine"])
        let conflict = try #require(try await rig.store.conflicts(AskingNote.self).first)
        #expect(conflict.mine?.title == "Mine")
        #expect(conflict.theirs.title == "Theirs")
    }

    @Test(arguments: [false, true]) func theWritesOfARecordWhoseIDWasReusedDoNotHitTheNewOne(deletes: Bool) async throws
    {
        let rig = try Rig([Folder.self], routes: RESTRoute.usual(Folder.self), habits: { $0.reusesIDs = true })
        try await rig.start(with: Rig.items(1...2), in: "folders")
        try await rig.store.create { Folder(id: $0, title: "New") }
        if deletes {
            try await rig.store.delete(Folder.self, id: 2)
        } else {
            try await rig.store.update(Folder.self, id: 2) { $0.title = "Old, renamed" }
        }
        rig.server.delete(2, in: "folders")
        try await rig.sync()
        #expect(rig.wire.writes == ["POST folders"])
        #expect(rig.onServer(2, in: "folders") == ["id": 2, "title": "New"])
        #expect(try await rig.store.find(Folder.self, id: 2) == Folder(id: 2, title: "New"))
        #expect(try await rig.issueKinds() == (deletes ? [] : [.gone]))
        #expect(try await rig.pendingCount() == 0)
    }

    @Test(arguments: [false, true])
    func aCreateWhoseAnswerWasLostIsNotSentAgainOverATombstone(isDeletedAtOnce: Bool) async throws {
        let rig = try Rig.notes(RESTRoute.usual(Note.self) + [.noteChanges])
        try await rig.start()
        try await rig.store.save(Note(id: 2, title: "Rye"))
        rig.wire.afterEachAnswer { [server = rig.server] request in
            guard request == "POST notes" else { return }
            if isDeletedAtOnce { server.delete(2, in: "notes") }
            throw BackendError.noAnswer("The connection broke.")
        }
        try await rig.syncFailures()
        rig.wire.afterEachAnswer(nil)
        if !isDeletedAtOnce { rig.server.delete(2, in: "notes") }

        for _ in 0..<2 { try await rig.sync() }
        #expect(rig.wire.writes == ["POST notes"])
        #expect(rig.onServer(2) == nil)
        #expect(try await rig.pendingCount() == 0)
        #expect(try await rig.issueKinds() == [.outcomeUnknown])
    }
}
