import Foundation
import Mailboat
import MailboatTesting
@_exported import TestSupport
import Testing

/// The one device of a `World`. Unlike `TestSupport.Device`, it keeps its network and host from one store to the next.
struct Device: Sendable {
    let network = SimulatedNetwork()
    let host: ScriptedHost
    private let world: World

    init(_ configure: (inout EmbeddedBackend.Options) -> Void = { _ in }) throws {
        world = try World(configure)
        host = ScriptedHost(network: network)
    }

    var clock: ManualClock { world.clock }
    var server: EmbeddedBackend { world.server }
    var folder: URL { world.folder.appending(path: "a") }

    /// Opens the store, which syncs only when asked unless `configure` says otherwise. Opening again is a restart.
    func open(account: String = "ada", _ configure: (inout StoreOptions) -> Void = { _ in }) throws -> OfflineStore {
        try world.store("a", [Post.self], account: account, backend: network.wrapping(server)) {
            $0.host = host
            configure(&$0)
        }
    }
}

struct Post: OfflineRecord, Equatable {
    var id: Int
    var html: String
    var thread = 0

    static let schema = RecordSchema<Post>("posts", ids: .server, sync: .scopes, fields: [.field(\.thread, "thread")])
    static func thread(_ id: Int) -> SyncScope<Post> { SyncScope("thread", parameters: ["thread": id.recordID]) }
}

extension OfflineStore {
    var mediaFolder: URL { database.folder.url.appending(path: "media") }

    /// Whether any file in the account's folder holds a text.
    func hasOnDisk(_ text: String) throws -> Bool {
        let folder = database.folder.url.path
        return try FileManager.default.subpathsOfDirectory(atPath: folder).contains { name in
            FileManager.default.contents(atPath: folder + "/" + name)?.range(of: Data(text.utf8)) != nil
        }
    }

    /// The sizes of the files in the media folder.
    var filesOnDisk: [Int] {
        let names = (try? FileManager.default.contentsOfDirectory(atPath: mediaFolder.path)) ?? []
        return names.compactMap { try? POSIX.size(ofFile: mediaFolder.path + "/" + $0) }.map { Int($0) }
    }
}

/// Keeps a fake's call waiting for as long as the test holds it.
///
/// Running out of time is recorded as well as thrown. The store would otherwise take it for a failed request, and a
/// test that must not need the answer could go on to pass.
private func waitForRelease(of isHeld: Locked<Bool>, sourceLocation: SourceLocation = #_sourceLocation) async throws {
    do {
        try await until(sourceLocation: sourceLocation) { !isHeld.current }
    } catch let wait as WaitInVain {
        Issue.record(wait, sourceLocation: sourceLocation)
        throw wait
    }
}

/// A remote function whose calls a test counts, fails and holds.
final class Remote<Value: Sendable>: Sendable {
    struct Down: Error {}

    let value: Locked<Value>
    let failuresLeft = Locked(0)
    let isHeld = Locked(false)
    private let count = Locked(0)

    init(_ value: Value) { self.value = Locked(value) }

    var calls: Int { count.current }

    func set(_ new: Value) { value.withValue { $0 = new } }
    func hold(_ holds: Bool = true) { isHeld.withValue { $0 = holds } }
    func fail(times: Int) { failuresLeft.withValue { $0 = times } }

    /// Answers with the value as it was when the call began.
    @Sendable func call() async throws -> Value {
        let answer = value.current
        count.withValue { $0 += 1 }
        try await waitForRelease(of: isHeld)
        guard failuresLeft.current == 0 else {
            failuresLeft.withValue { $0 -= 1 }
            throw Down()
        }
        return answer
    }
}

/// Observes a query for as long as it is held, as a screen would.
final class Screen<Value: Codable & Sendable>: Sendable {
    private let log = Locked<[QueryState<Value>]>([])
    private let task: Task<Void, Never>

    init(_ query: RemoteQuery<Value>, in store: OfflineStore) {
        let updates = store.queries.observe(query)
        task = Task { [log] in for await state in updates { log.withValue { $0.append(state) } } }
    }

    deinit { task.cancel() }

    var states: [QueryState<Value>] { log.current }

    /// Waits until the latest state is as described.
    @discardableResult
    func shows(sourceLocation: SourceLocation = #_sourceLocation, _ condition: (QueryState<Value>) -> Bool) async throws
        -> QueryState<Value>
    {
        var latest: QueryState<Value>?
        try await until(sourceLocation: sourceLocation) {
            latest = states.last
            return latest.map(condition) ?? false
        }
        return try #require(latest)
    }

    func ended(sourceLocation: SourceLocation = #_sourceLocation) async throws {
        try await withDeadline(sourceLocation: sourceLocation) { [task] in await task.value }
    }
}

/// A file server without a socket. A file's name is its size, and its bytes follow from its path and version.
final class Files: HTTPTransport {
    let requests = Locked<[TransportRequest]>([])
    let isHeld = Locked(false)
    let version = Locked<UInt8>(0)
    /// The next reply breaks after half its bytes.
    let cutsNext = Locked(false)
    /// Runs once, when half of the next reply has arrived.
    let midway = Locked<(@Sendable () async throws -> Void)?>(nil)
    /// Added to every file's reply.
    let headers = Locked<[String: String]>([:])
    /// Where each path redirects to.
    let redirects = Locked<[String: String]>([:])
    /// Given in place of any file.
    let canned = Locked<TransportResponse?>(nil)

    static func request(_ path: String, _ priority: MediaPriority = .normal) -> MediaRequest {
        MediaRequest(URL(string: "http://files.invalid/\(path)")!, priority: priority)
    }

    static func bytes(of url: URL, version: UInt8 = 0) -> Data {
        let seed = url.path.utf8.reduce(version) { $0 &* 31 &+ $1 }
        let count = Int(url.lastPathComponent) ?? 0
        var data = Data((0..<251).map { UInt8($0) &+ seed })
        while data.count < count { data.append(data) }
        data[0] = version
        return Data(data.prefix(count))
    }

    var paths: [String] { requests.current.map(\.url.path) }

    func hold(_ holds: Bool = true) { isHeld.withValue { $0 = holds } }

    func send(_ request: TransportRequest) async throws -> TransportResponse {
        requests.withValue { $0.append(request) }
        try await waitForRelease(of: isHeld)
        if let reply = canned.current { return reply }
        if let target = redirects.current[request.url.path] {
            return TransportResponse(status: 302, headers: ["Location": target])
        }
        let (whole, tag) = (Self.bytes(of: request.url, version: version.current), "\"\(version.current)\"")
        var reply = TransportResponse(status: 200, headers: ["ETag": tag], body: whole)
        if request.headers["If-None-Match"] == tag { return TransportResponse(status: 304) }
        if request.headers["If-Range"] == tag, let start = Int(request.headers["Range"]?.filter(\.isNumber) ?? "") {
            (reply.status, reply.body) = (206, Data(whole[start...]))
            reply.headers["Content-Range"] = "bytes \(start)-\(whole.count - 1)/\(whole.count)"
        }
        reply.headers["Content-Length"] = String(reply.body.count)
        for (name, value) in headers.current { reply.headers[name] = value }
        if let interlude = midway.withValue({ $0.take() }) {
            let body = reply.body
            reply.body = body.prefix(body.count / 2)
            _ = request.sink?.receive(reply)
            try await interlude()
            reply.body = Data(body.dropFirst(body.count / 2))
        }
        guard cutsNext.current else { return reply }
        cutsNext.withValue { $0 = false }
        reply.body = reply.body.prefix(reply.body.count / 2)
        _ = request.sink?.receive(reply)
        throw BackendError.noAnswer("The connection broke.")
    }
}

extension OfflineStore {
    /// The level at which each item is available.
    func levels(of items: [String]) async throws -> [OfflineLevel?] {
        var levels: [OfflineLevel?] = []
        for item in items { levels.append(try await planner.availability(of: item)?.level) }
        return levels
    }
}
