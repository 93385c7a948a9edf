import Foundation
import MailboatCore
import MailboatHTTP

/// Syncs with tables in a Supabase project, under the signed-in user's row-level security.
///
///     let backend = SupabaseBackend(
///         url: project, apiKey: publishableKey, credentials: .bearer(token: { await session.token }),
///         buckets: ["listings.photo": "photos"])
///
/// A collection is the table of its name, which needs the set-up that `mailboat sql` prints. A scope's parameters
/// filter by column. Actions are not sent: they stay queued unless another backend
/// takes them.
public struct SupabaseBackend: SyncBackend {
    private let functions: DatabaseFunctions
    private let storage: ObjectStorage
    private let rowLimits = RowLimits()

    /// Creates a backend.
    ///
    /// - Parameters:
    ///   - url: The project's URL, without `/rest/v1`.
    ///   - apiKey: The project's publishable or `anon` key, never a secret one.
    ///   - credentials: The user's access token, as a bearer token.
    ///   - buckets: The Storage `bucket`, or `bucket/folder`, for each `table.column` that holds files. The column
    ///     gets the object's path inside the bucket.
    ///   - writeConcurrency: How many requests with writes may be on their way at once, up to 32.
    ///   - transport: What carries the requests.
    public init(
        url: URL, apiKey: String, credentials: HTTPCredentials, buckets: [String: String] = [:],
        writeConcurrency: Int = 1,
        transport: any HTTPTransport = SessionTransport()
    ) {
        let gateway = Gateway(url: url, apiKey: apiKey, credentials: credentials, transport: transport)
        functions = DatabaseFunctions(gateway: gateway)
        storage = ObjectStorage(gateway: gateway, buckets: buckets)
        endpoint = gateway.endpoint
        self.writeConcurrency = Self.usableWriteConcurrency(writeConcurrency)
    }

    /// The project's URL, without its user, password and query.
    public let endpoint: String?

    /// How many requests with writes may be on their way at once.
    public let writeConcurrency: Int

    /// Six, or one more than ``writeConcurrency``.
    public var maxConcurrentCalls: Int { callsOverHTTP }

    /// A hundred writes go in one request.
    public var maxBatchCount: Int { 100 }

    /// No action has a place to go.
    public func canPerform(_ action: String) -> Bool { false }

    /// Every create, update and delete is checked against its version, and its answer is kept for 30 days.
    public func traits(of operation: PushOperation, in collection: String) -> PushTraits {
        guard operation != .action else { return PushTraits() }
        return PushTraits(checksVersions: true, deduplicates: .within(.seconds(SetUpScript.receiptDays * 86_400)))
    }

    /// Sends the writes in one request, in which each succeeds or fails by itself.
    public func push(_ batch: [OutgoingMutation]) async throws -> [PushOutcome] {
        guard !batch.contains(where: { $0.operation == .action }) else {
            throw MailboatError(
                .invalidConfiguration, "SupabaseBackend sends no actions. Route them to another backend.")
        }
        let outcomes = try await outcomes(ofFirst: batch.count, in: batch)
        return outcomes + repeatElement(.notAttempted, count: batch.count - outcomes.count)
    }

    /// Answers some of the first writes. One that outlasts the statement time-out takes its whole request with it, so
    /// fewer are sent until it fails alone.
    private func outcomes(ofFirst count: Int, in batch: [OutgoingMutation]) async throws -> [PushOutcome] {
        guard let first = batch.first else { return [] }
        do {
            let reply = try await functions.call(
                "mailboat_push", about: first.collection, ["writes": .array(batch.prefix(count).map(\.argument))])
            let answers = try RowAnswer.all(at: "answers", in: reply, count: 1...count)
            return zip(batch, answers).map { $1.outcome(in: $0.collection) }
        } catch let error as BackendError where error.isReplyTooLarge && error.isUnapplied && batch.count > 1 {
            // Only after a rollback is it true that the writes which are left out were not attempted.
            guard count > 1 else { return [.failed(error)] }
            return try await outcomes(ofFirst: max(count / 4, 1), in: batch)
        }
    }

    /// Fetches a page of a listing, or of what was committed since a cursor. One that times out is asked for again,
    /// with fewer rows.
    public func pull(_ request: PullRequest) async throws -> PullPage {
        guard !request.isFeed else {
            throw MailboatError(
                .invalidConfiguration, "SupabaseBackend keeps scopes whole, so a scope cannot be a feed.")
        }
        let limit = min(request.limit, SetUpScript.maxPageCount)
        let reply = try await rowLimits.fitting(limit, of: request.collection) { count in
            try await functions.call(
                "mailboat_pull", about: request.collection,
                [
                    "table_name": .string(request.collection), "id_key": .string(request.idKey),
                    "filters": .object(request.parameters), "count": .integer(Int64(Int32(clamping: count))),
                    "since": JSONValue(orNull: request.cursor), "page": JSONValue(orNull: request.page),
                ])
        }
        let items = try RowAnswer.all(at: "items", in: reply, count: 0...Int.max)
        guard let identity = reply.value(at: ["identity"])?.stringValue else { throw reply.stray(insteadOf: "a page") }
        var page = PullPage(
            records: items.compactMap { $0.record(in: request.collection) }, deleted: items.compactMap(\.gone),
            next: reply.value(at: ["next"])?.stringValue, cursor: reply.value(at: ["cursor"])?.stringValue,
            serverIdentity: identity)
        page.needsFiltering = true
        return page
    }

    /// Fetches records by id. One that row-level security hides counts as deleted.
    public func read(_ request: ReadRequest) async throws -> [ServerRecord] {
        var records: [ServerRecord] = []
        var ids = request.ids[...]
        while !ids.isEmpty {
            let items = try await rowLimits.fitting(ids.count, of: request.collection) { count in
                let reply = try await functions.call(
                    "mailboat_read", about: request.collection,
                    [
                        "table_name": .string(request.collection), "id_key": .string(request.idKey),
                        "ids": .array(ids.prefix(count).map(\.quoted)),
                    ])
                return try RowAnswer.all(at: "items", in: reply, count: 1...count)
            }
            records += items.compactMap { $0.record(in: request.collection) }
            ids.removeFirst(items.count)
        }
        return records
    }

    /// Puts a file in its column's bucket, under a random name with its ending, the same for every attempt.
    public func upload(_ file: OutgoingFile) async throws -> UploadOutcome { try await storage.upload(file) }
}
