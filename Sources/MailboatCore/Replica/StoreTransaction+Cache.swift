import MailboatSQLite

/// What the cache may ask of the engine inside a transaction.
extension StoreTransaction {

    /// Brings the cache's own tables up to date. Step `n` turns version `n` into `n + 1`.
    package func migrateCache(_ steps: [String]) throws {
        let version = try cacheVersion(knowing: steps.count)
        guard version < steps.count else { return }
        for step in steps.dropFirst(version) { try db.execute(step) }
        try settings.set(Self.cacheFormat, to: steps.count)
    }

    /// Zero if the cache has no tables yet.
    package func cacheVersion(knowing latest: Int) throws -> Int {
        let version = try settings.get(Self.cacheFormat) ?? 0
        guard (0...latest).contains(version) else {
            throw MailboatError(.newerFormat, "The cache has format \(version), and this Mailboat reads \(latest).")
        }
        return version
    }

    /// The id that the server gave a record in place of `id`, or else `id`.
    package func currentID(_ id: JSONValue, in collection: String) throws -> JSONValue {
        try address(of: id, in: collection).flatMap(aliases.assignedID(of:)) ?? id
    }

    /// Whether the server knows no record by this id, since it has yet to make it or made it under another.
    package func isProvisional(_ id: JSONValue, in collection: String) throws -> Bool {
        guard let record = try address(of: id, in: collection) else { return false }
        return try aliases.assignedID(of: record) != nil || provisionalIDs.isUnborn(record)
    }

    /// A value with the provisional ids that the server has replaced brought up to date, wherever they are in it.
    package func resolvingIDs(in value: JSONValue) throws -> JSONValue {
        try IDFinder(transaction: self).resolving(value)
    }

    /// Whether a value holds, anywhere, a provisional id that the server has yet to replace.
    package func holdsUnbornID(_ value: JSONValue) throws -> Bool {
        try IDFinder(transaction: self).records(in: ["": value]).contains(where: provisionalIDs.isUnborn)
    }

    /// How many provisional ids the server has replaced. While this stays the same, ids resolve as they did.
    package func assignedIDCount() throws -> Int { try db.int("SELECT count(assigned) FROM aliases") }

    package func isLoaded(_ name: ScopeName) throws -> Bool { try scopes.scope(name)?.progress.loadedAt != nil }

    /// The size of a scope's records as JSON.
    package func byteCount(of name: ScopeName) throws -> Int64 {
        guard let scope = try scopes.scope(name) else { return 0 }
        return try byteCount("json", in: "members JOIN \(scope.collection.table) USING (row) WHERE scope = \(scope.id)")
    }

    /// The size of what the engine holds, as JSON.
    package func byteCounts() throws -> (records: Int64, drafts: Int64, writes: Int64) {
        func size(holdingDrafts: Bool) throws -> Int64 {
            try catalog.all.filter { $0.schema.holdsDrafts == holdingDrafts }
                .reduce(0) { try $0 + byteCount("json", in: $1.table) + byteCount("server", in: $1.table) }
        }
        return try (
            size(holdingDrafts: false), size(holdingDrafts: true),
            byteCount("body", in: "mutations") + byteCount("body", in: "issues")
        )
    }

    private static var cacheFormat: Settings.Key<Int> { Settings.Key(name: "cacheFormat") }

    private func byteCount(_ column: String, in rows: String) throws -> Int64 {
        try db.first("SELECT sum(length(CAST(\(column) AS BLOB))) FROM \(rows)") { $0.int64(0) } ?? 0
    }

    private func address(of id: JSONValue, in name: String) throws -> RecordAddress? {
        let collection = try collection(name)
        return RecordKey(id, kind: collection.schema.idKind).map { RecordAddress(collection, $0) }
    }
}

extension JSONValue {
    /// This raw value with the difference between two encodings of a model laid over it. What the model drops or
    /// respells stays as it is here.
    package func applyingEdit(
        from old: (json: JSONValue, outline: Outline), to new: (json: JSONValue, outline: Outline)
    )
        -> JSONValue
    {
        let key = "value"
        func record(_ encoding: (json: JSONValue, outline: Outline)) -> EncodedRecord {
            var outline = Outline()
            outline.members[key] = encoding.outline
            return EncodedRecord(fields: [key: encoding.json], outline: outline)
        }
        let diff = ModelDiff(schema: CollectionSchema(name: key))
        return diff.fields(from: record(old), to: record(new), over: [key: self])[key] ?? self
    }
}
