import Foundation
import Mailboat
import MailboatTesting
import Testing

@Suite(.timeLimit(.minutes(10)))
struct PlanBudgetTests {
    private struct Wrapped: Error {}

    private let device: Device
    private let files = Files()
    private let budget: Int64 = 500_000
    private let candidates = [PlanCandidate("large", score: 1, estimatedBytes: 1000)]
    private let photos = (0..<50).map { Files.request("\($0)/100000") }

    init() throws { device = try Device() }

    private func open(_ content: @escaping @Sendable (String, ContentFetcher) async throws -> Void) throws
        -> OfflineStore
    {
        try device.open {
            $0.cache.media.transport = files
            $0.cache.media.maxDownloads = 1
            $0.pageSize = 10
            $0.cache.content = { item, _, fetch in try await content(item, fetch) }
        }
    }

    private func expectPassedOver(in store: OfflineStore) async throws {
        #expect(try await store.storageUse().pinned == 0)
        #expect(try await store.planner.plan(candidates, budget: budget).choices.map(\.level) == [nil])
    }

    @Test(arguments: ["thrown", "wrapped", "ignored", "optional"])
    func aLevelStopsAtTheBudgetAndIsNotFetchedAgain(error: String) async throws {
        let store = try open { _, fetch in
            do {
                try await fetch.media(photos, required: error != "optional")
            } catch let failure {
                if error == "wrapped" { throw Wrapped() }
                if error != "ignored" { throw failure }
            }
        }
        let report = try await store.planner.fetch(store.planner.plan(candidates, budget: budget))
        #expect(report.released == 1 && report.bytes == 0 && report.failures.isEmpty)
        #expect(files.paths.count == 6)
        #expect(store.filesOnDisk.reduce(0, +) == 500_000)
        try await expectPassedOver(in: store)
    }

    @Test func oneLargeFileIsDroppedButALoadThatSharesItGetsIt() async throws {
        let video = Files.request("video/5000000")
        let store = try open { _, fetch in try await fetch.media([video]) }
        let plan = try await store.planner.plan(candidates, budget: budget)
        try await store.planner.fetch(plan)
        #expect(store.filesOnDisk.isEmpty)
        #expect(try await store.planner.plan(candidates, budget: .max).bytes == 5_000_000)

        files.hold()
        let fetching = Task { try await store.planner.fetch(plan) }
        try await until { files.paths.count == 2 }
        let loading = Task { try await store.media.load(video) }
        try await until { store.media.waiterCount == 2 }
        files.hold(false)
        #expect(try await loading.value.data.count == 5_000_000)
        #expect(try await fetching.value.released == 1)
        try await expectPassedOver(in: store)
    }

    @Test func aCancelledPlanLeavesNothingPinnedOverItsBudget() async throws {
        let store = try open { _, fetch in try await fetch.media([Files.request("missing/9")] + photos) }
        for photo in photos { try await store.media.file(photo) }
        files.hold()
        let fetching = Task { try await store.planner.fetch(store.planner.plan(candidates, budget: budget)) }
        try await until { files.paths.count == photos.count + 1 }
        fetching.cancel()
        await #expect(throws: CancellationError.self) { try await fetching.value }
        try await expectPassedOver(in: store)
    }

    @Test func queriesCountAsTheyArrive() async throws {
        let remote = Remote(String(repeating: "x", count: 200_000))
        let store = try open { _, fetch in
            for page in 0..<25 { try await fetch.query(RemoteQuery(["page", page], fetch: remote.call)) }
        }
        try await store.planner.fetch(store.planner.plan(candidates, budget: budget))
        #expect(remote.calls == 3)
        try await expectPassedOver(in: store)
    }

    @Test func aScopeStopsBeforeItsLastPage() async throws {
        let html = JSONValue.string(String(repeating: "x", count: 60_000))
        for id in 1...80 { try device.server.put(["id": id.recordID, "html": html, "thread": 7], in: "posts") }
        let store = try open { _, fetch in try await fetch.scope(Post.thread(7)) }
        let first = device.network.holdNextRequest(.pull)
        let fetching = Task { try await store.planner.fetch(store.planner.plan(candidates, budget: budget)) }
        try await first.untilHeld()
        let second = device.network.holdNextRequest(.pull)
        defer { second.release() }
        first.release()

        #expect(try await withDeadline { try await fetching.value }.released == 1)
        #expect(try await store.count(Post.all) == 0)
        try await expectPassedOver(in: store)
    }

    @Test func aScopeIsKeptUnderItsFinalIDAndNotBeforeItHasOne() async throws {
        let thread = Locked(0)
        let store = try open { _, fetch in try await fetch.scope(Post.thread(thread.current)) }
        let post = try await store.create { Post(id: $0, html: "first") }
        thread.withValue { $0 = post.id }
        let plan = try await store.planner.plan(candidates, budget: budget)
        #expect(try await store.planner.fetch(plan).failures["large"]?.code == .invalidState)

        try await store.sync()
        #expect(try await store.planner.fetch(plan).failures.isEmpty)
        thread.withValue { $0 = 1 }
        #expect(try await store.planner.fetch(plan).failures.isEmpty)
        try await store.unsubscribe(Post.thread(post.id))
        #expect(try await store.planner.availability(of: "large")?.level == .whole)
    }
}
