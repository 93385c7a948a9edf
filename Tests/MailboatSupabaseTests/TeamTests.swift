import Foundation
import MailboatCore
import MailboatHTTP
import MailboatSupabase
import MailboatTesting
import TestSupport
import Testing

@Suite(.needsPostgres, .serialized, .timeLimit(.minutes(10))) struct TeamTests {
    private struct Listing: OfflineRecord {
        var id: String
        var teamID: UUID?

        static let schema = RecordSchema<Listing>(
            "listings", sync: .scopes, coding: .snakeCase(), fields: [.field(\.teamID, "team_id")])
        static let everything = SyncScope<Listing>("everything")
        static func team(_ id: UUID) -> SyncScope<Listing> {
            SyncScope("team", parameters: ["team_id": .string(id.uuidString)])
        }
    }

    private let red = UUID()
    private let blue = UUID()
    private let world: World

    /// Ada is in the red team and Bob in both. Neither may read the table of members.
    init() async throws {
        world = try await World()
        try await world.sql(
            """
            create table members (team uuid, member uuid);
            alter table members enable row level security;
            create function my_teams() returns setof uuid language sql stable security definer
              as 'select team from members where member = auth.uid()';
            create table listings (id text primary key, team_id uuid, author uuid default auth.uid());
            grant select, insert, update, delete on listings to authenticated;
            alter table listings enable row level security;
            create policy shared on listings using (author = auth.uid() or team_id in (select my_teams()));
            insert into members values ('\(red)', '\(ada)'), ('\(red)', '\(bob)'), ('\(blue)', '\(bob)');
            insert into listings values ('red', '\(red)'), ('blue', '\(blue)');
            """)
        let team = TrackedTable.Team(column: "team_id", members: "members", membersTeam: "team", membersUser: "member")
        try await world.track(TrackedTable("listings", owner: "author", team: team))
    }

    private func device(_ user: UUID, keeping scope: SyncScope<Listing> = Listing.everything) async throws -> Device {
        let device = try await world.device(user, [Listing.self])
        try await device.store.subscribe(scope)
        try await device.sync()
        return device
    }

    private func synced(_ device: Device) async throws -> [String] {
        try await device.sync()
        return try await device.store.fetch(Listing.all).map(\.id).sorted()
    }

    @Test func aTeamsRowsReachItsMembersAndNobodyElse() async throws {
        let (adas, bobs) = try await (device(ada), device(bob))
        for listing in [Listing(id: "new red", teamID: red), Listing(id: "new blue", teamID: blue), Listing(id: "own")]
        {
            try await bobs.store.save(listing)
        }
        #expect(try await synced(bobs) == ["blue", "new blue", "new red", "own", "red"])
        #expect(try await synced(adas) == ["new red", "red"])

        let backend = try await world.backend(ada)
        let start = try await backend.pullAll("listings").cursor
        try await world.sql("delete from listings")
        #expect(try await backend.pullAll("listings", since: start).deleted == ["new red", "red"])
    }

    @Test func joiningBringsOldRowsAndLeavingTakesThemAway() async throws {
        let adas = try await device(ada)
        #expect(try await synced(adas) == ["red"])
        try await world.sql("update members set team = '\(blue)' where member = '\(ada)'")
        #expect(try await synced(adas) == ["blue"])
    }

    @Test func anEditOutlivesTheAccessThatItNeeded() async throws {
        let adas = try await device(ada)
        try await adas.store.update(Listing.self, id: "red") { $0.teamID = nil }
        try await world.sql("delete from members where member = '\(ada)'")
        #expect(try await synced(adas) == [])
        #expect(try await adas.store.issues().map(\.kind) == [.gone])
    }

    @Test func aRowThatMovesBetweenTeamsMovesBetweenScopes() async throws {
        let (reds, blues) = try await (
            device(bob, keeping: Listing.team(red)), device(bob, keeping: Listing.team(blue))
        )
        let outsider = try await device(ada, keeping: Listing.team(blue))
        #expect(try await synced(reds) == ["red"])
        try await world.sql("update listings set team_id = '\(blue)'")
        #expect(try await synced(reds) == [])
        #expect(try await synced(blues) == ["blue", "red"])
        #expect(try await synced(outsider) == [])
    }

    @Test func joiningOneTeamDoesNotListAnothersScopeAfresh() async throws {
        let reds = try await device(ada, keeping: Listing.team(red))
        try await world.sql("insert into members values ('\(blue)', '\(ada)')")
        reds.network.clearLog()
        try await reds.sync()
        #expect(reds.network.calls.count == 1)
    }

    @Test func accessThatOnlyAPolicyKnowsOfFollowsARelisting() async throws {
        try await world.sql(
            """
            create table banned (id text);
            grant select on banned to authenticated;
            create policy banned on listings as restrictive using (id not in (table banned))
            """)
        let bobs = try await device(bob)
        try await world.sql("insert into banned values ('red')")
        #expect(try await synced(bobs) == ["blue", "red"])
        try await world.sql("select mailboat.relist('listings')")
        #expect(try await synced(bobs) == ["blue"])
    }

    @Test func aChangeWithinAMembershipThatAPolicyReadsIsNoticed() async throws {
        try await world.sql(
            """
            alter table members add status text default 'invited';
            create or replace function my_teams() returns setof uuid language sql stable security definer
              as $$ select team from members where member = auth.uid() and status = 'active' $$
            """)
        let adas = try await device(ada)
        #expect(try await synced(adas) == [])
        try await world.sql("update members set status = 'active' where member = '\(ada)'")
        #expect(try await synced(adas) == ["red"])

        try await world.sql("update members set status = 'active' where member = '\(bob)'")
        #expect(try await adas.sync().pulled == 0)
        try await world.sql("update members set status = 'suspended'")
        #expect(try await synced(adas) == [])
    }
}
