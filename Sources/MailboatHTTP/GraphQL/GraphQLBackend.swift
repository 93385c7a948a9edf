import Foundation
import MailboatCore

/// Syncs with a GraphQL API through the app's own documents.
///
///     let backend = GraphQLBackend(url: api, routes: [
///         .list(Note.self, "{ notes { id title } }", items: "notes"),
///         .read(Note.self, "query($id: ID!) { note(id: $id) { id title } }", at: "note"),
///         .save(Note.self, "mutation($id: ID!, $title: String) { save(id: $id, title: $title) { id title } }", at: "save") {
///             $0.changes.merging(["id": $0.id])
///         },
///     ])
public struct GraphQLBackend: SyncBackend {
    /// The most mutations, or reads by id, in one request.
    public let maxBatchCount: Int
    /// How many requests with writes may be on their way at once.
    public let writeConcurrency: Int

    private static let replyType = "application/graphql-response+json"

    private let url: Redacted<URL>
    private let client: HTTPClient
    private let table: GraphQLRoute.Table
    private let judge: GraphQLJudge

    /// Creates a backend.
    ///
    /// - Parameters:
    ///   - url: The endpoint that documents are posted to.
    ///   - credentials: What to send with every request, if anything.
    ///   - routes: The documents.
    ///   - versionField: The field in which records have their version, if the server checks one.
    ///   - errors: What the server's error codes mean.
    ///   - maxBatchCount: The most mutations, or reads by id, in one request.
    ///   - writeConcurrency: How many requests with writes may be on their way at once, up to 32.
    ///   - rateLimit: How many requests the server allows.
    ///   - classify: Recognises a failure that the server reports in a way of its own. Of a request that partly ran, it
    ///     sees each failed mutation's errors as a reply of their own.
    ///   - transport: What carries the requests.
    public init(
        url: URL, credentials: HTTPCredentials? = nil, routes: [GraphQLRoute], versionField: String? = nil,
        errors: GraphQLErrors = GraphQLErrors(), maxBatchCount: Int = 10, writeConcurrency: Int = 1,
        rateLimit: RateLimit? = nil,
        classify: @escaping @Sendable (TransportResponse) -> BackendError? = { _ in nil },
        transport: any HTTPTransport = SessionTransport()
    ) {
        let judge = GraphQLJudge(errors: errors, versionField: versionField, classify: classify)
        self.url = Redacted(url)
        self.judge = judge
        self.writeConcurrency = Self.usableWriteConcurrency(writeConcurrency)
        self.maxBatchCount = max(maxBatchCount, 1)
        table = routes.reduce(into: GraphQLRoute.Table()) { $1.install(&$0) }
        client = HTTPClient(
            baseURL: url, credentials: credentials, transport: rateLimit?.pacing(transport) ?? transport,
            classify: { judge.failure(of: $0) })
    }

    /// Six, or one more than ``writeConcurrency``.
    public var maxConcurrentCalls: Int { callsOverHTTP }

    /// The URL, without its user, password and query.
    public var endpoint: String? { client.base.endpoint }

    /// Whether there is a route for it.
    public func canRead(_ collection: String) -> Bool { table.reads[collection] != nil }
    /// Whether there is a route for it.
    public func canList(_ collection: String) -> Bool { table[listing: collection, scope: nil] != nil }
    /// Whether there is a route for it.
    public func canPerform(_ action: String) -> Bool { table[.action, in: action] != nil }

    /// What the write's route declares.
    public func traits(of operation: PushOperation, in collection: String) -> PushTraits {
        var traits = table[operation, in: collection]?.traits ?? PushTraits()
        // A null for a record comes from the GraphQL server itself, unlike a 404.
        traits.caveats = PushTraits.Caveats(sendsWholeRecords: true, mayMissRecords: false)
        return traits
    }

    /// Sends the writes in order. Those that can be read back or repeated share a request.
    public func push(_ batch: [OutgoingMutation]) async throws -> [PushOutcome] {
        try await BatchSender<GraphQLWrite>(
            prepare: { try GraphQLWrite($0, in: table) },
            canShareRequest: { $0.canShareRequest },
            sendTogether: { writes in
                guard let reply = try await reply(sharedBy: writes.map { ($0.route.document, $0.variables) }) else {
                    return writes.map { _ in nil }
                }
                return try judge.outcomes(of: writes, in: reply).markingSharedFailures()
            },
            sendAlone: { write in
                let response = try await send(write.route.document, write.variables)
                return try reply(in: response).map { judge.outcome(of: write, in: $0) } ?? .rejected(response.refusal)
            }
        ).send(batch)
    }

    /// Fetches a page of a listing or of a feed.
    public func pull(_ request: PullRequest) async throws -> PullPage {
        guard let list = table[listing: request.collection, scope: request.scope] else { throw request.missingRoute }
        return try list.page(in: await send(list.document, list.variables(for: request)), for: request, judge: judge)
    }

    /// Fetches the records in one request. Any that it leaves unclear gets a request of its own.
    public func read(_ request: ReadRequest) async throws -> [ServerRecord] {
        guard let route = table.reads[request.collection] else { throw request.missingRoute }
        let calls = try request.ids.map { (route.document, try route.variables($0)) }
        let shared = calls.count > 1 ? try await reply(sharedBy: calls) : nil
        var records: [ServerRecord?] = []
        for (index, id) in request.ids.enumerated() {
            var part = route.document.field.flatMap { shared?.part(at: index, key: $0.key) }
            if part?.hasData != true, part?.faults.isEmpty != false, shared?.faults.isEmpty != true {
                let response = try await send(route.document, calls[index].1)
                part = try reply(in: response)
            }
            guard let part else { throw BackendError.tryLater("The server refused to read '\(request.collection)'.") }
            records.append(try judge.record(id, at: route.path, in: part, for: request))
        }
        return records.compactMap(\.self)
    }

    private func reply(sharedBy calls: [(GraphQLDocument, JSONObject)]) async throws -> GraphQLReply? {
        let fields = calls.compactMap { document, variables in document.field.map { ($0, variables) } }
        guard fields.count == calls.count else { return nil }
        return try reply(in: await post(GraphQLDocument.request(sharedBy: fields)))
    }

    /// Nil if something before the GraphQL server refused the request.
    private func reply(in response: TransportResponse) throws -> GraphQLReply? {
        if let reply = GraphQLReply(response) { return reply }
        guard !response.isSuccess else { throw response.unrecognised(as: "GraphQL") }
        // There is one address for all writes, so its absence is about none of them.
        guard !response.isPage, ![404, 405, 410].contains(response.status) else {
            throw BackendError.notNow(
                "Something other than the GraphQL server answered, with HTTP \(response.status).\(response.quotedHeadline)"
            )
        }
        return nil
    }

    private func send(_ document: GraphQLDocument, _ variables: JSONObject) async throws -> TransportResponse {
        try await post(["query": .string(document.text), "variables": .object(variables)])
    }

    private func post(_ body: JSONValue) async throws -> TransportResponse {
        var call = HTTPCall("POST", .link(url.value.absoluteString), json: body)
        call.headers["Accept"] = "\(Self.replyType), application/json;q=0.9"
        // With this type the body is the GraphQL server's own, whatever the status.
        call.takes = { response in
            response.headers["Content-Type"]?.lowercased().hasPrefix(Self.replyType) == true
                && GraphQLReply(response)?.mayHaveApplied == true
        }
        return try await client.send(call)
    }
}
