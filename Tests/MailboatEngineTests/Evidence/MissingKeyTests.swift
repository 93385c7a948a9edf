import Foundation
import Mailboat
import MailboatTesting
import TestSupport
import Testing

/// A key that a row or a reply lacks may be left out of a summary, or may have been cleared.
@Suite(.timeLimit(.minutes(5))) struct MissingKeyTests {
    /// Cannot be decoded from a summary.
    private struct Essay: OfflineRecord, Equatable {
        var id: Int
        var title: String
        var body: String

        static let schema = RecordSchema<Essay>("notes")
    }

    private let whole: JSONObject = ["id": 1, "title": "Oats", "body": "Rolled"]

    /// A rig whose lists lack `body`, and whose device has opened the first note.
    private func summaryRig(
        versioned: Bool = false, _ extra: [RESTRoute] = [], opens: Bool = true,
        _ habits: @escaping Rig.Habits = { _ in }
    ) async throws -> Rig {
        let routes = RESTRoute.usual(Note.self, traits: PushTraits(checksVersions: versioned)) + extra
        let rig = try Rig.notes(routes, versionField: versioned ? "rev" : nil) {
            $0.summarises = ["body"]
            $0.checksVersions = versioned
            $0.showsVersions = versioned
            habits(&$0)
        }
        try await rig.start(with: [whole, ["id": 2, "title": "Rye", "body": "Dark"]])
        if opens { try await rig.store.refresh(Note.self, id: 1) }
        rig.clearLog()
        return rig
    }

    // MARK: Replies

    @Test(arguments: [false, true]) func aShortReplyLosesNoFieldUnderPut(versioned: Bool) async throws {
        let traits = PushTraits(checksVersions: versioned)
        let rig = try Rig.notes(
            RESTRoute.usual(Note.self, without: .list) + [.notePut(traits: traits)], versionField: "rev"
        ) {
            $0.reply = .short
            $0.showsVersions = true
            $0.checksVersions = versioned
        }
        rig.put([whole.merging(["unknown": "to the app"])])
        try await rig.store.refresh(Note.self, id: 1)
        for due in ["May", "June"] {
            try await rig.edit { $0.due = due }
            try await rig.sync()
            #expect(try await rig.note() == Note(id: 1, title: "Oats", body: "Rolled", due: due))
        }
        #expect(rig.onServer() == whole.merging(["unknown": "to the app", "due": "June"]))
        try await rig.expectNothingWaitingOrListed()
    }

    // MARK: Rows

    @Test(arguments: [false, true]) func aSummaryTakesNoKeyOffTheDeviceAndCostsNoRead(versioned: Bool) async throws {
        let rig = try await summaryRig(versioned: versioned)
        for _ in 0..<2 { try await rig.sync() }
        #expect(try await rig.note() == Note(id: 1, title: "Oats", body: "Rolled"))
        #expect(rig.wire.requests == ["GET notes", "GET notes"])
    }

    @Test func aSummaryDoesNotMakeAnOpenedRecordUnreadable() async throws {
        let rig = try Rig([Essay.self], routes: RESTRoute.usual(Essay.self), habits: { $0.summarises = ["body"] })
        try await rig.start(with: [whole])
        try await rig.store.refresh(Essay.self, id: 1)
        rig.editOnServer(["title": "Rye"])
        try await rig.sync()
        #expect(try await rig.store.fetch(Essay.all) == [Essay(id: 1, title: "Rye", body: "Rolled")])
        #expect(try await rig.store.status().unreadableCount == 0)
    }

    @Test(arguments: [1, 2]) func aRowClearsAKeyThatItsListHasCarried(rowsWithKey: Int) async throws {
        let rig = try Rig.notes(RESTRoute.usual(Note.self, without: .read)) { $0.omitsNulls = true }
        try await rig.start(with: Rig.items(1...rowsWithKey, with: ["due": "May"]))
        try await rig.restart()
        rig.editOnServer(["due": .null])
        try await rig.sync()
        #expect(try await rig.note() == Note(id: 1, title: "Item 1"))
    }

    @Test func aRowWithOnlyItsIDAndVersionClearsNothing() async throws {
        let rig = try Rig.notes(RESTRoute.usual(Note.self, without: .read), versionField: "rev") {
            $0.showsVersions = true
        }
        try await rig.start(with: [whole])
        rig.server.habits.summarises = ["title", "body"]
        try await rig.sync()
        #expect(try await rig.note() == Note(id: 1, title: "Oats", body: "Rolled"))
    }

    @Test func aRecordFromABackendThatGivesWholeOnesReplacesTheCopy() async throws {
        let world = try World()
        let store = try world.store("a", [Note.self], backend: world.server)
        try world.server.put(whole, in: "notes")
        try await store.sync()
        try world.server.put(Rig.oats, in: "notes")
        try await store.sync()
        #expect(try await store.fetch(Note.all) == [Note(id: 1, title: "Oats")])
        #expect(try world.server.records(in: "notes") == [Rig.oats])
    }

    @Test func aKeyThatOnlyRowsHaveCausesNoRead() async throws {
        let rig = try await summaryRig { $0.ranksRows = true }
        for _ in 0..<2 { try await rig.sync() }
        #expect(rig.wire.requests == ["GET notes", "GET notes"])
        #expect(try await rig.note()?.body == "Rolled")
    }

    enum Sign: CaseIterable { case sharedKey, clearedKey, version, feedOfChanges }

    @Test(arguments: Sign.allCases) func aChangedRowHasTheRecordReadForItsKeptKeys(sign: Sign) async throws {
        let rig = try await summaryRig(versioned: sign == .version, sign == .feedOfChanges ? [.noteChanges] : []) {
            $0.omitsNulls = true
        }
        rig.editOnServer(["due": "May"])
        try await rig.sync()
        rig.clearLog()

        rig.editOnServer(["body": "Cut"])
        if sign == .sharedKey { rig.editOnServer(["title": "Barley"]) }
        if sign == .clearedKey { rig.editOnServer(["due": .null]) }
        for _ in 0..<2 { try await rig.sync() }
        let title = sign == .sharedKey ? "Barley" : "Oats"
        #expect(try await rig.note() == Note(id: 1, title: title, body: "Cut", due: sign == .clearedKey ? nil : "May"))
        #expect(rig.wire.requests("GET notes/") == ["GET notes/1"])
    }

    @Test func aKeptValueStaysWhileItsReadFails() async throws {
        let rig = try await summaryRig()
        rig.editOnServer(["title": "Barley", "body": "Cut"])
        rig.server.intercept = { $0.name == "GET notes/1" ? TransportResponse(status: 503) : nil }
        try await rig.syncFailures()
        #expect(try await rig.note() == Note(id: 1, title: "Barley", body: "Rolled"))

        rig.server.intercept = { _ in nil }
        try await rig.sync()
        #expect(try await rig.note()?.body == "Cut")
    }

    @Test func aReadClearsAKeyThatNoRowEverHad() async throws {
        let rig = try await summaryRig { $0.omitsNulls = true }
        rig.editOnServer(["body": .null])
        #expect(try await rig.store.refresh(Note.self, id: 1) == Note(id: 1, title: "Oats"))
    }

    @Test(arguments: [false, true])
    func aRecordWithKeptKeysIsReadOnceADayIfItsRowHasNoVersion(tagsPages: Bool) async throws {
        let rig = try await summaryRig { $0.tagsPages = tagsPages }
        rig.editOnServer(["body": "Cut"])
        rig.advance(seconds: 23 * 3600)
        try await rig.sync()
        #expect(rig.wire.requests("GET notes/") == [])

        rig.advance(seconds: 3601)
        for _ in 0..<2 { try await rig.sync() }
        #expect(rig.wire.requests("GET notes/") == ["GET notes/1"])
        #expect(try await rig.note()?.body == "Cut")
    }

    @Test func aRowWithAVersionNeedsNoDailyRead() async throws {
        let rig = try await summaryRig(versioned: true)
        rig.advance(seconds: 2 * 86_400)
        try await rig.sync()
        #expect(rig.wire.requests == ["GET notes"])
    }

    // MARK: Edits

    @Test func aPutIsNeverBuiltFromARow() async throws {
        let rig = try await summaryRig(versioned: true, [.notePut(traits: .versioned)], opens: false)
        try await rig.edit { $0.title = "Barley" }
        try await rig.sync()
        #expect(rig.wire.requests.prefix(2) == ["GET notes/1", "PUT notes/1"])
        #expect(rig.onServer() == ["id": 1, "title": "Barley", "body": "Rolled"])
        #expect(try await rig.note() == Note(id: 1, title: "Barley", body: "Rolled"))
    }

    @Test func aCopyStaysWholeThroughOurOwnEdits() async throws {
        let rig = try await summaryRig(versioned: true, [.notePut(traits: .versioned)])
        for title in ["Barley", "Spelt"] {
            try await rig.edit { $0.title = title }
            try await rig.sync()
        }
        #expect(rig.wire.requests == ["PUT notes/1", "GET notes", "PUT notes/1", "GET notes"])
        #expect(rig.onServer() == ["id": 1, "title": "Spelt", "body": "Rolled"])
    }

    @Test func aChangedRowEndsACopysWholeness() async throws {
        let rig = try await summaryRig(versioned: true, [.notePut(traits: .versioned)])
        rig.editOnServer(["body": "Cut"])
        rig.server.intercept = { $0.name == "GET notes/1" ? TransportResponse(status: 503) : nil }
        try await rig.syncFailures()
        rig.server.intercept = { _ in nil }
        try await rig.edit { $0.title = "Barley" }
        try await rig.sync()
        #expect(rig.onServer() == ["id": 1, "title": "Barley", "body": "Cut"])
        #expect(try await rig.note() == Note(id: 1, title: "Barley", body: "Cut"))
    }

    @Test func aPatchOfCarriedFieldsNeedsNoReadWhenTheListGaveAVersion() async throws {
        let rig = try await summaryRig(versioned: true, opens: false)
        try await rig.edit { $0.title = "Barley" }
        try await rig.sync()
        #expect(rig.wire.requests == ["PATCH notes/1", "GET notes"])
        #expect(rig.onServer() == ["id": 1, "title": "Barley", "body": "Rolled"])
    }

    @Test func aPatchOfAFieldThatTheListLacksReadsFirst() async throws {
        let rig = try await summaryRig(versioned: true, opens: false)
        try await rig.edit { $0.body = "Cut" }
        try await rig.sync()
        #expect(rig.wire.requests.prefix(2) == ["GET notes/1", "PATCH notes/1"])
        #expect(rig.onServer()?["body"] == "Cut")
    }

    @Test func aRouteMadeByAClosureIsTakenToSendTheWholeRecord() async throws {
        let patch = RESTRoute.update(Note.self, traits: .versioned) { .patch("notes/{id}", body: .object($0.changes)) }
        let rig = try await summaryRig(versioned: true, [patch], opens: false)
        try await rig.edit { $0.title = "Barley" }
        try await rig.sync()
        #expect(rig.wire.requests.prefix(2) == ["GET notes/1", "PATCH notes/1"])
        try await rig.expectTitle("Barley")
    }
}
