/// Brings the server's changes in for one pass: transact, await the backend, transact.
struct Puller {
    private enum Ending { case finished, expired, stopped }

    let pass: PassContext
    let acceptsRemovals: Bool
    /// Lets writes go between pages.
    let betweenPages: () async throws -> Void

    func pull(_ scope: Scope) async throws {
        if scope.isFeed { return try await FeedPuller(pass: pass).pullNewer(scope) }
        // Pages that an earlier pass began are old news by their end, so the scope is pulled once more.
        var extraRuns = scope.progress.page == nil ? 0 : 1
        var restarts = 0
        while true {
            switch try await pullPages(of: scope.id) {
            case .stopped: return
            case .finished:
                guard extraRuns > 0 else { return }
                extraRuns -= 1
            case .expired:
                try await record { try $0.expire(scope.id) }
                (extraRuns, restarts) = (0, restarts + 1)
                guard restarts < 3 else { return fail(scope, .tryLater("The listing keeps changing under its pages.")) }
            }
        }
    }

    /// Reads the records that were held back, now that no write to them is in doubt.
    func reread() async throws {
        var last: RereadTable.Entry?
        while pass.link.halt == nil {
            let (page, due) = try await pass.database.read { [last, limit = pass.link.batchLimit] transaction in
                let entries = try transaction.rereads.entries(after: last, limit: limit)
                let page = Array(entries.prefix { $0.record.collection.id == entries[0].record.collection.id })
                let holdsUnfamiliar = try page.first.map {
                    try RecordReceiver(transaction: transaction).holdsUnfamiliarIDs(in: $0.record.collection)
                }
                let due = try page.filter { entry in
                    try !transaction.writeIndex.isInDoubt(entry.record)
                        && (holdsUnfamiliar == false
                            || transaction.records(entry.record.collection).row(entry.record.key) != nil)
                }
                return (page, due)
            }
            guard let end = page.last else { return }
            last = end
            if !due.isEmpty, try await !reread(due, in: end.record.collection), !pass.link.isUp { return }
        }
    }

    private func reread(_ entries: [RereadTable.Entry], in collection: StoredCollection) async throws -> Bool {
        guard pass.link.backend.canRead(collection.name) else {
            // Only a listing can bring them back. A record that was not held back from a pull has missed nothing.
            try await pass.database.write { transaction in
                for entry in entries {
                    try transaction.rereads.remove(entry)
                    guard var scope = try transaction.scopes.scope(entry.scope) else { continue }
                    scope.progress.hasGaps = true
                    try transaction.scopes.save(scope)
                }
            }
            return true
        }
        switch await pass.link.read(entries.map(\.id), in: collection) {
        case .failure(let error):
            pass.fail(error, pulling: collection.name)
            return false
        case .success(let found):
            pass.add(
                try await pass.database.write { transaction in
                    var counts = PullCounts()
                    for entry in entries {
                        try transaction.rereads.remove(entry)
                        let (inbox, scope) = (
                            RecordReceiver(transaction: transaction), try transaction.scopes.scope(entry.scope)
                        )
                        counts.add(
                            try found[entry.record.key].map { try inbox.store($0, from: scope) }
                                ?? inbox.remove(entry.record, id: entry.id, from: scope))
                    }
                    return counts
                })
            return true
        }
    }

    private func pullPages(of id: Int64) async throws -> Ending {
        guard var scope = try await record({ try $0.begin(id) }) else { return .stopped }
        var visited = Set<String>()
        while pass.link.halt == nil {
            let page: PullPage
            switch await pass.link.pull(scope.request(limit: pass.database.options.pageSize)) {
            case .success(let pulled): page = pulled
            case .failure(let error):
                if error.kind == .cursorExpired { return .expired }
                fail(scope, error)
                return .stopped
            }
            if let next = page.next, !visited.insert(next).inserted {
                try await record { try $0.expire(id) }
                fail(scope, .tryLater("The server's pages go round in a circle."))
                return .stopped
            }
            guard let stored = try await record({ [scope] in try $0.store(page, in: scope) }) else {
                pass.isPullIncomplete = true
                return .stopped
            }
            scope = stored.scope
            pass.add(stored.counts)
            guard page.next != nil else { return scope.isListing ? try await endListing(of: scope) : .finished }
            try await betweenPages()
        }
        return .stopped
    }

    private func endListing(of scope: Scope) async throws -> Ending {
        let canRead = pass.link.backend.canRead(scope.collection.name)
        // A gap may be the very record that seems absent, which only a read can rule out.
        if canRead || !scope.progress.hasGaps {
            guard
                try await record({ [acceptsRemovals] in try $0.mayRemoveAbsent(from: scope, accepted: acceptsRemovals) }
                )
            else {
                pass.isPullIncomplete = true
                return .stopped
            }
            guard try await removeAbsent(from: scope, confirming: canRead) else { return .stopped }
        }
        try await record { try $0.endListing(of: scope.id) }
        return .finished
    }

    private func removeAbsent(from scope: Scope, confirming: Bool) async throws -> Bool {
        let limit = confirming ? pass.link.batchLimit : pass.database.options.pageSize
        var last: Int64 = 0
        while true {
            let absent = try await pass.database.read { [last] in
                try $0.members.absent(from: scope, afterRow: last, limit: limit)
            }
            guard let end = absent.last else { return true }
            last = end.row
            let ids = absent.map(\.id)
            var found: [RecordKey: IncomingRecord]?
            if confirming {
                switch await pass.link.read(ids, in: scope.collection) {
                case .success(let records): found = records
                case .failure(let error):
                    fail(scope, error)
                    return false
                }
            }
            pass.add(try await record { [found] in try $0.settleAbsent(ids, from: scope, found: found) })
        }
    }

    private func fail(_ scope: Scope, _ error: BackendError) { pass.fail(error, pulling: scope.collection.name) }

    private func record<Value: Sendable>(_ body: @escaping @Sendable (PageRecorder) throws -> Value) async throws
        -> Value
    {
        try await pass.database.write { try body(PageRecorder(transaction: $0)) }
    }
}
