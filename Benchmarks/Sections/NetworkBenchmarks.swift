import Foundation
import Mailboat

/// How long syncing takes when every reply takes 150 ms, and how many requests it makes.
///
/// Each workload gets a new ``SlowServer`` and a new store, joined by `RESTBackend` and `URLSession`. It is set up, timed
/// once by the wall clock, and then checked: the device and the server must hold what they should. A wrong result throws.
/// A missed aim is only reported, since a busy machine can cause one.
enum NetworkBenchmarks {
    private static let writeCount = 200
    private static let scopeCount = 100
    /// How many times a `save` or a `load` interrupts a pull.
    private static let interruptionCount = 5

    static func run(asTable: Bool = false) async throws {
        let workloads: [() async throws -> NetworkResult] = [
            creates, edits, deletes, firstPull, manyScopes, saveDuringPull, loadDuringPull, idlePass,
            passAfterWrite, syncAfterWrite,
        ]
        if asTable { print(NetworkResult.tableHeader) }
        for workload in workloads {
            let result = try await workload()
            if asTable { print(result.tableRow) } else { result.printLine() }
            if ProcessInfo.processInfo.environment["MAILBOAT_TRACE"] != nil {
                FileHandle.standardError.write(Data("\(result.name)\n\(result.requests.trace)".utf8))
            }
        }
    }

    // MARK: Writes

    private static func creates() async throws -> NetworkResult {
        try await withSetting(records: [Synced<Note>.self]) { setting in
            let notes = Note.samples(writeCount).map(Synced.init)
            let store = try setting.openStore()
            try await store.write { for note in notes { try $0.save(note) } }
            let pass = try await setting.server.watch { try await sync(store) }
            try await setting.finish(store, expecting: notes)
            return NetworkResult("200 creates", pass, aim: .nearFloor(seconds: 5.4))
        }
    }

    private static func edits() async throws -> NetworkResult {
        try await withListedNotes(count: writeCount) { setting, store, notes in
            let edited = try await store.write { writer in
                try notes.map { try writer.update(Synced<Note>.self, id: $0.id) { $0.base.priority += 1 } }
            }
            let pass = try await setting.server.watch { try await sync(store) }
            try await setting.finish(store, expecting: edited)
            return NetworkResult("200 edits of listed records", pass, aim: .nearFloor(seconds: 10.5))
        }
    }

    private static func deletes() async throws -> NetworkResult {
        try await withListedNotes(count: writeCount) { setting, store, notes in
            try await store.write { for note in notes { try $0.delete(Synced<Note>.self, id: note.id) } }
            let pass = try await setting.server.watch { try await sync(store) }
            try await setting.finish(store, expecting: [Synced<Note>]())
            return NetworkResult("200 deletes of listed records", pass, aim: .nearFloor(seconds: 10.5))
        }
    }

    // MARK: Pulls

    private static func firstPull() async throws -> NetworkResult {
        let types = Months.tenCollections
        return try await withSetting(records: types, pageSize: 100) { setting in
            let notes = Note.samples(500)
            func fill<Record: FiledNote>(_ type: Record.Type) async throws {
                try await setting.server.put(notes.map(Record.init))
            }
            func verify<Record: FiledNote>(_ type: Record.Type, in store: OfflineStore) async throws {
                try await check(store.fetch(Record.all), areTheSameAs: notes.map(Record.init), on: "device")
            }
            for type in types { try await fill(type) }
            let store = try setting.openStore()
            let pass = try await setting.server.watch { try await sync(store) }
            for type in types { try await verify(type, in: store) }
            try await store.close()
            return NetworkResult("First pull of 10 collections, 5 pages each", pass, aim: .nearFloor(seconds: 1.8))
        }
    }

    private static func manyScopes() async throws -> NetworkResult {
        try await withSetting(records: [Post.self]) { setting in
            let posts = try await setting.subscribe(to: Topic.samples(scopeCount))
            let store = try setting.openStore()
            let pass = try await setting.server.watch { try await sync(store) }
            try await setting.finish(store, expecting: posts)
            return NetworkResult("100 scopes", pass, aim: .nearFloor(seconds: 2.7))
        }
    }

    private static func idlePass() async throws -> NetworkResult {
        try await withListedNotes(count: 10_000) { setting, store, notes in
            let pass = try await setting.server.watch { try await sync(store) }
            try check(!pass.requests.isEmpty, "The idle pass asked for nothing")
            try await setting.finish(store, expecting: notes)
            return NetworkResult("An idle pass over 10,000 records", pass, aim: .bodies(atMost: 1))
        }
    }

    // MARK: What the user waits for

    /// Each save is timed until the server has stored it, by the server's log.
    private static func saveDuringPull() async throws -> NetworkResult {
        try await withSetting(records: [Post.self]) { setting in
            let topics = Topic.samples(scopeCount)
            let posts = try await setting.subscribe(to: topics)
            let newPosts = topics.prefix(interruptionCount).map { Post(topicID: $0.id) }
            var starts: [Double] = []
            let (store, overlapCount) = try await interruptFirstPass(in: setting) { store, index in
                starts.append(Date().timeIntervalSince1970)
                try await store.save(newPosts[index])
                // The next save must not queue behind this one. Asking the server would take time from the pull.
                while try await store.status().pendingCount > 0 { try await Task.sleep(for: .milliseconds(20)) }
            }
            let writes = try await setting.server.log().filter { $0.method == "POST" }
            try check(writes.count == newPosts.count, "The saves were not sent once each")
            try await setting.finish(store, expecting: posts + newPosts)
            let waits = zip(starts, writes).prefix(overlapCount).map { start, write in write.answered - start }
            return try await NetworkResult("A `save` during that pass", waits: waits, during: setting.server.log())
        }
    }

    private static func loadDuringPull() async throws -> NetworkResult {
        try await withSetting(records: [Post.self]) { setting in
            let topics = Topic.samples(scopeCount + interruptionCount)
            let unopened = Array(topics.suffix(interruptionCount))
            let posts =
                try await setting.subscribe(to: topics.dropLast(interruptionCount)) + unopened.flatMap(\.samplePosts)
            try await setting.server.put(posts)
            var waits: [Double] = []
            let (store, overlapCount) = try await interruptFirstPass(in: setting) { store, index in
                let topic = unopened[index]
                waits.append(try await Stopwatch.wall { try await store.load(topic.scope()) } / 1e6)
                let count = try await store.count(Post.where(\.topicID == topic.id))
                try check(count == topic.postCount, "A load returned without its posts")
            }
            try await setting.finish(store, expecting: posts)
            waits = Array(waits.prefix(overlapCount))
            return try await NetworkResult("A `load` during that pass", waits: waits, during: setting.server.log())
        }
    }

    /// Opens the store as an app does, and calls `interrupt` several times during the pass that this starts.
    ///
    /// - Returns: The store, and how many of the calls began before the last scope was loaded. Only those count.
    private static func interruptFirstPass(in setting: Setting, _ interrupt: (OfflineStore, Int) async throws -> Void)
        async throws -> (store: OfflineStore, overlapCount: Int)
    {
        let lastScope = Topic.samples(scopeCount)[scopeCount - 1].scope()
        var overlapCount = 0
        let store = try setting.openStore(syncsAutomatically: true)
        let events = store.events
        // By then the pull has gone from one request to as many as it may have.
        try await Task.sleep(for: .seconds(2 * SlowServer.delaySeconds))
        for index in 0..<interruptionCount {
            // The pauses differ, so that the calls fall at different points between two replies.
            try await Task.sleep(for: .seconds(SlowServer.delaySeconds) * index / interruptionCount)
            if try await !store.status(of: lastScope).isLoaded { overlapCount += 1 }
            try await interrupt(store, index)
        }
        try check(overlapCount > 0, "The pull ended before it was interrupted")
        try await endOfPass(in: events)
        return (store, overlapCount)
    }

    // MARK: Fresh scopes

    private static func passAfterWrite() async throws -> NetworkResult {
        try await markTopicRead("100 fresh scopes: the pass after a write", syncsAutomatically: true)
    }

    private static func syncAfterWrite() async throws -> NetworkResult {
        try await markTopicRead("100 fresh scopes: `sync()` after a write", syncsAutomatically: false)
    }

    private static func markTopicRead(_ name: String, syncsAutomatically: Bool) async throws -> NetworkResult {
        try await withSetting(records: [Topic.self, Post.self]) { setting in
            var topics = Topic.samples(scopeCount)
            try await setting.server.put(topics)
            let posts = try await setting.subscribe(to: topics) { topic in
                let isTimed = topic.id.isMultiple(of: 2)
                return isTimed ? .lasting(.seconds(3600)) : .untilChange(of: "postCount", in: Topic.self, id: topic.id)
            }
            let store = try setting.openStore(syncsAutomatically: syncsAutomatically)
            try await sync(store)
            let events = store.events
            topics[0].isRead = true
            let pass = try await setting.server.watch {
                try await store.save(topics[0])
                if syncsAutomatically { try await endOfPass(in: events) } else { try await sync(store) }
            }
            try await setting.verify(store, holds: topics)
            try await setting.finish(store, expecting: posts)
            return NetworkResult(name, pass, aim: .requests(atMost: 3))
        }
    }

    // MARK: Setting up

    private static func withSetting(
        records: [any OfflineRecord.Type], pageSize: Int = 500, _ body: (Setting) async throws -> NetworkResult
    ) async throws -> NetworkResult {
        try await withScratch { folder in
            try await SlowServer.running(pageSize: pageSize) { server in
                try await body(Setting(server: server, folder: folder, records: records))
            }
        }
    }

    /// Begins with notes that are on the server, and that the store has pulled.
    private static func withListedNotes(
        count: Int, _ body: (Setting, OfflineStore, [Synced<Note>]) async throws -> NetworkResult
    ) async throws -> NetworkResult {
        try await withSetting(records: [Synced<Note>.self]) { setting in
            let notes = Note.samples(count).map(Synced.init)
            try await setting.server.put(notes)
            let store = try setting.openStore()
            try await sync(store)
            try await setting.verify(store, holds: notes)
            return try await body(setting, store, notes)
        }
    }

    private static func sync(_ store: OfflineStore) async throws {
        let failures = try await store.sync().failures
        try check(failures.isEmpty, "A pass had failures: \(failures)")
    }

    private static func endOfPass(in events: SyncEvents) async throws {
        let end = await events.first { $0.kind == .finished || $0.kind == .failed }
        try check(end?.kind == .finished && end?.report?.failures == [], "A pass failed: \(String(describing: end))")
    }
}

/// One workload's server, and the folder of its store.
private struct Setting {
    let server: SlowServer
    let folder: URL
    let records: [any OfflineRecord.Type]

    func openStore(syncsAutomatically: Bool = false) throws -> OfflineStore {
        var options = StoreOptions()
        options.syncsAutomatically = syncsAutomatically
        let backend = RESTBackend(baseURL: server.url, writeConcurrency: 6)
        return try OfflineStore(at: folder, account: "bench", records: records, backend: backend, options: options)
    }

    /// Gives each topic posts on the server, and a scope that has not been pulled. Returns the posts.
    func subscribe(to topics: [Topic], freshness: (Topic) -> ScopeFreshness? = { _ in nil }) async throws -> [Post] {
        let posts = topics.flatMap(\.samplePosts)
        try await server.put(posts)
        let store = try openStore()
        for topic in topics { try await store.subscribe(topic.scope(freshness: freshness(topic))) }
        try await store.close()
        return posts
    }

    /// Checks that both sides have just these records, with nothing pending and no issue.
    func verify<Record: OfflineRecord & Equatable>(_ store: OfflineStore, holds expected: [Record]) async throws {
        try await check(server.records(Record.self), areTheSameAs: expected, on: "server")
        try await check(store.fetch(Record.all), areTheSameAs: expected, on: "device")
        try check(await store.status().pendingCount == 0, "A write is still pending")
        try check(await store.issues().isEmpty, "The store has an issue")
    }

    /// Verifies the store, and closes it.
    func finish(_ store: OfflineStore, expecting expected: [some OfflineRecord & Equatable]) async throws {
        try await verify(store, holds: expected)
        try await store.close()
    }
}

private func check<Record: OfflineRecord & Equatable>(
    _ found: [Record], areTheSameAs expected: [Record], on side: String
)
    throws
{
    let byID = { (records: [Record]) in Dictionary(grouping: records, by: \.id) }
    try check(byID(found) == byID(expected), "The \(side) has other records in '\(Record.schema.name)'")
}
