/// What the models in `MailboatUI` need of the engine.
extension OfflineStore {
    package func statusNow() throws -> SyncStatus {
        try database.readNow { try $0.status(activity: untyped.activity) }
    }

    package func outboxNow(limit: Int) throws -> OutboxSnapshot {
        try database.readNow { try OutboxSnapshot($0, limit: limit) }
    }

    package func outboxUpdates(limit: Int) -> LiveResults<OutboxSnapshot> {
        LiveResults(statusIn: database) { transaction, reading in
            let snapshot = try OutboxSnapshot(transaction, limit: limit)
            reading.combine(snapshot)
            return snapshot
        }
    }

    /// A store that has no file, and lasts until it is released.
    package static func inMemory(records: [any OfflineRecord.Type], backend: any SyncBackend) throws -> OfflineStore {
        try OfflineStore(
            folder: .inMemory(), account: nil, records: records, backend: backend,
            options: StoreOptions())
    }

    /// A store whose every call throws `error`.
    package static func failing(with error: MailboatError) -> OfflineStore {
        OfflineStore(UntypedStore(Database(failedWith: error), backend: nil))
    }

    /// Stores records as if they had been pulled.
    package func seed<Record: OfflineRecord>(_ records: [Record]) throws {
        try database.writeNow { transaction in
            let collection = try transaction.collection(Record.schema.name)
            for record in records {
                let pulled = ServerRecord(collection: collection.name, fields: try Record.schema.type.encode(record))
                let record = try IncomingRecord(pulled, in: collection, options: transaction.options)
                let row = try transaction.records(collection).row(record.address.key)
                try transaction.views(collection).rebuild(record.address.key, from: row, server: record.copy)
                try transaction.subscriptions.adopt(record.address)
            }
        }
    }
}
