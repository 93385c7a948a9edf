import MailboatSQLite

/// A record from the server that has a usable id and is within the limits.
struct IncomingRecord: Sendable {
    let address: RecordAddress
    let id: JSONValue
    let copy: ServerCopy
    let rival: RivalRecord?
    let writeKey: String?
    /// Its declared fields, and whether the app's type decodes it: one pass over the text serves for all.
    let columns: [SQLValue]
    let isReadable: Bool

    init(_ record: ServerRecord, in collection: StoredCollection, options: StoreOptions) throws {
        try options.checkSize(record.json.count, named: "A record from the server in '\(collection.name)'")
        let (idKey, coding) = (collection.schema.idKey, collection.schema.coding)
        func inspect(_ json: [UInt8]) throws -> (id: JSONValue?, columns: [SQLValue], isReadable: Bool) {
            try coding.withTape(of: json, maxDepth: options.maxDepth) { tape in
                guard tape.entries[0].token.kind == .object else { throw JSONObject.notAnObject }
                // The reason is worked out again when the app lists unreadable records.
                let isReadable =
                    if case .success = Result(catching: { try collection.declaration.check?(tape) }) { true } else {
                        false
                    }
                return (try tape.value(at: [idKey]).nonNull, try collection.columns(in: tape), isReadable)
            }
        }
        var json = record.json
        var found = try inspect(json)
        id = found.id ?? record.id ?? .null
        address = RecordAddress(collection, try collection.key(id))
        if found.id == nil {
            json = try StoredJSON.object(json).merging([idKey: id]).bytes
            found = try inspect(json)
        }
        copy = ServerCopy(json: json, version: record.version)
        (columns, isReadable, rival, writeKey) = (found.columns, found.isReadable, record.rival, record.writeKey)
    }
}
