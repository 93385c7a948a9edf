/// Keeps the outbox short, by folding a new write into those before it that were never sent.
struct Compaction {
    let transaction: StoreTransaction

    /// Folds a patch into the last write of all, if that is to its record and the server ends up with the same.
    ///
    /// Folding past another record's write would reorder the two. An order could then be created as submitted, ahead of
    /// the lines that it should have.
    func absorb(_ patch: Change, at record: RecordAddress) throws -> Bool {
        guard var last = try transaction.writes.last(), last.frozen == nil, var change = last.body.change,
            try transaction.address(of: change) == record, change.kind != .delete, change.rival == nil,
            patch.fields.keys.allSatisfy({ key in
                (change.kind == .patch && change.fields[key] == nil) || patch.seen[key].isSame(as: change.fields[key])
            })
        else { return false }
        let body = WriteBody(patch, at: transaction.options.clock.now)
        for target in try References(transaction: transaction).targets(of: body) {
            if let create = try transaction.writeIndex.lastCreate(of: target), create >= last.id { return false }
        }
        let seen = patch.seen.removing(change.fields.keys).merging(change.seen)
        change.fields = change.fields.merging(patch.fields)
        change.references = patch.references ?? change.references
        if change.kind == .patch {
            change.fields = change.fields.filtered { !seen[$0].isSame(as: $1) }
            change.seen = seen.keeping(change.fields.keys)
        }
        if change.fields.isEmpty {
            try transaction.outbox.remove(last)
        } else {
            try transaction.outbox.rewrite(&last, as: WriteBody(change, at: body.madeAt))
            transaction.changes.wantsPass = true
        }
        return true
    }

    /// Drops a create that was never sent, with the edits after it, if the server then has nothing to delete.
    func cancelCreate(of record: RecordAddress, row: RecordRow) throws -> Bool {
        let queued = try transaction.writes.changing(record)
        guard let start = queued.lastIndex(where: { $0.body.change?.kind == .create }),
            try start == 0
                ? row.server == nil && !mayExistUnseen(record) : queued[start - 1].body.change?.kind == .delete,
            queued[start...].allSatisfy({ $0.frozen == nil && $0.body.action == nil })
        else { return false }
        for write in queued[start...] { try transaction.outbox.remove(write) }
        if start == 0 { try transaction.aliases.markUnborn(record) }
        return true
    }

    /// Whether an earlier create of this id may have reached the server, though no copy has come back.
    private func mayExistUnseen(_ record: RecordAddress) throws -> Bool {
        try transaction.rereads.contains(record)
            || transaction.issues.issues(about: record).contains { $0.kind == .unknown }
    }
}
