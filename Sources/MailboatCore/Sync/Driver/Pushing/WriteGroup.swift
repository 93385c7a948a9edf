/// The request that is being put together for one or more writes: a batch, a read of their records, or an upload.
struct WriteGroup {
    var looks: [WriteAgenda.Look] = []
    var upload: OpenRequest?
    var kinds: [WriteWindow.Kind] = []
    var records: [RecordAddress] = []
    var assignsIDsIn: [Int64] = []
    var settlesDoubt = false
    var isClosed = false
    private(set) var sendings: [WriteAgenda.Sending] = []
    private var batch: [OutgoingMutation] = []
    private var byteCount = 0

    var isEmpty: Bool { kinds.isEmpty }

    var request: OpenRequest? {
        guard let first = kinds.first else { return upload }
        var request =
            looks.isEmpty
            ? OpenRequest(
                call: .push(batch), purpose: .send(sendings), name: first.name,
                assignsIDsIn: assignsIDsIn)
            : OpenRequest(
                reading: looks.map(\.reference), for: .lookForWrites(looks),
                settlesDoubt: settlesDoubt)
        var seen = Set<Int64>()
        request.collections = records.map(\.collection).filter { seen.insert($0.id).inserted }
        request.records = records
        request.writeKinds = kinds
        return request
    }

    func hasRoom(for write: QueuedWrite, on backend: any SyncBackend) -> Bool {
        looks.isEmpty && (isEmpty || byteCount + write.body.payload.bytes.count <= backend.maxBatchBytes)
    }

    /// Freezes a write, or repeats it as it was frozen, and adds it to the batch. Returns false if merging it left nothing
    /// to send.
    mutating func add(_ write: inout QueuedWrite, _ sources: RecordSources) throws -> Bool {
        var attempt = WritePhase.Attempt()
        attempt.followsDoubt = write.frozen != nil
        attempt.isDeduplicated = sources.isDeduplicated(write)
        attempt.isSecondTry = write.miss != nil
        let freezer = WriteFreezer(transaction: sources.transaction)
        guard try attempt.followsDoubt || freezer.freeze(&write), let request = try freezer.request(for: write) else {
            return false
        }
        if sources.backend.maxBatchCount > 1 { byteCount += write.body.payload.bytes.count }
        sendings.append(WriteAgenda.Sending(write: write.id, attempt: attempt))
        batch.append(request)
        return true
    }
}
