/// Drains the outbox for one pass: transact, await the backend, transact.
final class Pusher {
    private struct Failure: Sendable {
        let write: Int64
        let error: BackendError
    }

    /// A server that fails this many writes in a row, each for the first time, is failing all writes.
    private static let maxFailureStreak = 10

    private let pass: PassContext
    private let state: PushState
    private var streak = 0
    private var hasStopped = false
    /// The writes that got no answer in this pass.
    private(set) var failed: [Int64] = []

    init(pass: PassContext, resting: Set<Int64>) {
        self.pass = pass
        state = PushState(resting: resting)
    }

    /// Gives the writes that were passed over another look, since a pull may have freed them.
    func rewind() { state.cursor = 0 }

    func drain() async throws {
        let (backend, state, folder) = (pass.link.backend, state, pass.database.folder)
        while !hasStopped, pass.link.halt == nil {
            state.isServerUp = state.isServerUp || pass.link.isUp
            let step = try await pass.database.write {
                try PushPlanner(transaction: $0, backend: backend, state: state, folder: folder).nextStep()
            }
            switch step {
            case .done: return
            case .send(let batch): try await send(batch)
            case .read(let lookups): try await read(lookups)
            case .upload(let file, let id): try await upload(file, for: id)
            case .probe:
                state.isServerUp = try await probe(reading: nil) ?? true
                hasStopped = !state.isServerUp
            }
            pass.report.pushed = state.delivered
            pass.announceProgress()
        }
    }

    private func send(_ batch: [Attempt]) async throws {
        let outcomes = await pass.link.push(batch.map(\.request))
        let failures = try await record { recorder in
            try zip(batch, outcomes).compactMap { attempt, outcome in
                try recorder.record(outcome, of: attempt, inBatchOf: batch.count).map {
                    Failure(write: attempt.id, error: $0)
                }
            }
        }
        if failures.count < batch.count { streak = 0 }
        try await rest(failures, probing: batch.first { !$0.request.id.isNull }?.request)
    }

    private func read(_ lookups: [PushPlanner.Lookup]) async throws {
        switch await pass.link.read(lookups.map(\.id), in: lookups[0].record.collection) {
        case .success(let found):
            try await record { recorder in
                for lookup in lookups { try recorder.record(found[lookup.record.key], for: lookup) }
            }
        case .failure(let error):
            let waiting = try await record { recorder in
                try lookups.filter { try error.kind != .tryLater || !recorder.upholdRefusal(of: $0.write) }
            }
            try await rest(waiting.map { Failure(write: $0.write, error: error) }, probing: nil)
        }
    }

    private func upload(_ file: OutgoingFile, for id: Int64) async throws {
        let missing = UploadOutcome.rejected("The file in '\(file.field)' is missing from this device.")
        switch StoreFolder.exists(file.url) ? await pass.link.upload(file) : .success(missing) {
        case .success(let outcome): try await record { try $0.record(outcome, of: file, for: id) }
        case .failure(let error): try await rest([Failure(write: id, error: error)], probing: nil)
        }
    }

    /// Sets failed writes by for this pass. The others go on only if the fault is in those writes and not the server.
    private func rest(_ failures: [Failure], probing request: OutgoingMutation?) async throws {
        guard let first = failures.first else { return }
        pass.fail(first.error)
        var isUp: Bool? = false
        if pass.link.halt == nil { isUp = pass.link.isUp ? true : try await probe(reading: request) }
        let isNew = try await record { [isUp] recorder in
            try failures.map { failure in
                let usesAttempt = failure.error.kind == .tryLater || (failure.error.kind == .noAnswer && isUp == true)
                return try recorder.recordFailure(
                    of: failure.write, reason: failure.error.reason, usesAttempt: usesAttempt)
            }.contains(true)
        }
        // With nothing to probe, only a write that failed before is taken to be at fault itself.
        let goesOn = isUp ?? (first.error.kind == .tryLater && !isNew)
        for failure in failures {
            state.resting.insert(failure.write)
            state.notes[failure.write] = nil
            if goesOn { failed.append(failure.write) }
        }
        state.isServerUp = isUp == true
        streak += isNew ? 1 : 0
        hasStopped = !goesOn || streak >= Self.maxFailureStreak
        if hasStopped { pass.wasPushCutShort = true }
    }

    /// Whether the server answers a request that changes nothing, or nil if there is none to make.
    private func probe(reading request: OutgoingMutation?) async throws -> Bool? {
        if let request, pass.link.backend.canRead(request.collection) {
            let collection = try await pass.database.read { try $0.collection(request.collection) }
            if case .success = await pass.link.read([request.id], in: collection) { return true }
        }
        var answer: Bool? = request.flatMap { pass.link.backend.canRead($0.collection) ? false : nil }
        for scope in try await pass.scopes() where pass.link.halt == nil {
            guard case .failure(let error) = await pass.link.pull(scope.request(limit: 1)) else { return true }
            if error.kind == .cursorExpired { return true }
            pass.fail(error)
            answer = false
            if error.kind == .noAnswer { break }
        }
        if answer == false { pass.wasPushCutShort = true }
        return answer
    }

    private func record<Value: Sendable>(_ body: @escaping @Sendable (PushRecorder) throws -> Value) async throws
        -> Value
    {
        try await pass.database.write { [backend = pass.link.backend, state] in
            try body(PushRecorder(transaction: $0, backend: backend, state: state))
        }
    }
}
