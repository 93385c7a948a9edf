/// Stores what the server says of records, except while a write in doubt could be counted twice by it.
struct RecordReceiver {
    enum Effect { case none, stored, removed, held }

    let transaction: StoreTransaction

    /// Whether an id that this device has not seen could be that of a record which a write in doubt made.
    func holdsUnfamiliarIDs(in collection: StoredCollection) throws -> Bool {
        try transaction.writes.inDoubt().contains { write in
            !write.isFailing && (write.body.action != nil || collection.schema.ids == .server)
                && write.body.changes.contains { $0.kind == .create && $0.collection == collection.name }
        }
    }

    @discardableResult
    func store(_ record: IncomingRecord, from scope: Scope? = nil, holdingUnfamiliar: Bool = false) throws -> Effect {
        let (address, records) = (record.address, transaction.records(record.address.collection))
        let row = try records.row(address.key)
        let belongs = try scope?.holds(record.copy.json) != false
        guard belongs || row != nil else { return .none }
        if try row.map({ try isHeld($0, at: address) }) ?? holdingUnfamiliar {
            try transaction.rereads.add(address, id: record.id, scope: scope)
            if let scope, let rowID = row?.rowID { try transaction.members.join(scope, row: rowID) }
            return .held
        }
        let (rowID, isChanged) = try write(record, over: row)
        guard let scope else {
            try transaction.subscriptions.adopt(address)
            return isChanged ? .stored : .none
        }
        if !belongs, try transaction.subscriptions.leave(scope, key: address.key) { return .removed }
        if belongs, let rowID { try transaction.members.join(scope, row: rowID) }
        return isChanged ? .stored : .none
    }

    /// Stores a record whatever is in doubt, for the read that settles the doubt.
    func force(_ record: IncomingRecord) throws {
        _ = try write(record, over: transaction.records(record.address.collection).row(record.address.key))
        try transaction.subscriptions.adopt(record.address)
    }

    /// The server says that a record does not exist.
    @discardableResult
    func remove(_ record: RecordAddress, id: JSONValue, from scope: Scope?) throws -> Effect {
        guard let row = try transaction.records(record.collection).row(record.key) else { return .none }
        guard try !isHeld(row, at: record) else {
            try transaction.rereads.add(record, id: id, scope: scope)
            return .held
        }
        try transaction.undelivered.recordIsGone(record)
        if let rowID = row.rowID { try transaction.members.leaveAll(row: rowID, of: record.collection) }
        return row.state.hasQueuedChanges && row.server == nil ? .none : .removed
    }

    private func isHeld(_ row: RecordRow, at record: RecordAddress) throws -> Bool {
        try row.state.hasQueuedChanges && transaction.writeIndex.isInDoubt(record)
    }

    private func write(_ record: IncomingRecord, over row: RecordRow?) throws -> (rowID: Int64?, isChanged: Bool) {
        let result = try writeCopy(of: record, over: row)
        if record.rival != nil || row?.state.hasQueuedChanges == true {
            try RivalMerges(transaction: transaction).align(with: record)
        }
        return result
    }

    private func writeCopy(of record: IncomingRecord, over row: RecordRow?) throws -> (rowID: Int64?, isChanged: Bool) {
        let records = transaction.records(record.address.collection)
        var isChanged = true
        if let old = try records.serverCopy(in: row) {
            isChanged = try old.json != record.copy.json && old.fields != record.copy.fields
            // A listing gives no versions: the one we have stands for as long as the record is the same.
            if !isChanged, record.copy.version == nil || record.copy.version == old.version {
                return (row?.rowID, false)
            }
        }
        let isClean = try row.map { $0.state == .synced } ?? !transaction.issues.needsAttention(record.address)
        guard isClean, records.collection.localKeys.isEmpty else {
            return (
                try transaction.views(records.collection).rebuild(record.address.key, from: row, server: record.copy),
                isChanged
            )
        }
        let clean = RecordRow(
            rowID: row?.rowID, visibility: record.isReadable ? .visible : .unreadable, version: record.copy.version,
            json: record.copy.json)
        return (try records.put(clean, at: record.address.key, columns: record.columns), isChanged)
    }
}
