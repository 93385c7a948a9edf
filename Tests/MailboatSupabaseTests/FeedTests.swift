import Foundation
import MailboatCore
import MailboatHTTP
import MailboatSupabase
import MailboatTesting
import TestSupport
import Testing

@Suite(.needsPostgres, .serialized, .timeLimit(.minutes(10))) struct FeedTests {
    @Test func sixWritersWithOpenTransactionsHaveNoRowSkipped() async throws {
        let world = try await World()
        let device = try await world.device(pageSize: 70)
        try await device.sync()
        let (writersLeft, passes) = (Locked(6), Locked(0))

        try await withThrowingTaskGroup(of: Void.self) { group in
            for writer in 0..<6 {
                group.addTask {
                    defer { writersLeft.withValue { $0 -= 1 } }
                    var random = SeededRandom(seed: UInt64(writer))
                    for batch in stride(from: writer, to: 400, by: 6) {
                        let session = "writer \(writer)"
                        try await world.sql("begin", session: session)
                        try await world.insert(25, prefix: "\(batch)-", session: session)
                        let seconds = Double.random(in: 0...0.02, using: &random)
                        try await world.sql("select pg_sleep(\(seconds)); commit", session: session)
                    }
                }
            }
            // The writers have 10,000 rows to insert, which is work and not only waiting.
            let deadline = Deadline(within: .seconds(300))
            while writersLeft.current > 0 {
                try deadline.check()
                try await device.sync()
                passes.withValue { $0 += 1 }
            }
            try await group.waitForAll()
        }
        try await device.sync()

        #expect(try await device.ids().count == 10_000)
        #expect(passes.current > 1)
        // A second listing would have hidden a row that the feed skipped.
        let bodies = try device.network.calls.compactMap(\.request?.body?.data).map { try JSONValue(parsing: $0) }
        let listings = bodies.count { $0["since"] == .null }
        #expect(listings == 1)
    }

    @Test func aSlowTransactionArrivesAndHoldsNothingUp() async throws {
        let world = try await World()
        let device = try await world.device()
        try await device.sync()
        try await world.sql("begin; savepoint inner_part", session: "slow")
        try await world.insert(1, prefix: "slow", session: "slow")
        try await world.insert(1, prefix: "quick")
        try await device.sync()
        #expect(try await device.ids() == ["quick1"])

        try await world.sql("commit", session: "slow")
        try await device.sync()
        #expect(try await device.ids() == ["quick1", "slow1"])
    }

    @Test(arguments: [true, false]) func aCommitBetweenPagesIsNotSkipped(isListing: Bool) async throws {
        let world = try await World()
        let backend = try await world.backend()
        let start = try await isListing ? nil : backend.pullAll().cursor
        try await world.sql("begin", session: "slow")
        try await world.insert(1, prefix: "a", session: "slow")
        try await world.insert(3)
        let first = try await backend.pull(PullRequest(collection: "notes", cursor: start, limit: 2))
        try await world.sql("update notes set title = 'Later' where id = 'n1'; commit", session: "slow")
        let second = try await backend.pull(PullRequest(collection: "notes", cursor: start, page: first.next))

        let later = try await backend.pullAll(since: first.cursor ?? second.cursor, limit: 1)
        #expect(second.records.map { $0["id"] } == ["n3"])
        #expect(later.records.map { $0["id"] } == ["a1", "n1"])
    }

    @Test(arguments: ["0", "1 microsecond"]) func rowsThatShareATimestampAllArrive(gap: String) async throws {
        let world = try await World()
        let (follower, newcomer) = try await (world.device(pageSize: 10), world.device(pageSize: 10))
        try await follower.sync()
        try await world.sql(
            """
            insert into notes (id, owner, updated_at)
            select n, '\(ada)', now() + n * interval '\(gap)' from generate_series(1, 25) n
            """)
        for device in [follower, newcomer] {
            device.network.clearLog()
            #expect(try await device.sync().pulled == 25)
            #expect(device.network.calls.count == 3)
        }
    }

    @Test func aRowCapIsNotTheEndOfTheData() async throws {
        let world = try await World()
        let (follower, newcomer) = try await (world.device(pageSize: 2000), world.device(pageSize: 2000))
        try await follower.sync()
        try await world.insert(2500)
        try await world.sql(
            "create function ids() returns setof text language sql as 'select id from notes'; notify pgrst")
        let capped = try await world.send("POST", "rest/v1/rpc/ids", as: ada, body: [:])
        #expect(capped.elements(at: [])?.count == 1000)

        for device in [follower, newcomer] { #expect(try await device.sync().pulled == 2500) }
    }

    @Test func largeRowsComeInSeveralRepliesAndNoneIsLost() async throws {
        let world = try await World()
        let backend = try await world.backend()
        let start = try await backend.pullAll().cursor
        try await world.insert(3)
        try await world.sql("update notes set title = repeat('x', 2200000)")

        #expect(try await backend.pull(PullRequest(collection: "notes")).records.count == 2)
        #expect(try await backend.pullAll().records.count == 3)
        #expect(try await backend.pullAll(since: start).records.count == 3)
        #expect(try await backend.read(ReadRequest(collection: "notes", ids: ["n1", "n2", "n3"])).count == 3)
        let edits = ["n1", "n2", "n3"].map { OutgoingMutation(.update, .string($0), ["count": 1]) }
        #expect(try await backend.push(edits).last == .notAttempted)
        #expect(try await world.sql("select count from notes where id = 'n3'") == ["0"])
    }

    @Test func aSyncWithNothingNewCostsOneRequestAScope() async throws {
        let world = try await World()
        let device = try await world.device(pageSize: 2)
        try await world.insert(5)
        try await device.store.subscribe(SyncScope<Note>("unread", parameters: ["count": 0]))
        try await device.sync()
        try await world.insert(5, prefix: "b", for: bob)
        device.network.clearLog()

        #expect(try await device.sync().pulled == 0)
        #expect(device.network.calls.count == 2)
    }

    @Test(arguments: [
        "delete from notes where id = 'n1'",
        "update notes set owner = '\(bob)' where id = 'n1'",
        "update notes set owner = null where id = 'n1'",
        "truncate notes; insert into notes (id, owner) values ('n2', '\(ada)')",
        "create policy hide on notes as restrictive using (id <> 'n1')",
        "alter table notes disable trigger user; delete from notes where id = 'n1'; alter table notes enable trigger user",
    ])
    func aRowThatIsNoLongerTheUsersLeavesTheDevice(statement: String) async throws {
        let world = try await World()
        let device = try await world.device()
        try await world.insert(2)
        try await device.sync()
        try await world.sql(statement)
        try await device.sync()
        #expect(try await device.ids() == ["n2"])
    }

    @Test func upsertsCascadesAndChangedIDsAreSeen() async throws {
        let world = try await World()
        try await world.insert(3)
        try await world.sql(
            """
            create table folders (id integer primary key);
            insert into folders values (1);
            alter table notes add folder integer references folders on delete cascade;
            update notes set folder = 1 where id = 'n3'
            """)
        let backend = try await world.backend()
        let start = try await backend.pullAll().cursor
        try await world.sql(
            """
            insert into notes (id, owner) values ('n1', '\(ada)'), ('n4', '\(ada)') on conflict (id) do update set count = 1;
            update notes set id = 'renamed' where id = 'n2';
            delete from folders
            """)
        let changes = try await backend.pullAll(since: start)
        #expect(changes.records.map { $0["id"] } == ["n1", "n4", "renamed"])
        #expect(changes.deleted == ["n2", "n3"])
    }

    @Test func pagesSkipNoIDWhateverTheLocaleSortsItAs() async throws {
        let world = try await World()
        #expect(try await world.sql("select 'a' < 'B'") == [PostgresCluster.usesICU ? "t" : "f"])
        let backend = try await world.backend()
        let start = try await backend.pullAll().cursor
        let ids = ["a", "A", "B", "b", "_c", "-d", "é", "e", "Z", "a b", "ab", "10", "9"]
        try await world.sql(
            "insert into notes (id, owner) select unnest(array['\(ids.joined(separator: "','"))']), '\(ada)'")
        for cursor in [nil, start] {
            let records = try await backend.pullAll(since: cursor, limit: 2).records
            #expect(records.compactMap { $0["id"]?.stringValue }.sorted() == ids.sorted())
        }
    }

    @Test func aNewColumnReachesRowsThatDidNotChange() async throws {
        struct Starred: OfflineRecord {
            var id: String
            var stars: Int?
            static let schema = RecordSchema<Starred>("notes")
        }
        let world = try await World()
        let device = try await world.device(ada, [Starred.self])
        try await world.insert(1)
        try await device.sync()
        try await world.sql("alter table notes add stars integer default 3")
        try await device.sync()
        #expect(try await device.store.find(Starred.self, id: "n1")?.stars == 3)
    }

    @Test func aThousandCitiesGoFromDeviceToDevice() async throws {
        let world = try await World()
        try await world.sql(SupabaseProject.citiesTable)
        try await world.track(TrackedTable("cities", owner: "owner"))
        try await world.project.expectCitiesToTravel(count: 1000, through: world.backend())
    }
}
