/// One round of pushing and pulling. Requests never overlap, so a page cannot be older than a write that was accepted.
struct SyncPass {
    let database: Database
    let backend: any SyncBackend
    let request: PassRequest
    /// Writes that are backing off.
    let resting: Set<Int64>

    func run() async -> PassOutcome {
        let clock = database.options.clock
        let start = clock.uptime
        let pass = PassContext(database: database, backend: backend)
        let pusher = Pusher(pass: pass, resting: resting)
        var outcome = PassOutcome()
        do {
            outcome.pause = try await database.read { try $0.settings.get(.pause)?.remaining(clock) }
            if let pause = outcome.pause {
                throw MailboatError(
                    .serverUnavailable,
                    "The server asked for a pause; \(Int(pause.seconds.rounded(.up))) s of it are left.")
            }
            if let load = request.load { try await self.load(load, pass) } else { try await exchange(pass, pusher) }
            let pause = (pass.link.halt?.retryAfter ?? pass.link.pause).map { ServerPause($0, clock: clock) }
            outcome.pause = pause?.remaining(clock)
            try await finish(pass, pause: pause)
            if let halt = pass.link.halt { throw halt }
            if !pass.link.hasSucceeded, let failure = pass.report.failures.first { throw failure }
        } catch {
            outcome.error = Task.isCancelled ? Database.closed : MailboatError(wrapping: error)
        }
        outcome.report = pass.report
        outcome.report.duration = clock.uptime - start
        outcome.isServerFailing = outcome.error != nil || pass.wasPushCutShort
        outcome.hasPullFailed = pass.hasPullFailed
        outcome.hasReachedServer = pass.link.hasSucceeded
        outcome.failedWrites = pusher.failed
        return outcome
    }

    private func exchange(_ pass: PassContext, _ pusher: Pusher) async throws {
        // A replaced server gets no writes until the app has accepted it: they would meet records that are not theirs.
        func push() async throws {
            if try await database.read({ try $0.settings.get(.serverReplaced) }) == nil { try await pusher.drain() }
        }
        try await meetServer()
        try await push()
        let puller = Puller(pass: pass, acceptsRemovals: request.acceptsRemovals, betweenPages: push)
        for scope in try await pass.scopes() where pass.link.halt == nil {
            let wouldList = scope.progress.cursor == nil || scope.progress.hasGaps || scope.isListing
            if request.listsAll || !wouldList || scope.progress.listedAt == nil {
                try await puller.pull(scope)
            } else {
                pass.isPullIncomplete = true
            }
        }
        pusher.rewind()
        try await push()
        if try await database.read({ try $0.settings.get(.serverReplaced) }) == nil { try await puller.reread() }
    }

    private func load(_ load: ScopeLoad, _ pass: PassContext) async throws {
        try await meetServer()
        guard let scope = try await database.read({ try $0.scopes.scope(load.scope) }) else { return }
        switch load.part {
        case .newest: try await Puller(pass: pass, acceptsRemovals: false, betweenPages: {}).pull(scope)
        case .older: try await FeedPuller(pass: pass).pullOlder(scope, gap: nil)
        case .gap(let floor): try await FeedPuller(pass: pass).pullOlder(scope, gap: floor)
        }
    }

    private func meetServer() async throws {
        try await database.write { [endpoint = backend.endpoint, request] in
            try Self.meetServer(at: endpoint, acceptsRemovals: request.acceptsRemovals, $0)
        }
    }

    private func finish(_ pass: PassContext, pause: ServerPause?) async throws {
        let isComplete =
            request.load == nil && pass.link.halt == nil && !pass.isPullIncomplete && !pass.wasPushCutShort
            && (pass.link.hasSucceeded || pass.report.failures.isEmpty)
        guard isComplete || pause != nil else { return }
        try await database.write { transaction in
            try transaction.settings.set(.pause, to: pause)
            if isComplete { try transaction.settings.set(.lastSync, to: transaction.options.clock.now) }
            transaction.changes.status = true
        }
    }

    /// Cursors and versions belong to one server.
    private static func meetServer(at endpoint: String?, acceptsRemovals: Bool, _ transaction: StoreTransaction) throws
    {
        let known = try transaction.settings.get(.endpoint)
        let hasMoved = endpoint != nil && known != nil && known != endpoint
        if let endpoint, known != endpoint { try transaction.settings.set(.endpoint, to: endpoint) }
        let isAccepted = try acceptsRemovals && transaction.settings.get(.serverReplaced) != nil
        guard hasMoved || isAccepted else { return }
        if isAccepted {
            try transaction.settings.set(.serverReplaced, to: nil)
            try transaction.settings.set(.serverIdentity, to: nil)
        }
        try transaction.subscriptions.startOver(distrustingRemovals: hasMoved)
        for collection in transaction.catalog.all { try transaction.records(collection).forgetVersions() }
    }
}
