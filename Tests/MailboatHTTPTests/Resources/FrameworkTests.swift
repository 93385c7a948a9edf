import Foundation
import Mailboat
import TestSupport
import Testing

/// The presets, against the real frameworks. Rails and Laravel are in the soak tests.
@Suite(.needsServers, .timeLimit(.minutes(10))) struct FrameworkTests {
    @Test func fastAPI() async throws {
        try await FrameworkFlow<Int>("fastapi", preset: .fastAPI)
            .run(count: 104, refusal: "title: String should have at least 1 character")
    }

    @Test func jsonAPI() async throws {
        try await FrameworkFlow<String>("jsonapi", preset: .jsonAPI).run(
            count: 23, refusal: "title: This field may not be blank.")
    }

    @Test func aRedirectThatKeepsTheRequestIsFollowed() async throws {
        let api = try await RealAPI("fastapi")
        let backend = RESTBackend(baseURL: api.url)
        #expect(try await backend.push(one: .create(.null, ["title": "Oats"])).acceptedRecord != nil)
        #expect(try await backend.list().map { $0["title"] } == ["Oats"])
        #expect(try await api.takeLog().requests.first == "POST /notes 307")
    }

    @Test func aReferenceIsAJSONAPIRelationship() async throws {
        struct Folder: OfflineRecord {
            var id: String
            var name: String
            static let schema = RecordSchema<Folder>("folders", ids: .server)
        }
        struct Filed: OfflineRecord {
            var id: String
            var title: String
            var folder: String?
            static let schema = RecordSchema<Filed>(
                "notes", ids: .server, fields: [.field(\.folder, "folder", references: "folders")])
        }
        let api = try await RealAPI("jsonapi")
        let world = try World()
        let store = try world.open("a", [Folder.self, Filed.self], on: RESTBackend(baseURL: api.url, preset: .jsonAPI))
        let folder = try await store.create { Folder(id: $0, name: "Larder") }
        let note = try await store.create { Filed(id: $0, title: "Oats", folder: folder.id) }
        try await world.settle(store)
        func linked() async throws -> JSONValue? {
            try await api.ask("GET", "notes/1", type: "application/vnd.api+json")[
                path: "data.relationships.folder.data"]
        }
        #expect(try await linked() == ["type": "folders", "id": "1"])
        #expect(try await store.find(Filed.self, id: note.id)?.folder == "1")
        try await store.update(Filed.self, id: note.id) { $0.folder = nil }
        try await world.settle(store)
        #expect(try await linked() == .null)
        #expect(try await store.issues() == [])
    }
}
