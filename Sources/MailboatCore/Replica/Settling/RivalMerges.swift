/// Queues a rival's changes as a patch, which the collection's rules and policy then treat like any other.
///
/// The server keeps a rival until some device has merged it. So the patch can be dropped at no loss, and must be once
/// the rival is gone, or its increments would count twice.
struct RivalMerges {
    let transaction: StoreTransaction

    /// Makes the outbox agree with a record that has just been stored.
    func align(with record: IncomingRecord) throws {
        var isDue = true
        for write in try transaction.writes.changing(record.address) {
            guard let change = write.body.change else { continue }
            if let mark = change.rival, write.frozen == nil, mark.token != record.rival?.token {
                try transaction.undelivered.setAside(
                    write, as: .overridden, reason: "The conflict changed on the server.")
            } else if change.rival != nil || change.kind != .patch {
                isDue = false
            }
        }
        guard isDue, let rival = record.rival else { return }
        try transaction.outbox.append(WriteBody(patch(for: rival, of: record), at: transaction.options.clock.now))
        try transaction.views(record.address.collection).refresh(record.address.key)
    }

    private func patch(for rival: RivalRecord, of record: IncomingRecord) -> Change {
        let collection = record.address.collection
        let base = rival.base ?? [:]
        let cleared = JSONObject(base.keys.map { ($0, JSONValue.null) })
        let fields = cleared.merging(rival.fields).removing(collection.unsentKeys + [collection.schema.idKey])
            .filtered { !base[$0].isSame(as: $1) }
        var change = Change(
            kind: .patch, collection: collection.name, id: record.id, seen: base.keeping(fields.keys), fields: fields)
        change.rival = RivalMark(token: rival.token, lacksBase: rival.base == nil)
        return change
    }
}
