import Foundation
import MailboatCore
import MailboatCouchDB
import MailboatHTTP
import TestSupport
import Testing

@Suite(.needsCouchDB, .timeLimit(.minutes(10))) struct SyncTests {
    @Test func aThousandCitiesReachAnotherDeviceAndThenCostTwoRequests() async throws {
        let (database, tap) = (try await ScratchDatabase(), Tap())
        let (a, b) = (try database.device(GeoCity.self), try database.device(GeoCity.self, tap: tap))
        let cities = try await GeoCity.save(limit: 1000, in: a)
        #expect(try await a.sync().pushed == 1000)
        #expect(try await b.sync().pulled == 1000)
        let arrived = try await GeoCity.all(in: b) == cities
        #expect(arrived)

        tap.endpoints.withValue { $0 = [] }
        try await b.sync()
        #expect(tap.endpoints.current.count == 2)
    }

    @Test func aRestartInTheMiddleOfASyncLosesNothing() async throws {
        let server = try await CouchDBServer()
        let (database, tap) = (try await ScratchDatabase(on: server), Tap())
        let (a, b) = (try database.device(GeoCity.self, tap: tap), try database.device(GeoCity.self, tap: tap))
        let cities = try await GeoCity.save(limit: 600, in: a)
        // The second batch is stored, and the server dies before its answer is out.
        tap.once(at: "_bulk_docs", skipping: 1, afterReply: true) {
            try await server.stop()
            throw brokenConnection
        }
        await a.trySync()
        #expect(try await a.status().pendingCount == 400)
        try await server.start()
        try await a.sync()
        #expect(try await a.unsettled().isEmpty)

        tap.once(at: "_bulk_get", skipping: 1) { try await server.stop() }
        await b.trySync()
        #expect(try await GeoCity.all(in: b).count == 500)
        try await server.start()
        #expect(try await b.sync().pulled == 100)
        let arrived = try await GeoCity.all(in: b) == cities
        #expect(arrived)
    }

    @Test func aWriteWhoseReplyWasLostIsNotAConflict() async throws {
        let (database, tap) = (try await ScratchDatabase(), Tap())
        let device = try database.device(tap: tap)
        for title in ["Oats", "Rye"] {
            try await device.save(Note(title: title))
            tap.once(at: "_bulk_docs", afterReply: true) { throw brokenConnection }
            await device.trySync()
            try await device.sync()
        }
        #expect(try await device.unsettled().isEmpty)
        #expect(try await database.document()[path: "_revisions.start"] == 2)
    }

    @Test func anEditNeverRevivesADeletedRecordButACreateDoes() async throws {
        let database = try await ScratchDatabase()
        _ = try await database.seed()
        let (a, b) = (try database.device(), try database.device())
        for device in [a, b] { try await device.sync() }
        try await a.delete(Note.self, id: "a")
        try await b.edit { $0.title = "Rye" }
        for device in [a, b] { try await device.sync() }
        #expect(try await b.unsettled() == ["gone"])
        #expect(try await database.send("GET")["doc_count"] == 0)

        for issue in try await b.issues() { try await b.retry(issue.id) }
        for device in [b, a] { try await device.sync() }
        #expect(try await a.note() == Note(title: "Rye"))
    }

    @Test func aScopeLosesRecordsThatAreDeletedOrLeaveItsFilter() async throws {
        struct Shelved: OfflineRecord {
            var id: String
            var shelf: String
            static let schema = RecordSchema<Shelved>("notes", sync: .scopes, fields: [.field(\.shelf, "shelf")])
        }
        let database = try await ScratchDatabase()
        let (a, b) = (try database.device(), try database.device(Shelved.self))
        try await b.subscribe(SyncScope<Shelved>("shelf", parameters: ["shelf": "top"]))
        for id in ["a", "b", "c", "d"] { try await a.save(Note(id: id, shelf: id == "d" ? "low" : "top")) }
        for device in [a, b] { try await device.sync() }
        #expect(try await b.fetch(Shelved.all).count == 3)

        try await a.edit { $0.shelf = "low" }
        try await a.delete(Note.self, id: "b")
        for device in [a, b] { try await device.sync() }
        #expect(try await b.fetch(Shelved.all).map(\.id) == ["c"])
    }

    @Test func aDatabaseThatWasDroppedOrMadeAgainWipesNothing() async throws {
        let database = try await ScratchDatabase()
        let device = try database.device()
        try await device.save(Note())
        try await device.sync()
        try await database.send("DELETE")
        try await device.save(Note(id: "b"))
        let error = await #expect(throws: MailboatError.self) { try await device.sync() }
        #expect(error?.message.contains("Database does not exist") == true)

        // CouchDB counts a database's creation time in seconds.
        try await Task.sleep(for: .seconds(1))
        try await database.send("PUT")
        try await device.sync()
        #expect(try await device.unsettled() == ["removals", "pending"])
        #expect(try await device.fetch(Note.all).count == 2)
        try await device.acceptRemovals()
        #expect(try await device.fetch(Note.all).map(\.id) == ["b"])
    }

    @Test func aSequenceFromElsewhereStartsAListing() async throws {
        let backend = try await ScratchDatabase().backend()
        await #expect(throws: BackendError.cursorExpired) {
            try await backend.pull(PullRequest(collection: "notes", cursor: "2024-01-01+x"))
        }
    }

    @Test func withoutASignInWritesWait() async throws {
        let database = try await ScratchDatabase()
        let device = try database.device([Note.self], backend: CouchDBBackend(database: database.url(login: nil)))
        try await device.save(Note())
        let error = await #expect(throws: MailboatError.self) { try await device.sync() }
        #expect(error?.code == .needsSignIn)
        #expect(try await device.unsettled() == ["pending"])
    }

    @Test func aMalformedTokenRejectsNoWrite() async throws {
        let database = try await ScratchDatabase()
        let backend = try CouchDBBackend(database: database.url(login: nil), credentials: .bearer(token: { "junk" }))
        let device = try database.device([Note.self], backend: backend)
        try await device.save(Note())
        let error = await #expect(throws: MailboatError.self) { try await device.sync() }
        #expect(error?.code == .needsSignIn)
        #expect(try await device.unsettled() == ["pending"])
    }

    @Test func aChangeWakesADeviceThatWasOnlyListening() async throws {
        let database = try await ScratchDatabase()
        let listener = try database.device([Note.self], backend: database.backend()) {
            ($0.syncsAutomatically, $0.syncInterval) = (true, .seconds(86_400))
        }
        let writer = try database.device()
        for title in ["Oats", "Rye", "Spelt"] {
            try await writer.save(Note(title: title))
            try await writer.sync()
            try await listener.observe(Note.all).firstInTime { $0.first?.title == title }
            #expect(try await listener.note()?.title == title)
        }
        try await listener.close()
    }

    @Test func aChangeBetweenTwoWaitsIsNotMissedAndIsAnnouncedOnce() async throws {
        let (database, tap) = (try await ScratchDatabase(), Tap())
        let backend = try database.backend(tap)
        try await withDeadline { try await backend.waitForChanges() }
        _ = try await backend.push([creation("a"), creation("b")])
        try await withDeadline { try await backend.waitForChanges() }

        let wait = Task { try await backend.waitForChanges() }
        for _ in 0..<20 { try await database.send("GET", "_changes") }
        wait.cancel()
        await #expect(throws: BackendError.self) { try await wait.value }
    }

    @Test func aCancelledWaitKeepsItsPlaceAndAFailedOneDoesNot() async throws {
        let (database, tap) = (try await ScratchDatabase(), Tap())
        let backend = try database.backend(tap)
        try await withDeadline { try await backend.waitForChanges() }
        let wait = Task {
            withUnsafeCurrentTask { $0?.cancel() }
            try await backend.waitForChanges()
        }
        await #expect(throws: BackendError.self) { try await wait.value }

        // Only a wait that still has its place asks for changes. One that has lost it returns at once.
        tap.once(at: "_changes") { throw brokenConnection }
        await #expect(throws: brokenConnection) { try await withDeadline { try await backend.waitForChanges() } }
        tap.once(at: "_changes") { throw brokenConnection }
        try await withDeadline { try await backend.waitForChanges() }
    }
}
