import MailboatSQLite

/// Makes a collection's table, or brings it in line with a changed declaration.
struct SchemaInstaller {
    let transaction: StoreTransaction

    init(transaction: StoreTransaction) { self.transaction = transaction }

    func install(_ schema: CollectionSchema) throws {
        try schema.validate()
        let old = try transaction.findCollection(schema.name)
        guard old?.schema != schema else { return }
        if let old { try checkChange(of: old, to: schema) }
        try transaction.db.run(
            "INSERT INTO collections (name, schema) VALUES (?, ?) ON CONFLICT DO UPDATE SET schema = excluded.schema",
            [.text(schema.name), StoredJSON.encode(schema)])
        try transaction.reloadCatalog()
        let collection = try transaction.collection(schema.name)
        try createTable(for: collection, replacing: old != nil)
        if old?.schema.isLocalOnly == true, !schema.isLocalOnly { try queueUploads(collection) }
        try transaction.outbox.reindex()
        try transaction.subscriptions.align(with: collection)
        let shared = (old?.localKeys ?? []).filter { (schema.field($0)?.access ?? .readWrite) == .readWrite }
        if !shared.isEmpty, !schema.isLocalOnly { try queueEdits(of: shared, in: collection) }
        if old != nil { try refreshAll(collection) }
        transaction.changes.wantsPass = true
    }

    /// Works out every row's view and columns again, and which rows the app can decode.
    func refreshAll(_ collection: StoredCollection) throws {
        let records = transaction.records(collection)
        try records.forEachKey { try transaction.views(collection).refresh($0) }
    }

    private func checkChange(of old: StoredCollection, to schema: CollectionSchema) throws {
        guard old.schema.holdsDrafts == schema.holdsDrafts else {
            throw schema.mistake("is used for records and drafts")
        }
        guard try transaction.db.exists("SELECT 1 FROM \(old.table)") else { return }
        guard (old.schema.idKind == .string) == (schema.idKind == .string) else {
            throw schema.mistake("holds records, so its ids cannot change to or from strings; give it a new name")
        }
        if schema.isLocalOnly, try transaction.db.exists("SELECT 1 FROM \(old.table) WHERE state != 0") {
            throw schema.mistake("has unsent work, so it cannot become local-only yet")
        }
    }

    private func createTable(for collection: StoredCollection, replacing: Bool) throws {
        let table = collection.table
        let fields = collection.schema.fields
        // The large columns come last, so that reading the others does not page through them.
        var script = """
            CREATE TABLE new_records (
                row INTEGER PRIMARY KEY, id ANY NOT NULL, visibility INTEGER NOT NULL, state INTEGER NOT NULL,
                \(fields.indices.map { "f\($0) ANY, " }.joined()) version TEXT, json TEXT NOT NULL, server TEXT) STRICT;
            """
        if replacing {
            let kept = "row, id, visibility, state, version, json, server"
            script += "INSERT INTO new_records (\(kept)) SELECT \(kept) FROM \(table); DROP TABLE \(table);"
        }
        script += """
            ALTER TABLE new_records RENAME TO \(table);
            CREATE UNIQUE INDEX \(table)_id ON \(table) (id);
            CREATE INDEX \(table)_unreadable ON \(table) (row) WHERE visibility = 2;
            """
        for (index, field) in zip(0..., fields) where field.indexed || field.references != nil {
            script += "CREATE INDEX \(table)_f\(index) ON \(table) (f\(index));"
        }
        for paths in Set(collection.schema.indexes).sorted(by: { $0.lexicographicallyPrecedes($1) }) {
            let columns = paths.compactMap { path in fields.firstIndex { $0.path == path } }.map { "f\($0)" }
            script += "CREATE INDEX IF NOT EXISTS \(table)_\(columns.joined(separator: "_")) "
            script += "ON \(table) (\(columns.joined(separator: ", ")));"
        }
        try transaction.db.execute(script)
        try SearchIndex(db: transaction.db, collection: collection).rebuild()
        transaction.changes.note(nil, in: collection.id)
    }

    /// Fields that were local-only until now would pass for the server's, and the next pull would wipe them.
    private func queueEdits(of keys: [String], in collection: StoredCollection) throws {
        let records = transaction.records(collection)
        let writer = try RecordWriter(transaction, collection: collection.name)
        try records.forEachKey { key in
            guard var row = try records.row(key), let view = try row.view, !view.keeping(keys).isEmpty else { return }
            row.json = view.removing(keys).bytes
            try records.put(row, at: key)
            try writer.patch(key.json, seen: [:], fields: view.keeping(keys))
        }
    }

    /// What was local-only until now has never been sent.
    private func queueUploads(_ collection: StoredCollection) throws {
        let records = transaction.records(collection)
        try records.forEachKey { key in
            guard var row = try records.row(key), let rowID = row.rowID, let fields = try row.view else { return }
            if collection.schema.ids == .server { try transaction.aliases.markUnborn(RecordAddress(collection, key)) }
            let change = Change.create(fields.removing(collection.localKeys), in: collection.schema)
            try transaction.outbox.append(WriteBody(change, at: transaction.options.clock.now))
            try transaction.files.setOwner(.record(collection, row: rowID), ofFilesIn: [])
            row.state = .pendingUpload
            try records.put(row, at: key)
        }
    }
}

extension Database {
    /// Adds a collection while the store is open, or brings one in line with its declaration.
    func declare(_ schema: CollectionSchema) async throws {
        guard self.schema(of: schema.name) != schema else { return }
        try await write { try SchemaInstaller(transaction: $0).install(schema) }
    }
}
