import Foundation
import MailboatCore
import MailboatCouchDB
import TestSupport
import Testing

/// A database whose files were put back keeps its creation time, and takes any sequence that it once gave.
@Suite(.needsCouchDB, .timeLimit(.minutes(10))) struct RestoreTests {
    private func names(_ prefix: String, _ count: Int) -> [String] { (0..<count).map { "\(prefix)\($0)" } }

    /// Stores notes as another client would.
    private func add(_ ids: [String], to database: ScratchDatabase, in collection: String = "notes") async throws {
        let documents: [JSONValue] = ids.map {
            ["_id": .string("\(collection):\($0)"), "title": "Oats", "body": "", "count": 0, "tags": []]
        }
        try await database.send("POST", "_bulk_docs", ["docs": .array(documents)])
    }

    private func ids(on device: OfflineStore) async throws -> Set<String> {
        Set(try await device.fetch(Note.all).map(\.id))
    }

    /// Twenty notes are lost. With 5 new documents the sequence has gone back, and with more it has run past.
    @Test(.serialized, arguments: [(notes: 5, others: 0), (notes: 40, others: 0), (notes: 0, others: 100)])
    func aRestoredDatabaseIsAReplacedServer(new: (notes: Int, others: Int)) async throws {
        let database = try await ScratchDatabase(on: CouchDBServer())
        let device = try database.device()
        try await add(names("kept", 20), to: database)
        try await database.server.backUp()
        try await add(names("lost", 20), to: database)
        try await device.sync()

        try await database.server.restore()
        try await add(names("new", new.notes), to: database)
        try await add(names("other", new.others), to: database, in: "others")
        for _ in 0..<2 { try await device.sync() }
        #expect(try await device.unsettled() == ["removals"])
        #expect(try await ids(on: device) == Set(names("kept", 20) + names("lost", 20)))

        try await device.acceptRemovals()
        #expect(try await ids(on: device) == Set(names("kept", 20) + names("new", new.notes)))
        try await device.sync()
        #expect(try await device.unsettled().isEmpty)
    }

    @Test func oneLostWriteIsNoticedOnAnyShardAndABareSequenceNoticesGoingBack() async throws {
        let server = try await CouchDBServer()
        var databases: [ScratchDatabase] = []
        for _ in 0..<8 {
            let database = try await ScratchDatabase(on: server)
            try await add(names("kept", 50), to: database)
            databases.append(database)
        }
        try await server.backUp()
        var cursors: [String?] = []
        for (index, database) in databases.enumerated() {
            try await add(["lost\(index)"], to: database)
            cursors.append(try await database.backend().pull(PullRequest(collection: "notes")).cursor)
        }
        let bare = try await databases[0].send("GET")["update_seq"]?.stringValue

        try await server.restore()
        await #expect(throws: BackendError.serverReplaced) {
            try await databases[0].backend().pull(PullRequest(collection: "notes", cursor: bare))
        }
        for (database, cursor) in zip(databases, cursors) {
            try await add(names("new", 20), to: database)
            await #expect(throws: BackendError.serverReplaced) {
                try await database.backend().pull(PullRequest(collection: "notes", cursor: cursor))
            }
        }
    }

    @Test func aBareSequenceFromTheFirstReleaseGoesOnWorking() async throws {
        let database = try await ScratchDatabase()
        try await add(["old"], to: database)
        let bare = try await database.send("GET")["update_seq"]?.stringValue
        try await add(["new"], to: database)
        let page = try await database.backend().pull(PullRequest(collection: "notes", cursor: bare))
        #expect(try page.records.map { try JSONObject(parsing: $0.json)["id"] } == ["new"])
        #expect(page.needsRelisting)
    }

    @Test func changesToOtherCollectionsLeaveAPullAtTwoRequests() async throws {
        let database = try await ScratchDatabase()
        let tap = Tap()
        let device = try database.device(tap: tap)
        try await add(names("kept", 20), to: database)
        try await device.sync()
        try await add(names("other", 20), to: database, in: "others")
        tap.endpoints.withValue { $0 = [] }
        for _ in 0..<2 { try await device.sync() }
        #expect(tap.endpoints.current.count == 4)
    }

    @Test func aPurgeIsNoRestore() async throws {
        let database = try await ScratchDatabase()
        let seed = try await database.seed()
        let device = try database.device()
        try await device.sync()
        try await database.send("POST", "_purge", ["notes:a": [seed["_rev"] ?? .null]])
        try await device.sync()
        try await add(["b"], to: database)
        #expect(try await device.sync().pulled == 1)
        #expect(try await device.unsettled().isEmpty)
    }

    @Test func aRevisionTooOldToBeRememberedIsNoRestore() async throws {
        let database = try await ScratchDatabase()
        try await database.send("PUT", "_revs_limit", 2)
        _ = try await database.seed()
        let reader = try database.device()
        let writer = try database.device()
        for device in [reader, writer] { try await device.sync() }
        for _ in 0..<5 {
            try await writer.edit { $0.count += 1 }
            try await writer.sync()
        }
        try await reader.sync()
        #expect(try await reader.note()?.count == 15)
        #expect(try await reader.unsettled().isEmpty)
    }
}
