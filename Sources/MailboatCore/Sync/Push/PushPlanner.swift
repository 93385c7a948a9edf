/// Picks the next thing to ask of the server, in one transaction. A batch leaves it frozen and marked in doubt.
struct PushPlanner {
    struct Lookup: Sendable {
        let write: Int64
        let record: RecordAddress
        let id: JSONValue
    }

    enum Step: Sendable {
        case send([Attempt])
        case read([Lookup])
        case upload(OutgoingFile, for: Int64)
        /// Find out whether the server answers at all.
        case probe
        case done
    }

    private enum Need {
        case nothing, probe
        case read(Lookup)
        case upload(OutgoingFile)
    }

    let transaction: StoreTransaction
    let backend: any SyncBackend
    let state: PushState
    let folder: StoreFolder

    private var attempts: AttemptBuilder {
        AttemptBuilder(transaction: transaction, backend: backend, state: state, folder: folder)
    }

    func nextStep() throws -> Step {
        let limit = max(min(backend.maxBatchCount, state.maxBatchCount), 1)
        var byteCount = 0
        var batch: [Attempt] = []
        var lookups: [Lookup] = []
        var position = state.cursor
        scan: while batch.count + lookups.count < limit,
            var write = try transaction.writes.writes(after: position, limit: 1).first
        {
            let blocker = try transaction.outbox.blocker(of: write)
            if let blocker, blocker >= batch.first?.id ?? lookups.first?.write ?? .max { break }
            if blocker == nil, !write.isConflicted, !state.resting.contains(write.id), try isKnown(&write) {
                let isFirst = batch.isEmpty && lookups.isEmpty
                switch try need(of: write) {
                case .read(let lookup):
                    guard batch.isEmpty, lookups.allSatisfy({ $0.record.collection.id == lookup.record.collection.id })
                    else { break scan }
                    lookups.append(lookup)
                case .upload(let file):
                    if isFirst { return .upload(file, for: write.id) } else { break scan }
                case .probe:
                    if isFirst { return .probe } else { break scan }
                case .nothing:
                    // A write that keeps failing goes alone, so that it cannot take a whole batch down with it.
                    let goesAlone = write.failures >= 2
                    byteCount += limit > 1 ? write.body.payload.bytes.count : 0
                    let fits = !goesAlone && byteCount <= backend.maxBatchBytes
                    guard lookups.isEmpty, isFirst || fits else { break scan }
                    if let attempt = try attempts.prepare(&write) { batch.append(attempt) }
                    if goesAlone, !batch.isEmpty {
                        state.cursor = write.id
                        break scan
                    }
                }
            }
            position = write.id
            if lookups.isEmpty { state.cursor = position }
        }
        return !batch.isEmpty ? .send(batch) : !lookups.isEmpty ? .read(lookups) : .done
    }

    /// An action that this version of the app cannot send waits for one that can.
    private func isKnown(_ write: inout QueuedWrite) throws -> Bool {
        guard let name = write.body.action?.name, !backend.canPerform(name) else { return true }
        let reason = "The backend does not know the action '\(name)'."
        if write.reason != reason {
            (write.reason, write.failures) = (reason, max(write.failures, QueuedWrite.failingThreshold))
            try transaction.writes.saveState(of: write)
        }
        return false
    }

    private func need(of write: QueuedWrite) throws -> Need {
        let note = state[write.id]
        let record = try transaction.readableRecord(of: write, on: backend)
        let read = record.map {
            Need.read(Lookup(write: write.id, record: $0, id: write.body.change?.id ?? .null))
        }
        if write.frozen != nil {
            if note.unconfirmedAfterDoubt == nil, note.mayResend || attempts.isDeduplicated(write) {
                return .nothing
            }
            return read ?? (attempts.isSafeToRepeat(write) || state.isServerUp ? .nothing : .probe)
        }
        if let file = try attempts.pendingUpload(of: write) { return .upload(file) }
        guard let read, let record, !note.isFresh else { return .nothing }
        if note.wantsRead { return read }
        guard let server = try transaction.records(record.collection).serverCopy(record.key) else {
            return write.body.operation != .create || record.collection.schema.ids == .natural ? read : .nothing
        }
        let operation = write.body.operation == .create ? .update : write.body.operation
        return server.version == nil || !backend.traits(of: operation, in: write.body.name).checksVersions
            ? read : .nothing
    }
}
