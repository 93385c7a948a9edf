import Foundation
import Mailboat
import MailboatTesting
import Testing

private struct Publish: OfflineAction {
    static let name = "publish"
    var html: String

    func apply(to effects: inout OptimisticEffects) throws {
        let post = try effects.insert { Post(id: $0, html: html) }
        try effects.update(["feed"], as: [Post].self, references: ["id": "posts"]) { $0.insert(post, at: 0) }
    }
}

/// The server refuses it while the post says "locked".
private struct Edit: OfflineAction {
    static let name = "edit"
    var post: Int
    var html: String

    var options: ActionOptions { ActionOptions(replacing: "edit/\(post)", references: ["post": "posts"]) }
    func apply(to effects: inout OptimisticEffects) throws {
        try effects.update(["feed"], as: [Post].self) { feed in
            for index in feed.indices where feed[index].id == post { feed[index].html = html }
        }
        try effects.update(["history", QueryKey.id(post, of: Post.self)], as: [String].self, default: []) {
            $0.append(html)
        }
        try effects.invalidate(["totals"])
    }
}

/// Adds a post to a list inside another, under an id that the app made up.
private struct Reply: OfflineAction {
    static let name = "reply"

    func apply(to effects: inout OptimisticEffects) throws {
        try effects.update(["threads"], as: [Topic].self) { $0[0].replies.append(Post(id: 0, html: "mine")) }
    }
}

private struct Topic: Codable {
    var id = 1
    var replies: [Post]
}

private struct Become: OfflineAction {
    static let name = "become"
    var value: JSONValue

    func apply(to effects: inout OptimisticEffects) throws {
        try effects.update(["any"], as: JSONValue.self) { $0 = value }
    }
}

@Suite(.timeLimit(.minutes(10))) struct OptimisticTests {
    private let device: Device
    private let feed: RemoteQuery<[Post]>

    init() throws {
        device = try Device {
            $0.actions["publish"] = { .accepted([try $1.insert($0.merging(["thread": 0]), in: "posts")]) }
            $0.actions["reply"] = { _, _ in .accepted([]) }
            $0.actions["edit"] = { arguments, server in
                guard let post = try server.record(in: "posts", id: arguments["post"] ?? .null) else { return .gone }
                guard post["html"] != "contested" else { return .conflict() }
                guard post["html"] != "locked" else { return .rejected("It is locked.") }
                try server.put(post.merging(["html": arguments["html"] ?? .null]), in: "posts")
                return .accepted([])
            }
        }
        feed = RemoteQuery(["feed"], staleAfter: .seconds(60)) { [server = device.server] in
            try server.records(in: "posts").reversed().map {
                try RecordCoding.standard.decode(Post.self, from: $0.bytes)
            }
        }
    }

    private func put(_ id: Int, _ html: String) throws {
        try device.server.put(["id": id.recordID, "html": .string(html), "thread": 0], in: "posts")
    }

    private func lines(_ store: OfflineStore) throws -> [String]? {
        try store.queries.data(for: ["feed"], as: [Post].self)?.map { "\($0.id < 0 ? "new" : "\($0.id)") \($0.html)" }
    }

    private func provisionalID(in store: OfflineStore) async throws -> Int {
        try #require(await store.fetch(Post.all).first).id
    }

    @Test func anEffectSurvivesARestartAndARefetch() async throws {
        try put(100, "one")
        let before = try device.open()
        try await before.queries.refetch(feed)
        try await before.perform(Edit(post: 100, html: "mine"))
        try await before.perform(Publish(html: "new"))
        try await before.close()

        let store = try device.open()
        #expect(try lines(store) == ["new new", "100 mine"])
        try put(101, "theirs")
        try await store.queries.refetch(feed)
        #expect(try lines(store) == ["new new", "101 theirs", "100 mine"])
        #expect(store.queries.state(of: feed).hasPendingEffects)
    }

    @Test func aRefusalUndoesOnlyItsOwnEffectAndARetryBringsItBack() async throws {
        try put(100, "locked")
        try put(101, "open")
        let store = try device.open()
        let screen = Screen(feed, in: store)
        try await screen.shows { $0.data != nil }
        let refused = try await store.perform(Edit(post: 100, html: "no"))
        let accepted = try await store.perform(Edit(post: 101, html: "yes"))
        try await screen.shows { $0.data?.map(\.html) == ["yes", "no"] }
        #expect(try await refused.states.firstInTime()?.phase == .queued)
        try await store.sync()
        try await screen.shows { $0.data?.map(\.html) == ["yes", "locked"] && !$0.isStale && !$0.hasPendingEffects }
        #expect(try await refused.states.firstInTime()?.error == MailboatError(.notDelivered, "It is locked."))
        #expect(try await accepted.states.firstInTime()?.phase == .delivered)

        try await store.retry(refused.id)
        #expect(try lines(store) == ["101 yes", "100 no"])
        try await store.perform(Edit(post: 100, html: "replaced"))
        #expect(
            try store.queries.data(for: ["history", QueryKey.id(100, of: Post.self)], as: [String].self) == ["replaced"]
        )
        for write in try await store.pendingWrites() { try await store.discard(write.id) }
        #expect(try lines(store) == ["101 yes", "100 locked"])
    }

    @Test func effectsFollowAnIDChangeEvenInALaunchThatNeverOpensTheCache() async throws {
        let first = try device.open()
        try await first.queries.refetch(feed)
        try await first.queries.setData(0, for: ["totals", "posts"])
        try await first.perform(Publish(html: "draft"))
        let id = try await provisionalID(in: first)
        try await first.perform(Edit(post: id, html: "final"))
        let history = RemoteQuery(["history", QueryKey.id(id, of: Post.self)]) { ["asked with a provisional id"] }
        #expect(try await first.queries.value(of: history) == ["final"])
        #expect(await failure { try await first.queries.refetch(history) }?.code == .invalidState)
        try await first.close()

        let second = try device.open()
        try await second.sync()
        try await second.close()

        let store = try device.open()
        #expect(try lines(store) == ["1 final"])
        #expect(
            try store.queries.data(for: ["history", QueryKey.id(1, of: Post.self)], as: [String].self) == ["final"])
        #expect(store.queries.state(of: RemoteQuery(["totals", "posts"], staleAfter: .seconds(60)) { 1 }).isStale)
        try put(1, "edited elsewhere")
        try await store.queries.refetch(feed)
        #expect(try lines(store) == ["1 edited elsewhere"])
    }

    @Test func anAnswerFromBeforeTheDeliveryDoesNotUndoTheEffect() async throws {
        try put(100, "old")
        let store = try device.open()
        let remote = Remote([Post(id: 100, html: "old")])
        try await store.queries.setData(remote.value.current, for: ["feed"])
        try await store.perform(Edit(post: 100, html: "new"))
        remote.hold()
        let screen = Screen(RemoteQuery(["feed"], fetch: remote.call), in: store)
        try await until { remote.calls == 1 }
        try await store.sync()
        remote.set([Post(id: 100, html: "new", thread: 9)])
        remote.hold(false)
        try await screen.shows { $0.data?.first?.thread == 9 }
        #expect(screen.states.allSatisfy { $0.data?.first?.html == "new" })
        withExtendedLifetime(store) {}
    }

    @Test func anInsertShowsOnceWhenARefetchLandsWhileItsReplyIsLost() async throws {
        try put(100, "same")
        let before = try device.open()
        try await before.queries.refetch(feed)
        try await before.perform(Publish(html: "same"))
        device.network.loseNextReply(.push)
        #expect(await failure { try await before.sync() }?.code == .offline)
        let made = try #require(
            device.server.records(in: "posts").compactMap { $0["id"]?.integerValue }.first { $0 != 100 })
        try put(200, "theirs")
        for _ in 0..<2 {
            try await before.queries.refetch(feed)
            #expect(try lines(before) == ["new same", "200 theirs", "100 same"])
        }
        try await before.close()

        let store = try device.open()
        #expect(try lines(store) == ["new same", "200 theirs", "100 same"])
        try await store.sync()
        #expect(try lines(store)?.sorted() == ["\(made) same", "100 same", "200 theirs"].sorted())
    }

    @Test func anItemThatWasMistakenForTheTwinShowsOnceTheActionSettles() async throws {
        try put(100, "old")
        let store = try device.open()
        try await store.queries.refetch(feed)
        try await store.perform(Publish(html: "mine"))
        device.network.dropNextRequest(.push)
        #expect(await failure { try await store.sync() }?.code == .offline)
        try put(200, "theirs")
        try await store.queries.refetch(feed)
        #expect(try lines(store) == ["new mine", "100 old"])
        try await store.sync()
        #expect(try store.queries.data(for: ["feed"], as: [Post].self)?.map(\.html) == ["mine", "theirs", "old"])
    }

    @Test func aNestedInsertShowsOnceThoughTheServerChangedIt() async throws {
        let store = try device.open()
        try await store.queries.setData([Topic(replies: [])], for: ["threads"])
        try await store.perform(Reply())
        let reply = device.network.holdNextReply(.push)
        let syncing = Task { try await store.sync() }
        try await reply.untilHeld()
        let query = RemoteQuery(["threads"]) { [Topic(replies: [Post(id: 5, html: "<p>mine</p>", thread: 1)])] }
        #expect(try await store.queries.refetch(query).first?.replies.map(\.id) == [0])
        reply.release()
        _ = try await syncing.value
        #expect(store.queries.state(of: query).data?.first?.replies.map(\.id) == [0])
        #expect(try await store.queries.refetch(query).first?.replies.map(\.id) == [5])
    }

    @Test func aConflictHasItsOwnCodeAndUndoesTheEffect() async throws {
        try put(100, "contested")
        let store = try device.open()
        try await store.queries.refetch(feed)
        let action = try await store.perform(Edit(post: 100, html: "mine"))
        try await store.sync()
        #expect(await failure { try await withDeadline { try await action.settled() } }?.code == .conflict)
        #expect(try await action.states.firstInTime()?.error?.code == .conflict)
        #expect(try await store.issues().map(\.kind) == [.rejected])
        #expect(try lines(store) == ["100 contested"])
    }

    @Test func clearingTheCacheAlsoRemovesWhatDeliveredActionsShowed() async throws {
        let store = try device.open()
        try await store.perform(Publish(html: "draft"))
        let id = try await provisionalID(in: store)
        try await store.perform(Edit(post: id, html: "final"))
        let key: QueryKey = ["history", QueryKey.id(id, of: Post.self)]
        try await store.clearCache()
        try await store.sync()
        #expect(try store.queries.data(for: key, as: [String].self) == ["final"])
        try await store.clearCache()
        #expect(try store.queries.data(for: key, as: [String].self) == nil)
    }

    @Test(arguments: UInt64(0)..<12) func anyEditIsShownExactly(seed: UInt64) async throws {
        var random = SeededRandom(seed: seed)
        func value(depth: Int, kind: Int) -> JSONValue {
            let ids = Array((0..<5).shuffled(using: &random).prefix(Int.random(in: 0...4, using: &random)))
            func any() -> JSONValue { value(depth: depth - 1, kind: Int.random(in: 0..<4, using: &random)) }
            switch depth == 0 ? 0 : kind {
            case 1: return .array(ids.map { ["id": $0.recordID, "value": any()] })
            case 2: return .array(ids.map { _ in any() })
            case 3: return .object(JSONObject(ids.map { ("k\($0)", any()) }))
            default: return [JSONValue.null, 0, 1, "a"].randomElement(using: &random) ?? .null
            }
        }
        let store = try device.open()
        for round in 0..<60 {
            let (old, new) = (value(depth: 3, kind: round % 4), value(depth: 3, kind: round % 4))
            try await store.queries.setData(old, for: ["any"])
            let action = try await store.perform(Become(value: new))
            #expect(try store.queries.data(for: ["any"], as: JSONValue.self) == new, "from \(old)")
            try await store.queries.setData(new, for: ["any"])
            #expect(try store.queries.data(for: ["any"], as: JSONValue.self) == new, "twice, from \(old)")
            try await store.discard(action.id)
        }
    }
}
