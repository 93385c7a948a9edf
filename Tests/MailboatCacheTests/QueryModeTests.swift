import Foundation
import Mailboat
import MailboatTesting
import Testing

@Suite(.timeLimit(.minutes(10))) struct QueryModeTests {
    enum Cached: CaseIterable { case empty, fresh, stale }

    struct Case: Sendable {
        let mode: QueryMode
        let isOnline: Bool
        let cached: Cached

        static let all = [QueryMode.offlineFirst, .online, .always].flatMap { mode in
            [true, false].flatMap { isOnline in Cached.allCases.map { Case(mode: mode, isOnline: isOnline, cached: $0) }
            }
        }
        var pauses: Bool { !isOnline && mode != .always && cached != .fresh }
    }

    /// Leaves "old" in the cache as the case says, restarts, and has the server answer "new".
    private func restart(_ device: Device, for test: Case) async throws -> (
        OfflineStore, Remote<String>, RemoteQuery<String>
    ) {
        let remote = Remote("new")
        let query = RemoteQuery(["word"], staleAfter: .seconds(60), mode: test.mode, fetch: remote.call)
        let before = try device.open()
        if test.cached != .empty { try await before.queries.refetch(RemoteQuery(["word"]) { "old" }) }
        try await before.close()
        device.clock.advance(by: .seconds(test.cached == .stale ? 60 : 59))
        device.host.connectivity = test.isOnline ? .connected : .disconnected
        return (try device.open(), remote, query)
    }

    @Test(arguments: Case.all) func anObserverSeesWhatItsModePromises(test: Case) async throws {
        let device = try Device()
        let (store, remote, query) = try await restart(device, for: test)
        remote.hold()
        let firstFrame = store.queries.state(of: query)
        let screen = Screen(query, in: store)
        let first = try await screen.shows { _ in true }

        let waitsForFresh = test.mode == .online && test.isOnline && test.cached == .stale
        let data: String? = test.cached == .empty || waitsForFresh ? nil : "old"
        let status: QueryFetchStatus = test.cached == .fresh ? .idle : test.pauses ? .paused : .fetching
        for state in [firstFrame, first] {
            #expect(state.data == data)
            #expect(state.fetchStatus == status)
            #expect(state.isStale == (test.cached != .fresh))
            #expect(state.error == nil)
        }
        if test.pauses || test.cached == .fresh { #expect(remote.calls == 0) }
        guard test.cached != .fresh else { return }

        remote.hold(false)
        if test.pauses { device.host.connectivity = .connected }
        let last = try await screen.shows { $0.data == "new" && $0.fetchStatus == .idle }
        #expect(last.status == .success && !last.isStale)
        #expect(last.updatedAt == device.clock.now)
        #expect(remote.calls == 1)
        withExtendedLifetime(store) {}
    }

    @Test(arguments: Case.all) func askingForAValueFollowsTheMode(test: Case) async throws {
        let device = try Device()
        let (store, remote, query) = try await restart(device, for: test)
        let asking = Task { try await store.queries.value(of: query) }
        if test.pauses, test.cached == .empty {
            try await Task.sleep(for: .milliseconds(20))
            #expect(remote.calls == 0)
            device.host.connectivity = .connected
        }
        let waits = test.cached == .empty || (test.cached == .stale && test.mode == .online && test.isOnline)
        #expect(try await asking.value == (waits ? "new" : "old"))
        if test.cached == .stale, !test.pauses {
            try await until { try store.queries.data(for: ["word"], as: String.self) == "new" }
        }
        let isFetched = test.cached == .empty || (test.cached == .stale && !test.pauses)
        #expect(remote.calls == (isFetched ? 1 : 0))
    }

    @Test func neverLoadedIsNotEmpty() async throws {
        let device = try Device()
        let store = try device.open()
        try await store.queries.refetch(RemoteQuery(["none"]) { [Int]() })
        device.host.connectivity = .disconnected
        #expect(store.queries.state(of: RemoteQuery(["none"]) { [1] }).status == .success)
        #expect(store.queries.state(of: RemoteQuery(["never"]) { [1] }).status == .pending)
    }

    @Test func threeRetriesBackOffAndTimeOfflineUsesUpNone() async throws {
        let device = try Device()
        let (store, remote) = (try device.open(), Remote(1))
        remote.fail(times: 100)
        let screen = Screen(RemoteQuery(["n"], fetch: remote.call), in: store)
        for (failures, ceiling) in [(1, 1), (2, 2), (3, 4)] {
            try await screen.shows { $0.failureCount == failures }
            try await device.clock.untilSleeper()
            let delay = try #require(device.clock.nextDeadline) - device.clock.uptime
            #expect(delay >= .seconds(ceiling) / 2 && delay <= .seconds(ceiling))
            if failures == 2 { device.host.connectivity = .disconnected }
            device.clock.advance(by: delay)
            guard failures == 2 else { continue }
            #expect(try await screen.shows(\.isPaused).error == nil)
            device.clock.advance(by: .seconds(3600))
            #expect(remote.calls == 2)
            device.host.connectivity = .connected
        }
        let last = try await screen.shows { $0.status == .failure }
        #expect(last.error is Remote<Int>.Down && last.fetchStatus == .idle)
        #expect(remote.calls == 4)
        withExtendedLifetime(store) {}
    }

    @Test(arguments: [QueryMode.offlineFirst, .online]) func aFailedRefetchKeepsTheValue(mode: QueryMode) async throws {
        let device = try Device()
        let store = try device.open()
        try await store.queries.setData(1, for: ["n"])
        let screen = Screen(RemoteQuery<Int>(["n"], mode: mode, retries: 0) { throw Remote<Int>.Down() }, in: store)
        #expect(try await screen.shows { $0.status == .failure }.data == 1)
        try await store.queries.setData(2, for: ["n"])
        #expect(try await screen.shows { $0.data == 2 }.error == nil)
    }

    @Test func anExplicitRefetchTriesWhateverTheHostSaysAndDoesNotHang() async throws {
        let device = try Device()
        let (store, remote) = (try device.open(), Remote(1))
        let query = RemoteQuery(["n"], fetch: remote.call)
        device.host.connectivity = .disconnected
        let screen = Screen(query, in: store)
        try await screen.shows(\.isPaused)
        remote.fail(times: 1)
        await #expect(throws: Remote<Int>.Down.self) { try await store.queries.refetch(query) }
        try await screen.shows(\.isPaused)
        #expect(try await store.queries.refetch(query) == 1)
    }

    @Test func aValueTurnsStaleOnScreenAndIsRefetchedInTheForeground() async throws {
        let device = try Device()
        let (store, remote) = (try device.open(), Remote(1))
        let screen = Screen(RemoteQuery(["n"], staleAfter: .seconds(60), fetch: remote.call), in: store)
        try await screen.shows { $0.data == 1 && $0.fetchStatus == .idle }
        remote.set(2)
        try await device.clock.untilSleeper()
        device.clock.advance(by: .seconds(60))
        #expect(try await screen.shows(\.isStale).data == 1)
        device.host.send(.foreground)
        try await screen.shows { $0.data == 2 }
        #expect(remote.calls == 2)
        withExtendedLifetime(store) {}
    }

    @Test func onReconnectingTheOutboxDrainsBeforeQueriesRefetch() async throws {
        let device = try Device()
        device.host.connectivity = .disconnected
        let store = try device.open { $0.syncsAutomatically = true }
        _ = try await store.create { Post(id: $0, html: "offline") }
        try await until { device.network.offlineAttemptCount > 0 }
        let query = RemoteQuery(["count"]) { [server = device.server] in try server.records(in: "posts").count }
        let screen = Screen(query, in: store)
        try await screen.shows(\.isPaused)

        let push = device.network.holdNextRequest(.push)
        device.host.connectivity = .connected
        try await push.untilHeld()
        try await Task.sleep(for: .milliseconds(50))
        push.release()
        #expect(try await screen.shows { $0.data != nil }.data == 1)
        try await store.close()
    }

    @Test(arguments: [HostEvent.foreground, .connectivityChanged])
    func theHostStartsAPassWithoutWaitingOutABackoff(event: HostEvent) async throws {
        let device = try Device()
        device.network.isOnline = false
        let store = try device.open { $0.syncsAutomatically = true }
        _ = try await store.create { Post(id: $0, html: "offline") }
        try await device.clock.untilSleeper(dueWithin: .seconds(2))
        device.network.isOnline = true
        device.host.send(event)
        try await until { try device.server.records(in: "posts").count == 1 }
        #expect(device.clock.uptime == .zero)
        try await store.close()
    }
}
