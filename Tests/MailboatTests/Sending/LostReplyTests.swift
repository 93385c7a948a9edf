import Foundation
import Mailboat
import MailboatTesting
import Testing

@Suite(.timeLimit(.minutes(5))) struct LostReplyTests {
    @Test(arguments: ServerKind.all) func aCreateIsAppliedOnceAcrossARestart(kind: ServerKind) async throws {
        let applied = Locked(0)
        let world = try kind.world { $0.onApplied = { _ in applied.withValue { $0 += 1 } } }
        let before = try world.device()
        try await before.store.save(Note(title: "Oats"))
        await before.syncLosingReply()

        let after = try world.device()
        #expect(try await after.store.pendingWrites().map(\.isInDoubt) == [true])
        try await after.store.sync()
        #expect(after.sent == (kind.keys ? before.sent : []))
        #expect(applied.current == 1)
        #expect(try await after.store.pendingWrites().isEmpty)
        #expect(try await after.issueKinds() == [])
    }

    @Test(arguments: ServerKind.all) func anIncrementCountsOnceOrIsListedAsUnknown(kind: ServerKind) async throws {
        let world = try kind.world()
        let before = try world.device("a", [Page.self])
        let page = try await before.synced(Page())
        try await before.store.update(Page.self, id: page.id) { $0.likes += 1 }
        await before.syncLosingReply()

        let after = try world.device("a", [Page.self])
        for _ in 0..<2 { try await after.store.sync() }
        #expect(try world.server.records(in: "pages").map { $0["likes"] } == [1])
        #expect(try await after.store.find(Page.self, id: page.id)?.likes == 1)
        #expect(try await after.issueKinds() == (kind.keys ? [] : [.outcomeUnknown]))
    }

    @Test func aResendDoesNotOverwriteALaterEditFromAnotherDevice() async throws {
        let world = try ServerKind(keys: false, versions: false).world()
        let a = try world.device()
        let note = try await a.synced(Note(title: "Oats"))
        try await a.store.update(Note.self, id: note.id) { $0.title = "Rye" }
        a.network.loseNextReply(.push)
        try await a.store.sync()
        try world.edit(note.id, ["title": "Barley"])

        try await a.store.sync()
        #expect(try world.titles() == ["Barley"])
        #expect(try await a.titles() == ["Barley"])
        let issue = try #require(try await a.store.issues().first)
        #expect(issue.kind == .outcomeUnknown && issue.fields == ["title": "Rye"])
    }

    @Test(arguments: ServerKind.all) func aDroppedRequestIsSentAgain(kind: ServerKind) async throws {
        let world = try kind.world()
        let a = try world.device()
        let note = try await a.synced(Note(title: "Oats"))
        try await a.store.update(Note.self, id: note.id) { $0.title = "Rye" }
        a.network.dropNextRequest(.push)
        #expect(try await a.store.sync().failures.count == 1)
        try await a.store.sync()
        #expect(try world.titles() == ["Rye"])
        #expect(a.sent.count == 2 && a.sent[0] == a.sent[1])
    }

    @Test func aRefusalAfterDoubtIsAnUnknownOutcome() async throws {
        let world = try World()
        let refuses = Locked(false)
        let a = try world.device(
            backend: Altered(base: world.server, onPush: { _ in refuses.current ? [.rejected("No.")] : nil }))
        try await a.store.save(Note(title: "Oats"))
        a.network.loseNextReply(.push)
        try await a.store.sync()
        refuses.withValue { $0 = true }
        try await a.store.sync()
        #expect(try await a.issueKinds() == [.outcomeUnknown])
        #expect(try await a.titles() == ["Oats"])
    }

    @Test func anExpiredKeyIsNotTrusted() async throws {
        let world = try World { $0.deduplicates = .within(.seconds(3600)) }
        let a = try world.device("a", [Folder.self])
        try await a.store.create { Folder(id: $0, title: "Pantry") }
        a.network.loseNextReply(.push)
        try await a.store.sync()
        world.clock.advance(by: .seconds(7200))
        try await a.store.sync()
        #expect(try world.titles(in: "folders") == ["Pantry"])
        #expect(try await a.issueKinds() == [.outcomeUnknown])
        let issue = try #require(await a.store.issues().first)
        #expect(try await a.store.fetch(Folder.all).map(\.id.recordID) == [issue.recordID, 1])
        #expect(issue.likelyTwins == [1])
        try await a.store.resolve(issue, asExisting: 1)
        #expect(try await a.store.fetch(Folder.all).map(\.id) == [1])
        #expect(try await a.issueKinds() == [])
    }

    @Test func aCaptivePortalDoesNotTurnTheQueueIntoUnknowns() async throws {
        let world = try World { ($0.deduplicates, $0.maxBatchCount) = (.never, 1) }
        let a = try world.device("a", [Folder.self])
        for title in ["A", "B", "C"] { try await a.store.create { Folder(id: $0, title: title) } }
        a.network.conditions = .totalLoss
        for _ in 0..<5 { #expect(await failure { try await a.store.sync() }?.code == .offline) }
        #expect(try await a.store.pendingWrites().map(\.isInDoubt) == [true, false, false])

        a.network.conditions = .perfect
        try await a.store.sync()
        #expect(try world.titles(in: "folders") == ["B", "C"])
        #expect(try await a.issueKinds() == [.outcomeUnknown])
    }

    @Test func aPullDoesNotShowAWriteInDoubtTwice() async throws {
        let world = try World()
        let a = try world.device("a", [Folder.self, Page.self])
        let page = try await a.synced(Page())
        try await a.store.write {
            try $0.create { Folder(id: $0, title: "Pantry") }
            try $0.update(Page.self, id: page.id) { $0.likes += 1 }
        }
        a.network.loseNextReply(.push)
        try await a.store.sync()
        #expect(try await a.store.fetch(Folder.all).count == 1)
        #expect(try await a.store.find(Page.self, id: page.id)?.likes == 1)

        try world.edit(page.id, in: "pages", ["title": "Newer"])
        a.network.failNext(.push, with: .tryLater("Busy."))
        for _ in 0..<2 { try await a.store.sync() }
        #expect(try await a.store.fetch(Folder.all) == [Folder(id: 1, title: "Pantry")])
        #expect(try await a.store.fetch(Page.all) == [Page(id: page.id, title: "Newer", likes: 1)])
    }

    @Test(arguments: ServerKind.all) func beingKilledAtAnyStepLosesNothing(kind: ServerKind) async throws {
        for step in 0... {
            let applied = Locked<[PushOperation]>([])
            let world = try kind.world {
                $0.onApplied = { write in applied.withValue { $0 += write.mutation.map { [$0.operation] } ?? [] } }
            }
            let seeded = try world.seed(2)
            let executor = MortalExecutor()
            let backend = Altered(base: world.server)
            let doomed = try world.device(backend: backend) { $0.executor = executor }
            try await doomed.store.sync()
            try await doomed.store.save(Note(title: "new"))
            try await doomed.store.update(Note.self, id: seeded[0].id) { $0.title = "edited" }
            try await doomed.store.delete(Note.self, id: seeded[1].id)
            executor.stepsLeft = step
            _ = try? await doomed.store.sync()

            let reopened = try world.device(backend: backend) { $0.syncsAutomatically = true }
            _ = await reopened.status { $0.pendingCount == 0 }
            #expect(try world.titles() == ["edited", "new"], "step \(step)")
            #expect(applied.current == [.create, .update, .delete], "step \(step)")
            #expect(try await reopened.issueKinds() == [], "step \(step)")
            try await reopened.store.close()
            guard executor.isDead else { return #expect(step > 20) }
        }
    }
}
