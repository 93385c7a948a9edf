import Foundation
import Mailboat
import TestSupport
import Testing

/// With `ATOMIC_REQUESTS`, one failed mutation rolls back its whole request, and the others' results still come.
@Suite(.needsGraphene, .timeLimit(.minutes(5))) struct GrapheneTests {
    private struct Chore: OfflineRecord, Equatable {
        var id: Int
        var title: String

        static let schema = RecordSchema<Chore>("tasks")
    }

    /// Notes how many mutations each request holds.
    private struct CountingTransport: HTTPTransport {
        let base = SessionTransport()
        let counts = Locked<[Int]>([])

        func send(_ request: TransportRequest) async throws -> TransportResponse {
            let text = String(decoding: request.body?.data ?? Data(), as: UTF8.self)
            let count = text.ranges(of: "saveTask").count + text.ranges(of: "deleteTask").count
            if count > 0 { counts.withValue { $0.append(count) } }
            return try await base.send(request)
        }
    }

    private static let routes: [GraphQLRoute] = [
        .list(Chore.self, "{ tasks { id title } }", items: "tasks"),
        .read(Chore.self, "query($id: Int!) { task(id: $id) { id title } }", at: "task"),
        .save(
            Chore.self, "mutation($id: Int!, $title: String!) { saveTask(id: $id, title: $title) { id title } }",
            at: "saveTask"
        ) { $0.changes.merging(["id": $0.id]) },
        .delete(Chore.self, "mutation($id: Int!) { deleteTask(id: $id) }"),
    ]

    private let server: GrapheneServer
    private let world: World
    private let transport = CountingTransport()

    init() async throws {
        server = try await GrapheneServer()
        world = try World()
    }

    private func store(_ name: String) throws -> OfflineStore {
        let backend = GraphQLBackend(url: server.url, routes: Self.routes, transport: transport)
        return try world.store(name, [Chore.self], backend: backend) { $0.prepareForRealServer() }
    }

    private func titles(in store: OfflineStore) async throws -> [String] {
        try await store.fetch(Chore.all).sorted { $0.id < $1.id }.map(\.title)
    }

    private func titlesOnServer() async throws -> [String] {
        let other = try store(UUID().uuidString)
        try await other.sync()
        return try await titles(in: other)
    }

    @Test func theServerGivesTheResultOfAMutationThatItRolledBack() async throws {
        let query = #"mutation { a: saveTask(id: 1, title: "Oats") { title } b: saveTask(id: 2, title: "") { id } }"#
        let body = Data(JSONValue.object(["query": .string(query)]).bytes)
        let reply = try await transport.send(
            TransportRequest(
                method: "POST", url: server.url, headers: ["Content-Type": "application/json"], body: .data(body)))
        #expect(try JSONObject(parsing: reply.body)[path: "data.a.title"] == "Oats")
        #expect(try await titlesOnServer() == [])
    }

    @Test(arguments: [1, 2, 3]) func editsThatWereRolledBackGoAgainAlone(blank: Int) async throws {
        let store = try store("a")
        for id in 1...3 { try await store.save(Chore(id: id, title: "Old")) }
        try await store.sync()
        transport.counts.withValue { $0 = [] }
        for id in 1...3 { try await store.update(Chore.self, id: id) { $0.title = id == blank ? "" : "New" } }
        for _ in 0..<2 { try await store.sync() }

        let expected = (1...3).map { $0 == blank ? "Old" : "New" }
        #expect(transport.counts.current == [3, 1, 1])
        #expect(try await titlesOnServer() == expected)
        #expect(try await titles(in: store) == expected)
        #expect(try await store.issues().map(\.recordID) == [blank.recordID])
        #expect(try await store.issues().map(\.kind) == [.rejected])
        #expect(try await store.pendingWrites() == [])
    }

    @Test func aCreateThatWasRolledBackGoesAgain() async throws {
        let store = try store("a")
        try await store.save(Chore(id: 1, title: "Oats"))
        try await store.save(Chore(id: 2, title: ""))
        for _ in 0..<2 { try await store.sync() }
        #expect(transport.counts.current == [2, 1])
        #expect(try await titlesOnServer() == ["Oats"])
        #expect(try await store.find(Chore.self, id: 1)?.title == "Oats")
        #expect(try await store.issues().map(\.recordID) == [2])
    }

    @Test func aDeleteThatSharesAPassWithAFailureIsDelivered() async throws {
        let store = try store("a")
        for id in 1...2 { try await store.save(Chore(id: id, title: "Old \(id)")) }
        try await store.sync()
        try await store.delete(Chore.self, id: 1)
        try await store.update(Chore.self, id: 2) { $0.title = "" }
        for _ in 0..<2 { try await store.sync() }
        #expect(try await titlesOnServer() == ["Old 2"])
        #expect(try await titles(in: store) == ["Old 2"])
        #expect(try await store.issues().map(\.recordID) == [2])
    }
}
