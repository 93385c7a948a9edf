/// Records that the server applied a write.
struct Acceptance {
    enum Proof {
        /// The answer to the only attempt.
        case answer
        /// An answer that may be the replay of an old one.
        case replay
        /// A read, which may show other people's later changes too.
        case readBack
    }

    let transaction: StoreTransaction
    let write: QueuedWrite
    let proof: Proof

    func record(returned: [IncomingRecord], version: String?) throws {
        try ActionNotes(transaction).markDelivered(write)
        try transaction.outbox.remove(write)
        let body = try transaction.outbox.markFilesDelivered(of: write)
        var others = returned
        var done: [RecordAddress] = []
        let records = try body.changes.map(transaction.address(of:))
        for (change, record) in zip(body.changes, records) where !done.contains(record) {
            done.append(record)
            let own =
                others.firstIndex { $0.address == record }
                ?? others.firstIndex {
                    change.kind == .create && $0.address.collection.id == record.collection.id
                        && !records.contains($0.address)
                }
            let changes = zip(body.changes, records).filter { $1 == record }.map(\.0)
            try settle(record, after: changes, returned: own.map { others.remove(at: $0) }, version: version)
        }
        for record in others {
            if proof == .replay {
                try transaction.rereads.add(record.address, id: record.id)
            } else {
                try RecordReceiver(transaction: transaction).store(record)
            }
        }
    }

    private func settle(_ record: RecordAddress, after changes: [Change], returned: IncomingRecord?, version: String?)
        throws
    {
        let records = transaction.records(record.collection)
        let row = try records.row(record.key)
        let merger = Merger(record.collection.declaration)
        let isAction = write.body.action != nil
        let expected = try changes.reduce(records.serverCopy(in: row)?.fields) { merger.applying($1, to: $0) }
        guard let first = changes.first, let expected else {
            try transaction.views(record.collection).rebuild(record.key, from: row, server: nil)
            if proof == .replay { try transaction.undelivered.rereadRecords(of: write.body) }
            return
        }
        let isProvisional = first.kind == .create && record.collection.schema.ids == .server
        guard returned != nil || !isProvisional else { return try abandon(record) }
        if let returned {
            let echoed = try echo(of: changes, expected: expected, returned: returned)
            try transaction.undelivered.rebase(followersOf: write.id, on: record, from: expected, to: echoed)
        }
        if first.kind == .create { try transaction.aliases.markBorn(record) }
        let home = returned?.address ?? record
        let copy = returned?.copy ?? ServerCopy(json: expected.bytes, version: isAction ? nil : version)
        if let returned, home != record {
            try IDReplacement(transaction: transaction).replace(record, with: returned)
        } else {
            try transaction.views(record.collection).rebuild(record.key, from: row, server: copy)
        }
        if let returned, proof == .readBack { try RivalMerges(transaction: transaction).align(with: returned) }
        if first.kind == .create { try transaction.subscriptions.adopt(home, also: first.scope) }
        if proof == .replay || (isAction && returned == nil) {
            try transaction.rereads.add(home, id: returned?.id ?? first.id)
        }
    }

    /// The record with only what is surely the write's own doing, and not another device's.
    private func echo(of changes: [Change], expected: JSONObject, returned: IncomingRecord) throws -> JSONObject {
        let (actual, collection) = (try returned.copy.fields, returned.address.collection)
        let isCreate = changes.first?.kind == .create
        // A field that a read adds may be the server's default or another device's edit. Only versions promise to tell.
        if proof == .readBack { return isCreate && returned.copy.version == nil ? actual.merging(expected) : expected }
        guard write.body.action != nil, !isCreate else { return actual }
        // An action runs on whatever the server has by then.
        let replaced = changes.flatMap(\.fields.keys).filter { collection.schema.field($0)?.rule == nil }
        return expected.merging(actual.keeping(replaced))
    }

    /// The server made the record and did not say under which id. A pull will bring it, but nothing can refer to it.
    private func abandon(_ record: RecordAddress) throws {
        for later in try transaction.writes.touching(record) {
            try transaction.undelivered.setAside(
                later, as: .rejected, reason: "It needs the id of a new record, which the server did not return.")
        }
        try transaction.views(record.collection).refresh(record.key)
    }
}
