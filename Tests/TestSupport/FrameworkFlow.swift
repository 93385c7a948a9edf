import Foundation
import Mailboat
import Testing

/// A note, as the real frameworks' test apps have it.
package struct TeamNote<ID: RecordIdentifier & Codable & Sendable>: OfflineRecord {
    package var id: ID
    package var title: String
    package var team: String?
    package var done = false

    package static var schema: RecordSchema<Self> { RecordSchema("notes", ids: .server) }
}

/// Takes a preset, with no route at all, through all that a store does on a real framework.
package struct FrameworkFlow<ID: RecordIdentifier & Codable & Sendable> {
    private typealias Note = TeamNote<ID>

    private let api: RealAPI
    private let backend: RESTBackend
    private let world: World

    package init(_ server: String, preset: RESTStyle) async throws {
        api = try await RealAPI(server)
        backend = RESTBackend(baseURL: api.url, preset: preset)
        world = try World()
    }

    /// - Parameters:
    ///   - count: More notes than fit one of the server's pages.
    ///   - refusal: What the server says of a blank title.
    package func run(count: Int, refusal: String) async throws {
        let phone = try world.store("phone", [Note.self], backend: backend)
        let laptop = try world.store("laptop", [Note.self], backend: backend)
        for number in 0..<count {
            try await phone.create { Note(id: $0, title: "Note \(number)", team: ["a", "b", "c"][number % 3]) }
        }
        try await world.settle(phone)
        try await world.settle(laptop)
        let notes = try await laptop.fetch(Note.all).sorted { $0.title < $1.title }
        try #require(notes.count == count)

        try await laptop.update(Note.self, id: notes[0].id) { $0.done = true }
        try await phone.update(Note.self, id: notes[0].id) { $0.title = "Renamed" }
        try await phone.delete(Note.self, id: notes[1].id)
        for store in [laptop, phone, laptop] { try await world.settle(store) }
        let merged = try await laptop.find(Note.self, id: notes[0].id)
        #expect(merged?.title == "Renamed" && merged?.done == true)
        #expect(try await laptop.find(Note.self, id: notes[1].id) == nil)

        try await loseCreates(on: phone, seenBy: laptop)
        try await filter(expecting: laptop.fetch(Note.all).count { ["a", "b"].contains($0.team) })
        #expect(try await phone.issues() == [])
        try await phone.create { Note(id: $0, title: "") }
        try await world.settle(phone)
        #expect(try await phone.issues().map(\.reason) == [refusal])
    }

    private func loseCreates(on phone: OfflineStore, seenBy laptop: OfflineStore) async throws {
        for how in ["reply", "503"] {
            let note = try await phone.create { Note(id: $0, title: "Lost \(how)") }
            try await api.lose(method: "POST", how: how)
            try await world.settle(phone)
            #expect(try await api.takeLog().lost)
            try await phone.update(Note.self, id: note.id) { $0.done = true }
            for store in [phone, laptop] { try await world.settle(store) }
            #expect(try await laptop.fetch(Note.all).filter { $0.title == note.title }.map(\.done) == [true])
        }
    }

    /// It asks the backend itself, since a store would keep out the rows that a server sent against the filter.
    private func filter(expecting count: Int) async throws {
        var request = PullRequest(collection: "notes", scope: "teams", parameters: ["team": ["a", "b"]])
        var ids = Set<JSONValue?>()
        repeat {
            let page = try await backend.pull(request)
            ids.formUnion(try page.records.map { try JSONObject(parsing: $0.json)["id"] })
            request.page = page.next
        } while request.page != nil
        #expect(ids.count == count)
    }
}
