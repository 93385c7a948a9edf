import Foundation
import MailboatCore
import TestSupport
import Testing

/// The conflicts that a cluster leaves, made to order on one node.
@Suite(.needsCouchDB, .timeLimit(.minutes(10))) struct ConflictTests {
    private let database: ScratchDatabase
    private let seed: JSONObject

    init() async throws {
        database = try await ScratchDatabase()
        seed = try await database.seed()
    }

    @discardableResult
    private func fork(winner: JSONObject, loser: JSONObject) async throws -> (winner: JSONObject, loser: JSONObject) {
        try await (database.branch(seed, digit: "b", winner), database.branch(seed, digit: "a", loser))
    }

    /// What a new device gets, once the server has no conflict left.
    private func settledNote() async throws -> Note? {
        #expect(try await database.document()["_conflicts"] == nil)
        let device = try database.device()
        #expect(try await device.sync().pushed == 0)
        return try await device.note()
    }

    @Test func everyBranchIsMergedByTheFieldsRules() async throws {
        try await fork(
            winner: ["body": "ONE two three", "count": 11, "tags": ["x"]],
            loser: ["body": "one two THREE", "count": 11, "title": "Rye"])
        try await database.branch(seed, digit: "9", ["count": 15, "tags": ["y"], "shelf": "top"])
        let device = try database.device()
        for _ in 0..<2 { try await device.sync() }
        let merged = Note(title: "Rye", body: "ONE two THREE", count: 17, tags: ["x", "y"], shelf: "top")
        #expect(try await device.note() == merged)
        #expect(try await settledNote() == merged)
        #expect(try await device.unsettled().isEmpty)
    }

    @Test func aValueThatLosesToThePolicyIsKept() async throws {
        try await fork(winner: ["title": "Rye"], loser: ["title": "Spelt"])
        let device = try database.device()
        try await device.sync()
        #expect(try await settledNote()?.title == "Spelt")
        #expect(try await device.overwrittenValues().flatMap(\.fields).map(\.theirs) == ["Rye"])
    }

    @Test func aBranchThatLosesEverythingIsStillRemoved() async throws {
        try await fork(winner: ["title": "Rye"], loser: ["title": "Spelt"])
        let device = try database.device(Item<ServerWins>.self)
        for _ in 0..<2 { try await device.sync() }
        #expect(try await settledNote()?.title == "Rye")
        #expect(try await device.issues().map(\.fields) == [["title": "Spelt"]])
    }

    @Test func underAskTheFirstAnswerStandsAndALaterOneIsKept() async throws {
        try await fork(winner: ["title": "Rye", "count": 11], loser: ["title": "Spelt", "count": 12])
        let devices = try (0..<3).map { _ in try database.device(Item<Ask>.self) }
        for device in devices { try await device.sync() }
        #expect(try await database.document()["_conflicts"] != nil)
        for (device, answer) in zip(devices, [ConflictResolution<Item<Ask>>.theirs, .mine]) {
            let conflict = try #require(try await device.conflicts(Item<Ask>.self).first)
            #expect([conflict.base?.title, conflict.mine?.title, conflict.theirs.title] == ["Oats", "Spelt", "Rye"])
            try await device.resolve(conflict, as: answer)
        }
        for device in devices { try await device.sync() }
        #expect(try await settledNote() == Note(title: "Rye", count: 13))
        #expect(try await devices[1].unsettled() == ["overridden"])
        #expect(try await devices[2].unsettled().isEmpty)
    }

    @Test func withoutTheAncestorDifferingValuesGoToThePolicy() async throws {
        try await fork(winner: ["count": 11, "tags": ["x"]], loser: ["count": 12, "tags": ["y"], "shelf": "top"])
        try await database.forget(seed)
        let device = try database.device(Item<Ask>.self)
        try await device.sync()
        let conflict = try #require(try await device.conflicts(Item<Ask>.self).first)
        #expect(conflict.base == nil)
        #expect(conflict.fields.map(\.field) == ["count"])
        try await device.resolve(conflict, as: .mine)
        try await device.sync()
        #expect(try await settledNote() == Note(count: 12, tags: ["x", "y"], shelf: "top"))
    }

    @Test func twoDevicesThatMergeOneConflictCountItOnce() async throws {
        try await fork(winner: ["count": 11], loser: ["count": 12])
        let tap = Tap()
        let (slow, quick) = (try database.device(tap: tap), try database.device())
        tap.once(at: "_bulk_docs") { try await quick.sync() }
        try await slow.sync()
        #expect(try await settledNote()?.count == 13)
        #expect(try await slow.note()?.count == 13)
        #expect(try await slow.unsettled().isEmpty)
    }

    @Test(arguments: [0, 1], [true, false])
    func aMergeThatIsCutShortCountsOnce(request: Int, afterReply: Bool) async throws {
        try await fork(winner: ["count": 11], loser: ["count": 12])
        let tap = Tap()
        let device = try database.device(tap: tap)
        tap.once(at: "_bulk_docs", skipping: request, afterReply: afterReply) { throw brokenConnection }
        await device.trySync()
        try await device.edit { $0.count += 100 }
        for _ in 0..<2 { try await device.sync() }
        #expect(try await settledNote()?.count == 113)
        #expect(try await device.unsettled().isEmpty)
    }

    @Test func aBranchThatGrowsAfterItsMergeAddsOnlyWhatIsNew() async throws {
        let leaves = try await fork(winner: ["count": 11], loser: ["count": 12])
        let device = try database.device()
        try await device.sync()
        try await database.branch(leaves.loser, digit: "f", ["count": 112])
        try await device.sync()
        #expect(try await settledNote()?.count == 113)
    }

    @Test func twoMergesThatRacedCountTheirConflictOnce() async throws {
        let leaves = try await fork(winner: ["count": 11], loser: ["count": 12, "title": "Rye"])
        let device = try database.device()
        try await device.sync()
        // On another node, a device added 100 and then merged the same loser.
        let edited = try await database.branch(leaves.winner, digit: "c", ["count": 111])
        let note: JSONValue = ["merged": [leaves.loser["_rev"] ?? .null]]
        try await database.branch(edited, digit: "d", ["count": 113, "title": "Rye", "~mailboat": note])
        try await device.sync()
        #expect(try await settledNote() == Note(title: "Rye", count: 113))
    }

    @Test func equalEditsAreDifferentRevisions() async throws {
        var revisions = Set<JSONValue?>()
        for database in [database, try await ScratchDatabase()] {
            if database !== self.database { _ = try await database.seed() }
            let device = try database.device()
            try await device.sync()
            try await device.edit { $0.count += 1 }
            try await device.sync()
            revisions.insert(try await database.document()["_rev"])
        }
        #expect(revisions.count == 2)
    }

    @Test func aDeleteDoesNotReviveALoserThatWasMerged() async throws {
        try await fork(winner: ["count": 11], loser: ["count": 12])
        let tap = Tap()
        let device = try database.device(tap: tap)
        tap.once(at: "_bulk_docs", skipping: 1) { throw brokenConnection }
        try await device.sync()
        #expect(try await database.document()["_conflicts"] != nil)
        try await device.delete(Note.self, id: "a")
        try await device.sync()
        #expect(try await database.send("GET")["doc_count"] == 0)
    }

    @Test func anEditOutlivesADeleteThatNeverSawIt() async throws {
        try await database.branch(seed, digit: "b", ["count": 11])
        let device = try database.device()
        try await device.sync()
        try await database.branch(seed, digit: "a", ["title": "Rye"])
        try await device.delete(Note.self, id: "a")
        try await device.sync()
        #expect(try await device.note()?.title == "Rye")
    }

    @Test func aFeedThatKnowsOnlyTheLoserDeletesNothing() async throws {
        let loser = try await database.branch(seed, digit: "a", ["title": "Spelt"])
        let tap = Tap()
        let device = try database.device(tap: tap)
        tap.once(at: "_changes", afterReply: true) {
            try await database.branch(seed, digit: "b", ["title": "Rye"])
            try await database.branch(loser, digit: "c", ["_deleted": true])
        }
        try await device.sync()
        #expect(try await device.note()?.title == "Rye")
    }

    @Test func aNodeThatHasOnlyTheMergedLoserDeletesNothing() async throws {
        try await fork(winner: ["count": 11], loser: ["count": 12])
        let device = try database.device()
        try await device.sync()
        try await database.send("POST", "_purge", ["notes:a": [database.document()["_rev"] ?? .null]])
        try await device.sync()
        #expect(try await device.note()?.count == 13)
        try await device.edit { $0.title = "Rye" }
        await device.trySync()
        #expect(try await device.unsettled() == ["pending"])
    }

    @Test func bothBranchesAttachmentsSurviveTheMerge() async throws {
        try await fork(
            winner: ["_attachments": ["one": attachment("1")]], loser: ["_attachments": ["two": attachment("2")]])
        let device = try database.device()
        try await device.sync()
        try await device.edit { $0.title = "Rye" }
        try await device.sync()
        #expect(try await settledNote()?.title == "Rye")
        let document = try await database.send("GET", "notes:a?attachments=true")
        #expect(Set(document.values(at: "_attachments.*.data")) == ["MQ==", "Mg=="])
    }

    @Test(arguments: ["forbidden", "unauthorized"])
    func aDeviceThatMayNotWriteLeavesTheConflictToOthers(refusal: String) async throws {
        try await fork(winner: ["count": 11], loser: ["count": 12])
        let rule = "function () { throw({\(refusal): 'Read only.'}); }"
        try await database.send("PUT", "_design/rules", ["validate_doc_update": .string(rule)])
        let device = try database.device()
        try await device.sync()
        #expect(try await device.note()?.count == 11)
        #expect(try await device.unsettled().isEmpty)
        #expect(try await database.document()["_conflicts"] != nil)
    }
}
