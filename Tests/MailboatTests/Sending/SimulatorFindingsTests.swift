import Foundation
import Mailboat
import MailboatTesting
import Testing

private struct Cheer: OfflineAction {
    static let name = "like"
    var page: UUID

    var options: ActionOptions { ActionOptions(references: ["page": "pages"]) }
    func apply(to effects: inout OptimisticEffects) throws { try effects.update(Page.self, id: page) { $0.likes += 1 } }

    static let handler: EmbeddedBackend.ActionHandler = { arguments, server in
        guard let page = try server.record(in: "pages", id: arguments["page"] ?? .null) else { return .gone }
        return .accepted([
            try server.put(page.merging(["likes": .integer(page["likes"]!.integerValue! + 1)]), in: "pages")
        ])
    }
}

/// Faults that random runs found, each as the shortest story that shows it.
@Suite struct SimulatorFindingsTests {
    @Test func anActionsReplyDoesNotHideAnotherDevicesEditFromADelete() async throws {
        let world = try World { $0.actions["like"] = Cheer.handler }
        let a = try world.device("a", [Page.self])
        let page = try await a.synced(Page())
        try await a.store.perform(Cheer(page: page.id))
        try await a.store.delete(Page.self, id: page.id)
        try world.edit(page.id, in: "pages", ["title": "Unseen"])
        try await a.store.sync()
        #expect(try world.titles(in: "pages") == ["Unseen"])
        #expect(try await a.issueKinds() == [.conflict])
    }

    @Test func restoringARecordThatIsBackAlreadyCountsOnlyTheEdit() async throws {
        let world = try World()
        let a = try world.device("a", [Page.self])
        let page = try await a.synced(Page(likes: 5))
        try await a.store.update(Page.self, id: page.id) { $0.likes += 1 }
        try world.server.delete(id: page.id.recordID, in: "pages")
        try await a.store.sync()
        try world.server.put(page.json, in: "pages")
        try await a.store.retry(try #require(try await a.store.issues().first).id)
        try await a.store.sync()
        #expect(try await a.store.fetch(Page.all).map(\.likes) == [6])
    }

    @Test func anEditThatWaitedForTwoCreatesCountsOnce() async throws {
        struct Card: OfflineRecord, Equatable {
            var id = UUID()
            var likes = 0
            var folderID: Int?
            static let schema = RecordSchema<Card>(
                "cards",
                fields: [
                    .field(\.likes, "likes", merge: .counter), .field(\.folderID, "folderID", references: "folders"),
                ])
        }
        let refuses = Locked(true)
        let world = try World { $0.validate = { _, _ in refuses.current ? "No." : nil } }
        let a = try world.device("a", [Card.self, Folder.self])
        let card = try await a.store.save(Card())
        let folder = try await a.store.create { Folder(id: $0, title: "Pantry") }
        try await a.store.update(Card.self, id: card.id) { ($0.likes, $0.folderID) = (1, folder.id) }
        try await a.store.sync()
        let issues = try await a.store.issues()
        #expect(try issues[2].record(Card.self)?.likes == 1)
        refuses.withValue { $0 = false }
        for issue in [issues[1], issues[0]] { try await a.store.retry(issue.id) }
        try await a.store.sync()
        #expect(try await a.store.fetch(Card.all) == [Card(id: card.id, likes: 1, folderID: 1)])
        #expect(try await a.issueKinds() == [])
    }

    @Test(arguments: [false, true])
    func aDeleteIsSentIfAnEarlierCreateMayHaveLanded(isMadeAgain: Bool) async throws {
        let world = try World { ($0.deduplicates, $0.checksVersions, $0.canRead) = (.never, false, false) }
        let before = try world.device()
        let note = try await before.store.save(Note(title: "Oats"))
        try await before.store.delete(Note.self, id: note.id)
        try await before.store.save(note)
        await before.syncLosingReply()
        let a = try world.device()
        if isMadeAgain {
            try await a.store.discard(a.store.pendingWrites()[0].id)
            try await a.store.save(note)
        }
        try await a.store.delete(Note.self, id: note.id)
        try await a.store.sync()
        #expect(try world.titles() == [])
    }

    @Test func readingACreateBackDoesNotHideAnotherDevicesFieldFromADelete() async throws {
        let world = try World { $0.deduplicates = .never }
        let before = try world.device()
        let note = try await before.store.save(Note(title: "Oats"))
        await before.syncLosingReply()
        try world.edit(note.id, ["folderID": UUID().recordID])
        let a = try world.device()
        try await a.store.delete(Note.self, id: note.id)
        try await a.store.sync()
        #expect(try world.titles() == ["Oats"])
        #expect(try await a.issueKinds() == [.overridden])
    }

    @Test func aRestoredCreateAndAnActionOnItDoNotWaitForEachOther() async throws {
        let world = try World { $0.actions["like"] = Cheer.handler }
        let before = try world.device("a", [Page.self])
        let page = try await before.store.save(Page(title: "Oats"))
        try await before.store.perform(Cheer(page: page.id))
        try await before.store.close()
        try FileManager.default.removeItem(at: before.store.database.folder.marker)
        let a = try world.device("a", [Page.self])
        try await a.store.sync()
        #expect(try world.titles(in: "pages") == ["Oats"])
        #expect(try await a.store.status().pendingCount == 0)
    }

    @Test func discardingACreateThatFollowsADeleteTakesItsEditsAlong() async throws {
        let world = try World { $0.actions["like"] = Cheer.handler }
        let a = try world.device("a", [Page.self])
        let page = try await a.store.save(Page(title: "Oats"))
        try await a.store.sync()
        try await a.store.delete(Page.self, id: page.id)
        try await a.store.save(page)
        try await a.store.perform(Cheer(page: page.id))
        try await a.store.update(Page.self, id: page.id) { $0.title = "Rye" }
        try await a.store.discard(a.store.pendingWrites()[1].id)
        #expect(try await a.store.pendingWrites().map(\.operation) == [.delete, .action])
    }

    @Test func aTombstoneThatWasHeldBackIsNotForgottenWhereRecordsCannotBeRead() async throws {
        let world = try World { $0.canRead = false }
        let before = try world.device()
        let note = try await before.synced(Note(title: "Oats"))
        try await before.store.update(Note.self, id: note.id) { $0.title = "Rye" }
        await before.syncLosingReply()
        let a = try world.device()
        try world.server.delete(id: note.id.recordID, in: "notes")
        a.network.loseNextReply(.push)
        _ = await failure { try await a.store.sync() }
        for _ in 0..<2 { try await a.store.sync() }
        #expect(try await a.store.fetch(Note.all).isEmpty)
    }

    @Test func anEditWaitsForItsCreateAlsoAfterThatWasRefusedTwice() async throws {
        struct Tag: OfflineRecord {
            var id: String
            var folderID: Int?
            var isTouched: Bool?
            static let schema = RecordSchema<Tag>(
                "tags", ids: .natural("id"), sync: .scopes,
                fields: [.field(\.folderID, "folderID", references: "folders")])
        }
        struct Touch: OfflineAction {
            static let name = "touch"
            var tag: String
            func apply(to effects: inout OptimisticEffects) throws {
                try effects.update(Tag.self, id: tag) { $0.isTouched = true }
            }
        }
        let refuses = Locked(true)
        let world = try World {
            $0.validate = { _, _ in refuses.current ? "No." : nil }
            $0.actions["touch"] = { _, _ in .accepted([]) }
        }
        let a = try world.device("a", [Tag.self, Folder.self])
        let folder = try await a.store.create { Folder(id: $0, title: "Pantry") }
        try await a.store.save(Tag(id: "rye"))
        // An action between them keeps the edit from being folded into the create.
        try await a.store.perform(Touch(tag: "rye"))
        try await a.store.update(Tag.self, id: "rye") { $0.folderID = folder.id }
        try await a.store.sync()
        try await a.store.retry(#require(await a.store.issues().first { $0.recordID == "rye" }).id)
        try await a.store.sync()
        refuses.withValue { $0 = false }
        for issue in try await a.store.issues() where issue.operation == .create { try await a.store.retry(issue.id) }
        try await a.store.sync()
        #expect(try world.server.record(in: "tags", id: "rye") == ["id": "rye", "folderID": 1])
        #expect(try await a.issueKinds() == [])
    }
}
