/// Settles a write's conflict with the server's record, and keeps whatever loses.
struct ConflictSettlement {
    let transaction: StoreTransaction

    /// Rewrites a write as one made on `theirs`, by the collection's policy. Returns whether it can now be sent.
    func merge(_ write: inout QueuedWrite, with theirs: JSONObject) throws -> Bool {
        guard let change = write.body.change else { return true }
        let merger = Merger(try transaction.collection(change.collection).declaration)
        let conflict = merger.conflict(of: change, with: theirs)
        let resolution = conflict.map { merger.decide($0, of: change, madeAt: write.body.madeAt) } ?? .mine
        guard case .ask = resolution else { return try resolve(&write, with: theirs, by: resolution, byUser: false) }
        write.isConflicted = true
        try transaction.writes.saveState(of: write)
        try transaction.undelivered.refreshRecords(of: write.body)
        transaction.changes.events.append(SyncEvent(.issueRaised, collection: change.collection, write: write.id))
        return false
    }

    /// Returns whether anything is left to send. What the user chose to give up is not kept as an issue.
    @discardableResult
    func resolve(_ write: inout QueuedWrite, with theirs: JSONObject, by resolution: Resolution, byUser: Bool) throws
        -> Bool
    {
        guard let change = write.body.change else { return true }
        let merger = Merger(try transaction.collection(change.collection).declaration)
        var rebased = merger.rebase(change, onto: theirs, by: resolution)
        if byUser { rebased?.rival?.isUsersChoice = true }
        guard rebased != change || write.isConflicted else { return true }
        if let conflict = merger.conflict(of: change, with: theirs) {
            let outcome = rebased.map { $0.kind == .delete ? nil : theirs.merging($0.fields) } ?? theirs
            try keepLosers(of: conflict, in: write.body, outcome: outcome, keepsMine: !byUser)
        }
        write.isConflicted = false
        if let rebased {
            try transaction.outbox.rewrite(&write, as: WriteBody(rebased, at: write.body.madeAt))
            try transaction.writes.saveState(of: write)
        } else {
            try transaction.outbox.remove(write)
        }
        try transaction.undelivered.refreshRecords(of: write.body)
        return rebased != nil
    }

    /// `outcome` is the record that the server will have, or nil if it is to be deleted.
    private func keepLosers(of conflict: Conflict, in body: WriteBody, outcome: JSONObject?, keepsMine: Bool) throws {
        guard var change = body.change else { return }
        let latestField = try transaction.collection(change.collection).schema.latestField
        let fields = conflict.fields.filter { $0.field != latestField }
        func lost(_ side: (FieldConflict) -> JSONValue?) -> [FieldConflict] {
            fields.filter { !(outcome?.value(at: $0.field.pathComponents) ?? outcome?[$0.field]).isSame(as: side($0)) }
        }
        let theirLosses = lost(\.theirs)
        if !theirLosses.isEmpty {
            try transaction.history.record(
                OverwrittenValues(
                    collection: change.collection, recordID: change.id, fields: theirLosses,
                    date: transaction.options.clock.now))
        }
        guard keepsMine, let outcome else { return }
        if let mine = conflict.mine {
            // Retrying the issue must set the values that lost and no others, so it is made on the outcome.
            var wanted = outcome
            for field in lost(\.mine) {
                wanted.set(field.mine, at: mine[field.field] == nil ? field.field.pathComponents : [field.field])
            }
            change.kind = .patch
            change.fields = ModelDiff(schema: CollectionSchema(name: "")).fields(
                from: outcome, to: wanted, over: outcome)
            change.seen = outcome.keeping(change.fields.keys)
            guard !change.fields.isEmpty else { return }
        }
        try transaction.issues.save(
            StoredIssue(
                id: transaction.writes.reserveID(), kind: .overridden, reason: "The server's change won the conflict.",
                snapshot: conflict.mine, body: WriteBody(change, at: body.madeAt)))
    }
}
