import Foundation
import Mailboat
import MailboatTesting
import TestSupport
import Testing

@Suite(.needsServers, .timeLimit(.minutes(10))) struct RealServerTests {
    private struct City: OfflineRecord, Equatable {
        var id: Int
        var name: String
        var population: Int
        var latitude: Double
        var timezone: String?
        var alternatenames: [String]

        static let schema = RecordSchema<City>("cities", fields: [.field(\.name, "name", indexed: true)])
    }

    @Test func citiesSavedWhileDjangoIsDownReachASecondDeviceAndItsLiveQuery() async throws {
        let (world, django) = (try World(), try await DjangoServer(running: false))
        let backend = RESTBackend(baseURL: django.url, preset: .django)
        let (a, b) = (
            try world.device("a", [City.self], backend: backend), try world.device("b", [City.self], backend: backend)
        )
        var cities = try await GeoNames.cities(limit: 1_000).map {
            try RecordCoding.standard.decode(City.self, from: $0.bytes)
        }.sorted { $0.id < $1.id }
        try await a.store.write { [cities] transaction in
            try transaction.save(City(id: 1, name: "Nowhere", population: -1, latitude: 0, alternatenames: []))
            for city in cities { try transaction.save(city) }
        }
        #expect(await failure { try await a.store.sync() }?.code == .offline)

        try await django.start()
        #expect(try await a.store.sync().pushed == 1_000)
        try await b.store.sync()
        #expect(try await b.store.fetch(City.all.order(by: \.id)) == cities)
        let issues = try await a.store.issues()
        #expect(issues.map(\.kind) == [.rejected])
        #expect(issues.first?.reason.contains("population: Ensure this value is greater than or equal to 0") == true)

        let id = cities[0].id
        var live = b.store.observe(City.where(\.id == id)).makeTimedIterator()
        #expect(try await live.next() == [cities[0]])
        try await a.store.update(City.self, id: id) { $0.name = "Renamed" }
        try await b.store.update(City.self, id: id) { ($0.population, $0.timezone) = (7, nil) }
        try await b.store.delete(City.self, id: cities.removeLast().id)
        for device in [a, b, a] { try await device.store.sync() }
        (cities[0].name, cities[0].population, cities[0].timezone) = ("Renamed", 7, nil)
        #expect(try await live.next() == [cities[0]])
        let fresh = try world.device("c", [City.self], backend: backend)
        try await fresh.store.sync()
        for device in [a, b, fresh] { #expect(try await device.store.fetch(City.all.order(by: \.id)) == cities) }
    }

    @Test func djangosRefusalOfADuplicateIDLeavesTheFirstRecord() async throws {
        let (world, django) = (try World(), try await DjangoServer())
        let backend = RESTBackend(baseURL: django.url, preset: .django)
        let note = try await world.device("a", backend: backend).synced(Note(title: "Oats", folderID: UUID()))
        let b = try world.device("b", backend: backend)
        try await b.synced(Note(id: note.id, title: "Rye"))
        #expect(try await b.store.fetch(Note.all) == [note])
        #expect(try await b.store.issues().map { try $0.record(Note.self)?.title } == ["Rye"])
    }

    @Test(arguments: ServerKind.all) func aLostReplyOverHTTPAppliesEachWriteOnce(kind: ServerKind) async throws {
        let (world, server) = (
            try World(), try await PlainServer(.init(idempotencyKeys: kind.keys, etags: kind.versions))
        )
        func device() throws -> Device {
            try world.device(backend: RESTBackend(baseURL: server.url, idempotencyKeys: kind.keys))
        }
        let note = try await device().store.save(Note(title: "Oats"))
        for method in ["POST", "PATCH", "DELETE"] {
            if method == "PATCH" { try await device().store.update(Note.self, id: note.id) { $0.done = true } }
            if method == "DELETE" { try await device().store.delete(Note.self, id: note.id) }
            try await server.script(.loseReply, method: method)
            for _ in 0..<2 { try await device().store.sync() }
        }
        #expect(try await server.appliedWrites(in: "notes").map(\.value) == [3])
        #expect(try await device().issueKinds() == [])
        #expect(try await device().store.pendingWrites().isEmpty)
    }

    @Test func anExpiredTokenCostsNoWrite() async throws {
        let (world, server) = (try World(), try await PlainServer(.init(token: "fresh")))
        let (token, refreshes) = (Locked<String?>("stale"), Locked(0))
        let credentials = HTTPCredentials.bearer {
            token.current
        } refresh: {
            guard
                refreshes.withValue({
                    $0 += 1
                    return $0
                }) > 1
            else { throw URLError(.timedOut) }
            token.withValue { $0 = "fresh" }
        }
        let a = try world.device(backend: RESTBackend(baseURL: server.url, credentials: credentials))
        for index in 0..<5 { try await a.store.save(Note(title: "\(index)")) }
        #expect(await failure { try await a.store.sync() } != nil)
        #expect(try await a.store.sync().pushed == 5)
        #expect(refreshes.current == 2)

        token.withValue { $0 = nil }
        try await a.store.save(Note(title: "signed out"))
        #expect(await failure { try await a.store.sync() }?.code == .needsSignIn)
        #expect(try await a.store.pendingWrites().map(\.isInDoubt) == [false])
        try await a.store.close()
        #expect(try Data(contentsOf: a.store.database.folder.database).range(of: Data("fresh".utf8)) == nil)
    }

    @Test func aCaptivePortalAcknowledgesAndRemovesNothing() async throws {
        let (world, server) = (try World(), try await PlainServer())
        let a = try world.device(backend: RESTBackend(baseURL: server.url))
        try await a.synced(Note(title: "synced"))
        try await a.store.save(Note(title: "unsent"))
        for fault in [
            PlainServer.Fault.captivePortal, .redirect(to: server.url.appending(path: "login").absoluteString),
        ] {
            try await server.script(fault, times: 100)
            #expect(await failure { try await a.store.sync() }?.code == .offline)
            try await server.heal()
        }
        // The same server, spoken to in TLS.
        let secure = try #require(URL(string: server.url.absoluteString.replacing("http:", with: "https:")))
        let behindTLS = try world.device("tls", backend: RESTBackend(baseURL: secure))
        try await behindTLS.store.save(Note(title: "unsent"))
        #expect(await failure { try await behindTLS.store.sync() }?.code == .offline)
        for device in [a, behindTLS] { #expect(try await device.store.status().pendingCount == 1) }
        #expect(try await a.titles() == ["synced", "unsent"])
        #expect(try await a.store.sync().pushed == 1)
    }
}
