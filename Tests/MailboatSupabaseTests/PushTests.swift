import Foundation
import MailboatCore
import MailboatHTTP
import MailboatSupabase
import MailboatTesting
import TestSupport
import Testing

@Suite(.needsPostgres, .serialized, .timeLimit(.minutes(10))) struct PushTests {
    /// Sends every push twice at once, and answers with either reply.
    private struct Doubling: HTTPTransport {
        let transports = [SessionTransport(), SessionTransport()]

        func send(_ request: TransportRequest) async throws -> TransportResponse {
            guard request.url.lastPathComponent == "mailboat_push" else { return try await transports[0].send(request) }
            async let first = transports[0].send(request)
            async let second = transports[1].send(request)
            let replies = try await [first, second]
            let answers = replies.map { $0.elements(at: ["answers"]) ?? [] }
            let agree = zip(answers[0], answers[1]).allSatisfy { $0 == $1 }
            #expect(agree)
            #expect(replies.map(\.status) == [200, 200])
            return replies[1]
        }
    }

    private struct Event: OfflineRecord {
        var id: Int
        var name: String
        static let schema = RecordSchema<Event>("events", ids: .server)
    }

    @Test func everyPushSentTwiceAtOnceAppliesOnce() async throws {
        let world = try await World()
        try await world.insert(1)
        try await world.sql(
            """
            create table events (id bigint generated always as identity primary key, name text);
            grant select, insert, update, delete on events to authenticated;
            create function linger() returns trigger language plpgsql as 'begin perform pg_sleep(0.02); return new; end';
            create trigger linger before insert on events for each row execute function linger();
            """)
        try await world.track(TrackedTable("events"))
        try await withThrowingTaskGroup(of: Void.self) { group in
            for device in 0..<3 {
                group.addTask {
                    let store = try await world.store(world.backend(transport: Doubling()), [Note.self, Event.self])
                    try await store.sync()
                    for round in 0..<10 {
                        try await store.update(Note.self, id: "n1") { $0.count += 1 }
                        try await store.create { Event(id: $0, name: "\(device)/\(round)") }
                        try await store.save(Note(id: "\(device)/\(round)"))
                        if round > 0 { try await store.delete(Note.self, id: "\(device)/\(round - 1)") }
                        try await until {
                            try await store.sync()
                            return try await store.status().pendingCount == 0
                        }
                    }
                    #expect(try await store.issues() == [])
                }
            }
            try await group.waitForAll()
        }
        #expect(
            try await world.sql("select id || ':' || count from notes order by id") == [
                "0/9:0", "1/9:0", "2/9:0", "n1:30",
            ])
        #expect(try await world.sql("select count(*) || '/' || count(distinct name) from events") == ["30/30"])
    }

    @Test func aLostReplyIsReplayedEvenAfterTheRowWasDeleted() async throws {
        let world = try await World()
        let device = try await world.device()
        try await device.store.save(Note(id: "a"))
        device.network.loseNextReply()
        _ = await failure { try await device.store.sync() }
        #expect(try await world.sql("delete from notes returning id") == ["a"])

        try await device.sync()
        #expect(try await world.sql("select id from notes") == [])
        #expect(try await device.ids() == [])
        #expect(try await device.store.issues() == [])
    }

    @Test func batchesInOppositeOrdersDoNotDeadlock() async throws {
        let world = try await World()
        try await world.insert(20)
        try await world.sql(
            """
            create function linger() returns trigger language plpgsql as 'begin perform pg_sleep(0.01); return new; end';
            create trigger linger before update on notes for each row execute function linger();
            """)
        let (one, other) = try await (world.backend(), world.backend())
        for round in 1...3 {
            let batches = (0..<2).map { _ in
                (1...20).map { OutgoingMutation(.update, .string("n\($0)"), ["count": .integer(Int64(round))]) }
            }
            async let forward = one.pushAll(batches[0])
            async let backward = other.pushAll(batches[1].reversed())
            let kinds = try await Set((forward + backward).map(\.kind))
            #expect(kinds == ["accepted"])
        }
    }

    @Test func eachWriteOfABatchGetsItsOwnAnswer() async throws {
        let world = try await World()
        try await world.insert(2)
        try await world.sql(
            """
            alter table notes add parent text references notes deferrable initially deferred, add code varchar(2) unique;
            create function refuse() returns trigger language plpgsql as $$ begin raise 'No shouting.'; end $$;
            create trigger refuse before insert on notes for each row when (new.title = 'HI') execute function refuse();
            """)
        let cases: [(write: OutgoingMutation, kind: String, reason: String)] = [
            (.init(.create, "a", ["code": "x"]), "accepted", ""),
            (.init(.create, "b", ["count": -1]), "rejected", "notes_count_check"),
            (.init(.create, "c", ["title": .null]), "rejected", "not-null"),
            (.init(.create, "d", ["count": "secret"]), "rejected", "integer: (a value)"),
            (.init(.create, "e", ["title": "\u{0}"]), "rejected", "Unicode"),
            (.init(.create, "f", ["parent": "nobody"]), "rejected", "foreign key"),
            (.init(.create, "g", ["code": "x"]), "rejected", "unique"),
            (.init(.create, "h", ["code": "xyz"]), "rejected", "too long"),
            (.init(.create, "i", ["colour": "red"]), "rejected", "no column colour"),
            (.init(.create, "j", ["title": "HI"]), "rejected", "No shouting."),
            (.init(.create, "\u{0}"), "rejected", "Unicode"),
            (.init(.create, "n1"), "conflict", ""),
            (.init(.update, "n2", ["count": 1], version: "old"), "conflict", ""),
            (.init(.update, "absent", ["count": 1]), "gone", ""),
            (.init(.create, "k", in: "untracked"), "failed", "mailboat sql --table untracked"),
            (.init(.create, "z"), "accepted", ""),
        ]
        let outcomes = try await world.backend().pushAll(cases.map(\.write))
        #expect(outcomes.map(\.kind) == cases.map(\.kind))
        for (outcome, expected) in zip(outcomes, cases) where !expected.reason.isEmpty {
            #expect(outcome.reason.contains(expected.reason))
        }
        #expect(try await world.sql("select id from notes where count = 0 order by id") == ["a", "n1", "n2", "z"])
    }

    @Test func aWriteThatAPolicyFiltersOutIsNotCountedAsSent() async throws {
        let world = try await World()
        try await world.insert(3)
        try await world.sql(
            """
            create policy frozen on notes as restrictive for update using (id <> 'n1');
            create policy kept on notes as restrictive for delete using (id <> 'n2');
            """)
        let device = try await world.device()
        try await device.sync()
        try await device.store.update(Note.self, id: "n1") { $0.title = "Refused" }
        try await device.store.delete(Note.self, id: "n2")
        try await device.store.update(Note.self, id: "n3") { $0.title = "Taken" }

        #expect(try await device.sync().pushed == 1)
        let issues = try await device.store.issues()
        #expect(issues.map(\.kind) == [.rejected, .rejected])
        #expect(issues.first?.fields == ["title": "Refused"])
        #expect(try await world.sql("select title from notes order by id") == ["", "", "Taken"])
        #expect(try await device.ids() == ["n1", "n2", "n3"])
    }

    @Test func aDeleteThatATriggerMakesSoftIsDelivered() async throws {
        let world = try await World()
        try await world.insert(2)
        try await world.sql(
            """
            create function bin() returns trigger language plpgsql as $$
              begin update notes set title = 'Binned' where id = old.id; return null; end $$;
            create trigger bin before delete on notes for each row execute function bin();
            """)
        let device = try await world.device()
        try await device.sync()
        try await device.store.delete(Note.self, id: "n1")
        #expect(try await device.sync().pushed == 1)
        #expect(try await device.store.find(Note.self, id: "n1")?.title == "Binned")
        #expect(try await world.backend().push([.init(.delete, "n2", version: "old")]).map(\.kind) == ["conflict"])
    }

    @Test(arguments: ["deadlock_detected", "query_canceled"]) func aPassingFailureRejectsNothing(error: String)
        async throws
    {
        let world = try await World()
        try await world.sql(
            """
            create function fail() returns trigger language plpgsql as 'begin raise \(error); end';
            create trigger fail before insert on notes for each row execute function fail();
            """)
        let device = try await world.device()
        try await device.store.save(Note(id: "a"))
        #expect(try await device.store.sync().failures.map(\.code) == [.serverUnavailable])
        try await world.sql("drop trigger fail on notes")
        #expect(try await device.sync().pushed == 1)
    }

    @Test func aLockedRowFailsOnlyItsOwnWriteAndOnlyForNow() async throws {
        let world = try await World()
        try await world.insert(2)
        let backend = try await world.backend()
        let batch = ["n1", "n2"].map { OutgoingMutation(.update, .string($0), ["count": 1]) }
        try await world.sql("begin; select id from notes where id = 'n1' for update", session: "other")
        #expect(try await backend.pushAll(batch).map(\.kind) == ["failed", "accepted"])
        try await world.sql("commit", session: "other")
        #expect(try await backend.pushAll(batch).map(\.kind) == ["accepted", "accepted"])
    }

    @Test func aSlowBatchStopsBeforeTheStatementTimesOut() async throws {
        let world = try await World()
        try await world.sql(
            """
            create function linger() returns trigger language plpgsql as 'begin perform pg_sleep(1); return new; end';
            create trigger linger before insert on notes for each row execute function linger();
            """)
        let outcomes = try await world.backend().push((1...10).map { OutgoingMutation(.create, .string("n\($0)")) })
        let accepted = outcomes.count { $0.kind == "accepted" }
        #expect((1...3).contains(accepted))
        #expect(outcomes.last == .notAttempted)
        #expect(try await world.sql("select count(*) from notes") == [String(accepted)])
    }

    @Test func aWriteThatIsTooLargeIsSetAsideAlone() async throws {
        let device = try await World().device()
        try await device.store.save(Note(id: "large", title: String(repeating: "x", count: 9 << 20)))
        try await device.store.save(Note(id: "small"))
        try await device.sync()
        #expect(try await device.store.issues().map(\.recordID) == ["large"])
        #expect(try await device.world.sql("select id from notes") == ["small"])
    }

    @Test func valuesComeBackAsTheyWereSent() async throws {
        let world = try await World()
        try await world.sql(
            """
            create table kinds (
              id bigint primary key, exact numeric, inexact double precision, at timestamptz, tags text[], extra jsonb,
              word jsonb, cleared text default 'default', untouched text default 'default');
            grant select, insert, update, delete on kinds to authenticated;
            """)
        try await world.track(TrackedTable("kinds"))
        let fields = try JSONObject(
            parsing: #"""
                {"id": 9007199254740993, "exact": 0.1234567890123456789012345, "inexact": 0.30000000000000004,
                 "at": "2024-02-29T12:00:00.123456+00:00", "tags": ["a,b", "\"", "NULL", "🛶"],
                 "extra": {"max": 9223372036854775807, "list": [null]}, "word": "{}", "cleared": null}
                """#)
        let backend = try await world.backend()
        _ = try await backend.push([OutgoingMutation(.create, 9_007_199_254_740_993, fields, in: "kinds")])
        let found = try await backend.read(
            ReadRequest(collection: "kinds", ids: ["no number", 9_007_199_254_740_993, 1]))
        let rows = try found.map { try JSONObject(parsing: $0.json) }
        #expect(rows == [fields.merging(["untouched": "default"])])
    }

    @Test func aRowThatChangedAndChangedBackHasANewVersion() async throws {
        let world = try await World()
        let backend = try await world.backend()
        let version = try await backend.push([OutgoingMutation(.create, "a")])[0].record?.version
        try await world.sql("update notes set count = 1; update notes set count = 0")
        let outcomes = try await backend.push([OutgoingMutation(.delete, "a", version: version)])
        #expect(outcomes.map(\.kind) == ["conflict"])
    }
}
