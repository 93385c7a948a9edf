/// Readies one write to be sent: merges it with the server's copy and freezes it, or repeats it as it was frozen.
struct AttemptBuilder {
    let transaction: StoreTransaction
    let backend: any SyncBackend
    let state: PushState
    let folder: StoreFolder

    /// Makes the write's next attempt, or settles it here and gives nil.
    func prepare(_ write: inout QueuedWrite) throws -> Attempt? {
        let note = state[write.id]
        state.notes[write.id] = note.conflicts > 0 ? PushState.Note(conflicts: note.conflicts) : nil
        guard let frozen = write.frozen else { return try freeze(&write) }
        let isDeduplicated = isDeduplicated(write)
        guard isDeduplicated || note.mayResend || isSafeToRepeat(write) else {
            let reason = frozen.key == nil ? PushRecorder.restoredReason : PushRecorder.unknownReason
            try transaction.undelivered.setAside(write, as: .unknown, reason: reason)
            return nil
        }
        guard let key = frozen.key else {
            try transaction.writes.unfreeze(&write)
            return try pendingUpload(of: write) == nil ? freeze(&write) : nil
        }
        return Attempt(
            id: write.id, request: try request(for: write, frozen: frozen, key: key), followsDoubt: true,
            isDeduplicated: isDeduplicated)
    }

    func pendingUpload(of write: QueuedWrite) throws -> OutgoingFile? {
        try transaction.files.files(in: write.body.payload).first { file, _ in
            file.needsUpload(transaction.options.clock) && !state[write.id].uploadedFiles.contains(file.key)
        }.map { file, path in
            OutgoingFile(
                key: file.key, url: folder.file(file.key), contentType: file.contentType,
                collection: write.body.name,
                field: path)
        }
    }

    func isDeduplicated(_ write: QueuedWrite) -> Bool {
        guard let frozen = write.frozen, frozen.key != nil else { return false }
        let deduplicates = backend.traits(of: write).deduplicates
        // The margin is for the time that the request will take to arrive.
        return deduplicates == .always
            || frozen.firstSent.mostElapsed(transaction.options.clock) < deduplicates.window.seconds * 0.9
    }

    func isSafeToRepeat(_ write: QueuedWrite) -> Bool {
        write.body.action?.options.safeToRepeat == true || backend.traits(of: write).safeToRepeat
    }

    private func freeze(_ write: inout QueuedWrite) throws -> Attempt? {
        var server: ServerCopy?
        var unsent: [String] = []
        if let change = write.body.change {
            let record = try transaction.address(of: change)
            server = try transaction.records(record.collection).serverCopy(record.key)
            if let server {
                guard try ConflictSettlement(transaction: transaction).merge(&write, with: server.fields) else {
                    return nil
                }
            } else if try change.kind == .patch
                || (change.kind == .delete && record.collection.schema.ids == .server
                    && transaction.provisionalIDs.isUnborn(record))
            {
                try transaction.undelivered.recordIsGone(record)
                return nil
            }
            let schema = record.collection.schema
            unsent = record.collection.unsentKeys + (schema.ids == .server ? [schema.idKey] : [])
        }
        guard try checkReferences(of: write) else { return nil }
        let key = transaction.options.random.key()
        let frozen = FrozenRequest(
            key: key, changes: try transaction.files.uploading(write.body.payload.removing(unsent)),
            server: try server?.fields, version: server?.version, firstSent: Timestamp(transaction.options.clock))
        write.frozen = frozen
        try transaction.writes.saveState(of: write)
        return Attempt(
            id: write.id, request: try request(for: write, frozen: frozen, key: key), followsDoubt: false,
            isDeduplicated: false)
    }

    /// Every create that this write waited for has settled, so a target that is still unborn will never exist.
    private func checkReferences(of write: QueuedWrite) throws -> Bool {
        let own = try write.body.changes.filter { $0.kind == .create }.map(transaction.address(of:))
        for target in try References(transaction: transaction).targets(of: write.body)
        where try (write.body.action == nil || !own.contains(target)) && transaction.provisionalIDs.isUnborn(target) {
            try transaction.undelivered.setAside(
                write, as: .rejected,
                reason: "It refers to a record in '\(target.collection.name)' that never reached the server.",
                cause: transaction.issues.issues(about: target).last {
                    $0.body.changes.contains { $0.kind == .create }
                }?.id)
            return false
        }
        return true
    }

    private func request(for write: QueuedWrite, frozen: FrozenRequest, key: String) throws -> OutgoingMutation {
        let change = write.body.change
        let schema = try change.map { try transaction.collection($0.collection).schema }
        let idKey = schema?.idKey ?? "id"
        let id = change?.kind == .create && schema?.ids == .server ? nil : frozen.server?[idKey] ?? change?.id
        var request = OutgoingMutation(
            key: key, operation: write.body.operation, collection: write.body.name, id: id ?? .null, idKey: idKey,
            changes: frozen.changes, server: frozen.server, version: frozen.version)
        request.rival = change?.rival?.token
        return request
    }
}
