import Foundation
import MailboatCore
import MailboatCouchDB
import MailboatHTTP
import MailboatTesting
import TestSupport
import Testing

private struct Tally: OfflineRecord, Equatable {
    var id: Int
    var count = 0
    var marks: [String] = []

    static let schema = RecordSchema<Tally>(
        "tallies", fields: [.field(\.count, "count", merge: .counter), .field(\.marks, "marks", merge: .set)])
}

/// Holds each write briefly for another device's, so that the two reach their nodes together.
private final class StartingGate: HTTPTransport {
    private let transport = SessionTransport()
    private let waiting = Locked<Task<Void?, Never>?>(nil)

    func send(_ request: TransportRequest) async throws -> TransportResponse {
        if request.url.lastPathComponent == "_bulk_docs" {
            let own = Task { try? await Task.sleep(for: .milliseconds(200)) }
            let other = waiting.withValue { waiting in
                defer { waiting = waiting == nil ? own : nil }
                return waiting
            }
            if let other { other.cancel() } else { await own.value }
            waiting.withValue { if $0 == own { $0 = nil } }
        }
        return try await transport.send(request)
    }
}

@Suite(
    .enabled(if: ProcessInfo.processInfo.environment["MAILBOAT_SOAK"] != nil), .needsCouchDB, .serialized,
    .timeLimit(.minutes(30)))
struct CouchDBSoakTests {
    private static let tallyCount = 10

    @Test func everyCityReachesAnotherDevice() async throws {
        let database = try await ScratchDatabase()
        let backend = try CouchDBBackend(database: database.url())
        let a = try database.device([GeoCity.self], backend: backend)
        let b = try database.device([GeoCity.self], backend: backend)
        let cities = try await GeoCity.save(in: a)
        #expect(try await a.sync().pushed == 34_006)
        #expect(try await b.sync().pulled == 34_006)
        let arrived = try await GeoCity.all(in: b) == cities
        #expect(arrived)
    }

    @Test func noEditIsLostWhenDevicesRaceOnAClusterThatLosesNodes() async throws {
        let cluster = try await CouchDBServer(nodes: 3)
        let database = try await ScratchDatabase(on: cluster)
        let gate = StartingGate()
        let devices = try (0..<3).map {
            try database.device(
                [Tally.self], backend: CouchDBBackend(database: database.url(node: $0), transport: gate))
        }
        let racers = Array(devices.prefix(2))
        for id in 1...Self.tallyCount { try await racers[0].save(Tally(id: id)) }
        _ = try await settle(devices, on: database)

        var marks = try await race(racers, named: "all up") {}
        marks += try await race(racers, named: "third killed") { try await cluster.stop(node: 2) }
        marks += try await race(racers, named: "third restarted") { try await cluster.start(node: 2) }
        marks += try await race(racers, named: "own killed") { try await cluster.stop(node: 1) }
        // Now writes reach one copy only. Then the other device's node comes back, alone and without them.
        marks += try await race(racers, named: "two down") { try await cluster.stop(node: 2) }
        marks += try await race(racers, named: "split") {
            try await cluster.stop(node: 0)
            try await cluster.start(node: 1)
        }
        marks += try await race(racers, named: "healed") { for node in [0, 2] { try await cluster.start(node: node) } }

        let tallies = try await settle(devices, on: database)
        let issues = try await racers[0].issues() + racers[1].issues()
        #expect(issues.allSatisfy { $0.kind == .outcomeUnknown })
        for tally in tallies {
            // A write whose answer a dying node swallowed is either in the record or listed.
            let listed = issues.filter { $0.recordID == tally.id.recordID }
                .flatMap { $0.fields["marks"]?.arrayValue ?? [] }.compactMap(\.stringValue)
            #expect(Set(marks).subtracting(tally.marks).subtracting(listed).isEmpty)
            #expect(tally.count == tally.marks.count)
        }
        #expect(tallies.count == Self.tallyCount)
        let merges = try await deletedBranchCount(in: database)
        #expect(merges > Self.tallyCount, "Only the split left conflicts, so no writes really raced.")
        print("\(marks.count * tallies.count) edits, \(merges) branches merged, \(issues.count) of unknown outcome")

        let report = try await ConformanceSuite(collection: "notes").run(on: CouchDBBackend(database: database.url()))
        #expect(report.passed, "\(report)")
    }

    /// Both devices mark every tally and sync at the same moment, round after round, while `event` happens.
    private func race(_ devices: [OfflineStore], named name: String, event: @escaping @Sendable () async throws -> Void)
        async throws -> [String]
    {
        var marks: [String] = []
        var happening: Task<Void, any Error>?
        for round in 0..<12 {
            if round == 8 { try await happening?.value }
            for (index, device) in devices.enumerated() {
                let mark = "\(name) \(round) \(index)"
                marks.append(mark)
                for id in 1...Self.tallyCount {
                    try await device.update(Tally.self, id: id) {
                        ($0.count, $0.marks) = ($0.count + 1, $0.marks + [mark])
                    }
                }
            }
            if round == 3 { happening = Task { try await event() } }
            // Writes race only from the same revision, which more passes bring about. Fewer leave conflicts to pile up.
            for _ in 0...(round % 3) {
                await withDiscardingTaskGroup { group in
                    for device in devices { group.addTask { _ = try? await device.sync() } }
                }
            }
        }
        return marks
    }

    /// Syncs until the nodes have caught up with each other, no conflict is left and the devices agree.
    private func settle(_ devices: [OfflineStore], on database: ScratchDatabase) async throws -> [Tally] {
        try await database.send("POST", "_sync_shards", [:])
        var quietRounds = 0
        while true {
            var (views, isQuiet) = ([[Tally]](), true)
            for (node, device) in devices.enumerated() {
                let report = try await device.sync()
                views.append(try await device.fetch(Tally.all).sorted { $0.id < $1.id })
                let rows = try await database.send("GET", "_all_docs?include_docs=true&conflicts=true", node: node)
                let pending = try await device.status().pendingCount
                let work = report.pushed + report.pulled + pending + rows.values(at: "rows.*.doc._conflicts").count
                isQuiet = isQuiet && work == 0 && views.last == views.first
            }
            quietRounds = isQuiet ? quietRounds + 1 : 0
            if quietRounds == 10 { return views[0] }
            try await Task.sleep(for: .seconds(1))
        }
    }

    private func deletedBranchCount(in database: ScratchDatabase) async throws -> Int {
        try await database.send("GET", "_changes?style=all_docs").values(at: "results.*.changes.*").count
            - Self.tallyCount
    }
}
