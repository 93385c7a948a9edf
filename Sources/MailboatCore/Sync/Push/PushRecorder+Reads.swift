/// The reads that are made for a write: before it is merged, or to settle a doubt.
extension PushRecorder {
    /// Records what a read made for a write found.
    func record(_ found: IncomingRecord?, for lookup: PushPlanner.Lookup) throws {
        guard var write = try transaction.writes.write(lookup.write), let change = write.body.change else {
            return
        }
        if let frozen = write.frozen { return try settleDoubt(&write, change, sent: frozen, found: found) }
        if let found { try RecordReceiver(transaction: transaction).force(found) } else { try recordIsGone(change) }
        state[write.id].isFresh = true
        if found == nil, let reason = state[write.id].refusal {
            try transaction.undelivered.setAside(write, as: .rejected, reason: reason)
        }
    }

    /// Rejects a refused create whose record the server will not read either, as happens when the id itself is bad.
    func upholdRefusal(of id: Int64) throws -> Bool {
        guard let reason = state[id].refusal, let write = try transaction.writes.write(id) else { return false }
        try transaction.undelivered.setAside(write, as: .rejected, reason: reason)
        return true
    }

    private func settleDoubt(_ write: inout QueuedWrite, _ change: Change, sent: FrozenRequest, found: IncomingRecord?)
        throws
    {
        let record = try transaction.address(of: change)
        let afterDoubt = state[write.id].unconfirmedAfterDoubt
        state[write.id].unconfirmedAfterDoubt = nil
        let verdict = ReadBack(
            of: change, sent: sent, current: try found?.copy.fields, version: found?.copy.version,
            merger: Merger(record.collection.declaration), checksVersions: backend.traits(of: write).checksVersions)
        switch sent.key != nil && sent.key == found?.writeKey ? .applied : verdict {
        case .applied:
            try accept(write, returned: found.map { [$0] } ?? [], version: nil, proof: .readBack)
        case .gone:
            try recordIsGone(change)
        case .untouched where afterDoubt != nil:
            let reason = "The server changed nothing. This account may not be allowed to."
            try transaction.undelivered.setAside(write, as: .rejected, reason: reason)
        case .untouched where sent.key == nil:
            // Nothing has reached this record since the backup, so neither have the later writes to it.
            for var queued in try transaction.writes.changing(record) where queued.body.action == nil {
                try transaction.writes.unfreeze(&queued)
            }
        case .untouched:
            state[write.id].mayResend = true
        case .unclear:
            if let found { try RecordReceiver(transaction: transaction).force(found) }
            if afterDoubt == false, !Merger(record.collection.declaration).changesCounter(change) {
                // The only attempt matched no row because the record had changed: a conflict.
                try transaction.writes.unfreeze(&write)
                state[write.id].isFresh = true
                state[write.id].conflicts += 1
                if state[write.id].conflicts >= Self.maxConflicts { state.resting.insert(write.id) }
            } else {
                let reason = sent.key == nil ? Self.restoredReason : Self.unknownReason
                try transaction.undelivered.setAside(write, as: .unknown, reason: reason)
            }
        }
    }
}
