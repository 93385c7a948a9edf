import Foundation
import Mailboat
import MailboatTesting

/// Work that is done offline and then synced, at two sizes. Four times the work should take about four times the CPU.
enum GrowthBenchmarks {
    private typealias Workload = (_ count: Int, _ folder: URL) async throws -> Void

    private static let maxRatio = 6.0

    private struct Parent: OfflineRecord {
        var id = 1
        var children: [Int] = []
        var likes = 0

        static let schema = RecordSchema<Parent>(
            "parents", fields: [.field(\.children, "children", references: "children")])
    }

    private struct Child: OfflineRecord {
        var id: Int
        var group = 0

        static let schema = RecordSchema<Child>(
            "children", ids: .server, sync: .scopes, fields: [.field(\.group, "group")])
    }

    private struct Like: OfflineAction {
        static let name = "like"

        func apply(to effects: inout OptimisticEffects) throws {
            try effects.update(Parent.self, id: 1) { $0.likes += 1 }
        }
    }

    private struct Publish: OfflineAction {
        static let name = "publish"
        var group: Int

        func apply(to effects: inout OptimisticEffects) throws {
            let child = try effects.insert { Child(id: $0, group: group) }
            try effects.update(["feed"], as: [Child].self) { $0.insert(child, at: 0) }
        }
    }

    /// A record whose keys are all at the top level.
    private struct Wide: OfflineRecord {
        var fields: JSONObject
        var id: Int { 1 }

        static let schema = RecordSchema<Wide>("wide")

        init(keyCount: Int, value: JSONValue) {
            fields = JSONObject([("id", 1)] + (0..<keyCount).map { ("key\($0)", value) })
        }

        init(from decoder: any Decoder) throws { fields = try decoder.singleValueContainer().decode(JSONObject.self) }

        func encode(to encoder: any Encoder) throws {
            var container = encoder.singleValueContainer()
            try container.encode(fields)
        }
    }

    /// Has four children in each group. The embedded server would scan all records for each, and that would be timed too.
    private struct GroupServer: SyncBackend {
        func push(_ batch: [OutgoingMutation]) async throws -> [PushOutcome] {
            batch.map { _ in .rejected("It only lists.") }
        }
        func read(_ request: ReadRequest) async throws -> [ServerRecord] { [] }
        func canRead(_ collection: String) -> Bool { false }

        func pull(_ request: PullRequest) async throws -> PullPage {
            let group = request.parameters["group"]?.integerValue ?? 0
            return PullPage(
                records: (1...4).map {
                    ServerRecord(
                        collection: request.collection,
                        fields: ["id": .integer(4 * group + $0), "group": .integer(group)])
                })
        }
    }

    static func run() async throws {
        try await compare("new children of one parent", from: 25, appendChildren)
        try await compare("actions on one record", from: 200, likeOneRecord)
        try await compare("inserts into one query", from: 75, insertIntoQuery)
        try await compare("top-level keys patched", from: 20_000, patchKeys)
        try await compare("scopes evicted", from: 250, evictScopes)
    }

    private static func compare(_ name: String, from count: Int, _ work: Workload) async throws {
        var small: [Double] = []
        var large: [Double] = []
        for _ in 0..<3 {
            small.append(try await withScratch { folder in try await Stopwatch.cpu { try await work(count, folder) } })
            large.append(
                try await withScratch { folder in try await Stopwatch.cpu { try await work(4 * count, folder) } })
        }
        let ratio = large.median / small.median
        let times = String(format: "%.0f ms and %.0f", small.median / 1000, large.median / 1000)
        report(
            "\(count) to \(4 * count) \(name)", ratio, "×",
            times + (ratio <= maxRatio ? "" : "; MISSES its aim of \(maxRatio)"))
    }

    private static func open(_ folder: URL) throws -> (OfflineStore, EmbeddedBackend) {
        var serverOptions = EmbeddedBackend.Options()
        serverOptions.actions["like"] = { _, server in
            let parent = try server.record(in: "parents", id: 1) ?? [:]
            let likes = (parent["likes"]?.integerValue ?? 0) + 1
            return .accepted([try server.put(parent.merging(["likes": .integer(likes)]), in: "parents")])
        }
        serverOptions.actions["publish"] = { .accepted([try $1.insert($0, in: "children")]) }
        let server = try EmbeddedBackend.inMemory(options: serverOptions)
        var options = StoreOptions()
        options.durability = .normal
        options.syncsAutomatically = false
        options.host = ScriptedHost()
        let store = try OfflineStore(
            at: folder, account: "bench", records: [Parent.self, Child.self, Wide.self], backend: server,
            options: options)
        return (store, server)
    }

    private static func appendChildren(_ count: Int, in folder: URL) async throws {
        let (store, server) = try open(folder)
        try await store.save(Parent())
        try await store.sync()
        for _ in 0..<count {
            let child = try await store.create { Child(id: $0) }
            try await store.update(Parent.self, id: 1) { $0.children.append(child.id) }
        }
        try await store.sync()
        let ids = try server.records(in: "children").compactMap { $0["id"] }
        try check(
            ids.count == count && server.record(in: "parents", id: 1)?["children"] == .array(ids),
            "The parent lacks a child")
    }

    private static func likeOneRecord(_ count: Int, in folder: URL) async throws {
        let (store, _) = try open(folder)
        try await store.save(Parent())
        try await store.sync()
        for _ in 0..<count { try await store.perform(Like()) }
        try await store.sync()
        try check(await store.status().pendingCount == 0, "A like was not sent")
        try check(await store.find(Parent.self, id: 1)?.likes == count, "A like was lost")
    }

    /// The query is observed throughout, and the work ends when its refetch shows what the server made.
    private static func insertIntoQuery(_ count: Int, in folder: URL) async throws {
        let (store, server) = try open(folder)
        let feed = RemoteQuery(["feed"], staleAfter: .seconds(3600)) {
            try server.records(in: "children").reversed().map {
                try RecordCoding.standard.decode(Child.self, from: $0.bytes)
            }
        }
        try await store.queries.refetch(feed)
        let screen = Task {
            await store.queries.observe(feed).first { $0.data?.count == count && !$0.hasPendingEffects && !$0.isStale }
        }
        let expected = Array((0..<count).reversed())
        for group in 0..<count { try await store.perform(Publish(group: group)) }
        try check(store.queries.state(of: feed).data?.map(\.group) == expected, "An insert does not show")
        try await store.sync()
        try check(await screen.value?.data?.map(\.group) == expected, "The refetch lost an insert")
        try await store.close()
    }

    private static func patchKeys(_ count: Int, in folder: URL) async throws {
        let (store, server) = try open(folder)
        for value: JSONValue in [1, 2] {
            try await store.save(Wide(keyCount: count, value: value))
            try await store.sync()
        }
        try check(server.record(in: "wide", id: 1) == Wide(keyCount: count, value: 2).fields, "A key was not patched")
    }

    private static func evictScopes(_ count: Int, in folder: URL) async throws {
        let store = try OfflineStore(scratch: folder, Child.self, backend: GroupServer())
        let scopes = (0..<count).map { SyncScope<Child>("group", parameters: ["group": $0.recordID]) }
        for scope in scopes { try await store.subscribe(scope) }
        try await store.sync()
        try check(await store.count(Child.all) == 4 * count, "A scope was not pulled")
        for scope in scopes { try await store.unsubscribe(scope, evict: true) }
        try check(await store.count(Child.all) == 0, "A scope was not evicted")
    }
}
