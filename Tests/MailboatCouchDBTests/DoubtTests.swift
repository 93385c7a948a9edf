import MailboatCore
import TestSupport
import Testing

/// Writes whose answer was lost, and which are no longer the winning revision when they are read back.
@Suite(.needsCouchDB, .timeLimit(.minutes(10))) struct DoubtTests {
    private let database: ScratchDatabase
    private let seed: JSONObject
    private let device: OfflineStore

    /// Leaves a device whose next write is stored but not answered.
    init() async throws {
        database = try await ScratchDatabase()
        seed = try await database.seed()
        let tap = Tap()
        device = try database.device(tap: tap)
        try await device.sync()
        tap.once(at: "_bulk_docs", afterReply: true) { throw brokenConnection }
    }

    @Test func aWriteOnTheLosingBranchIsDeliveredAndLaterEditsFollowIt() async throws {
        try await device.edit {
            $0.count += 1
            $0.title = "Rye"
        }
        await device.trySync()
        let other = try await database.branch(seed, digit: "e", ["count": 60])
        try await database.branch(other, digit: "f", ["count": 110])
        try await device.edit { $0.title = "Spelt" }
        for _ in 0..<3 { try await device.sync() }
        #expect(try await device.note() == Note(title: "Spelt", count: 111))
        #expect(try await database.document()["count"] == 111)
        #expect(try await device.unsettled().isEmpty)
    }

    @Test func aWriteThatAnotherDeviceBuiltOnIsDelivered() async throws {
        try await device.edit { $0.count += 1 }
        await device.trySync()
        try await database.branch(database.document(), digit: "f", ["count": 111, "~mailboat": [:]])
        try await device.sync()
        #expect(try await device.note()?.count == 111)
        #expect(try await device.unsettled().isEmpty)
    }

    @Test func aDeleteThatLostToAnEditIsDelivered() async throws {
        try await device.delete(Note.self, id: "a")
        await device.trySync()
        try await database.branch(seed, digit: "f", ["title": "Rye"])
        try await device.sync()
        #expect(try await device.note()?.title == "Rye")
        #expect(try await device.unsettled().isEmpty)
    }
}
