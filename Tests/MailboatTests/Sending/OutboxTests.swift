import Foundation
import Mailboat
import MailboatTesting
import Testing

@Suite(.timeLimit(.minutes(5))) struct OutboxTests {
    @Test(arguments: ServerKind.all) func aDeviceNeverConflictsWithItsOwnEdit(kind: ServerKind) async throws {
        let world = try kind.world()
        let a = try world.device("a", [Page.self])
        let page = try await a.synced(Page())
        try await a.store.update(Page.self, id: page.id) { $0.title = "A" }
        let hold = a.network.holdNextReply(.push)
        async let pass = a.store.sync()
        try await hold.untilHeld()
        for title in ["B", "C"] { try await a.store.update(Page.self, id: page.id) { $0.title = title } }
        hold.release()
        _ = try await pass

        #expect(a.sent.map(\.changes) == [["title": "A"], ["title": "C"]])
        #expect(try world.titles(in: "pages") == ["C"])
        #expect(try await a.issueKinds() == [])
    }

    @Test func whatTheServerTidiesInAWriteIsNoConflictForTheNext() async throws {
        let world = try World()
        let tidying = Altered(
            base: world.server,
            onPush: { batch in
                var write = batch[0]
                if write.operation != .delete {
                    write.changes["title"] = write.changes["title"]?.stringValue.map { .string($0.uppercased()) }
                }
                if write.operation == .create { write.changes["createdBy"] = "ada" }
                return try await world.server.push([write])
            })
        let a = try world.device("a", [Page.self], backend: tidying)
        let page = try await a.store.save(Page(title: "oats"))
        let hold = a.network.holdNextReply(.push)
        async let pass = a.store.sync()
        try await hold.untilHeld()
        try await a.store.update(Page.self, id: page.id) { $0.title = "rye" }
        try await a.store.delete(Page.self, id: page.id)
        hold.release()
        #expect(try await pass.pushed == 3)
        #expect(try world.titles(in: "pages") == [])
    }

    @Test func timeOfflineUsesUpNothing() async throws {
        let world = try World()
        let a = try world.device { $0.retry.maxAttempts = 3 }
        a.network.isOnline = false
        try await a.store.save(Note(title: "X"))
        for _ in 0..<100 { #expect(await failure { try await a.store.sync() }?.code == .offline) }
        let write = try #require(try await a.store.pendingWrites().first)
        #expect(!write.isInDoubt && !write.isFailing)

        a.network.isOnline = true
        try await a.synced(Note(title: "Y"))
        #expect(try world.titles() == ["X", "Y"])
    }

    @Test(arguments: [nil, 4]) func aWriteThatKeepsFailingIsFlaggedAndBlocksNothing(maxAttempts: Int?) async throws {
        let world = try World()
        let backend = Altered(
            base: world.server,
            onPush: {
                if $0.contains(where: { $0.changes["title"] == "X" }) {
                    throw BackendError.tryLater("It broke.")
                } else {
                    nil
                }
            },
            maxBatchCount: 10)
        let a = try world.device(backend: backend) { $0.retry.maxAttempts = maxAttempts }
        for title in ["X", "Y"] { try await a.store.save(Note(title: title)) }
        for _ in 0..<3 { try await a.store.sync() }
        #expect(try world.titles() == ["Y"])
        #expect(try await a.store.status().failingCount == 1)
        #expect(try await a.store.pendingWrites().map(\.reason) == ["It broke."])

        for _ in 0..<5 { try await a.store.sync() }
        #expect(try await a.store.pendingWrites().count == (maxAttempts == nil ? 1 : 0))
        #expect(try await a.store.issues().map(\.fields["title"]) == (maxAttempts == nil ? [] : ["X"]))
    }

    @Test(arguments: ServerKind.all) func aRefusedWriteIsSetAsideAndCanBeAmended(kind: ServerKind) async throws {
        let world = try kind.world { $0.validate = { $1["title"] == "bad" ? "That title is taken." : nil } }
        let notes = try world.seed(3)
        let a = try world.device()
        try await a.store.sync()
        for (note, title) in zip(notes, ["bad", "Y", "Z"]) {
            try await a.store.update(Note.self, id: note.id) { ($0.title, $0.body) = (title, "kept") }
        }
        try world.edit(UUID(), ["title": "pulled", "body": "", "done": false])
        try await a.store.sync()
        #expect(try await a.titles() == ["0", "Y", "Z", "pulled"])
        #expect(try await a.store.state(of: Note.self, id: notes[0].id) == .rejected)
        let issue = try #require(try await a.store.issues().first)
        #expect(issue.kind == .rejected && issue.reason == "That title is taken.")
        #expect(try issue.record(Note.self) == Note(id: notes[0].id, title: "bad", body: "kept"))

        try await a.store.retry(issue.id)
        try await a.store.sync()
        let again = try #require(try await a.store.issues().first)
        #expect(Set(a.sent.map(\.key)).count == a.sent.count)
        try await a.store.amend(again.id, as: Note.self) { $0.title = "X" }
        try await a.store.sync()
        #expect(
            try world.server.record(in: "notes", id: notes[0].id.recordID)
                == Note(id: notes[0].id, title: "X", body: "kept").json)
        #expect(try await a.store.state(of: Note.self, id: notes[0].id) == .synced)
        #expect(try await a.issueKinds() == [])
    }

    @Test func discardingPutsTheViewBack() async throws {
        let world = try World { $0.validate = { $1["title"] == "bad" ? "No." : nil } }
        let a = try world.device()
        let note = try await a.synced(Note(title: "Oats"))
        try await a.synced(Note(title: "bad"))
        try await a.store.update(Note.self, id: note.id) { $0.title = "Rye" }
        for id in try await a.store.issues().map(\.id) + a.store.pendingWrites().map(\.id) {
            try await a.store.discard(id)
        }
        try await a.store.sync()
        #expect(try await a.titles() == ["Oats"])
        #expect(try await a.store.status().issueCount == 0 && a.sent.isEmpty)
        #expect(await failure { try await a.store.discard(WriteID(rawValue: 99)) }?.code == .notFound)
    }

    @Test func aSuccessThatNamesNoRowIsLookedUp() async throws {
        let world = try World()
        let notes = try world.seed(3)
        let isFirst = Locked(Set(notes.map(\.id.recordID)))
        let backend = Altered(
            base: world.server,
            onPush: { batch in isFirst.withValue { $0.remove(batch[0].id) } == nil ? nil : [.unconfirmed] })
        let a = try world.device(backend: backend)
        try await a.store.sync()
        for note in notes { try await a.store.update(Note.self, id: note.id) { $0.title = "mine" } }
        try world.server.delete(id: notes[1].id.recordID, in: "notes")
        try world.edit(notes[2].id, ["body": "theirs"])
        try await a.store.sync()
        #expect(try await a.issueKinds() == [.rejected, .gone])
        #expect(try await a.store.fetch(Note.all) == [notes[0], Note(id: notes[2].id, title: "mine", body: "theirs")])
        #expect(try world.titles() == ["0", "mine"])
    }

    @Test(arguments: ServerKind.all) func deleteAndCreateOnOneIDCancelOnlyWhenTheyMay(kind: ServerKind) async throws {
        let world = try kind.world()
        let a = try world.device()
        let x = try await a.synced(Note(title: "X", body: "old"))
        try await a.store.delete(Note.self, id: x.id)
        try await a.synced(Note(id: x.id, title: "X again"))
        #expect(try world.server.records(in: "notes") == [Note(id: x.id, title: "X again").json])

        let y = try await a.store.save(Note(title: "Y"))
        try await a.store.update(Note.self, id: y.id) { $0.done = true }
        try await a.store.delete(Note.self, id: y.id)
        try await a.store.sync()
        #expect(a.sent.isEmpty)

        let z = try await a.store.save(Note(title: "Z"))
        a.network.loseNextReply(.push)
        try await a.store.sync()
        try await a.store.delete(Note.self, id: z.id)
        try await a.store.delete(Note.self, id: x.id)
        try await a.store.save(x)
        try await a.store.delete(Note.self, id: x.id)
        try await a.store.sync()
        #expect(try world.titles() == [])
        #expect(try await a.issueKinds() == [])
    }

    @Test(arguments: ServerKind.all) func deletingWhatIsAlreadyGoneSucceeds(kind: ServerKind) async throws {
        let world = try kind.world()
        let a = try world.device()
        let note = try await a.synced(Note(title: "X"))
        try world.server.delete(id: note.id.recordID, in: "notes")
        try await a.store.delete(Note.self, id: note.id)
        #expect(try await a.store.fetch(tracking: Note.all.where(state: .pendingDelete)).map(\.title) == ["X"])
        #expect(try await a.store.sync().pushed == 1)
        #expect(try await a.issueKinds() == [])
        #expect(try await a.store.state(of: Note.self, id: note.id) == nil)
    }

    @Test(arguments: ServerKind.all) func anEditDoesNotReviveADeletedRecordUntilAsked(kind: ServerKind) async throws {
        let world = try kind.world()
        let a = try world.device()
        let note = try await a.synced(Note(title: "X", body: "whole"))
        try world.server.delete(id: note.id.recordID, in: "notes")
        try await a.store.update(Note.self, id: note.id) { $0.title = "edited" }
        try await a.store.sync()
        #expect(try world.titles() == [])
        #expect(try await a.titles() == [])
        let issue = try #require(try await a.store.issues().first)
        #expect(issue.kind == .gone)

        try await a.store.retry(issue.id)
        try await a.store.sync()
        #expect(try world.server.records(in: "notes") == [Note(id: note.id, title: "edited", body: "whole").json])
    }

    @Test func anEditorsSaveOfADeletedRecordIsKept() async throws {
        let world = try World()
        let a = try world.device()
        let note = try await a.synced(Note(title: "X"))
        try world.server.delete(id: note.id.recordID, in: "notes")
        try await a.store.sync()
        let edited = Note(id: note.id, title: "X", body: "an hour's work")
        try await a.store.save(edited, from: note)
        try await a.store.sync()
        #expect(a.sent.isEmpty)
        #expect(try await a.store.issues().map { try $0.record(Note.self) } == [edited])
    }

    @Test func anEditorSendsOnlyWhatTheUserChanged() async throws {
        let world = try World()
        let a = try world.device()
        let original = try await a.synced(Note(title: "Oats"))
        try world.edit(original.id, ["body": "theirs"])
        try await a.store.sync()
        let saved = try await a.store.save(Note(id: original.id, title: "Rye"), from: original)
        try await a.store.sync()
        #expect(saved == Note(id: original.id, title: "Rye", body: "theirs"))
        #expect(a.sent.map(\.changes) == [["title": "Rye"]])
    }

    @Test func twoEditorsIncrementsBothCount() async throws {
        let world = try World()
        let a = try world.device("a", [Page.self])
        let page = try await a.synced(Page())
        for _ in 0..<2 { try await a.store.save(Page(id: page.id, likes: 1), from: page) }
        #expect(try await a.store.find(Page.self, id: page.id)?.likes == 2)
        try await a.store.sync()
        #expect(try world.server.records(in: "pages").map { $0["likes"] } == [2])
    }

    @Test func anOversizedBatchShrinksAndAnOversizedWriteIsSetAside() async throws {
        let world = try World()
        let backend = Altered(
            base: world.server,
            onPush: {
                if $0.map(\.changes.bytes.count).reduce(0, +) > 200_000 { throw BackendError.tooLarge } else { nil }
            },
            maxBatchCount: 100)
        let a = try world.device(backend: backend)
        for index in 0..<31 {
            try await a.store.save(
                Note(title: "\(index)", body: String(repeating: "x", count: index == 7 ? 400_000 : 20_000)))
        }
        #expect(try await a.store.sync().pushed == 30)
        #expect(try await a.store.issues().map(\.fields["title"]) == ["7"])
        #expect(try await a.issueKinds() == [.rejected])
    }
}
