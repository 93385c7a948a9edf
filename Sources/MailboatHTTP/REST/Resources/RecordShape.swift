import MailboatCore

/// Turns a server's record into the one that the store keeps, and a write's fields into the body that the server takes.
///
/// What the server sent stays in the stored record beside the fields that are read from it.
struct RecordShape: Sendable {
    let collection: String
    var envelope = RESTEnvelope()
    var format = RecordFormat.plain
    var fields: [RESTField] = []
    /// The fields that only the list's path holds.
    var pathFields: [String] = []
    var deletedWhen: JSONObject = [:]

    /// Whether a record is stored as it came, which saves parsing it.
    var isPlain: Bool { format.keepsRecords && fields.isEmpty && pathFields.isEmpty }

    func looksDeleted(_ item: ReplyItem) -> Bool { deletedWhen.contains { item[$0.key] == $0.value } }

    /// An item that is no object stays as it is, and the store reports it.
    func reading(_ item: ReplyItem, idKey: String, under values: JSONObject) -> ReplyItem {
        guard !isPlain, case .success(let raw) = Result(catching: { try JSONObject(parsing: item.json) }) else {
            return item
        }
        let flat = format.reading(raw, idKey: idKey)
        var record = flat
        var item = item
        for field in fields {
            guard let read = field.read else { continue }
            guard let (path, collection) = field.embedded else {
                record[field.name] = Self.value(at: read, in: flat) ?? record[field.name]
                continue
            }
            guard let held = Self.value(at: path, in: flat) else { continue }
            record[field.name] = held.arrayValue.map { .array($0.compactMap { $0[read] }) } ?? held[read] ?? .null
            item.embedded += (held.arrayValue ?? [held]).compactMap(\.objectValue).map {
                ServerRecord(collection: collection, fields: $0).asPartial
            }
        }
        for name in pathFields where record[name]?.idText == nil { record[name] = values[name] ?? record[name] }
        item.json = record.bytes
        return item
    }

    /// The fields under the server's names. The fields that they were read from make way.
    func writing(_ values: JSONObject, of write: OutgoingMutation) -> JSONObject {
        var body = values.removing(fields.filter { $0.write != nil }.map(\.name))
            .filtered { key, _ in !pathFields.contains { key == $0 || key.hasPrefix($0 + ".") } }
        for field in fields {
            guard let path = field.write, let value = values[field.name] else { continue }
            body.insert(value, at: path.steps)
        }
        return format.writing(body, of: write)
    }

    /// Nil if the record lacks the path's first key, since a short reply says nothing of the keys that it leaves out.
    private static func value(at path: String, in record: JSONObject) -> JSONValue? {
        let steps = path.steps
        if let value = record[path: path], !steps.contains("*") { return value }
        guard let first = steps.first, record[first] != nil else { return nil }
        return steps.contains("*") ? .array(JSONValue.object(record).values(at: path)) : .null
    }
}
