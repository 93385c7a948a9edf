/// Writes Codable values as creates, or as patches of only what changed.
struct ModelWriter<Record: Codable & Sendable> {
    private let type: RecordType<Record>
    private var writer: RecordWriter
    private var diff: ModelDiff { ModelDiff(schema: type.schema) }

    init(_ transaction: StoreTransaction, _ type: RecordType<Record>, references: [String: String]? = nil) throws {
        self.type = type
        writer = try RecordWriter(transaction, collection: type.schema.name)
        writer.references = references
    }

    func save(_ record: Record, id: JSONValue) throws -> Record {
        if try writer.takesRecordsAsTheyAre(), let stored = try insert(record, id: id) { return stored }
        let fields = try encode(record, id: id)
        guard let raw = try writer.view(id) else { return try stored(writer.create(fields)) }
        try patch(id, from: type.normalized(raw), to: fields, over: raw)
        return try stored(id)
    }

    func save(_ edited: Record, from original: Record, id: JSONValue) throws -> Record {
        let old = try type.encode(original)
        let new = try encode(edited, id: id)
        if try old != new && writer.view(id) == nil { _ = try writer.recall(old) }
        guard let raw = try writer.view(id) else {
            try writer.keepOrphanedEdit(of: old, fields: diff.fields(from: old, to: new, over: old))
            return edited
        }
        // What the user saw, spelled as the server spells it.
        let seen = raw.merging(diff.fields(from: try type.normalized(raw), to: old, over: raw))
        try patch(id, from: old, to: new, over: seen)
        return try stored(id)
    }

    func update(_ id: JSONValue, _ edit: (inout Record) throws -> Void) throws -> Record {
        guard let raw = try writer.view(id) else { throw writer.notFound }
        var record = try type.record(from: raw)
        let old = try type.encode(record)
        try edit(&record)
        let new = try type.encode(record)
        guard new[type.schema.idKey] == old[type.schema.idKey] else {
            throw MailboatError(.invalidRecord, "The id of a record in '\(type.schema.name)' cannot be changed.")
        }
        try patch(id, from: old, to: new, over: raw)
        return try stored(id)
    }

    private func insert(_ record: Record, id: JSONValue) throws -> Record? {
        try writer.insert(type.bytes(of: record)) { tape, key in
            try check(key, is: id)
            try type.checkNames(of: record, against: tape.value(at:))
            return try type.record(from: tape)
        }
    }

    private func encode(_ record: Record, id: JSONValue) throws -> JSONObject {
        let fields = try type.encode(record)
        try check(RecordKey(fields[type.schema.idKey], kind: type.schema.idKind), is: id)
        return fields
    }

    private func check(_ encoded: RecordKey?, is id: JSONValue) throws {
        guard try encoded == writer.collection.key(id) else {
            throw type.schema.mistake(
                "keeps its ids in '\(type.schema.idKey)', but the record's id is not encoded there")
        }
    }

    private func patch(_ id: JSONValue, from old: JSONObject, to new: JSONObject, over raw: JSONObject) throws {
        let fields = diff.fields(from: old, to: new, over: raw)
        try writer.patch(id, seen: raw.keeping(fields.keys), fields: fields)
    }

    private func stored(_ id: JSONValue) throws -> Record {
        guard let raw = try writer.view(id) else { throw writer.notFound }
        return try type.record(from: raw)
    }
}
