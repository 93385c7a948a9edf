import MailboatCore
import MailboatHTTP

/// Finds out, after each page of changes, whether the database has lost what the device saw before it.
///
/// A database that was restored from its files keeps its creation time and takes the sequences that it gave before, but
/// gives their numbers to other writes. There are two signs of that. Its count of updates is lower than the device's,
/// until new writes make up for it. And it lacks the position's anchors.
///
/// On one node either sign is proof. On a cluster each copy counts for itself, so a lower count only has the anchors
/// looked for. A missing anchor may have been on just one node, so it starts a listing and stops nothing.
struct HistoryCheck {
    struct Result {
        let position: FeedPosition
        /// Nil if the database was not asked for it.
        let serverIdentity: String?
    }

    let database: CouchDatabase

    /// Gives the position after a page. Call it once the page's documents are fetched, so that none of them can be from
    /// a later database than the one that was checked.
    ///
    /// - Throws: `serverReplaced`, `historyLost` or `cursorExpired`, if the pull cannot go on from `start`.
    func advance(from start: FeedPosition, by changes: ChangesPage) async throws -> Result {
        var next = start.advanced(by: changes)
        let hasMoved = start.isPassed(by: changes)
        var missing = hasMoved ? try await database.missing(start.anchors) : []
        // A database that was made again starts its feed over, so with these anchors it would have given rows. Not
        // asking for its identity keeps a pull with nothing new at two requests.
        if hasMoved, changes.rows.isEmpty, !start.anchors.isEmpty, missing.isEmpty {
            return Result(position: next, serverIdentity: nil)
        }

        let info = try await database.info()
        try checkCounts(from: start, to: next, in: info)
        if info.purgeCount > start.purgeCount {
            // A purge takes revisions away too, and those must not pass for a restore now or later.
            let purged = try await database.missing(next.anchors)
            next.anchors.removeAll(where: purged.contains)
            next.purgeCount = info.purgeCount
            missing = []
        } else if !hasMoved, info.sequence.count < start.lowestCount {
            missing = try await database.missing(start.anchors)
        }
        if try await isAnyLost(missing, copies: info.copies) {
            guard info.isCluster else { throw BackendError.serverReplaced }
            // A node that is alone may only be behind, and a listing from it would put old records over newer ones.
            if try await Majority(database: database).isUp() { throw BackendError.historyLost }
        } else {
            next.lowestCount = min(next.lowestCount, info.sequence.count)
        }
        next.shardCount = info.shardCount
        return Result(position: next, serverIdentity: info.creationTime)
    }

    private func checkCounts(from start: FeedPosition, to next: FeedPosition, in info: DatabaseInfo) throws {
        // Counts from before a shard was split cannot be compared with those after it.
        if let known = start.shardCount, known != info.shardCount { throw BackendError.cursorExpired }
        if !info.isCluster {
            // A shard that went back keeps the device's number in the new sequence, while the others move on.
            let seen = max(start.sequence.count, next.sequence.count)
            if info.sequence.count < seen { throw BackendError.serverReplaced }
        } else if start.shardCount == nil, info.sequence.count < start.sequence.count {
            // A bare sequence has no anchors to ask after. The listing gives some, so this happens once.
            throw BackendError.historyLost
        }
    }

    /// Whether no copy that is up has one of these revisions, and its age does not explain that.
    private func isAnyLost(_ missing: [RevisionAddress], copies: Int) async throws -> Bool {
        let found = try await database.revisionsInParts(
            missing.map { .leaves(of: $0.document) }, withHistory: true, askingCopies: copies)
        return zip(missing, found).contains { anchor, leaves in
            !leaves.contains { $0.mayDescend(from: anchor.id) }
        }
    }
}

extension CouchDatabase {
    /// The revisions that are in no document's history. Compaction does not make one missing.
    fileprivate func missing(_ revisions: [RevisionAddress]) async throws -> [RevisionAddress] {
        guard !revisions.isEmpty else { return [] }
        let asked = Dictionary(grouping: revisions, by: \.document).map { document, revisions in
            (document.text, JSONValue.array(revisions.map(\.id.json)))
        }
        let response = try await send(HTTPCall("POST", .path(["_revs_diff"]), json: .object(JSONObject(asked))))
        guard let reply = response.value(at: [])?.objectValue else {
            throw response.unrecognised(as: "a list of missing revisions")
        }
        return revisions.filter { RevisionID.list(reply[$0.document.text]?["missing"]).contains($0.id) }
    }
}
