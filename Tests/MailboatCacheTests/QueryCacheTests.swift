import Foundation
import Mailboat
import MailboatTesting
import Testing

@Suite(.timeLimit(.minutes(10))) struct QueryCacheTests {
    private let device: Device

    init() throws { device = try Device() }

    private func cached(_ keys: [QueryKey], in store: OfflineStore) throws -> [Bool] {
        try keys.map { try store.queries.data(for: $0, as: JSONValue.self) != nil }
    }

    @Test func allObserversShareOneFetchWhichOutlivesACancelledOne() async throws {
        let (store, remote) = (try device.open(), Remote(7))
        let query = RemoteQuery(["n"], staleAfter: .seconds(60), fetch: remote.call)
        remote.hold()
        let leaver = Task { try await store.queries.value(of: query) }
        try await until { remote.calls == 1 }
        let screens = (0..<20).map { _ in Screen(query, in: store) }
        for screen in screens { try await screen.shows(\.isLoading) }
        leaver.cancel()
        await #expect(throws: CancellationError.self) { try await leaver.value }
        remote.hold(false)
        for screen in screens { try await screen.shows { $0.data == 7 } }
        #expect(remote.calls == 1)
        withExtendedLifetime(store) {}
    }

    @Test func keysIgnoreTheOrderOfMembersAndTellTypesApart() {
        let (ab, ba): (JSONObject, JSONObject) = (["a": 1, "b": 2], ["b": 2, "a": 1])
        #expect(QueryKey(["x", ab]) == QueryKey(["x", ba]))
        #expect(QueryKey(["x", 1]) != QueryKey(["x", "1"]))
        #expect(QueryKey(["x\ny"]) != QueryKey(["x", "y"]))
    }

    @Test func invalidationReachesWholePartsOnlyAndSurvivesARestart() async throws {
        let keys: [QueryKey] = [["post"], ["post", 1], ["post", 1, "é"], ["post", 10], ["posts"]]
        let before = try device.open()
        for key in keys { try await before.queries.setData(0, for: key) }
        try await before.queries.invalidate(["post", 1])
        try await before.close()
        let store = try device.open()
        let stale = keys.map { store.queries.state(of: RemoteQuery($0, staleAfter: .seconds(60)) { 1 }).isStale }
        #expect(stale == [false, true, true, false, false])
        try await store.queries.remove(["post"])
        #expect(try cached(keys, in: store) == [false, false, false, false, true])
    }

    @Test(arguments: [true, false]) func anAnswerFromBeforeAChangeIsNeverShown(invalidates: Bool) async throws {
        let (store, remote) = (try device.open(), Remote("before"))
        remote.hold()
        let screen = Screen(RemoteQuery(["word"], staleAfter: .seconds(60), fetch: remote.call), in: store)
        try await until { remote.calls == 1 }
        remote.set("after")
        try await invalidates ? store.queries.invalidate() : store.queries.setData("after", for: ["word"])
        remote.hold(false)
        #expect(try await screen.shows { $0.fetchStatus == .idle }.data == "after")
        #expect(!screen.states.contains { $0.data == "before" })
        remote.set("later")
        try await store.queries.invalidate(["word"])
        try await screen.shows { $0.data == "later" }
    }

    @Test func aValueThatIsSetDuringEveryFetchEndsTheFetch() async throws {
        let (store, calls) = (try device.open(), Locked(0))
        let query = RemoteQuery(["n"]) {
            calls.withValue { $0 += 1 }
            if calls.current < 50 { try await store.queries.setData(calls.current, for: ["n"]) }
            return 0
        }
        #expect(try await store.queries.refetch(query) == 3)
    }

    @Test func aQueryThatIsInvalidatedDuringEveryFetchBacksOff() async throws {
        let (store, calls) = (try device.open(), Locked(0))
        let query = RemoteQuery(["n"]) {
            calls.withValue { $0 += 1 }
            if calls.current < 4 { try await store.queries.invalidate() }
            return calls.current
        }
        let fetching = Task { try await store.queries.refetch(query) }
        try await until { device.clock.sleeperCount > 0 || calls.current > 3 }
        #expect(calls.current == 3)
        device.clock.advance(by: .seconds(1))
        #expect(try await fetching.value == 4)
    }

    @Test func anEntryThatNoLongerDecodesIsAMiss() async throws {
        let store = try device.open()
        try await store.queries.setData("text", for: ["n"])
        let query = RemoteQuery(["n"], staleAfter: .seconds(60)) { 5 }
        #expect(try store.queries.data(for: ["n"], as: Int.self) == nil)
        #expect(store.queries.state(of: query).status == .pending)
        #expect(try await store.queries.value(of: query) == 5)
        try await store.queries.updateData(for: ["n"], as: Int.self) { $0 += 1 }
        #expect(try store.queries.data(for: ["n"], as: Int.self) == 6)
    }

    @Test func pagesAddUpAndARefetchGetsAsMany() async throws {
        let rows = Locked(Array(1...5))
        let query = RemoteQuery(
            ["rows"], staleAfter: .seconds(60),
            page: { (start: Int?) in
                let rest = rows.current.dropFirst(start ?? 0)
                return (items: Array(rest.prefix(2)), next: rest.count > 2 ? (start ?? 0) + 2 : nil)
            })
        let before = try device.open()
        #expect(try await before.queries.value(of: query).items == [1, 2])
        #expect(try await before.queries.fetchNextPage(query).items == [1, 2, 3, 4])
        try await before.close()
        let store = try device.open()
        rows.withValue { $0.insert(0, at: 0) }
        #expect(try await store.queries.refetch(query).items == [0, 1, 2, 3])
        #expect(try await store.queries.fetchNextPage(query).hasMore == false)
        #expect(try await store.queries.fetchNextPage(query).items == [0, 1, 2, 3, 4, 5])
        try await store.queries.setData(RemotePages(items: [9], next: 4), for: ["rows"])
        #expect(try await store.queries.fetchNextPage(query).items == [9, 4, 5])
    }

    @Test func theLeastRecentlyUsedGoFirstAndTheUnusedExpire() async throws {
        let store = try device.open { ($0.cache.queries.maxCount, $0.cache.queries.maxBytes) = (3, 100) }
        let keys: [QueryKey] = [["a"], ["b"], ["c"], ["d"], ["e"]]
        for key in keys.prefix(3) { try await store.queries.setData(0, for: key) }
        _ = try cached([["a"]], in: store)
        try await store.queries.setData(0, for: ["d"])
        #expect(try cached(keys, in: store) == [true, false, true, true, false])
        try await store.queries.setData(String(repeating: "x", count: 97), for: ["e"])
        #expect(try cached(keys, in: store) == [false, false, false, true, true])
        let tooLarge = await failure { try await store.queries.setData(String(repeating: "x", count: 99), for: ["e"]) }
        #expect(tooLarge?.code == .limitExceeded)
        device.clock.advance(by: .seconds(8 * 86_400))
        try await store.queries.setData(0, for: ["a"])
        #expect(try cached(keys, in: store) == [true, false, false, false, false])
    }

    @Test func anotherProcessesWriteReachesObservers() async throws {
        let (app, widget) = (try device.open(), try device.open())
        try await app.queries.setData(1, for: ["n"])
        let screen = Screen(RemoteQuery(["n"], staleAfter: .seconds(60)) { 0 }, in: widget)
        try await screen.shows { $0.data == 1 }
        try await app.queries.setData(2, for: ["n"])
        try await screen.shows { $0.data == 2 }
        withExtendedLifetime(widget) {}
    }

    @Test func aWrongLimitIsNamed() async throws {
        let store = try device.open { $0.cache.media.maxDownloads = 0 }
        let error = await #expect(throws: MailboatError.self) { try await store.media.load(Files.request("1")) }
        #expect(error?.message.contains("cache.media.maxDownloads") == true)
    }
}
