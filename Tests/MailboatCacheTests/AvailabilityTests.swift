import Foundation
import Mailboat
import MailboatTesting
import Testing

@Suite(.timeLimit(.minutes(10))) struct AvailabilityTests {
    private let device: Device
    private let files = Files()
    private let text = OfflineLevel(1, "text")
    private let images = OfflineLevel(2, "images")

    init() throws {
        device = try Device()
        try put(1, "<img src=/first/9>")
    }

    private func put(_ id: Int, _ html: String) throws {
        try device.server.put(["id": id.recordID, "html": .string(html), "thread": 7], in: "posts")
    }

    private func openThread() throws -> OfflineStore {
        try device.open {
            $0.cache.media.transport = files
            $0.cache.content = { _, level, fetch in
                guard level == images else { return try await fetch.scope(Post.thread(7)) }
                let html = try await fetch.store.fetch(Post.all).map(\.html).joined()
                try await fetch.media(HTMLImages.urls(in: html, relativeTo: Files.request("").url))
            }
        }
    }

    private func keep(_ levels: [OfflineLevel], in store: OfflineStore) async throws {
        let candidate = PlanCandidate("item", score: 1, levels: levels.map { .init($0, estimatedBytes: 1) })
        let plan = try await store.planner.plan(levels.isEmpty ? [] : [candidate], budget: 10_000)
        #expect(try await store.planner.fetch(plan).failures.isEmpty)
    }

    private func level(in store: OfflineStore) async throws -> OfflineLevel? {
        try await store.planner.availability(of: "item")?.level
    }

    @Test func aPulledPostCostsTheImagesLevelOnlyIfItsImageIsMissing() async throws {
        let store = try openThread()
        try await keep([text, images], in: store)
        var updates = store.planner.observeAvailability(of: "item").makeTimedIterator()
        #expect(try await updates.next()??.level == images)
        try put(2, "Only words, and <img src=/first/9> again")
        try await store.sync()
        #expect(try await level(in: store) == images)

        try put(3, "<img src=/second/9>")
        try await store.sync()
        try #require(try await level(in: store) == text)
        #expect(try await updates.next()??.level == text)
        #expect(files.paths == ["/first/9"])
        try await keep([text, images], in: store)
        #expect(try await updates.next()??.level == images)
    }

    @Test func aQueryThatNoLongerDecodesIsNotAvailable() async throws {
        let before = try device.open {
            $0.cache.content = { _, _, fetch in _ = try await fetch.query(RemoteQuery(["n"]) { "text" }) }
        }
        try await keep([text], in: before)
        #expect(try await level(in: before) == text)
        try await before.close()

        let remote = Remote(5)
        let store = try device.open {
            $0.cache.content = { _, _, fetch in _ = try await fetch.query(RemoteQuery(["n"], fetch: remote.call)) }
        }
        #expect(try await level(in: store) == nil)
        #expect(remote.calls == 0)
        try await keep([text], in: store)
        #expect(try await level(in: store) == text)
    }

    @Test(arguments: [true, false]) func withoutTheAppsWordTheRecordedPartsDecide(hasContent: Bool) async throws {
        let before = try openThread()
        try await keep([text, images], in: before)
        try await before.close()
        let store = try device.open {
            if hasContent { $0.cache.content = { _, _, _ in throw URLError(.notConnectedToInternet) } }
        }
        #expect(try await level(in: store) == images)
        try FileManager.default.removeItem(at: store.mediaFolder)
        #expect(try await level(in: store) == text)
    }

    @Test(arguments: ["subscribe", "load"]) func aScopeThatTheAppTakesUpLaterOutlastsThePlan(how: String) async throws {
        let store = try openThread()
        try await keep([text], in: store)
        if how == "load" { try await store.load(Post.thread(7)) } else { try await store.subscribe(Post.thread(7)) }
        try await keep([text], in: store)
        try await store.clearCache(includingPinned: true)
        #expect(try await store.status(of: Post.thread(7)).isSubscribed)
        #expect(try await store.count(Post.all) == 1)
    }

    @Test func aScopeThatTheAppGivesUpStaysUntilThePlanDoesToo() async throws {
        let store = try openThread()
        try await store.load(Post.thread(7))
        try await keep([text], in: store)
        try await store.unsubscribe(Post.thread(7), evict: true)
        #expect(try await level(in: store) == text)
        #expect(try await store.count(Post.all) == 1)
        try await keep([], in: store)
        #expect(try await store.count(Post.all) == 0)
    }
}
