import Foundation
import Mailboat
import MailboatTesting
import Testing

/// An action whose effects the test gives. They are worked out once, so nothing of them needs to be stored.
private struct Act: OfflineAction {
    static let name = "act"
    var options = ActionOptions()
    var effects: @Sendable (inout OptimisticEffects) throws -> Void = { _ in }

    private enum CodingKeys: CodingKey { case options }

    func apply(to effects: inout OptimisticEffects) throws { try self.effects(&effects) }
}

private struct Status: Codable, Identifiable {
    var id: String
    var likes = 0

    private enum CodingKeys: String, CodingKey { case id = "slug", likes }
}

private struct Comment: Codable {
    var id: Int
    var likes = 0
    var replies: [Comment] = []

    var deepest: Comment {
        get { replies.first?.deepest ?? self }
        set { if replies.isEmpty { self = newValue } else { replies[0].deepest = newValue } }
    }
}

@Suite(.timeLimit(.minutes(10)))
struct QueryEffectTests {
    private let device: Device
    private let store: OfflineStore

    init() throws {
        device = try Device { options in
            options.actions["act"] = { _, _ in .accepted([]) }
        }
        store = try device.open()
    }

    @discardableResult
    private func edit<Value: Codable & Sendable>(
        _ type: Value.Type, key: QueryKey = ["feed"], _ edit: @escaping @Sendable (inout Value) -> Void
    ) async throws -> ActionHandle {
        try await store.perform(Act { try $0.update(key, as: type, edit) })
    }

    private func set(_ value: JSONValue) async throws { try await store.queries.setData(value, for: ["feed"]) }
    private var shown: JSONValue? { get throws { try store.queries.data(for: ["feed"], as: JSONValue.self) } }

    // MARK: Which item is which

    @Test(arguments: ["_id", "uuid", "text"])
    func aLikeStaysWithItsPost(key: String) async throws {
        func posts(_ likes: KeyValuePairs<String, Int>) -> JSONValue {
            .array(likes.map { .object([key: .string($0.key), "likes": $0.value.recordID]) })
        }
        try await set(posts(["a": 0, "b": 0]))
        try await edit([JSONObject].self) { $0[0]["likes"] = 1 }
        try await set(posts(["c": 0, "a": 7]))
        #expect(try shown == posts(["c": 0, "a": 1]))
        try await set(posts(["c": 0, "d": 0]))
        #expect(try shown == posts(["c": 0, "d": 0]))
    }

    @Test func anIdentifiableItemIsKnownUnderAnyKey() async throws {
        try await set([["slug": "a", "likes": 0], ["slug": "b", "likes": 0]])
        try await edit([Status].self) { $0 = [Status(id: "b", likes: 1), Status(id: "mine")] }
        try await set([["slug": "c", "likes": 0], ["slug": "a", "likes": 5], ["slug": "b", "likes": 0]])
        #expect(try shown == [["slug": "c", "likes": 0], ["slug": "b", "likes": 1], ["slug": "mine", "likes": 0]])
    }

    @Test func aLikeDoesNotPassToWhatTakesItsPostsPlace() async throws {
        try await set(["featured": ["id": 1, "likes": 0], "twins": [["likes": 0], ["likes": 0]]])
        try await edit(JSONValue.self) {
            $0 = ["featured": ["id": 1, "likes": 1], "twins": [["likes": 1], ["likes": 0]]]
        }
        let others: JSONValue = ["featured": ["id": 2, "likes": 9], "twins": [["likes": 9], ["likes": 0]]]
        try await set(others)
        #expect(try shown == others)
    }

    @Test func anInsertFindsItsSectionThoughSectionsHaveNoIDs() async throws {
        try await set([["title": "News", "posts": []]])
        try await edit(JSONValue.self) { $0 = [["title": "News", "posts": [["id": 0]]]] }
        try await set([["title": "Sport", "posts": []], ["title": "News", "posts": [["id": 5]]]])
        #expect(try shown == [["title": "Sport", "posts": []], ["title": "News", "posts": [["id": 5], ["id": 0]]]])
    }

    @Test func equalItemsAreEachInsertedAndHideNoRefetch() async throws {
        try await set(["old"])
        let first = try await edit([String].self) { $0.append("hi") }
        try await edit([String].self) { $0.append("hi") }
        try await set(["old", "theirs"])
        #expect(try shown == ["old", "theirs", "hi", "hi"])
        try await store.discard(first.id)
        #expect(try shown == ["old", "theirs", "hi"])
    }

    @Test(arguments: [true, false])
    func whatASlimmerTypeDoesNotTouchStaysAsItWas(isEffect: Bool) async throws {
        struct Slim: Codable {
            var text: String
            var score: Float
        }
        let first: JSONValue = ["text": "a", "score": 0.123456789012, "poll": ["votes": 3]]
        try await set([first, ["text": "b", "score": 1, "extra": true], ["text": "c", "score": 2, "extra": false]])
        let change: @Sendable (inout [Slim]) -> Void = { items in
            items[1].score = 5
            items.removeLast()
        }
        if isEffect {
            try await edit([Slim].self, change)
        } else {
            try await store.queries.updateData(for: ["feed"], as: [Slim].self, change)
        }
        #expect(try shown == [first, ["text": "b", "score": 5, "extra": true]])
    }

    @Test(arguments: [33, 100])
    func anEffectReachesADeepComment(depth: Int) async throws {
        let tree = (1..<depth).reduce(Comment(id: 0)) { Comment(id: $1, replies: [$0]) }
        try await store.queries.setData([tree], for: ["feed"])
        try await edit([Comment].self) { $0[0].deepest.likes = 1 }
        #expect(try store.queries.data(for: ["feed"], as: [Comment].self)?.first?.deepest.likes == 1)
        try await store.sync()
        #expect(try await store.issues().isEmpty)
        #expect(try store.queries.data(for: ["feed"], as: [Comment].self)?.first?.deepest.likes == 1)
    }

    @Test func theFirstReleasesEffectsStillApply() async throws {
        try await set(["posts": [["id": 1, "n": 0], ["id": 2], ["id": 3]], "votes": [0, 0], "old": true])
        try await edit(JSONValue.self) { _ in }
        let note = """
            {"key":["feed"],"references":{},"patch":{"object":{"removed":["old"],"changed":{
            "votes":{"positions":{"_0":[null,{"replace":{"_0":1}}]}},
            "posts":{"list":{"_0":{"removed":[{"id":2}],"order":[{"id":3},{"id":1}],
            "edits":[{"identity":{"id":1},"patch":{"object":{"changed":{"n":{"replace":{"_0":5}}},"removed":[]}}}],
            "insertions":[{"item":{"id":4},"after":[{"id":3}],"isAtEnd":false}]}}}}}}}
            """
        try await store.database.write { _ = try $0.db.run("UPDATE action_notes SET value = ?", [.text(note)]) }
        #expect(try shown == ["posts": [["id": 3], ["id": 4], ["id": 1, "n": 5]], "votes": [0, 1]])
    }

    // MARK: Refetches between actions

    @Test(arguments: [[0, 0], [-1, -2]], [false, true])
    func twoInsertsBothShowWhenARefetchLandsBetweenThem(ids: [Int], serverHasSecond: Bool) async throws {
        let remote = Remote([Post(id: 100, html: "old")])
        let feed = RemoteQuery(["feed"], fetch: remote.call)
        func texts() -> [String]? { store.queries.state(of: feed).data?.map(\.html) }
        try await store.queries.refetch(feed)
        try await edit([Post].self) { $0.insert(Post(id: ids[0], html: "first"), at: 0) }
        try await store.sync()
        try await edit([Post].self) { $0.insert(Post(id: ids[1], html: "second"), at: 0) }
        let reply = device.network.holdNextReply(.push)
        let syncing = Task { try await store.sync() }
        try await reply.untilHeld()

        let all = [Post(id: 102, html: "second"), Post(id: 101, html: "first"), Post(id: 100, html: "old")]
        remote.set(serverHasSecond ? all : Array(all.dropFirst()))
        for _ in 0..<2 {
            try await store.queries.refetch(feed)
            #expect(texts() == ["second", "first", "old"])
        }
        reply.release()
        _ = try await syncing.value
        #expect(texts() == ["second", "first", "old"])
        remote.set(all)
        #expect(try await store.queries.refetch(feed) == all)
    }

    // MARK: Provisional ids

    @Test func aProvisionalIDIsReplacedWhereverAnEffectHoldsIt() async throws {
        let id = try await store.create { Post(id: $0, html: "new") }.id
        try await set([])
        try await edit([JSONValue].self) { $0.append(["id": id.recordID, "link": .string("/posts/\(id)")]) }
        try await edit([JSONObject].self) { $0[0]["likes"] = 1 }
        #expect(try shown?.arrayValue?.first?["id"] == id.recordID)
        try await store.sync()
        #expect(try shown == [["id": 1, "link": "/posts/1", "likes": 1]])
    }

    @Test(arguments: ["part", "text", "member"])
    func aKeyWithAProvisionalIDIsNotFetchedAndFollowsTheID(form: String) async throws {
        func key(_ id: Int) -> QueryKey {
            switch form {
            case "part": ["comments", id]
            case "text": ["posts/\(id)/comments"]
            default: ["comments", ["post": id.recordID] as JSONObject]
            }
        }
        let id = try await store.create { Post(id: $0, html: "new") }.id
        let remote = Remote(["theirs"])
        let query = RemoteQuery(key(id), fetch: remote.call)
        let screen = Screen(query, in: store)
        try await store.queries.setData([String](), for: key(id))
        try await edit([String].self, key: key(id)) { $0.append("mine") }
        try await screen.shows { $0.data == ["mine"] }
        #expect(await failure { try await store.queries.refetch(query) }?.code == .invalidState)

        try await store.sync()
        #expect(try store.queries.data(for: key(1), as: [String].self) == ["mine"])
        #expect(await failure { try await store.queries.refetch(query) }?.code == .invalidState)
        #expect(remote.calls == 0)
        try await store.queries.refetch(RemoteQuery(key(1), fetch: remote.call))
        try await screen.shows { $0.data == ["theirs"] }
    }

    // MARK: Many actions

    @Test(arguments: UInt64(0)..<4)
    func whatIsKeptInMemoryIsWhatTheFileGives(seed: UInt64) async throws {
        struct Undone: Error {}
        var random = SeededRandom(seed: seed)
        try await set([])
        for step in 0..<80 {
            let insert = Act {
                try $0.update(["feed"], as: [Post].self) { $0.append(Post(id: -step, html: "\(step)")) }
            }
            switch Int.random(in: 0..<10, using: &random) {
            case 0:
                let writes = try await store.pendingWrites().filter { !$0.isInDoubt }
                if let write = writes.randomElement(using: &random) { try await store.discard(write.id) }
            case 1:
                device.network.loseNextReply(.push)
                _ = await failure { try await store.sync() }
            case 2: _ = await failure { try await store.sync() }
            case 3: try await store.queries.setData([Post(id: 1000 + step % 2, html: "theirs")], for: ["feed"])
            case 4:
                await #expect(throws: Undone.self) {
                    try await store.write { transaction in
                        for _ in 0..<2 { _ = try transaction.perform(insert) }
                        throw Undone()
                    }
                }
            default: try await store.perform(insert)
            }
            guard Bool.random(using: &random) else { continue }
            let remembered = try shown
            device.host.send(.memoryPressure)
            #expect(try shown == remembered, "step \(step)")
        }
    }
}
