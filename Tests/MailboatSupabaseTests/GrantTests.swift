import Foundation
import MailboatCore
import MailboatSupabase
import TestSupport
import Testing

@Suite(.needsPostgres, .serialized, .timeLimit(.minutes(10))) struct GrantTests {
    @Test func theSetUpRefusesATableThatNobodyMayReadAndNamesTheGrant() async throws {
        let world = try await World(isSetUp: false)
        try await world.sql("create table news (id text primary key, secret text)")
        let advice = "grant select, insert, update, delete on public.news to authenticated;"
        #expect(await failure { try await world.track(TrackedTable("news")) }?.message.contains(advice) == true)
        try await world.sql("grant select (id) on news to authenticated")
        #expect(await failure { try await world.track(TrackedTable("news")) }?.message.contains(advice) == true)

        try await world.sql(advice)
        #expect(try await world.project.psql(SetUpScript.text(for: [TrackedTable("news")])) == "")
    }

    @Test func withOnlySelectWritesWaitForTheGrantThatIsNamed() async throws {
        let world = try await World(isSetUp: false)
        try await world.sql("revoke insert, update, delete on notes from authenticated")
        let advice = "grant insert, update, delete on public.notes to authenticated;"
        #expect(try await world.project.psql(SetUpScript.text(for: [World.notes])).contains(advice))
        try await world.insert(1)
        let device = try await world.device()
        try await device.store.save(Note(id: "a"))
        #expect(try await device.store.sync().failures.first?.message.contains(advice) == true)
        #expect(try await device.store.issues() == [])
        #expect(try await device.ids() == ["a", "n1"])

        try await world.sql(advice)
        #expect(try await device.sync().pushed == 1)
    }

    @Test func aKindOfWriteThatTheOwnerLeftOutIsRejectedByName() async throws {
        let world = try await World()
        try await world.insert(1)
        try await world.sql("revoke update, delete on notes from authenticated")
        try await world.sql("grant update (title) on notes to authenticated")
        let outcomes = try await world.backend().pushAll([
            .init(.create, "a"), .init(.update, "n1", ["title": "Oats"]), .init(.update, "n1", ["count": 1]),
            .init(.delete, "n1"),
        ])
        #expect(outcomes.map(\.kind) == ["accepted", "accepted", "rejected", "rejected"])
        #expect(outcomes[3].reason.contains("grant delete on public.notes to authenticated;"))
    }

    @Test func aSelectThatWasRevokedLaterIsNamedAndRejectsNothing() async throws {
        let world = try await World()
        try await world.sql("revoke select on notes from authenticated")
        let backend = try await world.backend()
        let outcome = try await backend.push([.init(.create, "a")])[0]
        #expect(outcome.kind == "failed")
        let messages = await [
            outcome.reason, failure { try await backend.pullAll() }?.message,
            failure { try await backend.read(ReadRequest(collection: "notes", ids: ["a"])) }?.message,
        ]
        for message in messages { #expect(message?.contains("grant select on public.notes to authenticated;") == true) }
        #expect(try await world.sql("select id from notes") == [])
    }
}
