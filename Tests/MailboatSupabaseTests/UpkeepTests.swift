import Foundation
import MailboatCore
import MailboatHTTP
import MailboatSupabase
import MailboatTesting
import TestSupport
import Testing

/// Each test has a cluster of its own, to stop or to keep other tests' transactions out of.
@Suite(.needsPostgres, .serialized, .timeLimit(.minutes(10))) struct UpkeepTests {
    private let world: World

    init() async throws { world = try await World(on: PostgresCluster()) }

    /// Lets a sync make some requests, and stops the server while the reply to the last is on its way.
    private func interrupt(_ device: Device, afterRequests count: Int, crashing: Bool) async throws {
        let holds = (0..<count).map { _ in device.network.holdNextReply() }
        for hold in holds.dropLast() { hold.release() }
        async let pass = failure { try await device.store.sync() }
        try await holds[count - 1].untilHeld()
        try await world.project.cluster.stop(crashing: crashing)
        holds[count - 1].release()
        _ = await pass
        try await world.project.cluster.start()
    }

    @Test(arguments: [false, true]) func aRestartInTheMiddleOfASyncLosesNothing(crashing: Bool) async throws {
        let (writer, follower) = try await (world.device(), world.device(pageSize: 50))
        let newcomer = try await world.device(pageSize: 50)
        try await follower.sync()
        try await writer.store.write { for index in 0..<250 { try $0.save(Note(id: "n\(index)", count: 1)) } }

        try await interrupt(writer, afterRequests: 1, crashing: crashing)
        #expect(try await (1..<250).contains(writer.store.status().pendingCount))
        try await writer.sync()
        for device in [follower, newcomer] {
            try await interrupt(device, afterRequests: 2, crashing: crashing)
            #expect(try await (50...100).contains(device.ids().count))
        }
        try await world.sql("delete from notes where id = 'n0'")
        for device in [writer, follower, newcomer] {
            try await device.sync()
            #expect(try await device.ids().count == 249)
            #expect(try await device.store.issues() == [])
        }
        #expect(try await world.sql("select sum(count) from notes") == ["249"])
    }

    @Test func onlyACrashExpiresCursorsAndReceiptsOutliveIt() async throws {
        let backend = try await world.backend()
        let write = OutgoingMutation(.create, "a")
        let answer = try await backend.push([write])
        let before = try await backend.pullAll()
        try await world.sql("vacuum (full, freeze)")
        try await world.project.cluster.stop(crashing: false)
        try await world.project.cluster.start()
        #expect(try await backend.pullAll(since: before.cursor).records == [])

        // Transaction ids that never reached the log are handed out again, behind the cursor.
        try await world.project.cluster.stop(crashing: true)
        try await world.project.cluster.start()
        for index in 0..<20 { try await world.insert(1, prefix: "\(index)-", for: bob) }
        await #expect(throws: BackendError.cursorExpired) { try await backend.pullAll(since: before.cursor) }
        let after = try await backend.pullAll()
        #expect(after.serverIdentity == before.serverIdentity)
        #expect(after.records == before.records)
        #expect(try await backend.push([write]) == answer)
    }

    @Test func aDumpRestoredIntoAnotherClusterIsNoticed() async throws {
        let device = try await world.device()
        try await world.insert(2)
        let dump = try await world.project.dump()
        try await world.insert(1, prefix: "lost")
        try await device.sync()
        let before = try await world.backend().pullAll()

        let other = try await World(on: PostgresCluster(), isSetUp: false)
        try await other.project.restore(dump)
        for index in 0..<20 { try await other.insert(1, prefix: "\(index)-", for: bob) }
        let moved = try await other.backend()
        await #expect(throws: BackendError.cursorExpired) { try await moved.pullAll(since: before.cursor) }
        let after = try await moved.pullAll()
        #expect(after.serverIdentity != before.serverIdentity)
        try await other.sql("delete from notes where id = 'n1'")
        #expect(try await moved.pullAll(since: after.cursor).deleted == ["n1"])

        try await world.project.restore(dump)
        try await device.store.sync()
        #expect(try await device.store.issues().map(\.kind) == [.removals])
        #expect(try await device.ids() == ["lost1", "n1", "n2"])
        try await device.store.acceptRemovals()
        #expect(try await device.ids() == ["n1", "n2"])
    }

    @Test func aDeviceThatMissedAPrunedTombstoneListsAfresh() async throws {
        let (away, current) = try await (world.device(), world.device())
        try await world.insert(2)
        try await away.sync()
        try await away.store.save(Note(id: "unsent"))
        try await world.sql("delete from notes where id = 'n1'")
        try await current.sync()
        try await world.sql("select mailboat.prune()")
        #expect(try await world.sql("select count(*) from mailboat.changes") == ["2"])
        try await world.sql("select mailboat.prune('0')")
        #expect(try await world.sql("select count(*) from mailboat.changes") == ["0"])

        current.network.clearLog()
        try await current.sync()
        #expect(current.network.calls.count == 1)
        try await away.sync()
        #expect(try await away.ids() == ["n2", "unsent"])
    }

    @Test func pruningKeepsReceiptsForAsLongAsDevicesCountOnThem() async throws {
        let backend = try await world.backend()
        let writes = [OutgoingMutation(.create, "recent"), OutgoingMutation(.create, "old")]
        _ = try await backend.pushAll(writes)
        try await world.sql(
            """
            update mailboat.receipts set at = now() - interval '1 day' * case key when '\(writes[0].key)' then 29.9 else 30.1 end;
            select mailboat.prune('0')
            """)
        #expect(try await world.sql("select key from mailboat.receipts") == [writes[0].key])
        #expect(backend.traits(of: .create, in: "notes").deduplicates == .within(.seconds(30 * 86_400)))
    }
}
