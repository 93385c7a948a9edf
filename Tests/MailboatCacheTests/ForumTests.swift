import Foundation
import Mailboat
import MailboatTesting
import TestSupport
import Testing

extension OfflineLevel {
    fileprivate static let essential = OfflineLevel(1, "essential")
    fileprivate static let important = OfflineLevel(2, "important")
    fileprivate static let extended = OfflineLevel(3, "extended")
    fileprivate static let media = OfflineLevel(4, "media")
}

/// A forum reader's use of the planner. A thread's first and last posts are queries, and the whole of it is a scope.
private struct Forum: Sendable {
    struct Topic {
        let id: Int
        var isBookmarked = false
        var isUnread = false
        var daysSinceViewed = 100.0
        var daysSincePost = 0.0
    }

    static let postCount = 50

    let device: Device
    let site: URL

    var tree: RemoteQuery<[String]> {
        RemoteQuery(["tree"], retries: 0) {
            _ = try await posts(in: 0)
            return ["General"]
        }
    }

    func ends(_ id: Int) -> RemoteQuery<[Post]> {
        RemoteQuery(["thread", id, "ends"], retries: 0) {
            let posts = try await posts(in: id)
            return Array(posts.prefix(5) + posts.suffix(5))
        }
    }

    func firstPage(_ id: Int) -> RemoteQuery<[Post]> {
        RemoteQuery(["thread", id, "first"], retries: 0) { Array(try await posts(in: id).prefix(40)) }
    }

    func images(in id: Int, _ store: OfflineStore) async throws -> [URL] {
        try await store.fetch(Post.where(\.thread == id)).flatMap { HTMLImages.urls(in: $0.html, relativeTo: site) }
    }

    @Sendable func fetch(_ item: String, _ level: OfflineLevel, _ fetch: ContentFetcher) async throws {
        guard let id = Int(item) else { return _ = try await fetch.query(tree) }
        switch level {
        case .essential: try await fetch.query(ends(id))
        case .important: try await fetch.query(firstPage(id))
        case .extended: try await fetch.scope(Post.thread(id))
        default:
            try await fetch.media(images(in: id, fetch.store))
            try await fetch.media(
                [MediaRequest(site.appending(path: "no-avatar.png"), priority: .low)], required: false)
        }
    }

    func candidates(_ topics: [Topic], visits: Int) -> [PlanCandidate] {
        let threads = topics.filter { $0.isBookmarked || $0.daysSincePost <= 7 }.map { topic in
            let viewed = max(0, 50 - topic.daysSinceViewed)
            let posted = max(0, 20 - topic.daysSincePost)
            let bookmark = 100 + viewed + posted + (topic.isUnread ? 25 : 0)
            let score = topic.isBookmarked ? bookmark : 10 + 0.5 * Double(visits)
            let levels: [PlanCandidate.Step] = [
                .init(.essential, estimatedBytes: 10 * 2048), .init(.important, estimatedBytes: 40 * 2048),
                .init(.extended, estimatedBytes: 50 * 2048, score: 1), .init(.media, estimatedBytes: 8000, score: 0),
            ]
            let wanted = topic.isBookmarked ? levels : [levels[0]]
            return PlanCandidate(
                "\(topic.id)", score: score, reason: topic.isBookmarked ? "bookmarked" : "recent", levels: wanted)
        }
        return threads + [PlanCandidate("tree", score: 2 * Double(visits), estimatedBytes: 1024)]
    }

    /// The highest level at which a thread really opens.
    func opens(_ id: Int, in store: OfflineStore, images nginx: NginxServer) async throws -> OfflineLevel? {
        guard store.queries.state(of: ends(id)).data?.count == 10 else { return nil }
        guard store.queries.state(of: firstPage(id)).data?.count == 40 else { return .essential }
        guard try await store.count(Post.where(\.thread == id)) == Self.postCount else { return .important }
        for url in try await images(in: id, store) {
            guard let media = try? await store.media.load(MediaRequest(url)) else { return .extended }
            #expect(try media.data == nginx.image(url.lastPathComponent))
        }
        return .media
    }

    private func posts(in id: Int) async throws -> [Post] {
        guard device.network.isOnline else { throw BackendError.unreachable("Offline.") }
        return try device.server.records(in: "posts").filter { $0["thread"] == id.recordID }
            .map { try RecordCoding.standard.decode(Post.self, from: $0.bytes) }
    }
}

@Suite(.needsNginx, .timeLimit(.minutes(10))) struct ForumTests {
    @Test func whatIsReportedAsAvailableOpensOfflineAndNothingElseClaimsTo() async throws {
        let (device, nginx) = (try Device(), try await NginxServer())
        let forum = Forum(device: device, site: nginx.origin)
        try device.server.write { server in
            for (thread, place) in (1...6).flatMap({ thread in (0..<Forum.postCount).map { (thread, $0) } }) {
                let image = thread == 2 && place == 0 ? "broken" : "\(thread * 2 + place % 2)"
                let html = String(repeating: "x", count: 1900) + (place < 2 ? "<img src=\(image).png>" : "")
                let id = thread * 100 + place
                try server.put(["id": id.recordID, "thread": thread.recordID, "html": .string(html)], in: "posts")
            }
        }
        var topics = [
            Forum.Topic(id: 1, isBookmarked: true, isUnread: true),
            Forum.Topic(id: 2, isBookmarked: true, daysSinceViewed: 40),
            Forum.Topic(id: 3, isBookmarked: true, daysSincePost: 30), Forum.Topic(id: 4),
            Forum.Topic(id: 5, daysSincePost: 8),
        ]
        func open() throws -> OfflineStore { try device.open { $0.cache.content = forum.fetch } }
        func claims(_ store: OfflineStore) async throws -> [OfflineLevel?] {
            try await store.levels(of: (1...6).map(String.init))
        }

        let before = try open()
        try await before.planner.recordVisit(to: "tree")
        let visits = try await before.planner.visits()["tree"]?.count ?? 0
        let plan = try await before.planner.plan(forum.candidates(topics, visits: visits), budget: 600_000)
        #expect(plan.choices.map(\.candidate.score) == [145, 130, 100, 10.5, 2])
        let report = try await before.planner.fetch(plan)
        #expect(report.failures.mapValues(\.code) == ["2": .notFound])
        #expect(report.bytes <= 600_000)
        let fetchedAt = device.clock.now
        try await before.close()

        try await nginx.stop()
        device.host.connectivity = .disconnected
        device.clock.advance(by: .seconds(30 * 86_400))
        let store = try open()
        try await store.clearCache()
        let expected: [OfflineLevel?] = [.media, .extended, .important, .essential, nil, nil]
        #expect(try await claims(store) == expected)
        for (id, level) in zip(1..., expected) { #expect(try await forum.opens(id, in: store, images: nginx) == level) }
        #expect(try await store.queries.value(of: forum.tree) == ["General"])
        #expect(try await store.planner.availability(of: "1")?.since == fetchedAt)

        // Failing to refresh takes nothing away.
        #expect(try await store.planner.fetch(plan).failures["1"]?.code == .offline)
        #expect(try await claims(store) == expected)
        try FileManager.default.removeItem(at: store.mediaFolder)
        #expect(try await claims(store).first == .extended)

        try await nginx.start()
        device.host.connectivity = .connected
        try await store.subscribe(Post.thread(3))
        topics.removeFirst()
        try await store.planner.fetch(store.planner.plan(forum.candidates(topics, visits: visits), budget: 600_000))
        #expect(try await claims(store) == [nil, .extended, .media, .essential, nil, nil])
        try await store.clearCache(includingPinned: true)
        #expect(try await claims(store).allSatisfy { $0 == nil })
        #expect(try await Set(store.fetch(Post.all).map(\.thread)) == [3])
    }
}
