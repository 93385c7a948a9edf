import MailboatCore
import MailboatSQLite

/// How the embedded server answers one pull.
struct PullEndpoint {
    /// How far a listing has come.
    private struct Bookmark {
        /// From the listing's start, so that what changes while it runs comes in the first delta.
        let cursor: String
        var offset: Int64 = 0
        var lastKey: CanonicalID?

        var token: String { "\(cursor) \(offset) \(lastKey?.json ?? .null)" }
    }

    /// A page of large records ends early, so that memory stays bounded.
    private static let maxPageBytes = 8 << 20

    let transaction: EmbeddedTransaction
    let options: EmbeddedBackend.Options
    let request: PullRequest

    private var state: ServerState { transaction.state }
    private var limit: Int { max(1, min(request.limit, options.maxPageCount)) }

    func page() throws -> PullPage {
        if request.isFeed { return try feedPage() }
        guard let cursor = request.cursor else {
            return try listing(
                from: request.page.map(bookmark) ?? Bookmark(cursor: state.cursor(after: state.sequence)))
        }
        guard options.hasChangeFeed, let position = state.position(ofCursor: request.page ?? cursor) else {
            throw BackendError.cursorExpired
        }
        return try changes(after: position)
    }

    private func changes(after start: Int64) throws -> PullPage {
        var page = PullPage(records: [], serverIdentity: state.name)
        var position = start
        var byteCount = 0
        try transaction.connection.scan(
            "SELECT sequence, json, id FROM records WHERE collection = ? AND sequence > ? ORDER BY sequence",
            [.text(request.collection), .integer(start)]
        ) { row in
            let json = row.optionalBytes(1)
            guard try json.map(isInScope) ?? true else { return true }
            guard page.records.count + page.deleted.count < limit, byteCount < Self.maxPageBytes else {
                page.next = state.cursor(after: position)
                return false
            }
            position = row.int64(0)
            if let json {
                page.records.append(transaction.served(.init(sequence: position, json: json), in: request.collection))
                byteCount += json.count
            } else {
                page.deleted.append(try JSONValue(parsing: row.bytes(2)))
            }
            return true
        }
        page.cursor = page.next ?? state.cursor(after: state.sequence)
        return page
    }

    private func listing(from start: Bookmark) throws -> PullPage {
        var page = PullPage(records: [], cursor: options.hasChangeFeed ? start.cursor : nil, serverIdentity: state.name)
        var reached = start
        var byteCount = 0
        var rowsToSkip = options.pagesByOffset ? start.offset : 0
        // Every key sorts after minus infinity: numbers by value, and text after numbers.
        let after = (options.pagesByOffset ? nil : start.lastKey?.sql) ?? .real(-.infinity)
        try transaction.connection.scan(
            "SELECT sequence, json, id FROM records WHERE collection = ? AND key > ? AND json NOT NULL ORDER BY key",
            [.text(request.collection), after]
        ) { row in
            let stored = EmbeddedTransaction.StoredRow(sequence: row.int64(0), json: row.bytes(1))
            guard try isInScope(stored.json) else { return true }
            guard page.records.count < limit, byteCount < Self.maxPageBytes else {
                page.next = reached.token
                return false
            }
            let id = try JSONValue(parsing: row.bytes(2))
            if rowsToSkip > 0 {
                rowsToSkip -= 1
                if rowsToSkip == 0, start.lastKey?.matches(id) != true { throw BackendError.cursorExpired }
                return true
            }
            page.records.append(transaction.served(stored, in: request.collection))
            byteCount += stored.json.count
            reached.offset += 1
            reached.lastKey = CanonicalID(id)
            return true
        }
        guard rowsToSkip == 0 else { throw BackendError.cursorExpired }
        return page
    }

    /// The highest id is the newest. Each of the feed's cursors is an id.
    private func feedPage() throws -> PullPage {
        let newerThan = request.page ?? request.cursor
        let edge = try (newerThan ?? request.older).map { try bookmark($0).lastKey?.sql ?? .real(-.infinity) }
        var rows: [(stored: EmbeddedTransaction.StoredRow, token: String)] = []
        let start = state.cursor(after: state.sequence)
        try transaction.connection.scan(
            "SELECT sequence, json, id FROM records WHERE collection = ?1 AND json NOT NULL AND "
                + (newerThan != nil ? "key > ?2 ORDER BY key" : "(?2 IS NULL OR key < ?2) ORDER BY key DESC"),
            [.text(request.collection), edge ?? .null]
        ) { row in
            guard try isInScope(row.bytes(1)) else { return true }
            let token = Bookmark(cursor: start, lastKey: CanonicalID(try JSONValue(parsing: row.bytes(2)))).token
            rows.append((.init(sequence: row.int64(0), json: row.bytes(1)), token))
            return rows.count <= limit
        }
        let hasMore = rows.count > limit
        rows = newerThan != nil ? rows.prefix(limit).reversed() : Array(rows.prefix(limit))
        return PullPage(
            records: rows.map { transaction.served($0.stored, in: request.collection) },
            next: newerThan != nil && hasMore ? rows.first?.token : nil,
            cursor: options.hasChangeFeed && request.older == nil ? rows.first?.token ?? newerThan : nil,
            older: newerThan != nil || hasMore ? rows.last?.token : nil, serverIdentity: state.name)
    }

    private func bookmark(_ token: String) throws -> Bookmark {
        let parts = token.split(separator: " ", maxSplits: 2).map(String.init)
        guard parts.count == 3, state.position(ofCursor: parts[0]) != nil, let offset = UInt32(parts[1]) else {
            throw BackendError.cursorExpired
        }
        do {
            return Bookmark(
                cursor: parts[0], offset: Int64(offset), lastKey: CanonicalID(try JSONValue(parsing: parts[2])))
        } catch {
            throw BackendError.cursorExpired
        }
    }

    /// A parameter is often another record's id, so it matches in any spelling that an id would.
    private func isInScope(_ json: [UInt8]) throws -> Bool {
        guard !request.parameters.isEmpty else { return true }
        let values = try JSONScanner.values(
            at: request.parameters.map { [$0.key] }, in: json, maxDepth: EmbeddedTransaction.maxDepth)
        return zip(request.parameters, values).allSatisfy { wanted, found in
            wanted.value == found ?? .null || CanonicalID(wanted.value)?.matches(found) == true
        }
    }
}
