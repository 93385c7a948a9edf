import Foundation
import Mailboat
import MailboatTesting
import TestSupport
import Testing

/// One device, an ordinary server in memory, and the wire between them.
///
///     let rig = try Rig.notes { $0.reply = .empty }
///     try await rig.start(with: [["id": 1, "title": "Oats"]])
final class Rig: Sendable {
    typealias Habits = (inout OrdinaryServer.Habits) -> Void

    let server: OrdinaryServer
    let wire: Wire
    private let world: World
    private let open: @Sendable () throws -> OfflineStore
    private let current: Locked<OfflineStore>

    /// - Parameters:
    ///   - records: The app's types.
    ///   - routes: The routes of its `RESTBackend`.
    ///   - versionField: The field in which the routes find a record's version.
    ///   - writeConcurrency: How many writes the backend may overlap.
    ///   - isAutomatic: Whether passes start by themselves.
    ///   - backend: Gives the store's backend, from that one or from the wire.
    ///   - habits: Sets the server's habits.
    init(
        _ records: [any OfflineRecord.Type] = [Note.self], routes: [RESTRoute] = RESTRoute.usual(Note.self),
        versionField: String? = nil, writeConcurrency: Int = 1, isAutomatic: Bool = false,
        backend: ((RESTBackend, Wire) -> any SyncBackend)? = nil, habits: Habits? = nil
    ) throws {
        let world = try World()
        var chosen = OrdinaryServer.Habits()
        habits?(&chosen)
        server = OrdinaryServer(chosen, clock: world.clock)
        let wire = Wire(to: server)
        let rest = RESTBackend(
            baseURL: OrdinaryServer.url, routes: routes, envelope: RESTEnvelope(version: versionField),
            writeConcurrency: writeConcurrency, transport: wire)
        let used = backend?(rest, wire) ?? rest
        open = { try world.store("a", records, backend: used) { $0.syncsAutomatically = isAutomatic } }
        current = try Locked(open())
        self.world = world
        self.wire = wire
    }

    /// A rig with notes, and with the usual routes unless others are given.
    static func notes(
        _ routes: [RESTRoute] = RESTRoute.usual(Note.self), versionField: String? = nil,
        _ habits: @escaping Habits = { _ in }
    ) throws -> Rig {
        try Rig(routes: routes, versionField: versionField, habits: habits)
    }

    var store: OfflineStore { current.current }
    var clock: ManualClock { world.clock }

    func advance(seconds: Int) { clock.advance(by: .seconds(seconds)) }

    func restart() async throws {
        try await store.close()
        let reopened = try open()
        current.withValue { $0 = reopened }
    }

    // MARK: Setting up

    static let oats: JSONObject = ["id": 1, "title": "Oats"]

    /// Records that have the given ids, and titles such as "Item 3".
    static func items(_ ids: some Sequence<Int>, with extra: JSONObject = [:]) -> [JSONObject] {
        ids.map { extra.merging(["id": $0.recordID, "title": .string("Item \($0)")]) }
    }

    func put(_ records: [JSONObject], in collection: String = "notes") {
        for record in records { server.put(record, in: collection) }
    }

    /// Puts records on the server and its replica, syncs, and clears the log.
    func start(with records: [JSONObject] = [Rig.oats], in collection: String = "notes") async throws {
        put(records, in: collection)
        clock.advance(by: server.habits.lag)
        try await sync()
        clearLog()
    }

    /// Subscribes to topics, each of which has one post under the topic's own id.
    func subscribe(toTopics topics: ClosedRange<Int>) async throws {
        for topic in topics {
            put(Self.items([topic], with: ["topic": topic.recordID]), in: "posts")
            try await store.subscribe(Post.scope(topic: topic))
        }
    }

    func clearLog() {
        wire.clearLog()
        server.exchanges = []
    }

    /// Changes fields on the server, as another client does.
    func editOnServer(_ fields: JSONObject, id: Int = 1, in collection: String = "notes") {
        server.put((onServer(id, in: collection) ?? [:]).merging(fields), in: collection)
    }

    func edit(_ id: Int = 1, _ change: @escaping @Sendable (inout Note) -> Void) async throws {
        try await store.update(Note.self, id: id, change)
    }

    // MARK: Syncing

    /// Runs a pass in which nothing may fail.
    func sync(sourceLocation: SourceLocation = #_sourceLocation) async throws {
        let failures = try await syncFailures(sourceLocation: sourceLocation)
        #expect(failures == [], sourceLocation: sourceLocation)
    }

    /// Runs a pass, and returns what failed in it or cut it short.
    @discardableResult
    func syncFailures(sourceLocation: SourceLocation = #_sourceLocation) async throws -> [MailboatError] {
        do {
            return try await withDeadline(sourceLocation: sourceLocation) { try await self.store.sync().failures }
        } catch let error as MailboatError {
            return [error]
        }
    }

    /// Runs one pass in which the server gets the requests that start so, and their replies are lost.
    func syncLosingReplies(to prefix: String) async throws {
        wire.loseReplies(to: prefix)
        #expect(try await syncFailures() != [])
        wire.afterEachAnswer(nil)
    }

    /// Starts a pass that the test will hold up. End it with ``finish(_:sourceLocation:)``.
    func startSync() -> Task<[MailboatError], any Error> { Task { try await syncFailures() } }

    func finish(_ pass: Task<[MailboatError], any Error>, sourceLocation: SourceLocation = #_sourceLocation)
        async throws
    {
        wire.releaseAll()
        #expect(try await pass.value == [], sourceLocation: sourceLocation)
    }

    /// Waits until so many requests are held, gives the engine its chance to start more, and returns all that are held.
    ///
    /// The engine takes its steps on the queue that commits writes, so each empty commit lets one of them through. A slow
    /// machine can thus make a test miss a request too many, but never fail it.
    @discardableResult
    func held(atLeast count: Int, sourceLocation: SourceLocation = #_sourceLocation) async throws -> [String] {
        try await until(sourceLocation: sourceLocation) { wire.held.count >= count }
        for _ in 0..<20 { try await store.write { _ in } }
        return wire.held
    }

    /// Does something that starts an automatic pass, and waits for the end of that.
    func awaitPass(sourceLocation: SourceLocation = #_sourceLocation, after cause: () async throws -> Void) async throws
    {
        let events = store.events
        try await cause()
        try await events.firstInTime(sourceLocation: sourceLocation) { $0.kind == .finished || $0.kind == .failed }
    }

    /// Runs a pass in which nothing may fail, and returns its notices.
    func syncNotices() async throws -> [String] {
        var events = store.events.makeTimedIterator()
        try await sync()
        var notices: [String] = []
        while let event = try await events.next(), event.kind != .finished, event.kind != .failed {
            if event.kind == .notice { notices.append(event.message ?? "") }
        }
        return notices
    }

    // MARK: Looking

    func note(_ id: Int = 1) async throws -> Note? { try await store.find(Note.self, id: id) }

    func onServer(_ id: Int = 1, in collection: String = "notes") -> JSONObject? {
        server.record(id.recordID, in: collection)
    }

    func ids<Record: OfflineRecord>(_ query: RecordQuery<Record>) async throws -> [Int] where Record.ID == Int {
        try await store.fetch(query).map(\.id).sorted()
    }

    func issueKinds() async throws -> [SyncIssue.Kind] { try await store.issues().map(\.kind) }
    func pendingCount() async throws -> Int { try await store.status().pendingCount }

    /// The statuses of the replies to the requests that start so.
    func statuses(_ prefix: String) -> [Int] {
        (server.exchanges ?? []).filter { $0.request.hasPrefix(prefix) }.map(\.status)
    }

    func expectNothingWaitingOrListed(sourceLocation: SourceLocation = #_sourceLocation) async throws {
        #expect(try await pendingCount() == 0, sourceLocation: sourceLocation)
        #expect(try await store.pendingWrites() == [], sourceLocation: sourceLocation)
        #expect(try await store.issues() == [], sourceLocation: sourceLocation)
    }

    /// Expects a note to have one title, or with nil to be absent, on both the device and the server.
    func expectTitle(_ title: String?, id: Int = 1, sourceLocation: SourceLocation = #_sourceLocation) async throws {
        #expect(try await note(id)?.title == title, sourceLocation: sourceLocation)
        #expect(onServer(id)?["title"]?.stringValue == title, sourceLocation: sourceLocation)
    }
}
