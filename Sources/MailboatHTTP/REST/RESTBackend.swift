import Foundation
import MailboatCore

/// Syncs with a REST API, by a preset's conventions or by routes that the app shapes.
///
///     let backend = RESTBackend(baseURL: api, preset: .django, credentials: .bearer(token: { await session.token }))
public struct RESTBackend: SyncBackend {
    private typealias Write = (mutation: OutgoingMutation, step: RESTStep<PushOutcome>)

    private let client: HTTPClient
    private let preset: RESTPreset?
    private let idempotencyKeys: Bool
    private let routes: RESTRoutes
    private let envelope: RESTEnvelope
    private let batch: RESTBatch?
    private let gzipsBodies: Bool

    /// How many writes may be on their way at once.
    public let writeConcurrency: Int

    /// Creates a backend.
    ///
    /// - Parameters:
    ///   - baseURL: The URL that paths are appended to, with or without a trailing slash.
    ///   - preset: The conventions for whatever has no route. With no routes at all, nil means ``RESTPreset/plain``.
    ///   - credentials: What to send with every request, if anything.
    ///   - idempotencyKeys: Whether a ``RESTPreset/plain`` server checks `Idempotency-Key` before anything else, and
    ///     replays its first answer to a key for good. If that is claimed wrongly, a write can be applied twice.
    ///   - routes: The requests that the app shapes itself.
    ///   - envelope: Where things are in the routes' replies.
    ///   - batch: An endpoint that takes several writes at once.
    ///   - gzipsBodies: Whether the server takes JSON with `Content-Encoding: gzip`.
    ///   - writeConcurrency: How many writes may be on their way at once, up to 32. Raise it only if the server does
    ///     not mind in which order it gets creates, edits or deletes of different records in one collection.
    ///   - rateLimit: How many requests the server allows.
    ///   - classify: Recognises a failure that the server reports in a way of its own. It sees every reply first.
    ///   - transport: What carries the requests.
    public init(
        baseURL: URL, preset: RESTPreset? = nil, credentials: HTTPCredentials? = nil, idempotencyKeys: Bool = false,
        routes: [RESTRoute] = [], envelope: RESTEnvelope = RESTEnvelope(), batch: RESTBatch? = nil,
        gzipsBodies: Bool = false, writeConcurrency: Int = 1, rateLimit: RateLimit? = nil,
        classify: @escaping @Sendable (TransportResponse) -> BackendError? = { _ in nil },
        transport: any HTTPTransport = SessionTransport()
    ) {
        let preset = preset ?? (routes.isEmpty ? .plain : nil)
        client = HTTPClient(
            baseURL: baseURL, credentials: credentials, transport: rateLimit?.pacing(transport) ?? transport,
            classify: { classify($0) ?? preset?.classify($0) })
        self.preset = preset
        self.idempotencyKeys = idempotencyKeys
        self.routes = routes.reduce(into: RESTRoutes()) { $1.install(&$0) }
        self.envelope = envelope
        self.batch = batch
        self.gzipsBodies = gzipsBodies
        self.writeConcurrency = Self.usableWriteConcurrency(writeConcurrency)
    }

    /// The base URL, without its user, password and query.
    public var endpoint: String? { client.base.endpoint }
    /// Six, or one more than ``writeConcurrency``.
    public var maxConcurrentCalls: Int { callsOverHTTP }

    /// The batch endpoint's limit, or one.
    public var maxBatchCount: Int { max(batch?.limit ?? 1, 1) }

    /// Whether there is a route or a preset for it.
    public func canRead(_ collection: String) -> Bool { preset != nil || routes.table.reads[collection] != nil }

    /// Whether there is a route or a preset for it.
    public func canList(_ collection: String) -> Bool {
        preset != nil || routes.table[listing: collection, scope: nil] != nil
    }

    /// Whether there is a route for it.
    public func canPerform(_ action: String) -> Bool { routes.table[.action, in: action] != nil }

    /// What the write's route declares, or else what the preset guarantees.
    public func traits(of operation: PushOperation, in collection: String) -> PushTraits {
        let route = routes.table[operation, in: collection]
        var traits =
            route?.traits
            ?? PushTraits(
                checksVersions: preset?.checksVersions == true,
                deduplicates: idempotencyKeys && preset?.canDeduplicate == true ? .always : .never)
        let isShapedByApp = route?.sendsOnlyChanges == false || batch?.takesAnyRequest == false
        traits.caveats = PushTraits.Caveats(sendsWholeRecords: isShapedByApp, mayMissRecords: true)
        return traits
    }

    /// Sends the writes in order, and stops at the first request that gets no answer.
    public func push(_ writes: [OutgoingMutation]) async throws -> [PushOutcome] {
        try await BatchSender<Write>(
            prepare: { ($0, try step(for: $0)) },
            canShareRequest: { canShareRequest($0.mutation) },
            sendTogether: sendTogether, sendAlone: { try await run($0.step) }
        ).send(writes)
    }

    /// Fetches a page of a listing, of a feed or of changes.
    public func pull(_ request: PullRequest) async throws -> PullPage {
        let step = try step(for: request)
        let response = try await client.send(step.call)
        var page = try step.read(response)
        page.records = page.records.map(\.asPartial)
        page.pause = envelope.pauseHeader.flatMap(response.headers.wait) ?? page.pause
        return page
    }

    /// Fetches each record with a request of its own, or in a batch of requests. One that gets 403, 404, 405 or 410 is
    /// left out, which a store believes only after a listing that lacks it.
    public func read(_ request: ReadRequest) async throws -> [ServerRecord] {
        let steps = try request.ids.map { try step(reading: $0, for: request) }

        let isBatched = steps.count > 1 && batch?.takesAnyRequest == true
        let results = isBatched ? try await run(together: steps, of: []) : steps.map { _ in nil }
        var records: [ServerRecord?] = []
        for (step, result) in zip(steps, results) {
            if let result {
                records.append(try result.get())
            } else {
                records.append(try await run(step))
            }
        }
        return records.compactMap(\.self)
    }

    /// Streams a file from disk to its upload route.
    public func upload(_ file: OutgoingFile) async throws -> UploadOutcome {
        guard let route = routes.uploads[file.collection] ?? routes.uploads[nil] else {
            return .rejected("The backend has no route for the files of '\(file.collection)'.")
        }
        return try await route.send(file, with: client)
    }

    /// A batch may be rolled back for another write's failure. Nothing would show that of an action, so it must be one
    /// that can be sent again.
    private func canShareRequest(_ mutation: OutgoingMutation) -> Bool {
        guard let batch else { return false }
        guard mutation.operation == .action else { return true }
        let traits = traits(of: .action, in: mutation.collection)
        return batch.takesAnyRequest && (traits.safeToRepeat || traits.deduplicates != .never)
    }

    private func step(for mutation: OutgoingMutation) throws -> RESTStep<PushOutcome> {
        let route = routes.table[mutation.operation, in: mutation.collection]
        guard let step = try route?.step(mutation, envelope) ?? preset?.step(for: mutation) else {
            throw mutation.missingRoute
        }
        try step.call.validate()
        return step
    }

    private func step(for request: PullRequest) throws -> RESTStep<PullPage> {
        let route = routes.table[listing: request.collection, scope: request.scope]
        guard let step = try route?(request, envelope, client.base) ?? preset?.step(listing: request, base: client.base)
        else { throw request.missingRoute }
        return step
    }

    private func step(reading id: JSONValue, for request: ReadRequest) throws -> RESTStep<ServerRecord?> {
        let route = routes.table.reads[request.collection]
        guard let step = try route?(id, request, envelope) ?? preset?.step(reading: id, for: request) else {
            throw request.missingRoute
        }
        guard preset == nil, !routes.table.hasList(of: request.collection) else { return step }
        return RESTStep(call: step.call) { response in
            // With no list to ask, the only sign that a refusal is the server's own is that firewalls seldom answer in JSON.
            guard response.status != 403 || response.isJSON else { throw response.refusal(toRead: request.collection) }
            return try step.read(response)
        }
    }

    private func run<Answer>(_ step: RESTStep<Answer>) async throws -> Answer { try step.read(await send(step.call)) }

    /// A server may roll a whole batch back for one failure, and still report the other writes as successes.
    private func sendTogether(_ writes: [Write]) async throws -> [PushOutcome?] {
        let outcomes: [PushOutcome?] = try await run(together: writes.map(\.step), of: writes.map(\.mutation)).map {
            result in
            do throws(BackendError) { return try result?.get() } catch { return .failed(error) }
        }
        return outcomes.markingSharedFailures()
    }

    /// Gives nil for a request that did nothing, and should go alone.
    private func run<Answer>(together steps: [RESTStep<Answer>], of writes: [OutgoingMutation]) async throws
        -> [Result<Answer, BackendError>?]
    {
        let alone = [Result<Answer, BackendError>?](repeating: nil, count: steps.count)
        // Whichever write cannot be packed must not hold up the others.
        guard let batch,
            case .success(let call) = Result(catching: { () throws -> HTTPCall in
                let call = try batch.call(packing: steps.map(\.call), of: writes, base: client.base)
                try call.validate()
                return call
            })
        else { return alone }
        let response = try await send(call)
        guard response.isSuccess else { return alone }
        return try zip(steps, batch.replies(in: response, count: steps.count)).map { step, reply in
            // Sent alone, a request gets its credentials refreshed.
            if let failure = client.failure(in: reply) { return failure.kind == .needsSignIn ? nil : .failure(failure) }

            do { return .success(try step.read(reply)) } catch let error as BackendError { return .failure(error) }
        }
    }

    private func send(_ call: HTTPCall) async throws -> TransportResponse {
        try await client.send(gzipsBodies ? call.gzipped() : call)
    }
}
