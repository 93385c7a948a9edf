/// Finds out whether failed writes are at fault themselves, or their collection, or the whole server.
///
/// It asks only what changes nothing. Trying the next write instead would put the whole queue in doubt behind a captive
/// portal.
struct FailureProbe: Sendable {
    struct Failure: Sendable {
        let write: Int64
        let name: String
        let error: BackendError
    }

    enum Culprit {
        case write, collection, server
        /// The backend has nothing to read or list.
        case unknown
    }

    private static let maxOwnScopes = 3
    private static let maxOtherCollections = 5

    /// Empty if the question is only whether the server is up, before a write in doubt is given up as unknown.
    var failures: [Failure]
    private(set) var culprit: Culprit?
    private let name: String
    private var requests: ArraySlice<OpenRequest>
    private var hasOwnCollectionFailed = false

    /// - Parameter record: A record in the collection `name` that can be read by id.
    init(about name: String, reading record: RecordReference?, failures: [Failure], _ sources: RecordSources) throws {
        let scopes = try sources.scopes().filter { sources.backend.servesTogether(name, $0.collection.name) }
        var seen: Set<String> = [name]
        let own = scopes.filter { $0.collection.name == name }.prefix(Self.maxOwnScopes)
        let others = scopes.filter { seen.insert($0.collection.name).inserted }.prefix(Self.maxOtherCollections)
        let read = record.map { [OpenRequest(call: .read([$0]), purpose: .probe, name: name)] } ?? []
        let pages = (Array(own) + others).map {
            OpenRequest(call: .pull($0.request(limit: 1)), purpose: .probe, name: $0.collection.name)
        }
        self.name = name
        self.failures = failures
        requests = (read + pages)[...]
        if requests.isEmpty { culprit = .unknown }
    }

    /// Returns nil once there is a ``culprit``.
    mutating func next(in state: PassState) -> OpenRequest? {
        while culprit == nil, let request = requests.popFirst() {
            if state.health.obstacle(to: request.name) == nil { return request }
            if request.name == name { hasOwnCollectionFailed = true }
        }
        culprit = culprit ?? .server
        return nil
    }

    mutating func handle(_ reply: SyncReply, to request: OpenRequest) {
        if reply.failure == nil || reply.failure?.kind == .cursorExpired {
            culprit = hasOwnCollectionFailed && request.name != name ? .collection : .write
        } else if request.name == name {
            hasOwnCollectionFailed = true
        }
    }
}
