/// The reads by id that are not for a write: those that the app asks for, the sightings of unproved writes, and the
/// records that were noted because a reply about them was held.
struct ReadAgenda: Sendable {
    struct Look: Sendable {
        let reference: RecordReference
        /// Whether the app or a wake signal asked for it. Otherwise it is read only if it is still due.
        var isRefresh = false
        var errand: Errand?
    }

    /// A read that another reply overtakes is made again, but a busy record must not keep a pass from ending.
    private static let maxRounds = 3
    private static let failuresThatStopACollection = 3

    /// The writes whose receipts are backing off.
    var resting: Set<Int64> = []
    private var refreshes: [Look] = []
    private var due: ArraySlice<Look> = []
    /// Those that wait for a pull.
    private var searching: [Look] = []
    /// The records about which nothing more can be learnt in this pass.
    private var exhausted: Set<RecordAddress> = []
    private var failures: [Int64: Int] = [:]
    private var rounds = 0

    var hasWork: Bool { !refreshes.isEmpty || !due.isEmpty }

    mutating func refresh(_ reference: RecordReference, for errand: Errand?) {
        refreshes.append(Look(reference: reference, isRefresh: true, errand: errand))
    }

    /// Has the receipts and the notes gone through again, after more writes.
    mutating func startOver() { rounds = 0 }

    mutating func nextRefresh(_ sources: RecordSources, in state: inout PassState) throws -> OpenRequest? {
        resumeSearches(in: &state)
        while let index = refreshes.firstIndex(where: { state.mayAsk(about: [$0.reference.record]) }) {
            let look = refreshes.remove(at: index)
            if try needsRead(look, sources, &state) {
                return OpenRequest(reading: [look.reference], for: .reread([look]))
            }
        }
        return nil
    }

    mutating func nextDue(_ sources: RecordSources, pulls: PullAgenda, in state: inout PassState) throws -> OpenRequest?
    {
        resumeSearches(in: &state)
        let mayStartRound =
            rounds == 0 || (rounds < Self.maxRounds && searching.isEmpty && state.open.allSatisfy(\.isUpload))
        if due.isEmpty, mayStartRound {
            rounds += 1
            due = try dueLooks(sources)[...]
            if !due.isEmpty { state.hasMovedOn = true }
        }
        var batch: [Look] = []
        while batch.count < state.batchLimit, let look = due.first {
            let record = look.reference.record
            if let first = batch.first, first.reference.record.collection.id != record.collection.id { break }
            due.removeFirst()
            guard state.mayAsk(about: [record]), try isStillDue(record, sources, pulls: pulls),
                try needsRead(look, sources, &state)
            else { continue }
            batch.append(look)
        }
        return batch.isEmpty ? nil : OpenRequest(reading: batch.map(\.reference), for: .reread(batch))
    }

    mutating func handle(
        _ reply: SyncReply, to request: OpenRequest, for looks: [Look], receiver: RecordReceiver,
        in state: inout PassState
    ) throws {
        let finder = RecordFinder(sources: receiver.sources)
        if reply.failure != nil, let collection = request.collections.first { failures[collection.id, default: 0] += 1 }
        for look in looks {
            let record = look.reference.record
            let finding: RecordFinder.Finding
            if let error = reply.failure {
                finding = .failed(error)
            } else if let found = reply.records[record.key] {
                finding = .found(found)
            } else if try look.isRefresh && receiver.transaction.records(record.collection).row(record.key) == nil {
                // The device does not have the record either, so a wrong 404 can remove nothing.
                state.end(look.errand.map { [$0] } ?? [])
                continue
            } else {
                finding = try finder.interpretMiss(of: record, by: request, receiver: receiver, in: &state)
            }

            try conclude(look, finding, receiver, &state)
        }
    }

    private mutating func resumeSearches(in state: inout PassState) {
        let isOver = { [listings = state.listings] (look: Look) in !listings.isAwaited(look.reference.record.collection)
        }
        let resumed = searching.filter(isOver)
        guard !resumed.isEmpty else { return }
        searching.removeAll(where: isOver)
        state.hasMovedOn = true
        refreshes += resumed.filter(\.isRefresh)
        due += resumed.filter { !$0.isRefresh }
    }

    private func dueLooks(_ sources: RecordSources) throws -> [Look] {
        let receipts = try sources.transaction.receipts.waiting().filter { $0.standing != .placeholder }
        let references = try receipts.map { RecordReference($0.record, id: $0.id) } + sources.transaction.rereads.all()
        var listed = exhausted.union(searching.map(\.reference.record))
        return try references.filter { try listed.insert($0.record).inserted && wantsLook($0.record, sources) }.map {
            Look(reference: $0)
        }
    }

    private func wantsLook(_ record: RecordAddress, _ sources: RecordSources) throws -> Bool {
        let receipts = try sources.transaction.receipts.receipts(for: record)
        guard !receipts.contains(where: { resting.contains($0.id) || $0.standing == .placeholder }) else {
            return false
        }
        // A delete asks for nothing. It waits for a listing that is due anyway, unless there will never be one.
        if let last = receipts.last, last.change.kind == .delete, last.standing == .unproved {
            return try !RecordFinder(sources: sources).hasEndingListing(record.collection)
        }
        return try receipts.contains(where: \.awaitsSighting) || sources.transaction.rereads.contains(record)
    }

    private func isStillDue(_ record: RecordAddress, _ sources: RecordSources, pulls: PullAgenda) throws -> Bool {
        let transaction = sources.transaction
        guard failures[record.collection.id, default: 0] < Self.failuresThatStopACollection,
            try wantsLook(record, sources),
            try !transaction.writeIndex.isInDoubt(record)
        else { return false }
        if try transaction.records(record.collection).row(record.key) == nil,
            try transaction.holdsUnfamiliarIDs(in: record.collection)
        {
            return false
        }
        guard
            try !sources.canRead(record.collection)
                && !transaction.receipts.receipts(for: record).contains(where: \.awaitsSighting)
        else { return true }
        // Only a listing can bring the record back. One that no scope held back has missed nothing.
        guard !pulls.isPulling(record.collection) else { return false }
        for var scope in try transaction.rereads.remove(record) where !scope.progress.hasGaps {
            scope.progress.hasGaps = true
            try transaction.scopes.save(scope)
        }
        return false
    }

    /// Deals with a look that needs no request of its own, and returns whether this one does.
    private mutating func needsRead(_ look: Look, _ sources: RecordSources, _ state: inout PassState) throws -> Bool {
        let record = look.reference.record
        let finding =
            try state.health.obstacle(to: record.collection.name).map(RecordFinder.Finding.failed)
            ?? RecordFinder(sources: sources).findWithoutRead(record, needsListing: false, in: &state)
        guard let finding else { return true }
        try conclude(
            look, finding, RecordReceiver(sources, askedAt: Timestamp(sources.transaction.options.clock)), &state)
        return false
    }

    private mutating func conclude(
        _ look: Look, _ finding: RecordFinder.Finding, _ receiver: RecordReceiver, _ state: inout PassState
    ) throws {
        let record = look.reference.record
        var failure: MailboatError?
        switch finding {
        case .searching:
            return searching.append(look)
        case .failed(let error):
            failure = state.fail(error, pulling: record.collection.name)
            exhausted.insert(record)
        case .unsure(let reason):
            failure = MailboatError(.serverUnavailable, reason)
            exhausted.insert(record)
        case .found, .absent, .listed, .held:
            let sight = try RecordFinder(sources: receiver.sources).store(
                finding, about: look.reference, isForWrite: false, receiver: receiver)
            guard sight == .notBelieved else { break }
            if receiver.isOvertaken(record) {
                if look.isRefresh { return refreshes.append(look) }
            } else {
                exhausted.insert(record)
                state.outcome.needsLaterLook = true
            }
        }
        state.end(look.errand.map { [$0] } ?? [], failure: failure)
    }
}
