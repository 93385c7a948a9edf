/// Takes the outbox's writes through their phases during one pass.
///
/// ``next(_:mayUpload:in:)`` goes through the writes in order. ``OutboxCursor`` passes over those that are stuck,
/// ``WriteWindow`` says whether the next may join those under way, and ``WriteNeed`` what it needs first: an upload, a
/// look at its record, or nothing. Writes with the same need share a request. Each reply goes to `WriteRecorder`, whose
/// phase says whether the write has ended or gets another turn. After a failure nothing more is sent until
/// ``FailureProbe`` has found the culprit.
struct WriteAgenda: Sendable {
    struct Sending: Sendable {
        let write: Int64
        let attempt: WritePhase.Attempt
    }

    struct Look: Sendable {
        let write: Int64
        let reference: RecordReference
    }

    /// A write that has begun.
    private struct Progress {
        enum Activity {
            case idle, inRequest, uploading, waitingToUpload
            case searching(StoredCollection)
        }

        var phase: WritePhase
        var activity = Activity.idle
        /// How often it had to be merged anew.
        var merges = 0
        var goesAlone = false
        var uploadedFiles: [String] = []

        var mayBePassed: Bool {
            switch activity {
            case .uploading, .waitingToUpload: true
            case .idle, .inRequest, .searching: false
            }
        }
    }

    /// The request that is being put together.
    private struct Group {
        var sendings: [Sending] = []
        var batch: [OutgoingMutation] = []
        var looks: [Look] = []
        var upload: OpenRequest?
        var kinds: [WriteWindow.Kind] = []
        var records: [RecordAddress] = []
        var assignsIDsIn: [Int64] = []
        var byteCount = 0
        var settlesDoubt = false
        var isClosed = false

        var isEmpty: Bool { kinds.isEmpty }
    }

    /// Merges of one write in one pass, after which it backs off.
    private static let maxMerges = 8
    /// A collection that fails this many writes in a row, each for the first time, is failing all writes.
    private static let maxFailureStreak = 10
    /// Each write that waits to upload is looked at again for every request, so only a few may be passed.
    private static let maxPassedUploads = 8

    /// The last write that was queued when the pass was asked for. Pages wait for the writes up to here.
    private(set) var lastOwnWrite: Int64 = 0
    /// Whether the next write waits for open reads, so that no more should start.
    private(set) var isWaitingForReads = false
    /// Whether writes were left untried because the server was failing.
    private(set) var wasCutShort = false
    private var cursor = OutboxCursor()
    private var begun: [Int64: Progress] = [:]
    private var probe: FailureProbe?
    private var isHeldByUpload = false
    /// Whether a probe found nothing to ask, so that the server must be taken to be up.
    private var assumesServerIsUp = false
    /// Lowered when the server finds a batch too large.
    private var batchLimit = Int.max
    private var failureStreaks: [String: Int] = [:]

    /// Takes on the writes that are queued now.
    mutating func begin(_ request: PassRequest, _ transaction: StoreTransaction) throws {
        lastOwnWrite = try transaction.outboxMark()
        cursor.horizon = lastOwnWrite
        cursor.restingWrites.formUnion(request.restingWrites)
        cursor.restingNames.formUnion(request.restingCollections)
    }

    /// Takes on the writes that were queued since.
    mutating func admitLateWrites(_ transaction: StoreTransaction) throws {
        cursor.horizon = try transaction.outboxMark()
    }

    /// Gives the writes that were passed over another look, since a pull may have freed them.
    mutating func rewind() { cursor.rewind() }

    /// Whether any of the pass's own writes can still go. Those that are only held up by an upload do not count.
    mutating func hasOwnWork(_ transaction: StoreTransaction) throws -> Bool {
        guard !wasCutShort, try !transaction.serverWatch.isReplaced() else { return false }
        if probe != nil { return true }
        guard !isHeldByUpload else { return false }
        if begun.contains(where: { $0.key <= lastOwnWrite && !$0.value.mayBePassed }) { return true }
        return try peek(transaction).map { $0 <= lastOwnWrite } ?? false
    }

    // MARK: Choosing a request

    mutating func next(_ sources: RecordSources, mayUpload: Bool, in state: inout PassState) throws -> OpenRequest? {
        isWaitingForReads = false
        if probe != nil { return try nextProbe(sources, &state) }
        var window = WriteWindow(in: state)
        guard window.hasRoom, !wasCutShort, try !sources.transaction.serverWatch.isReplaced() else { return nil }
        isHeldByUpload = false
        var group = Group()
        var waiting = begun.keys.sorted()[...]
        var fresh = try peek(sources.transaction)
        while !group.isClosed, group.kinds.count < min(state.batchLimit, batchLimit),
            let id = [waiting.first, fresh].compactMap(\.self).min()
        {
            if id == waiting.first { waiting.removeFirst() }
            guard try consider(id, &group, &window, mayUpload: mayUpload, sources, &state) else { break }
            if id == fresh { cursor.advance(to: id) }
            // A write that has just ended may have sent the cursor back.
            if id == fresh || begun[id] == nil { fresh = try peek(sources.transaction) }
        }
        return request(for: group)
    }

    private mutating func peek(_ transaction: StoreTransaction) throws -> Int64? {
        let begun = begun
        return try cursor.peek(transaction) { begun[$0] != nil }
    }

    /// Adds a write to the group, settles it, or passes over it. Returns false if it closes the window instead.
    private mutating func consider(
        _ id: Int64, _ group: inout Group, _ window: inout WriteWindow, mayUpload: Bool, _ sources: RecordSources,
        _ state: inout PassState
    ) throws -> Bool {
        let transaction = sources.transaction
        switch begun[id]?.activity {
        case .inRequest: return true
        case .uploading:
            window.passUpload()
            return true
        default: break
        }
        guard var write = try transaction.writes.write(id) else {
            forget(id)
            return true
        }
        if let blocker = try transaction.outbox.blocker(of: write) {
            guard begun[blocker]?.mayBePassed != false else { return false }
            begun[id] = nil
            try cursor.passOver(id, blockedBy: blocker, transaction)
            return true
        }
        guard try isSendable(&write, sources, &state) else {
            rest(id)
            return true
        }
        // A write that keeps failing goes alone, so that it cannot take others down with it.
        let goesAlone = begun[id]?.goesAlone == true || write.failures >= 2
        let kind = try WriteWindow.Kind(of: write, goesAlone: goesAlone, in: transaction)
        if case .searching(let collection) = begun[id]?.activity, state.listings.isAwaited(collection) {
            window.hold(kind)
            return group.isEmpty && window.hasRoom
        }

        let phase = begun[id]?.phase ?? write.storedPhase(at: Timestamp(transaction.options.clock))
        let need = try WriteNeed(
            of: write, in: phase, uploaded: begun[id]?.uploadedFiles ?? [], sources, folder: state.folder)
        if case .upload(let file) = need {
            guard group.isEmpty else { return false }
            begun[id, default: Progress(phase: phase)].activity = .waitingToUpload
            return try startUpload(file, for: &write, &group, &window, mayUpload: mayUpload, transaction, state)
        }
        isHeldByUpload = window.isHeldByUpload(kind)
        guard !isHeldByUpload, window.admits(kind), group.isEmpty || !goesAlone else { return false }
        let records = try write.body.changes.map(transaction.address(of:))
        let gettingIDs = try transaction.collectionsGettingIDs(from: write)
        guard state.mayAsk(about: records), !gettingIDs.contains(where: state.hasOpenPage) else {
            isWaitingForReads = true
            return false
        }

        begun[id, default: Progress(phase: phase)].activity = .idle
        switch try meet(need, of: &write, &group, sources, &state) {
        case .joined:
            begun[id]?.activity = .inRequest
            group.kinds.append(kind)
            group.records += records
            group.assignsIDsIn += gettingIDs.map(\.id)
            group.isClosed = goesAlone
            return true
        case .movedOn:
            return try begun[id] == nil || consider(id, &group, &window, mayUpload: mayUpload, sources, &state)
        case .mustWait: return false
        }
    }

    private enum Turn {
        case joined
        /// It changed without a request, and should be considered again unless it has ended.
        case movedOn
        case mustWait
    }

    private mutating func meet(
        _ need: WriteNeed, of write: inout QueuedWrite, _ group: inout Group, _ sources: RecordSources,
        _ state: inout PassState
    ) throws -> Turn {
        let receiver = RecordReceiver(sources, askedAt: Timestamp(sources.transaction.options.clock))
        let recorder = WriteRecorder(receiver: receiver)
        switch need {
        case .nothing, .upload:
            return try join(&write, &group, sources)
        case .wait(let reason):
            try wait(&write, reason: reason, recorder, &state)
        case .enter(let phase):
            try recorder.enter(phase, &write)
            try move(write, to: phase, recorder, &state)
        case .proofThatServerIsUp(let phase) where state.health.isAnswering || assumesServerIsUp:
            return try meet(.enter(phase), of: &write, &group, sources, &state)
        case .proofThatServerIsUp:
            guard group.isEmpty else { return .mustWait }
            probe = try FailureProbe(about: write.body.name, reading: nil, failures: [], sources)
            state.hasMovedOn = true
            return .mustWait
        case .tombstones(let record, let scopes):
            guard
                case .pending = state.listings.evidence(
                    about: record, from: scopes, needsListing: false, at: receiver.askedAt)
            else {
                return try join(&write, &group, sources)
            }
            begun[write.id]?.activity = .searching(record.collection)
            state.hasMovedOn = true
        case .look(let reference, let needsListing):
            let look = Look(write: write.id, reference: reference)
            guard
                let finding = try RecordFinder(sources: sources).findWithoutRead(
                    reference.record, needsListing: needsListing, in: &state)
            else {
                let isSameCollection = group.looks.allSatisfy {
                    $0.reference.record.collection.id == reference.record.collection.id
                }
                guard group.sendings.isEmpty, isSameCollection else { return .mustWait }
                group.looks.append(look)
                group.settlesDoubt = group.settlesDoubt || write.frozen != nil
                return .joined
            }
            try record(finding, of: look, wasRead: false, receiver, &state)
        }
        return .movedOn
    }

    /// Freezes a write, or repeats it as it was frozen, and adds it to the batch.
    private mutating func join(_ write: inout QueuedWrite, _ group: inout Group, _ sources: RecordSources) throws
        -> Turn
    {
        let byteCount = sources.backend.maxBatchCount > 1 ? group.byteCount + write.body.payload.bytes.count : 0
        guard group.looks.isEmpty, group.isEmpty || byteCount <= sources.backend.maxBatchBytes else { return .mustWait }
        var attempt = WritePhase.Attempt()
        attempt.followsDoubt = write.frozen != nil
        attempt.isDeduplicated = sources.isDeduplicated(write)
        attempt.isSecondTry = write.miss != nil
        let freezer = WriteFreezer(transaction: sources.transaction)
        guard try attempt.followsDoubt || freezer.freeze(&write), let request = try freezer.request(for: write) else {
            forget(write.id)
            return .movedOn
        }
        group.byteCount = byteCount
        group.sendings.append(Sending(write: write.id, attempt: attempt))
        group.batch.append(request)
        return .joined
    }

    private mutating func startUpload(
        _ file: OutgoingFile, for write: inout QueuedWrite, _ group: inout Group, _ window: inout WriteWindow,
        mayUpload: Bool, _ transaction: StoreTransaction, _ state: PassState
    ) throws -> Bool {
        guard StoreFolder.exists(file.url) else {
            try transaction.undelivered.setAside(
                write, as: .rejected, reason: "The file in '\(file.field)' is missing from this device.")
            forget(write.id)
            return true
        }
        if mayUpload, state.open.count(where: \.isUpload) < max(state.backend.writeConcurrency, 1) {
            begun[write.id]?.activity = .uploading
            group.upload = OpenRequest(
                call: .upload(file), purpose: .upload(file, write: write.id), name: write.body.name)
            group.isClosed = true
        }
        window.passUpload()
        isHeldByUpload = window.passedUploads >= Self.maxPassedUploads
        return !isHeldByUpload
    }

    /// An action that this version of the app cannot send waits for one that can.
    private func isSendable(_ write: inout QueuedWrite, _ sources: RecordSources, _ state: inout PassState) throws
        -> Bool
    {
        if let obstacle = state.health.obstacle(to: write.body.name) {
            state.fail(obstacle)
            state.outcome.failedCollections.append(write.body.name)
            return false
        }
        guard !write.isConflicted, !cursor.restingNames.contains(write.body.name) else { return false }
        guard let name = write.body.action?.name, !sources.backend.canPerform(name) else { return true }
        let reason = "The backend does not know the action '\(name)'."
        if write.reason != reason {
            write.reason = reason
            write.failures = max(write.failures, QueuedWrite.failingThreshold)
            try sources.transaction.writes.saveState(of: write)
        }
        return false
    }

    private func request(for group: Group) -> OpenRequest? {
        guard let first = group.kinds.first else { return group.upload }
        var request =
            group.looks.isEmpty
            ? OpenRequest(
                call: .push(group.batch), purpose: .send(group.sendings), name: first.name,
                assignsIDsIn: group.assignsIDsIn)
            : OpenRequest(
                reading: group.looks.map(\.reference), for: .lookForWrites(group.looks),
                settlesDoubt: group.settlesDoubt)
        var seen = Set<Int64>()
        request.collections = group.records.map(\.collection).filter { seen.insert($0.id).inserted }
        request.records = group.records
        request.writeKinds = group.kinds
        return request
    }

    // MARK: Taking replies

    /// Returns whether one of the pass's own writes was delivered.
    mutating func handleOutcomes(
        _ reply: SyncReply, to request: OpenRequest, of sendings: [Sending], receiver: RecordReceiver,
        in state: inout PassState
    ) throws -> Bool {
        let transaction = receiver.transaction
        let recorder = WriteRecorder(receiver: receiver)
        var outcomes = sendings.map { _ in reply.failure.map(PushOutcome.failed) ?? .notAttempted }
        if case .success(.outcomes(let given)) = reply.result { outcomes = given }
        var failures: [FailureProbe.Failure] = []
        var touched = TouchedScopes(receiver.sources)
        var hasDeliveredOwnWrite = false
        for (sending, outcome) in zip(sendings, outcomes) {
            guard var write = try transaction.writes.write(sending.write) else {
                // The user has discarded it meanwhile, which noted its records for a read.
                forget(sending.write)
                continue
            }
            var attempt = sending.attempt
            attempt.isInBatch = sendings.count > 1
            attempt.wasOverlapped = request.wasOverlapped
            attempt.sharesAFailure = outcome.sharesAFailure
            if outcome.success != nil { try touched.add(write) }
            let phase = try recorder.record(outcome, of: &write, attempt: attempt)
            hasDeliveredOwnWrite = hasDeliveredOwnWrite || (phase == .delivered && write.id <= lastOwnWrite)
            if let error = note(outcome, of: write.id, leadingTo: phase, inBatchOf: sendings.count) {
                failures.append(FailureProbe.Failure(write: write.id, name: write.body.name, error: error))
            } else {
                try move(write, to: phase, recorder, &state)
            }
        }
        state.outcome.touchedScopes.formUnion(touched.ids)
        request.records.forEach(receiver.mention)
        for record in receiver.mentioned { state.listings.noteWritten(record) }
        for collection in request.collections { try transaction.pageTags.removeAll(in: collection) }
        let isServerUp = outcomes.contains { if case .failed = $0.answer { false } else { $0 != .notAttempted } }
        try fail(failures, isServerUp: isServerUp, mayRead: true, receiver.sources, &state)
        return hasDeliveredOwnWrite
    }

    mutating func handleLooks(
        _ looks: [Look], _ reply: SyncReply, to request: OpenRequest, receiver: RecordReceiver,
        in state: inout PassState
    ) throws {
        var failures: [FailureProbe.Failure] = []
        for look in looks {
            guard var write = try receiver.transaction.writes.write(look.write) else {
                forget(look.write)
                continue
            }
            guard let error = reply.failure else {
                let finding =
                    try reply.records[look.reference.record.key].map(RecordFinder.Finding.found)
                    ?? interpretMiss(look, for: write, by: request, receiver, &state)
                try record(finding, of: look, wasRead: true, receiver, &state)
                continue
            }
            if case .needsRead(let refusal?) = begun[write.id]?.phase, error.kind == .tryLater {
                // The server will not read the refused record either, as happens when the id itself is bad.
                try WriteRecorder(receiver: receiver).enter(.setAside(.rejected, reason: refusal), &write)
                forget(write.id)
            } else {
                failures.append(FailureProbe.Failure(write: write.id, name: request.name, error: error))
            }
        }
        try fail(failures, isServerUp: false, mayRead: false, receiver.sources, &state)
    }

    mutating func handleUpload(
        of file: OutgoingFile, for id: Int64, _ reply: SyncReply, receiver: RecordReceiver, in state: inout PassState
    ) throws {
        let recorder = WriteRecorder(receiver: receiver)
        begun[id]?.activity = .idle
        isHeldByUpload = false
        guard case .success(.upload(let outcome)) = reply.result else {
            let failures = reply.failure.map { [FailureProbe.Failure(write: id, name: file.collection, error: $0)] }
            return try fail(failures ?? [], isServerUp: false, mayRead: false, receiver.sources, &state)
        }
        switch outcome.answer {
        case .uploaded(let reference, let validFor):
            try recorder.recordUpload(of: file.key, as: reference, validFor: validFor)
            begun[id]?.uploadedFiles.append(file.key)
        case .rejected(let reason):
            if var write = try receiver.transaction.writes.write(id) {
                try recorder.enter(.setAside(.rejected, reason: reason), &write)
            }
            forget(id)
        }
    }

    mutating func handleProbe(_ reply: SyncReply, to request: OpenRequest) { probe?.handle(reply, to: request) }

    /// Notes what an outcome means for the write's next attempt. Returns the failure if it gets none in this pass.
    private mutating func note(_ outcome: PushOutcome, of id: Int64, leadingTo phase: WritePhase, inBatchOf count: Int)
        -> BackendError?
    {
        if outcome.sharesAFailure { begun[id]?.goesAlone = true }
        switch outcome.answer {
        case .failed(let error) where error.kind == .tooLarge: batchLimit = count > 1 ? count / 2 : .max
        case .failed(let error): return error
        case .conflict where phase == .queued: return .tryLater(WritePhase.conflictReason)
        case .conflict: begun[id]?.merges += 1
        case .rejected where phase == .queued: begun[id]?.goesAlone = true
        default: break
        }
        return nil
    }

    /// A create that was never sent needs no proof of absence, since the server refuses it if the record is there.
    private func interpretMiss(
        _ look: Look, for write: QueuedWrite, by request: OpenRequest, _ receiver: RecordReceiver,
        _ state: inout PassState
    ) throws -> RecordFinder.Finding {
        let record = look.reference.record
        let transaction = receiver.transaction
        if write.body.operation == .create, write.frozen == nil,
            try transaction.records(record.collection).serverCopy(record.key) == nil,
            try transaction.receipts.receipts(for: record).isEmpty
        {
            return .absent
        }
        return try RecordFinder(sources: receiver.sources).interpretMiss(
            of: record, by: request, receiver: receiver, in: &state)
    }

    private mutating func record(
        _ finding: RecordFinder.Finding, of look: Look, wasRead: Bool, _ receiver: RecordReceiver,
        _ state: inout PassState
    ) throws {
        let transaction = receiver.transaction
        let recorder = WriteRecorder(receiver: receiver)
        let record = look.reference.record
        guard var write = try transaction.writes.write(look.write), let phase = begun[look.write]?.phase else {
            return forget(look.write)
        }
        begun[write.id]?.activity = .idle
        switch finding {
        case .searching:
            begun[write.id]?.activity = .searching(record.collection)
        case .unsure(let reason):
            try wait(&write, reason: reason, recorder, &state)
        case .failed(let error):
            state.fail(error, pulling: record.collection.name)
            state.outcome.failedWrites.append(write.id)
            try recorder.recordWait(of: &write, reason: error.reason, usesAttempt: error.kind == .tryLater)
            rest(write.id)
        case _ where write.frozen != nil:
            let next = try recorder.recordReadBack(finding.record(over: record, transaction), for: &write, in: phase)
            if next == .ready { begun[write.id]?.merges += 1 }
            try move(write, to: next, recorder, &state)
        default:
            let sight = try RecordFinder(sources: receiver.sources).store(
                finding, about: look.reference, isForWrite: true, receiver: receiver)
            // What was stored may have rewritten the write, or ended it.
            guard var current = try transaction.writes.write(write.id) else {
                return try move(write, to: .gone, recorder, &state)
            }
            if sight == .notBelieved {
                // A read that another reply overtook is simply made again.
                if !receiver.isOvertaken(record) {
                    try wait(&current, reason: WriteNeed.laggingReason, recorder, &state)
                }
            } else if current.body.change != nil, wasRead || !receiver.sources.canRead(record.collection) {
                try move(
                    current, to: recorder.recordLook(for: &current, in: phase, isFound: sight == .present), recorder,
                    &state)
            }
        }
    }

    private mutating func move(
        _ write: QueuedWrite, to phase: WritePhase, _ recorder: WriteRecorder, _ state: inout PassState
    ) throws {
        switch phase {
        case .delivered, .gone, .setAside:
            if phase == .delivered || (phase == .gone && write.body.operation == .delete) {
                state.outcome.report.pushed += 1
            }
            failureStreaks[write.body.name] = nil
            forget(write.id)
        case _ where begun[write.id]?.merges ?? 0 >= Self.maxMerges:
            guard var current = try recorder.receiver.transaction.writes.write(write.id) else {
                return forget(write.id)
            }
            try wait(&current, reason: "The record keeps changing on the server.", usesAttempt: true, recorder, &state)
        default:
            begun[write.id]?.phase = phase
            begun[write.id]?.activity = .idle
        }
    }

    /// Lets go of a write that has left the outbox, or waits for the user.
    private mutating func forget(_ id: Int64) {
        begun[id] = nil
        cursor.noteSettled(id)
    }

    /// Skips a write until the next pass.
    private mutating func rest(_ id: Int64) {
        begun[id] = nil
        cursor.restingWrites.insert(id)
    }

    private mutating func wait(
        _ write: inout QueuedWrite, reason: String, usesAttempt: Bool = false, _ recorder: WriteRecorder,
        _ state: inout PassState
    ) throws {
        try recorder.recordWait(of: &write, reason: reason, usesAttempt: usesAttempt)
        state.noteWait(of: write.id, reason: reason)
        rest(write.id)
    }

    // MARK: Failures

    private mutating func fail(
        _ failures: [FailureProbe.Failure], isServerUp: Bool, mayRead: Bool, _ sources: RecordSources,
        _ state: inout PassState
    ) throws {
        guard let first = failures.first else { return }
        state.fail(first.error)
        for failure in failures { rest(failure.write) }
        if isServerUp { return try blame(.write, for: failures, sources, &state) }
        if let obstacle = state.health.obstacle(to: first.name), !obstacle.isSilence {
            return try blame(obstacle.reach == .everything ? .server : .collection, for: failures, sources, &state)
        }
        guard probe == nil else {
            probe?.failures += failures
            return
        }
        let record = try sources.transaction.writes.write(first.write).flatMap(sources.record)
        let readable = record.flatMap { mayRead && sources.canRead($0.record.collection) ? $0 : nil }
        probe = try FailureProbe(about: first.name, reading: readable, failures: failures, sources)
    }

    private mutating func nextProbe(_ sources: RecordSources, _ state: inout PassState) throws -> OpenRequest? {
        // It waits for the other writes' replies, which may fail too, and for its own.
        guard !state.open.contains(where: { $0.isProbe || !$0.writeKinds.isEmpty }) else { return nil }
        if let request = probe?.next(in: state) { return request }
        try endProbe(sources, &state)
        state.hasMovedOn = true
        return nil
    }

    /// Acts on what the probe found. One that the end of the pass cuts short blames the server.
    mutating func endProbe(_ sources: RecordSources, _ state: inout PassState) throws {
        guard let probe = probe.take() else { return }
        let culprit = probe.culprit ?? .server
        if probe.failures.isEmpty, culprit != .server { return assumesServerIsUp = true }
        try blame(culprit, for: probe.failures, sources, &state)
    }

    private mutating func blame(
        _ culprit: FailureProbe.Culprit, for failures: [FailureProbe.Failure], _ sources: RecordSources,
        _ state: inout PassState
    ) throws {
        let recorder = WriteRecorder(
            receiver: RecordReceiver(sources, askedAt: Timestamp(sources.transaction.options.clock)))
        let isServerUp = culprit == .write || culprit == .collection
        var goesOn = culprit != .server
        var newlyFailing = Set<String>()
        for failure in failures {
            guard var write = try sources.transaction.writes.write(failure.write) else { continue }
            let usesAttempt = failure.error.kind == .tryLater || (failure.error.kind == .noAnswer && isServerUp)
            // With nothing to probe, only a write that was refused before is taken to be at fault itself.
            if culprit == .unknown, failure.error.isSilence || write.reason == nil { goesOn = false }
            if usesAttempt, write.failures == 0 { newlyFailing.insert(failure.name) }
            try recorder.recordWait(of: &write, reason: failure.error.reason, usesAttempt: usesAttempt)
        }
        assumesServerIsUp = false
        guard goesOn else { return wasCutShort = true }
        for name in newlyFailing { failureStreaks[name, default: 0] += 1 }
        for failure in failures {
            state.outcome.failedWrites.append(failure.write)
            guard culprit == .collection || failureStreaks[failure.name, default: 0] >= Self.maxFailureStreak else {
                continue
            }
            cursor.restingNames.insert(failure.name)
            state.outcome.failedCollections.append(failure.name)
        }
    }
}
