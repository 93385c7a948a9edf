import Foundation
import MailboatCore
import MailboatHTTP
import MailboatSupabase
import MailboatTesting
import TestSupport
import Testing

@Suite(.needsPostgres, .serialized, .timeLimit(.minutes(10))) struct SetUpTests {
    @Test func runningItAgainChangesNothing() async throws {
        let world = try await World(isSetUp: false)
        let columns = "select attname from pg_attribute where attrelid = 'notes'::regclass order by attnum"
        let before = try await world.sql(columns)
        try await world.insert(2)
        try await world.track(World.notes)
        let backend = try await world.backend()
        let listing = try await backend.pullAll()
        #expect(listing.records.count == 2)
        let write = OutgoingMutation(.update, "n1", ["count": 1], version: listing.records.first?.version)
        let answer = try await backend.push([write])

        // It does not even wait for a writer.
        try await world.sql("begin; insert into notes (id) values ('ownerless')", session: "writer")
        try await world.project.psql("set lock_timeout = '5s';\n" + SetUpScript.text(for: [World.notes]))
        try await world.sql("commit", session: "writer")

        #expect(try await world.sql(columns) == before)
        #expect(try await backend.pullAll(since: listing.cursor).records.map { $0["id"] } == ["n1"])
        #expect(try await backend.push([write]) == answer)
    }

    @Test(arguments: [
        "", "drop trigger mailboat_update on notes", "alter table notes disable trigger mailboat_insert",
        "alter table notes rename owner to author",
    ])
    func aTableWithoutItNamesTheCommandAndLosesNothing(damage: String) async throws {
        let world = try await World(isSetUp: !damage.isEmpty)
        if !damage.isEmpty { try await world.sql(damage) }
        let device = try await world.device()
        try await device.store.save(Note(id: "a"))
        #expect(await failure { try await device.store.sync() }?.message.contains("mailboat sql --table notes") == true)
        try await world.sql("insert into notes values ('b', '\(ada)')")

        try await world.track(TrackedTable("notes", owner: damage.contains("author") ? "author" : "owner"))
        #expect(try await device.sync().pushed == 1)
        #expect(try await device.ids() == ["a", "b"])
    }

    @Test func aTableThatCannotBeSyncedIsRefusedAndNothingIsInstalled() async throws {
        let world = try await World(isSetUp: false)
        try await world.sql(
            """
            create table pair (a integer, b integer, primary key (a, b));
            create table open (id integer primary key, owner uuid);
            create table split (id integer primary key) partition by range (id);
            create view seen as table notes
            """)
        let cases = [
            (TrackedTable("absent"), "no table absent"), (TrackedTable("pair"), "primary key of one column"),
            (TrackedTable("open", owner: "owner"), "Enable row-level security"), (TrackedTable("split"), "partitioned"),
            (TrackedTable("seen"), "is a view"), (TrackedTable("notes", owner: "author"), "no column author"),
            (TrackedTable(String(repeating: "n", count: 64)), "63 bytes"), (TrackedTable("a\u{0}"), "U+0000"),
        ]
        for (table, words) in cases {
            #expect(await failure { try await world.track(World.notes, table) }?.message.contains(words) == true)
        }
        #expect(try await world.sql("select to_regnamespace('mailboat')") == ["null"])
    }

    @Test func aMistakeInAScopeIsNamed() async throws {
        let world = try await World()
        defer { withExtendedLifetime(world) {} }
        let backend = try await world.backend()
        let cases = [
            (PullRequest(collection: "notes", idKey: "title"), "primary key of notes is id"),
            (PullRequest(collection: "notes", parameters: ["colour": "red"]), "no column colour"),
            (PullRequest(collection: "notes", parameters: ["count": "many"]), "does not fit its column"),
            (PullRequest(collection: "notes", isFeed: true), "cannot be a feed"),
            (PullRequest(collection: "notes", cursor: "nonsense"), "no longer knows the cursor"),
        ]
        for (request, words) in cases {
            #expect(await failure { try await backend.pull(request) }?.message.contains(words) == true)
        }
    }

    @Test func aScopesParametersFilterByValueChoiceNullOrElement() async throws {
        let world = try await World()
        try await world.insert(3)
        try await world.sql(
            """
            alter table notes add tags text[];
            update notes set title = 'it''s', count = 1, tags = '{x,y}' where id = 'n1';
            update notes set count = 2, tags = '{}' where id = 'n2'
            """)
        let backend = try await world.backend()
        let cases: [(JSONObject, [JSONValue?])] = [
            (["title": "it's"], ["n1"]), (["count": [0, 2]], ["n2", "n3"]), (["tags": "y"], ["n1"]),
            (["tags": .null], ["n3"]), (["count": []], []), (["title": "", "count": 2], ["n2"]),
        ]
        for (parameters, ids) in cases {
            let page = try await backend.pull(PullRequest(collection: "notes", parameters: parameters))
            #expect(page.records.map { $0["id"] } == ids)
        }
    }

    @Test(arguments: [
        #"x"; drop table notes; --"#, "x'); drop table notes; --", "$$; drop table notes; $$", #"%s %1$I $1 \' :a"#,
        "a\n\\q\r🛶 É", "t", "select", "new_rows", "wanted", "given", "a.b",
    ])
    func aHostileNameStaysAName(name: String) async throws {
        let world = try await World()
        try await world.insert(1)
        let (key, owner, team, members) = (name, name + "1", name + "2", name + "3")
        let (table, user) = (quoted(name), quoted(owner))
        try await world.sql(
            """
            create table \(table) (\(quoted(key)) text primary key, \(user) uuid default auth.uid(), \(quoted(team)) text);
            grant select, insert, update, delete on \(table) to authenticated;
            alter table \(table) enable row level security;
            create policy everyone on \(table) using (true);
            create table \(quoted(members)) as select '\(ada)'::uuid as \(user), 'red' as \(quoted(team))
            """)
        try await world.track(
            TrackedTable(
                name, owner: owner, team: .init(column: team, members: members, membersTeam: team, membersUser: owner)))
        let backend = try await world.backend()
        let id = JSONValue.string(name)
        func push(_ operation: PushOperation, _ changes: JSONObject) async throws -> String {
            var write = OutgoingMutation(operation, id, changes, in: name)
            write.idKey = key
            return try await backend.push([write])[0].kind
        }
        var request = PullRequest(collection: name, idKey: key, parameters: [team: "red", key: id])

        #expect(try await push(.create, [team: id]) == "accepted")
        #expect(try await push(.update, [team: "red"]) == "accepted")
        #expect(try await push(.update, [name + "4": "no such column"]) == "rejected")
        let listing = try await backend.pull(request)
        #expect(listing.records.map { $0[key] } == [id])
        #expect(try await backend.read(ReadRequest(collection: name, idKey: key, ids: [id])) == listing.records)
        #expect(try await push(.delete, [:]) == "accepted")
        request.cursor = listing.cursor
        #expect(try await backend.pull(request).deleted == [id])
        #expect(try await world.sql("select id from notes") == ["n1"])
    }

    private func quoted(_ name: String) -> String { "\"" + name.replacingOccurrences(of: "\"", with: "\"\"") + "\"" }

    /// Supabase's linter warns of any that does not.
    @Test(arguments: [false, true]) func everyFunctionFixesItsSearchPath(isUpgrade: Bool) async throws {
        let world = try await World(isSetUp: false)
        if isUpgrade { try await world.project.setUpAsFirstRelease() }
        try await world.track(World.notes)
        let loose = try await world.sql(
            """
            select proname from pg_proc where (pronamespace = 'mailboat'::regnamespace or proname ^@ 'mailboat_')
              and not exists (
                select from unnest(proconfig) setting
                where setting = 'search_path=pg_catalog, pg_temp'
                  or (setting = 'search_path=public, extensions' and not prosecdef))
            """)
        #expect(loose == [])
    }

    @Test func theAppsTriggersAndTypesKeepTheirSearchPath() async throws {
        let world = try await World()
        try await world.sql(
            """
            create schema gis;
            grant usage on schema gis to authenticated;
            create function public.one() returns integer language sql as 'select 1';
            create function extensions.two() returns integer language sql as 'select 2';
            create function gis.four() returns integer language sql as 'select 4';
            create type mood as enum ('calm');
            alter table notes add mood mood;
            create function tally() returns trigger language plpgsql as $$ begin
              new.count := one() + two();
              if new.id = 'far' then new.count := four(); end if;
              return new;
            end $$;
            create trigger tally before insert on notes for each row execute function tally()
            """)
        let backend = try await world.backend()
        let writes = [OutgoingMutation(.create, "near", ["mood": "calm"]), OutgoingMutation(.create, "far")]
        #expect(try await backend.pushAll(writes).map(\.kind) == ["accepted", "failed"])
        let calm = try await backend.pull(PullRequest(collection: "notes", parameters: ["mood": "calm"]))
        #expect(calm.records.map { $0["count"] } == [3])

        try await world.sql("alter function mailboat_push set search_path = public, extensions, gis")
        for _ in 1...2 { try await world.track(World.notes) }
        #expect(try await backend.pushAll(writes).map { $0.record?["count"] } == [3, 4])
    }

    @Test func itDoesNotReplaceANewerSetUp() async throws {
        let world = try await World()
        try await world.sql("update mailboat.format set version = version + 1")
        let error = await #expect(throws: (any Error).self) {
            try await world.project.psql(SetUpScript.text(for: [World.notes]))
        }
        #expect(String(describing: error).contains("set up by a newer Mailboat"))
    }
}
