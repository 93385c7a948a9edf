/// Turns what the user does to one collection into queued writes, and updates the view in the same transaction.
package struct RecordWriter {
    let transaction: StoreTransaction
    let collection: StoredCollection
    /// References that this write holds beyond those that the collection declares.
    var references: [String: String]?

    private var schema: CollectionSchema { collection.schema }
    private var records: RecordTable { transaction.records(collection) }

    init(_ transaction: StoreTransaction, collection name: String) throws {
        self.transaction = transaction
        collection = try transaction.collection(name)
    }

    /// The record as the app sees it, under an old id or a new one.
    package func view(_ id: JSONValue?) throws -> JSONObject? {
        try records.row(transaction.aliases.resolve(id, in: collection).key)?.view
    }

    /// Creates a record, minting an id if it has none, or sets the named fields. Returns the record's id.
    @discardableResult
    package func put(_ fields: JSONObject) throws -> JSONValue {
        guard let id = fields[schema.idKey].nonNull else {
            guard schema.ids != .natural else {
                throw MailboatError(.invalidRecord, "A record in '\(schema.name)' needs its '\(schema.idKey)'.")
            }
            let id = try transaction.provisionalIDs.mintID(for: schema)
            return try create(JSONObject([(schema.idKey, id)]).merging(fields.removing([schema.idKey])))
        }
        if collection.declaration.check == nil, try takesRecordsAsTheyAre(),
            try insert(fields.bytes, check: { _, _ in }) != nil
        {
            return id
        }
        guard let view = try view(id) else { return try create(fields) }
        try patch(id, seen: view.keeping(fields.keys), fields: fields.removing([schema.idKey]))
        return id
    }

    /// Creates a record that the view lacks, and returns its id. A record that is being restored has a `base`: its
    /// values without the user's edit, so that only the edit counts if the server turns out to have it. Where the server
    /// assigns ids, it gets a new one.
    @discardableResult
    func create(_ fields: JSONObject, restoringFrom base: JSONObject? = nil) throws -> JSONValue {
        var fields = try settled(fields)
        try checkLimits(fields)
        var record = try transaction.aliases.resolve(fields[schema.idKey], in: collection)
        var old = try records.row(record.key)
        if schema.ids == .server {
            let isNew = try record.key == collection.key(fields[schema.idKey]) && canBeProvisional(record.key)
            if old != nil || (base != nil && !isNew) {
                fields[schema.idKey] = try transaction.provisionalIDs.mintID(for: schema)
                record = RecordAddress(collection, try collection.key(fields[schema.idKey]))
                old = nil
            } else if !isNew {
                throw MailboatError(
                    .notFound,
                    "'\(schema.name)' has no record of that id, and the server assigns its ids. To make a record, let "
                        + "the store mint a provisional id: use 'create' in Swift, or leave the id out of its JSON.")
            }
            try transaction.aliases.markUnborn(record)
        }
        // Fields that only the server sets stay in the write, so that the record decodes until the server answers.
        var change = Change.create(fields.removing(collection.localKeys), in: schema)
        change.references = references
        change.seen = try base.map(settled)?.removing(collection.localKeys) ?? counters(in: fields, carriedFrom: old)
        guard !schema.isLocalOnly else {
            try records.put(RecordRow(rowID: old?.rowID, json: fields.bytes), at: record.key)
            return change.id
        }
        try transaction.outbox.append(WriteBody(change, at: transaction.options.clock.now))
        if old == nil { try References(transaction: transaction).deferReferences(to: record) }
        try transaction.views(collection).rebuild(
            record.key, from: old, server: records.serverCopy(in: old), localFields: fields)
        return change.id
    }

    /// Changes fields of a record that the view has, from the values that the user saw.
    package func patch(_ id: JSONValue, seen: JSONObject, fields: JSONObject) throws {
        let record = try transaction.aliases.resolve(id, in: collection)
        guard var row = try records.row(record.key), let view = try row.view else { throw notFound }
        var change = try change(of: view, seen: seen, fields: fields)
        guard !change.fields.isEmpty, let edited = Merger(collection.declaration).applying(change, to: view) else {
            return
        }
        try checkLimits(edited)
        guard !schema.isLocalOnly else {
            row.json = edited.bytes
            row.visibility = .visible
            try records.put(row, at: record.key)
            return
        }
        change.fields = change.fields.removing(collection.unsentKeys)
        change.seen = change.seen.keeping(change.fields.keys)
        if !change.fields.isEmpty, try !Compaction(transaction: transaction).absorb(change, at: record) {
            try transaction.outbox.append(WriteBody(change, at: transaction.options.clock.now))
        }
        try transaction.views(collection).rebuild(
            record.key, from: row, server: records.serverCopy(in: row), localFields: edited)
    }

    /// Puts back a record that may only have been evicted, with no version, so that an edit to it reads it first.
    /// Returns false if it must have been deleted.
    func recall(_ fields: JSONObject) throws -> Bool {
        let record = try transaction.aliases.resolve(fields[schema.idKey], in: collection)
        guard
            try schema.extent == .scopes
                || transaction.scopes.scopes(of: collection).contains(where: { !$0.name.isEmpty }),
            try records.row(record.key) == nil, try !transaction.provisionalIDs.isUnborn(record)
        else { return false }
        var copy = fields.removing(collection.localKeys)
        if try collection.key(copy[schema.idKey]) != record.key { copy[schema.idKey] = record.key.json }
        try transaction.views(collection).rebuild(
            record.key, from: nil, server: ServerCopy(json: copy.bytes), localFields: fields)
        return true
    }

    /// Keeps an edit to a record that has been deleted since the user opened it.
    func keepOrphanedEdit(of original: JSONObject, fields: JSONObject) throws {
        let record = original.merging(fields)
        guard !schema.isLocalOnly else {
            try create(record)
            return
        }
        let change = try change(of: original, seen: original.keeping(fields.keys), fields: fields)
        guard !change.fields.isEmpty else { return }
        try checkLimits(record)
        try transaction.issues.save(
            StoredIssue(
                id: transaction.writes.reserveID(), kind: .gone, reason: UndeliveredWrites.goneReason, snapshot: record,
                body: WriteBody(change, at: transaction.options.clock.now)))
    }

    /// Deletes a record, and returns whether the view had it.
    @discardableResult
    package func delete(_ id: JSONValue) throws -> Bool {
        let record = try transaction.aliases.resolve(id, in: collection)
        guard let row = try records.row(record.key), let view = try row.view else { return false }
        if schema.isLocalOnly {
            try records.remove(row)
        } else {
            if try !Compaction(transaction: transaction).cancelCreate(of: record, row: row) {
                let change = Change(
                    kind: .delete, collection: schema.name, id: view[schema.idKey] ?? id,
                    seen: view.removing(collection.localKeys))
                try transaction.outbox.append(WriteBody(change, at: transaction.options.clock.now))
            }
            try transaction.views(collection).refresh(record.key)
        }
        return true
    }

    var notFound: MailboatError { MailboatError(.notFound, "'\(schema.name)' has no record of that id.") }

    /// What a record that is made again has kept of its counters. If the delete falls through, that must not count twice.
    private func counters(in fields: JSONObject, carriedFrom deleted: RecordRow?) throws -> JSONObject {
        guard let old = try deleted.map({ try StoredJSON.object($0.json) }) else { return [:] }
        let carried = schema.fields.filter { field in
            guard field.rule == .counter, let was = old.value(at: field.components) else { return false }
            return fields.value(at: field.components).flatMap { $0.compare(to: was) }.map { $0 != .orderedAscending }
                ?? false
        }
        return old.keeping(carried.compactMap(\.components.first))
    }

    private func canBeProvisional(_ key: RecordKey) -> Bool {
        ProvisionalIDs.looksProvisional(key) || key.json.stringValue?.isUUID == true
    }

    private func change(of view: JSONObject, seen: JSONObject, fields: JSONObject) throws -> Change {
        let seen = try settled(seen)
        let fields = try settled(fields).filtered { !seen[$0].isSame(as: $1) }
        if !schema.isLocalOnly, let key = schema.keys(withAccess: .createOnly).first(where: { fields[$0] != nil }) {
            throw MailboatError(.invalidRecord, "'\(key)' in '\(schema.name)' can only be set when a record is made.")
        }
        return Change(
            kind: .patch, collection: schema.name, id: view[schema.idKey] ?? .null, seen: seen, fields: fields,
            references: references)
    }

    /// The app may still hold a provisional id or a staged file that the server has since given a name.
    private func settled(_ fields: JSONObject) throws -> JSONObject {
        let paths = collection.references(adding: references)
        let resolved = try References(transaction: transaction).resolving(fields, at: paths)
        return try transaction.files.settling(resolved, isSent: !schema.isLocalOnly)
    }

    private func checkLimits(_ fields: JSONObject) throws {
        try transaction.options.checkLimits(of: fields, named: "A record in '\(schema.name)'")
    }
}
