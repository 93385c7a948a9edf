import Foundation
import MailboatCore
import MailboatSupabase
import TestSupport
import Testing

@Suite(.needsPostgres, .serialized, .timeLimit(.minutes(10))) struct ColumnTests {
    private struct Sealed: OfflineRecord, Equatable {
        var id: String
        var seal: Data?
        var parts: [Data?]
        var stamp: Data
        static let schema = RecordSchema<Sealed>("notes")
    }

    private struct Measured: OfflineRecord, Equatable {
        var id: String
        var title: String
        var length: Int?
        var number: Int?
        static let schema = RecordSchema<Measured>("notes")
    }

    private let world: World

    init() async throws {
        world = try await World()
        try await world.sql(
            """
            create domain blob as bytea;
            alter table notes add seal bytea, add parts bytea[], add stamp blob,
              add length integer generated always as (length(title)) stored,
              add number integer generated always as identity
            """)
    }

    @Test func dataIsStoredAsItsBytesAndComesBackTheSame() async throws {
        let (writer, reader) = try await (world.device(ada, [Sealed.self]), world.device(ada, [Sealed.self]))
        // PostgreSQL breaks base64 into lines of 76 letters.
        var record = Sealed(id: "a", seal: Data(0...255), parts: [Data([0, 255]), nil, Data()], stamp: Data([7]))
        try await writer.store.save(record)
        try await writer.sync()
        let stored = "select concat_ws(' ', length(seal), encode(parts[1], 'hex'), encode(stamp, 'hex')) from notes"
        #expect(try await world.sql(stored) == ["256 00ff 07"])

        record.stamp = Data([8, 9])
        try await writer.store.save(record)
        for device in [writer, reader] {
            try await device.sync()
            #expect(try await device.store.find(Sealed.self, id: "a") == record)
            #expect(try await device.store.issues() == [])
        }
    }

    @Test func aBinaryColumnTakesBase64OrHexAndNothingElse() async throws {
        let backend = try await world.backend()
        let values: [JSONValue] = ["AP8=", #"\x00ff"#, .null, "not base64!", [0, 255]]
        let outcomes = try await backend.pushAll(
            values.enumerated().map { OutgoingMutation(.create, .string("n\($0)"), ["seal": $1]) })
        #expect(outcomes.map(\.kind) == ["accepted", "accepted", "accepted", "rejected", "rejected"])
        let page = try await backend.pull(PullRequest(collection: "notes", parameters: ["seal": "AP8="]))
        #expect(page.records.map { $0["id"] } == ["n0", "n1"])
    }

    @Test func aGoneEditCanBeRetriedDespiteGeneratedColumns() async throws {
        try await world.insert(1)
        let device = try await world.device(ada, [Measured.self])
        try await device.sync()
        try await world.sql("delete from notes")
        try await device.store.update(Measured.self, id: "n1") { $0.title = "Oats" }
        try await device.sync()
        let issues = try await device.store.issues()
        #expect(issues.map(\.kind) == [.gone])

        for issue in issues { try await device.store.retry(issue.id) }
        #expect(try await device.sync().pushed == 1)
        #expect(try await device.store.fetch(Measured.all) == [Measured(id: "n1", title: "Oats", length: 4, number: 2)])
    }

    @Test func aWriteThatMeansNothingWithoutAGeneratedColumnIsRejected() async throws {
        try await world.insert(1)
        try await world.sql(
            """
            create table events (id bigint generated always as identity primary key);
            grant select, insert, update, delete on events to authenticated
            """)
        try await world.track(TrackedTable("events"))
        let outcomes = try await world.backend().pushAll([
            .init(.update, "n1", ["length": 9]), .init(.create, 7, in: "events"),
            .init(.update, "n1", ["title": "Rye", "length": 9]),
        ])
        #expect(outcomes.map(\.kind) == ["rejected", "rejected", "accepted"])
        #expect(outcomes[2].record?["length"] == 3)
    }
}
