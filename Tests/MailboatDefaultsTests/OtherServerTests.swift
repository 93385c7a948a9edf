import Foundation
import Mailboat
import MailboatTesting
import TestSupport
import Testing

@Suite struct OtherServerTests {
    private let world: World
    private let staging: Front
    private let production: Front

    /// The delete of record 7 waits for staging, and production has an unrelated record 7.
    init() async throws {
        world = try World()
        staging = Front(world)
        production = Front(world)
        staging.server.put(try Note(id: 7).json, in: "notes")
        production.server.put(try Note(id: 7).json, in: "notes")
        let store = try open(staging, "https://staging.invalid")
        try await store.sync()
        try await store.delete(Note.self, id: 7)
        try await store.save(Note(id: 8))
        try await store.close()
    }

    private func open(_ front: Front, _ address: String, _ configure: (inout StoreOptions) -> Void = { _ in }) throws
        -> OfflineStore
    {
        try world.store("a", [Note.self], backend: front.backend(address), configure: configure)
    }

    private func ids(on front: Front) -> [Int64] {
        front.server.records(in: "notes").compactMap { $0["id"]?.integerValue }.sorted()
    }

    @Test(arguments: [true, false]) func writesForAnotherOriginWaitBehindOneIssue(retries: Bool) async throws {
        let store = try open(production, "https://api.invalid")
        try await store.save(Note(id: 9))
        try await store.sync()
        #expect(ids(on: production) == [7, 9])
        let issues = try await store.issues()
        try #require(issues.map(\.kind) == [.otherServer])
        #expect(issues[0].reason.contains("staging.invalid"))

        try await retries ? store.retry(issues[0].id) : store.discard(issues[0].id)
        try await store.sync()
        #expect(ids(on: production) == (retries ? [8, 9] : [7, 9]))
        #expect(try await store.issues() == [])
        #expect(try await store.pendingWrites() == [])
    }

    @Test func anEditOfACopyFromTheOldServerIsForThatServer() async throws {
        staging.server.put(try Note(id: 1, title: "Test").json, in: "notes")
        production.server.put(try Note(id: 1, title: "Real").json, in: "notes")
        production.server.put(try Note(id: 8, title: "Real").json, in: "notes")
        try await open(staging, "https://staging.invalid").sync()
        let store = try open(production, "https://api.invalid")
        try await store.update(Note.self, id: 1) { $0.done = true }
        try await store.sync()
        #expect(production.writes.isEmpty)
        #expect(try await store.issues().map(\.kind) == [.otherServer])

        try await store.update(Note.self, id: 8) { $0.done = true }
        #expect(try await store.sync().pushed == 1)
    }

    @Test func theyGoWhenTheAppIsBackAtTheirServer() async throws {
        let away = try open(production, "https://api.invalid")
        try await away.sync()
        try await away.close()
        try await open(staging, "https://staging.invalid").sync()
        #expect(ids(on: staging) == [8])
        #expect(production.writes.isEmpty)
    }

    @Test func aDeclaredMoveHoldsNothing() async throws {
        let former = try #require(URL(string: "https://staging.invalid/api"))
        let store = try open(staging, "https://api.invalid") { $0.formerServers = [former] }
        #expect(try await store.sync().pushed == 2)
    }
}
