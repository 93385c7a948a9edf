/// What one pass has learnt about the outbox. None of it needs to survive a crash.
///
/// Only the pass uses it: either directly, or in the one transaction that the pass is awaiting.
final class PushState: @unchecked Sendable {
    struct Note {
        /// The server's copy was just read for this write.
        var isFresh = false
        var wantsRead = false
        /// A read showed that the attempt in doubt did nothing.
        var mayResend = false
        /// Why the server refused a create. It may only mean that the id exists, which a read will tell.
        var refusal: String?
        /// The server said "done" and named no row; the value is whether there was doubt before that.
        var unconfirmedAfterDoubt: Bool?
        var conflicts = 0
        var uploadedFiles: [String] = []
    }

    /// Writes up to here have had their turn.
    var cursor: Int64 = 0
    /// Writes that failed in this pass, or are backing off.
    var resting: Set<Int64>
    var notes: [Int64: Note] = [:]
    /// Whether the server answered just now. While it does not, no write is given up as unknown.
    var isServerUp = false
    var delivered = 0
    /// Lowered when the server finds a batch too large.
    var maxBatchCount = Int.max

    init(resting: Set<Int64>) { self.resting = resting }

    subscript(id: Int64) -> Note {
        get { notes[id] ?? Note() }
        set { notes[id] = newValue }
    }

    func revisit(_ id: Int64) { cursor = min(cursor, id - 1) }
}

extension SyncBackend {
    func traits(of write: QueuedWrite) -> PushTraits { traits(of: write.body.operation, in: write.body.name) }
}

extension StoreTransaction {
    /// The record that can be read to learn how a write stands, if there is one.
    func readableRecord(of write: QueuedWrite, on backend: any SyncBackend) throws -> RecordAddress? {
        guard let change = write.body.change, backend.canRead(change.collection) else { return nil }
        let record = try address(of: change)
        return try record.collection.schema.ids == .server && provisionalIDs.isUnborn(record) ? nil : record
    }
}
