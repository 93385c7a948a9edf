import Foundation
import MailboatCore
import MailboatCouchDB
import MailboatHTTP
import TestSupport
import Testing

private struct Score: OfflineRecord, Equatable {
    var id: Int
    var count = 0
    var marks: [String] = []

    static let schema = RecordSchema<Score>(
        "scores", fields: [.field(\.count, "count", merge: .counter), .field(\.marks, "marks", merge: .set)])
}

private struct Ticket: OfflineRecord {
    var id: String

    static let schema = RecordSchema<Ticket>("tickets", ids: .server)
}

/// Sends a device's requests to the node that the test has chosen, as a load balancer would.
private final class Balancer: HTTPTransport {
    /// The port of the chosen node.
    let port: Locked<Int?>
    /// What to do before the next request to an endpoint, once.
    let hooks = Locked<[String: @Sendable () async throws -> Void]>([:])
    let requestCount = Locked(0)
    private let transport = SessionTransport(idleTimeout: .seconds(120))

    init(port: Int?) { self.port = Locked(port) }

    func send(_ request: TransportRequest) async throws -> TransportResponse {
        requestCount.withValue { $0 += 1 }
        let hook = hooks.withValue { $0.removeValue(forKey: request.url.lastPathComponent) }
        try await hook?()
        var parts = try #require(URLComponents(url: request.url, resolvingAgainstBaseURL: false))
        parts.port = port.current
        var routed = request
        routed.url = try #require(parts.url)
        return try await transport.send(routed)
    }
}

/// What a cluster of three keeps when it loses nodes.
@Suite(
    .enabled(if: ProcessInfo.processInfo.environment["MAILBOAT_SOAK"] != nil), .needsCouchDB, .serialized,
    .timeLimit(.minutes(15)))
struct CouchDBMajorityTests {
    private let cluster: CouchDBServer
    private let database: ScratchDatabase

    init() async throws {
        cluster = try await CouchDBServer(nodes: 3)
        database = try await ScratchDatabase(on: cluster)
    }

    /// The node stops as soon as the last writes count as delivered, or else once the devices have pulled and merged.
    @Test(arguments: zip([0, 1, 0], [true, true, false]))
    func racedEditsOutliveTheNodeThatIsStoppedAtOnce(stopped: Int, beforePull: Bool) async throws {
        let balancers = try [0, 1].map(balancer)
        let devices = try balancers.map { try device(through: $0) }
        for id in 1...600 { try await devices[0].save(Score(id: id)) }
        try await settle(devices)

        for start in stride(from: 1, to: 600, by: 100) {
            for (device, mark) in zip(devices, ["a", "b"]) {
                for id in start..<start + 100 { try await edit(id, on: device, mark: mark) }
            }
            meet(balancers, at: "_bulk_docs") {}
            if start == 501, beforePull { meet(balancers, at: "_changes") { try await cluster.stop(node: stopped) } }
            try await withThrowingDiscardingTaskGroup { group in
                for device in devices { group.addTask { try await syncUnlessUnavailable(device) } }
            }
        }
        try await cluster.stop(node: stopped)

        let spare = try port(of: 2)
        balancers[stopped].port.withValue { $0 = spare }
        let witness = try device(through: balancer(to: 2))
        try await settle(devices + [witness])
        let scores = try await witness.fetch(Score.all)
        #expect(scores.count == 600)
        #expect(scores.count { Set($0.marks) != ["a", "b"] } == 0, "These records lost one side's edit.")
        #expect(Set(scores.map(\.count)) == [2])
        for device in devices { #expect(try await device.issues().count == 0) }

        // What only the stopped node knew must not count a second time when it returns.
        try await cluster.start(node: stopped)
        try await settle(devices + [witness])
        #expect(try await Set(witness.fetch(Score.all).map(\.count)) == [2])
    }

    @Test func withTwoNodesDownWritesWaitAndThenCountOnce() async throws {
        let balancers = try [0, 0].map(balancer)
        let devices = try balancers.map { try device(through: $0) }
        for id in 1...20 { try await devices[0].save(Score(id: id)) }
        try await settle(devices)

        for node in [1, 2] { try await cluster.stop(node: node) }
        try await devices[0].delete(Score.self, id: 20)
        try await devices[0].save(Score(id: 21, count: 2, marks: ["a", "b"]))
        for (device, mark) in zip(devices, ["a", "b"]) {
            for id in 1...19 { try await edit(id, on: device, mark: mark) }
            for _ in 0..<3 { try await syncUnlessUnavailable(device) }
        }
        #expect(try await devices[0].status().pendingCount == 21)
        #expect(try await devices[1].status().pendingCount == 19)

        // The node that took the writes goes as soon as they count as delivered.
        for node in [1, 2] { try await cluster.start(node: node) }
        for device in devices { try await drain(device) }
        try await cluster.stop(node: 0)
        let port = try port(of: 1)
        for balancer in balancers { balancer.port.withValue { $0 = port } }
        let witness = try device(through: balancer(to: 2))
        try await settle(devices + [witness])
        let scores = try await witness.fetch(Score.all)
        #expect(Set(scores.map(\.id)) == Set(1...21).subtracting([20]))
        #expect(scores.count { $0.count != 2 || Set($0.marks) != ["a", "b"] } == 0)
        for device in devices { #expect(try await device.issues().count == 0) }
    }

    @Test func withTwoNodesDownACreateWithAServerIDWaitsToo() async throws {
        let device = try device(of: Ticket.self, through: balancer(to: 0))
        for node in [1, 2] { try await cluster.stop(node: node) }
        try await device.save(Ticket(id: UUID().uuidString))
        for _ in 0..<3 { try await syncUnlessUnavailable(device) }
        #expect(try await device.status().pendingCount == 1)

        try await cluster.start(node: 1)
        try await drain(device)
        #expect(try await device.issues().isEmpty)
        #expect(try await database.send("GET", "_all_docs").values(at: "rows.*").count == 1)
    }

    @Test func aRestoredClusterIsListedAfreshAndItsRemovalsWait() async throws {
        let balancer = try balancer(to: 0)
        let reader = try device(through: balancer)
        let writer = try device(through: self.balancer(to: 1))
        for id in 1...20 { try await writer.save(Score(id: id)) }
        try await settle([writer, reader])
        balancer.requestCount.withValue { $0 = 0 }
        try await reader.sync()
        #expect(balancer.requestCount.current == 2)
        try await cluster.backUp()
        for id in 21...40 { try await writer.save(Score(id: id)) }
        try await settle([writer, reader])

        try await cluster.restore()
        let newcomer = try device(through: self.balancer(to: 2))
        for id in 41...80 { try await newcomer.save(Score(id: id)) }
        try await settle([newcomer])
        try await reader.sync()
        #expect(try await reader.fetch(Score.all).count == 80)
        #expect(try await reader.issues().map(\.kind) == [.removals])
        try await reader.acceptRemovals()
        #expect(try await Set(reader.fetch(Score.all).map(\.id)) == Set(1...20).union(41...80))
    }

    private func port(of node: Int) throws -> Int? { try database.url(node: node).port }

    private func balancer(to node: Int) throws -> Balancer { Balancer(port: try port(of: node)) }

    private func device(of record: any OfflineRecord.Type = Score.self, through balancer: Balancer) throws
        -> OfflineStore
    {
        try database.device([record], backend: CouchDBBackend(database: database.url(), transport: balancer))
    }

    private func edit(_ id: Int, on device: OfflineStore, mark: String) async throws {
        try await device.update(Score.self, id: id) {
            $0.count += 1
            $0.marks.append(mark)
        }
    }

    /// Holds each device's next request to an endpoint until all have come that far and `action` has run.
    private func meet(_ balancers: [Balancer], at endpoint: String, action: @escaping @Sendable () async throws -> Void)
    {
        let arrivalCount = Locked(0)
        let isOpen = Locked(false)
        let hook: @Sendable () async throws -> Void = {
            let isLast = arrivalCount.withValue { count in
                count += 1
                return count == balancers.count
            }
            if isLast {
                try await action()
                isOpen.withValue { $0 = true }
            }
            let deadline = ContinuousClock.now + .seconds(30)
            while !isOpen.current, .now < deadline { try await Task.sleep(for: .microseconds(100)) }
        }
        for balancer in balancers { balancer.hooks.withValue { $0[endpoint] = hook } }
    }

    /// Returns how many records moved, or nil if the cluster could not be used.
    @discardableResult
    private func syncUnlessUnavailable(_ device: OfflineStore) async throws -> Int? {
        do {
            let report = try await device.sync()
            return report.failures.isEmpty ? report.pushed + report.pulled : nil
        } catch let error as MailboatError where error.code == .serverUnavailable || error.code == .offline {
            return nil
        }
    }

    /// Syncs until nothing is pending.
    private func drain(_ device: OfflineStore) async throws {
        let deadline = ContinuousClock.now + .seconds(120)
        while try await device.status().pendingCount > 0 {
            try #require(.now < deadline, "Writes are still pending.")
            if try await syncUnlessUnavailable(device) == nil { try await Task.sleep(for: .milliseconds(200)) }
        }
    }

    /// Syncs until nothing has moved for longer than the nodes take to catch up with each other.
    private func settle(_ devices: [OfflineStore]) async throws {
        let deadline = ContinuousClock.now + .seconds(240)
        var quietRounds = 0
        while quietRounds < 12 {
            try #require(.now < deadline, "The devices did not come to rest.")
            quietRounds += 1
            for device in devices {
                let moved = try await syncUnlessUnavailable(device)
                if try await device.status().pendingCount > 0 || moved != 0 { quietRounds = 0 }
            }
            try await Task.sleep(for: .milliseconds(500))
        }
    }
}
