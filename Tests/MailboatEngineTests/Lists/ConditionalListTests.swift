import Foundation
import Mailboat
import MailboatTesting
import TestSupport
import Testing

/// Lists are asked for with `If-None-Match`, page by page.
@Suite(.timeLimit(.minutes(5))) struct ConditionalListTests {
    private func taggedRig(count: Int, paging: RESTPaging = .automatic) async throws -> Rig {
        let rig = try Rig.notes(RESTRoute.usual(Note.self) + [.list(Note.self, "notes", paging: paging)]) {
            $0.tagsPages = true
            $0.pageSize = 3
        }
        try await rig.start(with: Rig.items(1...count))
        return rig
    }

    @Test func aPageIsDownloadedAgainOnceAReadHasChangedOneOfItsRecords() async throws {
        let rig = try await taggedRig(count: 7)
        rig.editOnServer(["title": "Changed"])
        try await rig.store.refresh(Note.self, id: 1)
        // The page is now as it was, and has its old tag.
        rig.editOnServer(["title": "Item 1"])
        try await rig.sync()
        try await rig.expectTitle("Item 1")
    }

    @Test func anUnchangedListIsAnsweredWith304sAndKeepsItsRecords() async throws {
        let rig = try await taggedRig(count: 7)
        try await rig.restart()
        try await rig.sync()
        #expect(rig.statuses("GET") == [304, 304, 304])
        #expect(try await rig.ids(Note.all) == Array(1...7))
    }

    @Test func aChangeOnOnePageCostsOnlyThatPage() async throws {
        let rig = try await taggedRig(count: 7)
        rig.editOnServer(["title": "Rye"], id: 5)
        try await rig.sync()
        #expect(rig.statuses("GET") == [304, 200, 304])
        #expect(try await rig.ids(Note.all) == Array(1...7))
        try await rig.expectTitle("Rye", id: 5)
    }

    @Test func aRecordThatLeavesTheLastPageGoesAndTheMembersOfUnchangedPagesStay() async throws {
        let rig = try await taggedRig(count: 8)
        rig.server.delete(8, in: "notes")
        try await rig.sync()
        #expect(rig.statuses("GET") == [304, 304, 200, 404])
        #expect(try await rig.ids(Note.all) == Array(1...7))
    }

    @Test(arguments: [3, 6], [false, true])
    func aRecordOnANewPageAfterAFullLastOneArrives(count: Int, isNumbered: Bool) async throws {
        let rig = try await taggedRig(count: count, paging: isNumbered ? .number("page") : .linkHeader())
        try await rig.sync()
        rig.put(Rig.items([count + 1]))
        try await rig.sync()
        #expect(try await rig.ids(Note.all) == Array(1...count + 1))
    }

    @Test func aWriteToTheCollectionDropsItsTags() async throws {
        let rig = try await taggedRig(count: 7)
        try await rig.edit { $0.title = "Rye" }
        try await rig.sync()
        #expect(rig.statuses("GET notes?") == [200, 200])
        try await rig.expectTitle("Rye")

        rig.clearLog()
        try await rig.sync()
        #expect(rig.statuses("GET") == [304, 304, 304])
    }

    @Test func aListThatIsBackToWhatItWasBeforeAWriteIsNotTakenForUnchanged() async throws {
        let rig = try await taggedRig(count: 2)
        try await rig.edit { $0.title = "Rye" }
        rig.wire.afterEachAnswer { if $0 == "PATCH notes/1" { rig.put(Rig.items([1])) } }
        try await rig.sync()
        rig.wire.afterEachAnswer(nil)
        rig.advance(seconds: 31)
        try await rig.sync()
        try await rig.expectTitle("Item 1")
    }
}
