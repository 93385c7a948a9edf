/// Keeps one collection's rows equal to the server's copies with the queued writes applied in order.
struct RecordViews {
    let transaction: StoreTransaction
    let collection: StoredCollection

    private var records: RecordTable { transaction.records(collection) }

    /// Works the row out again after its queued writes or issues changed.
    func refresh(_ key: RecordKey) throws {
        let row = try records.row(key)
        try rebuild(key, from: row, server: records.serverCopy(in: row))
    }

    /// Rewrites the row `old` over `server`, and returns its number if it still exists.
    @discardableResult
    func rebuild(_ key: RecordKey, from old: RecordRow?, server: ServerCopy?, localFields: JSONObject? = nil) throws
        -> Int64?
    {
        let address = RecordAddress(collection, key)
        let queued = try transaction.writes.changing(address)
        let placeholder = server == nil ? try placeholder(of: address) : nil
        guard server != nil || placeholder != nil || !queued.isEmpty else {
            if let old { try records.remove(old) }
            return nil
        }
        var row = RecordRow(rowID: old?.rowID, version: server?.version, json: server?.json ?? [])
        if !queued.isEmpty || placeholder != nil {
            let view = try view(of: address, applying: queued, to: server?.fields ?? placeholder)
            row.server = server?.json
            row.json = view.lastShown?.bytes ?? old?.json ?? JSONObject().bytes
            row.visibility = view.fields == nil ? .deleted : .visible
            row.state = view.state
        } else if try transaction.issues.needsAttention(address) {
            row.state = .rejected
        }
        if !collection.localKeys.isEmpty {
            let local = try localFields ?? old.map { try StoredJSON.object($0.json) } ?? [:]
            row.json = try StoredJSON.object(row.json).removing(collection.localKeys)
                .merging(local.keeping(collection.localKeys)).bytes
        }
        if row.visibility == .visible, collection.declaration.problem(decoding: row.json) != nil {
            row.visibility = .unreadable
        }
        return try records.put(row, at: key)
    }

    /// What shows of a record that the server has made under an id that it did not tell.
    private func placeholder(of address: RecordAddress) throws -> JSONObject? {
        guard collection.schema.ids == .server else { return nil }
        return try transaction.receipts.receipts(for: address).first { $0.standing == .placeholder }?.change.fields
    }

    private func view(of address: RecordAddress, applying queued: [QueuedWrite], to server: JSONObject?) throws
        -> RecordView
    {
        var view = RecordView(of: server, merger: Merger(collection.declaration))
        for var write in queued {
            if write.isConflicted, !view.isStillInConflict(write) {
                // The server came round, or the user did.
                write.isConflicted = false
                try transaction.writes.saveState(of: write)
                transaction.changes.wantsPass = true
            }
            for change in write.body.changes where try transaction.address(of: change) == address { view.apply(change) }
        }
        return view
    }
}
