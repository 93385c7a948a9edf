/// Records the server's answers to pushes, and to the reads and uploads made for them.
struct PushRecorder {
    static let unknownReason = "The server's answer was lost, and nothing shows whether the write was applied."
    static let restoredReason = "The store was restored from a backup, and the write may have been sent since."
    /// Merges of one write in one pass, after which it backs off.
    static let maxConflicts = 8

    let transaction: StoreTransaction
    let backend: any SyncBackend
    let state: PushState

    /// Returns the failure if the write stays queued without an answer.
    func record(_ outcome: PushOutcome, of attempt: Attempt, inBatchOf count: Int) throws -> BackendError? {
        // The user may have discarded the write meanwhile, which asked for its records to be read again.
        guard var write = try transaction.writes.write(attempt.id) else { return nil }
        switch outcome.answer {
        case .accepted(let records, let version):
            try accept(write, records: records, version: version, proof: attempt.followsDoubt ? .replay : .answer)
        case .conflict(let current):
            return try recordConflict(&write, attempt, current: current)
        case .gone:
            if let change = write.body.change, change.kind != .create {
                try recordIsGone(change)
            } else {
                try refuse(&write, attempt, reason: "The server has nothing to apply it to.")
            }
        case .rejected(let reason):
            try refuse(&write, attempt, reason: reason)
        case .unknown(let reason):
            try transaction.undelivered.setAside(write, as: .unknown, reason: reason)
        case .unconfirmed:
            guard try transaction.readableRecord(of: write, on: backend) != nil else {
                try transaction.undelivered.setAside(
                    write, as: .unknown, reason: "The server did not confirm the write.")
                break
            }
            state[write.id].unconfirmedAfterDoubt = attempt.followsDoubt
            state.revisit(write.id)
        case .failed(.tooLarge) where count == 1:
            let kind: StoredIssue.Kind = attempt.followsDoubt ? .unknown : .rejected
            try transaction.undelivered.setAside(write, as: kind, reason: BackendError.tooLarge.reason)
            state.maxBatchCount = .max
        case .failed(.tooLarge):
            state.maxBatchCount = count / 2
            fallthrough
        case .notAttempted:
            if !attempt.followsDoubt { try transaction.writes.unfreeze(&write) }
            state.revisit(write.id)
        case .failed(let error):
            if error.provesNothingHappened, !attempt.followsDoubt { try transaction.writes.unfreeze(&write) }
            return error
        }
        return nil
    }

    func record(_ outcome: UploadOutcome, of upload: OutgoingFile, for id: Int64) throws {
        switch outcome.answer {
        case .uploaded(let reference, let validFor):
            guard var file = try transaction.files.file(upload.key) else { return }
            (file.reference, file.uploadedAt, file.validFor) = (
                reference, Timestamp(transaction.options.clock), validFor?.seconds
            )
            try transaction.files.save(file)
            state[id].uploadedFiles.append(file.key)
        case .rejected(let reason):
            if let write = try transaction.writes.write(id) {
                try transaction.undelivered.setAside(write, as: .rejected, reason: reason)
            }
        }
    }

    /// Notes why a write waits. Returns whether the server has now failed it for the first time.
    func recordFailure(of id: Int64, reason: String, usesAttempt: Bool) throws -> Bool {
        guard var write = try transaction.writes.write(id) else { return false }
        write.reason = reason
        write.failures += usesAttempt ? 1 : 0
        try transaction.writes.saveState(of: write)
        if usesAttempt, let limit = transaction.options.retry.maxAttempts, write.failures >= limit {
            try transaction.undelivered.setAside(
                write, as: write.frozen == nil ? .rejected : .unknown,
                reason: "Given up after \(write.failures) attempts. \(reason)")
        }
        return usesAttempt && write.failures == 1
    }

    private func accept(_ write: QueuedWrite, records: [ServerRecord], version: String?, proof: Acceptance.Proof) throws
    {
        var returned: [IncomingRecord] = []
        var results: [HistoryTables.ActionEnd.Returned] = []
        for record in records {
            do {
                if write.body.action != nil {
                    results.append(.init(collection: record.collection, fields: try JSONObject(parsing: record.json)))
                }
                guard let collection = try transaction.findCollection(record.collection), !collection.schema.isLocalOnly
                else { continue }
                returned.append(try IncomingRecord(record, in: collection, options: transaction.options))
            } catch let error as MailboatError where error.code != .damagedStore {
                // The write was applied all the same.
                transaction.changes.events.append(
                    SyncEvent(.unreadableRecord, error: error, collection: record.collection))
            }
        }
        if write.body.action != nil { try transaction.history.record(.init(returned: results), of: write.id) }
        try accept(write, returned: returned, version: version, proof: proof)
    }

    func accept(_ write: QueuedWrite, returned: [IncomingRecord], version: String?, proof: Acceptance.Proof)
        throws
    {
        try Acceptance(transaction: transaction, write: write, proof: proof).record(
            returned: returned, version: version)
        state.notes[write.id] = nil
        state.delivered += 1
    }

    private func recordConflict(_ write: inout QueuedWrite, _ attempt: Attempt, current: ServerRecord?) throws
        -> BackendError?
    {
        let conflicted = "The server reported a conflict."
        guard let change = write.body.change, !attempt.request.id.isNull else {
            try refuse(&write, attempt, as: .clashed, reason: conflicted)
            return nil
        }
        let record = try transaction.address(of: change)
        let canRead = backend.canRead(change.collection)
        if attempt.followsDoubt, !attempt.isDeduplicated {
            // The conflict may be with our own earlier attempt, so it is read back again.
            if !canRead { try transaction.undelivered.setAside(write, as: .unknown, reason: Self.unknownReason) }
        } else {
            try transaction.writes.unfreeze(&write)
            let found = current.map { copy in
                Result { try IncomingRecord(copy, in: record.collection, options: transaction.options) }
            }
            // A replayed copy may be old, and one without a version would let the next attempt go unchecked.
            if case .success(let found) = found, found.address == record,
                !canRead || (found.copy.version != nil && !attempt.followsDoubt)
            {
                try RecordReceiver(transaction: transaction).force(found)
                state[write.id].isFresh = true
            } else {
                guard canRead else { return .tryLater(conflicted) }
                state[write.id].wantsRead = true
            }
        }
        state[write.id].conflicts += 1
        guard state[write.id].conflicts < Self.maxConflicts else {
            return .tryLater("The record keeps changing on the server.")
        }
        state.revisit(write.id)
        return nil
    }

    private func refuse(
        _ write: inout QueuedWrite, _ attempt: Attempt, as kind: StoredIssue.Kind = .rejected, reason: String
    ) throws {
        if attempt.followsDoubt {
            let reason = "An earlier attempt may have been applied, and the next was refused: \(reason)"
            try transaction.undelivered.setAside(write, as: .unknown, reason: reason)
        } else if write.body.operation == .create, try transaction.readableRecord(of: write, on: backend) != nil {
            try transaction.writes.unfreeze(&write)
            state[write.id].wantsRead = true
            state[write.id].refusal = reason
            state.revisit(write.id)
        } else {
            try transaction.undelivered.setAside(write, as: kind, reason: reason)
        }
    }

    func recordIsGone(_ change: Change) throws {
        try transaction.undelivered.recordIsGone(transaction.address(of: change))
        if change.kind == .delete { state.delivered += 1 }
    }
}
