import Foundation
import Mailboat
import MailboatCouchDB
import MailboatTesting
import TestSupport
import Testing

/// Programs that leave out something which a careful reader would have added.
@Suite(.timeLimit(.minutes(5))) struct IgnoredAdviceTests {
    @Test func pagingByAFieldThatIsNotUniqueSkipsNoRecord() async throws {
        let world = try World()
        let front = Front(world)
        let notes = try zip(1..., [1, 2, 3, 3, 4, 5, 5, 6]).map { try Note(id: $0, likes: $1).json }
        front.server.intercept = { request in
            let after = request.url.query()?.split(separator: "=").last.flatMap { Int64($0) } ?? 0
            return .json(
                .array(notes.filter { $0["likes"]?.integerValue ?? 0 > after }.prefix(3).map(JSONValue.object)))
        }
        let backend = RESTBackend(
            baseURL: OrdinaryServer.url, routes: [.list(Note.self, "notes", paging: .after(["after": "likes"]))],
            transport: front)
        let store = try world.store("a", [Note.self], backend: backend)
        #expect(try await store.sync().failures == [])
        #expect(try await store.fetch(Note.all).map(\.id) == Array(1...8))
    }

    @Test(.needsCouchDB) func aScopeOnCouchDBFiltersByAFieldThatIsNotDeclared() async throws {
        struct Job: OfflineRecord {
            var id: String
            var team: Int?
            static let schema = RecordSchema<Job>("jobs", sync: .scopes)
        }
        let database = try await ScratchDatabase()
        let stores = try (0..<2).map { _ in
            try database.device([Job.self], backend: CouchDBBackend(database: database.url()))
        }
        for job in [Job(id: "a", team: 1), Job(id: "b", team: 2), Job(id: "c")] { try await stores[0].save(job) }
        try await stores[0].sync()
        let team = SyncScope<Job>("team", parameters: ["team": 1])
        try await stores[1].load(team)
        #expect(try await stores[1].fetch(Job.in(team)).map(\.id) == ["a"])
    }

    @Test func aMigrationThatFillsInAFieldSendsNothingForIt() async throws {
        let world = try World()
        let (old, _) = try await world.pulled(Note(body: "Rolled"))
        try await old.store.update(Note.self, id: 1) { $0.title = "Rye" }
        try await old.store.close()
        let fill = StoreMigration(version: 1) { try $0.updateFields(in: "notes") { $0["body"] = $0["body"] ?? "" } }
        try await world.device("a", [Note.self]) { $0.migrations = [fill] }.store.sync()
        #expect(try world.onServer() == Note(title: "Rye", body: "Rolled").json)
    }
}
