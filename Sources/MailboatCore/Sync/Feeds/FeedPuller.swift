/// Brings a feed's pages in for one pass.
struct FeedPuller {
    /// Further behind than this, the user wants the newest page first, and a gap under it.
    private static let maxCatchUpPages = 3

    let pass: PassContext

    func pullNewer(_ asked: Scope) async throws {
        // A new record could be the one that an action in doubt made, and would then show twice.
        let isHeld = try await pass.database.read {
            try RecordReceiver(transaction: $0).holdsUnfamiliarIDs(in: asked.collection)
        }
        guard !isHeld else { return pass.isPullIncomplete = true }
        var scope = asked
        var next: String?
        var isCaughtUp = false
        for _ in 0..<Self.maxCatchUpPages where scope.progress.cursor != nil && !isCaughtUp {
            switch try await pull(.newer(than: asked.progress.cursor, page: next), of: scope) {
            case .stored(let stored, let following): (scope, next, isCaughtUp) = (stored, following, following == nil)
            case .expired: return try await pullNewest(scope)
            case .stopped: return
            }
        }
        try await isCaughtUp && scope.progress.cursor != nil ? finish(scope) : pullNewest(scope)
    }

    /// Loads the page under a gap, or with nil, under the oldest record.
    func pullOlder(_ scope: Scope, gap: Int64?) async throws {
        guard let marks = scope.progress.feed?.marks, !marks.isEmpty else { return try await pullNewest(scope) }
        // The gap may have been filled since the app saw it.
        guard let mark = gap == nil ? marks.last : marks.first(where: { $0.floor == gap && $0.isGap }),
            mark.older != nil,
            case .expired = try await pull(.older(mark), of: scope)
        else { return }
        let restarted = try await pass.database.write { transaction in
            var scope = try transaction.scopes.scope(scope.id)
            scope?.progress.feed?.marks = []
            try scope.map(transaction.scopes.save)
            return scope
        }
        if let restarted { try await pullNewest(restarted) }
    }

    private enum Ending {
        case stored(Scope, next: String?)
        case expired, stopped
    }

    private func pullNewest(_ scope: Scope) async throws {
        switch try await pull(.newest, of: scope) {
        case .stored(let scope, _): try await finish(scope)
        case .expired: pass.fail(.cursorExpired, pulling: scope.collection.name)
        case .stopped: break
        }
    }

    private func finish(_ scope: Scope) async throws {
        try await pass.database.write { try FeedMembers(transaction: $0, scope: scope).placeLeftovers() }
    }

    private func pull(_ step: FeedStep, of scope: Scope) async throws -> Ending {
        switch await pass.link.pull(step.request(of: scope)) {
        case .failure(let error):
            if error.kind == .cursorExpired { return .expired }
            pass.fail(error, pulling: scope.collection.name)
            return .stopped
        case .success(let page):
            guard let stored = try await pass.database.write({ try FeedRecorder.store(page, for: step, in: scope, $0) })
            else {
                pass.isPullIncomplete = true
                return .stopped
            }
            pass.add(stored.counts)
            return .stored(stored.scope, next: page.next)
        }
    }
}
