/// Commits a pulled page together with the scope's progress, and ends listings.
struct PageRecorder {
    /// Fewer removals than this are never suspect.
    private static let suspectRemovals = 10

    let transaction: StoreTransaction

    /// Decides between changes and a listing, unless a run of pages is under way.
    func begin(_ id: Int64) throws -> Scope? {
        guard var scope = try transaction.scopes.scope(id) else { return nil }
        // A delta does not say what left a filter.
        let age = scope.progress.listedAt?.mostElapsed(transaction.options.clock) ?? .infinity
        let isStale = !scope.name.isEmpty && age >= transaction.options.relistInterval.seconds
        guard scope.progress.page == nil,
            scope.progress.cursor == nil || scope.isListing || scope.progress.hasGaps || isStale
        else { return scope }
        scope.progress.listing += 1
        // Rows from a listing that never ended must not make the ones it lacks look like few.
        scope.progress.sizeBeforeListing = try scope.progress.sizeBeforeListing ?? transaction.members.size(of: scope)
        (scope.progress.nextCursor, scope.progress.hasGaps) = (nil, false)
        try transaction.scopes.save(scope)
        return scope
    }

    /// Returns nil, storing nothing, if the scope or the server is no longer the one that was asked.
    func store(_ page: PullPage, in asked: Scope) throws -> (scope: Scope, counts: PullCounts)? {
        guard var scope = try current(asked, on: page) else { return nil }
        let holdsUnfamiliar = try RecordReceiver(transaction: transaction).holdsUnfamiliarIDs(in: scope.collection)
        let counts = try storeRecords(of: page, in: scope, holdingUnfamiliar: holdsUnfamiliar).counts
        scope.progress.hasGaps = scope.progress.hasGaps || counts.skipped > 0
        if let server = page.routedServer {
            if scope.progress.routedServer ?? server != server { scope.progress.distrustsRemovals = true }
            scope.progress.routedServer = server
        }
        scope.progress.page = page.next
        let kept = scope.progress.nextCursor
        scope.progress.nextCursor = scope.isListing ? kept ?? page.cursor : page.cursor ?? kept
        if page.next == nil, !scope.isListing {
            (scope.progress.cursor, scope.progress.nextCursor) = (
                scope.progress.nextCursor ?? scope.progress.cursor, nil
            )
        }
        if scope.progress != asked.progress { try transaction.scopes.save(scope) }
        return (scope, counts)
    }

    /// The scope, if it and the server are still the ones that were asked for a page.
    func current(_ asked: Scope, on page: PullPage) throws -> Scope? {
        guard let scope = try transaction.scopes.scope(asked.id), scope.progress == asked.progress else { return nil }
        return try isSameServer(page.serverIdentity) ? scope : nil
    }

    /// Stores a page's records and tombstones. Returns the keys of the scope's own records, in the page's order.
    func storeRecords(of page: PullPage, in scope: Scope, holdingUnfamiliar: Bool) throws -> (
        counts: PullCounts, keys: [RecordKey]
    ) {
        let inbox = RecordReceiver(transaction: transaction)
        var keys: [RecordKey] = []
        var counts = PullCounts()
        for record in page.records {
            let collection =
                record.collection == scope.collection.name ? scope.collection : transaction.catalog[record.collection]
            guard let collection, !collection.schema.isLocalOnly else { continue }
            switch Result(catching: { try IncomingRecord(record, in: collection, options: transaction.options) }) {
            case .success(let incoming) where collection.id == scope.collection.id:
                counts.add(try inbox.store(incoming, from: scope, holdingUnfamiliar: holdingUnfamiliar))
                keys.append(incoming.address.key)
            case .success(let incoming):
                counts.add(try inbox.store(incoming, holdingUnfamiliar: inbox.holdsUnfamiliarIDs(in: collection)))
            case .failure(let error):
                counts.skipped += 1
                transaction.changes.events.append(
                    SyncEvent(.unreadableRecord, error: MailboatError(wrapping: error), collection: collection.name))
            }
        }
        for id in page.deleted {
            guard let key = RecordKey(id, kind: scope.collection.schema.idKind) else { continue }
            counts.add(try inbox.remove(RecordAddress(scope.collection, key), id: id, from: scope))
        }
        return (counts, keys)
    }

    /// The server has forgotten the page or the cursor.
    func expire(_ id: Int64) throws {
        guard var scope = try transaction.scopes.scope(id) else { return }
        (scope.progress.cursor, scope.progress.page, scope.progress.nextCursor) = (nil, nil, nil)
        try transaction.scopes.save(scope)
    }

    /// Whether a finished listing may remove what it lacked. If not, that becomes an issue.
    func mayRemoveAbsent(from asked: Scope, accepted: Bool) throws -> Bool {
        guard var scope = try transaction.scopes.scope(asked.id) else { return false }
        let count = try transaction.members.absentCount(in: scope)
        let isMost = count >= Self.suspectRemovals && count * 2 > scope.progress.sizeBeforeListing ?? 0
        let isSuspect = !accepted && (isMost || (count > 0 && scope.progress.distrustsRemovals))
        guard scope.progress.heldRemovals != (isSuspect ? count : nil) else { return !isSuspect }
        scope.progress.heldRemovals = isSuspect ? count : nil
        try transaction.scopes.save(scope)
        transaction.changes.status = true
        if isSuspect {
            transaction.changes.events.append(
                SyncEvent(.issueRaised, collection: scope.collection.name, write: -scope.id))
        }
        return !isSuspect
    }

    /// Settles members that a listing lacked. `found` is what a read gave, or nil if the backend cannot read.
    func settleAbsent(_ ids: [JSONValue], from asked: Scope, found: [RecordKey: IncomingRecord]?) throws -> PullCounts {
        var counts = PullCounts()
        guard let scope = try transaction.scopes.scope(asked.id) else { return counts }
        let inbox = RecordReceiver(transaction: transaction)
        for id in ids {
            let record = RecordAddress(scope.collection, try scope.collection.key(id))
            if let current = found?[record.key] {
                counts.add(try inbox.store(current))
                guard try scope.holds(current.copy.json) != true else { continue }
            } else if found != nil || scope.name.isEmpty {
                counts.add(try inbox.remove(record, id: id, from: scope))
                continue
            }
            if try transaction.subscriptions.leave(scope, key: record.key) { counts.removed += 1 }
        }
        return counts
    }

    func endListing(of id: Int64) throws {
        guard var scope = try transaction.scopes.scope(id) else { return }
        scope.progress = ScopeProgress(
            cursor: scope.progress.nextCursor, listing: scope.progress.listing,
            listedAt: Timestamp(transaction.options.clock),
            hasGaps: scope.progress.hasGaps, routedServer: scope.progress.routedServer,
            loadedAt: scope.progress.loadedAt ?? transaction.options.clock.now)
        try transaction.scopes.save(scope)
    }

    private func isSameServer(_ identity: String?) throws -> Bool {
        guard let identity else { return true }
        let known = try transaction.settings.get(.serverIdentity)
        if known == nil { try transaction.settings.set(.serverIdentity, to: identity) }
        let isReplaced = known != nil && known != identity
        if try transaction.settings.get(.serverReplaced) ?? false != isReplaced {
            try transaction.settings.set(.serverReplaced, to: isReplaced ? true : nil)
            transaction.changes.status = true
            if isReplaced { transaction.changes.events.append(SyncEvent(.issueRaised, write: 0)) }
        }
        return !isReplaced
    }
}
