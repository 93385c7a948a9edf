/// Sends some collections and actions to backends of their own, and all else to a main one.
///
///     let backend = RoutedBackend(main, routes: ["tastings": RESTBackend(baseURL: api)])
///
/// The store still has one queue. While a backend wants a sign-in or a pause, or cannot be reached with a write, the
/// pass ends for all of them.
public struct RoutedBackend: SyncBackend {
    /// A call goes out in as many parts as its backend needs, and all of them must fit the store's time limit.
    private static let maxParts = 16

    private let main: any SyncBackend
    private let routes: [String: any SyncBackend]
    /// Rung by a ``WakeSignal``.
    var waker: TaskWaker?

    /// Creates a backend. `routes` has a backend for each name of a collection or an action that is not `main`'s.
    public init(_ main: any SyncBackend, routes: [String: any SyncBackend]) {
        self.main = main
        self.routes = routes
    }

    /// Gives each backend its own writes, in order and in batches of its own size.
    public func push(_ batch: [OutgoingMutation]) async throws -> [PushOutcome] {
        var outcomes = batch.map { _ in PushOutcome.notAttempted }
        var rest = Array(batch.indices)
        while let first = rest.first {
            let name = routeName(batch[first].collection)
            let backend = backend(for: batch[first].collection)
            let isOwn = { (index: Int) in routeName(batch[index].collection) == name }
            let part = Array(rest.filter(isOwn).prefix(max(backend.maxBatchCount, 1)))
            let answers = await Self.push(part.map { batch[$0] }, to: backend)
            for (index, answer) in zip(part, answers) { outcomes[index] = answer }
            let hasStopped = answers.contains { if case .failed = $0.answer { true } else { $0 == .notAttempted } }
            rest.removeAll { isOwn($0) && (hasStopped || $0 <= part[part.count - 1]) }
        }
        return outcomes
    }

    /// Asks the collection's backend.
    public func pull(_ request: PullRequest) async throws -> PullPage {
        do {
            guard let routed = routes[request.collection] else { return try await main.pull(request) }
            return try await Self.pull(request, from: routed)
        } catch let error as BackendError where error.kind == .unreachable && !routes.isEmpty {
            // That would end the pass, and the other servers may be up.
            throw BackendError.noAnswer(error.reason)
        }
    }

    /// Asks the collection's backend, in batches of its own size.
    public func read(_ request: ReadRequest) async throws -> [ServerRecord] {
        let backend = backend(for: request.collection)
        var (part, rest, records) = (request, request.ids[...], [ServerRecord]())
        while !rest.isEmpty {
            part.ids = Array(rest.prefix(max(backend.maxBatchCount, 1)))
            rest = rest.dropFirst(part.ids.count)
            records += try await backend.read(part)
        }
        return records
    }

    /// Gives the file to the backend of the collection or action that holds it.
    public func upload(_ file: OutgoingFile) async throws -> UploadOutcome {
        try await backend(for: file.collection).upload(file)
    }

    /// What the write's own backend guarantees.
    public func traits(of operation: PushOperation, in collection: String) -> PushTraits {
        backend(for: collection).traits(of: operation, in: collection)
    }

    /// Whether the collection's backend can.
    public func canRead(_ collection: String) -> Bool { backend(for: collection).canRead(collection) }
    /// Whether the collection's backend can.
    public func canList(_ collection: String) -> Bool { backend(for: collection).canList(collection) }
    /// Whether the action's backend can.
    public func canPerform(_ action: String) -> Bool { backend(for: action).canPerform(action) }

    /// The largest of the backends', within a small multiple of the smallest.
    public var maxBatchCount: Int {
        let counts = all.map { min(max($0.maxBatchCount, 1), .max / Self.maxParts) }
        return min(counts.max() ?? 1, (counts.min() ?? 1) * Self.maxParts)
    }

    /// The smallest of the backends'.
    public var maxBatchBytes: Int { all.map(\.maxBatchBytes).min() ?? main.maxBatchBytes }
    /// Whether any backend does.
    public var announcesChanges: Bool { waker != nil || all.contains { $0.announcesChanges } }

    /// Returns when any backend announces a change.
    public func waitForChanges() async throws {
        guard announcesChanges else { return try await main.waitForChanges() }
        try await withThrowingTaskGroup(of: Void.self) { group in
            for backend in all where backend.announcesChanges { group.addTask { try await backend.waitForChanges() } }
            if let waker { group.addTask { await waker.wait() } }
            // The pass that follows pulls from all of them, so what the others would have said is not lost.
            defer { group.cancelAll() }
            try await group.next()
            try Task.checkCancellation()
        }
    }

    /// The backends' endpoints together.
    public var endpoint: String? {
        let routed = routes.keys.sorted().compactMap { name in routes[name]?.endpoint.map { "\(name)=\($0)" } }
        let endpoints = [main.endpoint].compactMap(\.self) + routed
        return endpoints.isEmpty ? nil : endpoints.joined(separator: " ")
    }

    private var all: [any SyncBackend] { [main] + routes.keys.sorted().compactMap { routes[$0] } }

    private func backend(for name: String) -> any SyncBackend { routes[name] ?? main }
    private func routeName(_ name: String) -> String? { routes[name] == nil ? nil : name }

    private static func push(_ part: [OutgoingMutation], to backend: any SyncBackend) async -> [PushOutcome] {
        do {
            return try await backend.checkedPush(part)
        } catch {
            return part.map { _ in .failed(BackendError(wrapping: error)) }
        }
    }

    /// The store knows one server's identity, which is the main one's. Another's travels in its cursors and pages. When
    /// it changes the scope is listed afresh, and removes nothing without the app's word.
    private static func pull(_ request: PullRequest, from backend: any SyncBackend) async throws -> PullPage {
        var (inner, identity) = (request, String?.none)
        func unwrap(_ token: String) throws -> String {
            guard case .success(let pair) = Result(catching: { try JSONValue(parsing: token) }),
                let own = pair["routedCursor"]?.stringValue
            else { throw BackendError.cursorExpired }
            identity = identity ?? pair["server"]?.stringValue
            return own
        }
        (inner.cursor, inner.page) = try (request.cursor.map(unwrap), request.page.map(unwrap))
        var page = try await backend.pull(inner)
        if let identity, let now = page.serverIdentity, identity != now { throw BackendError.cursorExpired }
        let server = page.serverIdentity.take() ?? identity
        func wrap(_ token: String) -> String {
            JSONValue.object(["routedCursor": .string(token), "server": server.map(JSONValue.string) ?? .null])
                .description
        }
        (page.cursor, page.next) = (page.cursor.map(wrap), page.next.map(wrap))
        page.routedServer = server ?? page.routedServer
        return page
    }
}
