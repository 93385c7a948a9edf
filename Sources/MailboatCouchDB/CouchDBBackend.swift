import Foundation
import MailboatCore
import MailboatHTTP

/// Syncs with one CouchDB database, on a single node or a cluster. It needs CouchDB 3.3 or later.
///
///     let backend = CouchDBBackend(database: url, credentials: .bearer(token: { await session.token }))
///
/// A record is the document `collection:id`. Conflicting revisions, which a cluster or replication leaves, are merged by
/// the collection's own rules and policy.
public struct CouchDBBackend: SyncBackend {
    private let database: CouchDatabase
    /// The sequence up to which changes have been announced.
    private let announced = Locked<String?>(nil)

    /// Creates a backend.
    ///
    /// - Parameters:
    ///   - database: The URL of a database that exists. A user and password in it are sent as Basic authentication.
    ///   - credentials: What to send with every request, if anything.
    ///   - writeConcurrency: How many requests with writes may be on their way at once, up to 32.
    ///   - transport: What carries the requests.
    public init(
        database: URL, credentials: HTTPCredentials? = nil, writeConcurrency: Int = 1,
        transport: any HTTPTransport = SessionTransport()
    ) {
        self.writeConcurrency = Self.usableWriteConcurrency(writeConcurrency)
        self.database = CouchDatabase(url: database, credentials: credentials, transport: transport)
    }

    /// The database's URL, without its user, password and query.
    public var endpoint: String? { database.client.base.endpoint }
    /// How many requests with writes may be on their way at once.
    public let writeConcurrency: Int
    /// Six, or one more than ``writeConcurrency``.
    public var maxConcurrentCalls: Int { callsOverHTTP }
    /// Two hundred.
    public var maxBatchCount: Int { 200 }
    /// True: the database's `_changes` are long-polled.
    public var announcesChanges: Bool { true }

    /// Versions are checked. Where a cluster lets two writes past the check, both are kept and then merged.
    public func traits(of operation: PushOperation, in collection: String) -> PushTraits {
        PushTraits(checksVersions: true)
    }

    /// False: CouchDB has no commands.
    public func canPerform(_ action: String) -> Bool { false }

    /// Sends the writes through `_bulk_docs`. On a cluster, one is accepted only once a majority of the copies holds it.
    public func push(_ batch: [OutgoingMutation]) async throws -> [PushOutcome] {
        try await BatchWriter(database: database).write(batch)
    }

    /// Fetches a page of the collection's `_changes`. The store applies a scope's filter itself.
    public func pull(_ request: PullRequest) async throws -> PullPage {
        guard !request.isFeed else {
            throw MailboatError(.invalidConfiguration, "CouchDB cannot page a feed. Use a scope that is a mirror.")
        }
        do {
            return try await page(for: request)
        } catch let error as BackendError where error.isReplyTooLarge && request.limit > 1 {
            var smaller = request
            smaller.limit = max(request.limit / 4, 1)
            return try await pull(smaller)
        }
    }

    /// Fetches records through `_bulk_get`.
    public func read(_ request: ReadRequest) async throws -> [ServerRecord] {
        do {
            let ids = request.ids.compactMap { DocumentID($0, in: request.collection) }
            let reader = RecordReader(database: database, collection: request.collection, idKey: request.idKey)
            if request.settlesDoubt { return try await DoubtReader(reader: reader).records(ids) }
            return try await reader.read(database.revisions(ids.map { .leaves(of: $0) }))
        } catch let error as BackendError where error.isReplyTooLarge && request.ids.count > 1 {
            var first = request
            var second = request
            first.ids.removeLast(request.ids.count / 2)
            second.ids.removeFirst(first.ids.count)
            return try await read(first) + read(second)
        }
    }

    /// Returns when any document changes. The first call returns at once, for what changed before anyone listened.
    public func waitForChanges() async throws {
        do {
            if let since = announced.current { try await database.waitForChange(since: since) }
            let sequence = try await database.info().sequence.text
            announced.withValue { $0 = sequence }
        } catch {
            // After a failure the database may have been replaced. A cancelled wait says nothing of it, and two
            // backends that cancel each other's waits would otherwise announce changes in turn for ever.
            if !Task.isCancelled { announced.withValue { $0 = nil } }
            throw error
        }
    }

    private func page(for request: PullRequest) async throws -> PullPage {
        let start = try FeedPosition(text: request.page ?? request.cursor ?? UpdateSequence.start.text)
        let changes = try await database.changes(
            in: request.collection, since: start.sequence, limit: max(request.limit, 1))
        let leaves = try await database.leaves(after: changes)
        let reader = RecordReader(database: database, collection: request.collection, idKey: request.idKey)
        let records = try await reader.records(of: leaves)
        let checked = try await HistoryCheck(database: database).advance(from: start, by: changes)
        let position = checked.position.text
        var page = PullPage(
            records: records,
            deleted: zip(changes.rows, leaves).filter { $1.live.isEmpty && !$1.lacksWinner }.map { row, _ in
                row.id.recordID
            },
            next: changes.hasMore ? position : nil,
            // What changes behind a listing comes again further on in it, so its last sequence skips nothing.
            cursor: changes.hasMore && request.cursor == nil ? nil : position,
            serverIdentity: checked.serverIdentity)
        // A purge leaves no change behind, and neither does a restore that took none of the anchors.
        page.needsRelisting = true
        page.needsFiltering = true
        return page
    }
}
