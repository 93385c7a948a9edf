import Foundation

/// Finds the ids of records in JSON, and replaces them.
///
/// Any id is found in a field that is declared as a reference. A provisional id that this store minted is found
/// everywhere else too: at any depth, as a key, and inside a text. That is safe because it is random, and so never turns up
/// by chance. A small integer could be data, so one of those is followed only where it is declared.
struct IDFinder {
    typealias Transform = (RecordAddress) throws -> JSONValue?

    /// Provisional integers have 16 digits, and JavaScript can still hold them exactly.
    static let wideIntegers: ClosedRange<Int64> = -(1 << 53) + 1 ... -(1 << 52)
    static let textPrefix = "local-"

    let transaction: StoreTransaction
    /// The declared references: the collection for each dotted path.
    var paths: [String: String] = [:]
    /// The record that the JSON is of. Its own id is passed over in its id field, and anywhere if that is a UUID, which an
    /// app may copy on purpose.
    var owner: RecordAddress?
    /// If set, no other record is looked for, which saves asking the file about each id.
    var only: RecordAddress?

    func records(in fields: JSONObject) throws -> [RecordAddress] {
        var found: [RecordAddress] = []
        _ = try replacing(in: fields) { record in
            found.append(record)
            return nil
        }
        return found
    }

    /// The fields with each provisional id that the server has replaced brought up to date.
    func resolving(_ fields: JSONObject) throws -> JSONObject {
        try replacing(in: fields, transaction.aliases.assignedID(of:))
    }

    func resolving(_ value: JSONValue) throws -> JSONValue { try resolving(["": value] as JSONObject)[""] ?? value }

    /// The owner's address once the provisional ids that its id is made of, as in `"reply/42"`, are brought up to date.
    func resolvedOwner() throws -> RecordAddress? {
        guard let owner, owner.collection.schema.ids != .server, try transaction.mayHaveRows(in: .aliases) else {
            return owner
        }
        let idKey = owner.collection.schema.idKey
        return RecordAddress(
            owner.collection, try owner.collection.key(resolving([idKey: owner.key.json] as JSONObject)[idKey]))
    }

    /// Whether some JSON holds a provisional id. It builds no value.
    func findsAny(in json: [UInt8]) throws -> Bool {
        try transaction.mayHaveRows(in: .aliases)
            && Self.candidates(in: json).contains {
                try record(for: .string(String(decoding: json[$0], as: UTF8.self))) != nil
            }
    }

    /// The fields with each id replaced for which `transform` gives another.
    func replacing(in fields: JSONObject, _ transform: Transform) throws -> JSONObject {
        var fields = fields
        var declared: [(path: [String], value: JSONValue)] = []
        for (path, name) in paths.sorted(by: { $0.key < $1.key }) {
            guard let value = fields.value(at: path.pathComponents),
                let collection = try transaction.findCollection(name)
            else { continue }
            declared.append((path.pathComponents, try replacing(references: value, to: collection, transform)))
            // It is put back below, so that it is not searched twice.
            fields.set(.null, at: path.pathComponents)
        }
        if try transaction.mayHaveRows(in: .aliases) {
            let idKey = owner?.collection.schema.idKey
            fields = try replacingMinted(in: fields, passingOver: idKey, transform)
        }
        for (path, value) in declared { fields.set(value, at: path) }
        return fields
    }

    private func replacing(references value: JSONValue, to collection: StoredCollection, _ transform: Transform) throws
        -> JSONValue
    {
        if let items = value.arrayValue {
            return .array(try items.map { try replacing(references: $0, to: collection, transform) })
        }
        guard let key = RecordKey(value, kind: collection.schema.idKind) else {
            return try replacingMinted(in: value, transform)
        }
        let record = RecordAddress(collection, key)
        return only == nil || only == record ? try transform(record) ?? value : value
    }

    private func replacingMinted(in value: JSONValue, _ transform: Transform) throws -> JSONValue {
        switch value {
        case .integer(let number) where Self.wideIntegers.contains(number):
            try record(for: value).flatMap(transform) ?? value
        case .string(let text): .string(try replacingMinted(in: text, transform))
        case .array(let items): .array(try items.map { try replacingMinted(in: $0, transform) })
        case .object(let object): .object(try replacingMinted(in: object, passingOver: nil, transform))
        default: value
        }
    }

    private func replacingMinted(in object: JSONObject, passingOver idKey: String?, _ transform: Transform) throws
        -> JSONObject
    {
        JSONObject(
            try object.map { key, value in
                guard key == idKey else {
                    return (try replacingMinted(in: key, transform), try replacingMinted(in: value, transform))
                }
                return (
                    key,
                    try replacingMinted(in: value) {
                        $0.collection.id == owner?.collection.id ? nil : try transform($0)
                    }
                )
            })
    }

    private func replacingMinted(in text: String, _ transform: Transform) throws -> String {
        guard text.utf8.count > 16 else { return text }
        var bytes = Array(text.utf8)
        var isChanged = false
        for range in Self.candidates(in: bytes).reversed() {
            let candidate = JSONValue.string(String(decoding: bytes[range], as: UTF8.self))
            guard let id = try record(for: candidate).flatMap(transform) else { continue }
            bytes.replaceSubrange(range, with: (id.stringValue ?? id.description).utf8)
            isChanged = true
        }
        return isChanged ? String(decoding: bytes, as: UTF8.self) : text
    }

    private func record(for id: JSONValue) throws -> RecordAddress? {
        let record =
            if let only {
                RecordKey(id, kind: only.collection.schema.idKind) == only.key ? only : nil
            } else {
                try transaction.aliases.record(withProvisionalID: id)
            }
        return record == owner && id.stringValue?.isUUID == true ? nil : record
    }

    /// Where some text has the form of a provisional id: a minus and 16 digits, or a UUID with or without the prefix.
    private static func candidates(in bytes: [UInt8]) -> [Range<Int>] {
        let dash = UInt8(ascii: "-")
        var found: [Range<Int>] = []
        var index = 0
        while let position = bytes[index...].firstIndex(of: dash) {
            let digits = bytes[(position + 1)...].prefix(17).prefix { (0x30...0x39).contains($0) }
            if digits.count == 16 {
                found.append(position..<digits.endIndex)
            } else if position >= index + 8, position + 28 <= bytes.count,
                [5, 10, 15].allSatisfy({ bytes[position + $0] == dash })
            {
                let hasPrefix = bytes[..<(position - 8)].suffix(textPrefix.utf8.count).elementsEqual(textPrefix.utf8)
                found.append(position - 8 - (hasPrefix ? textPrefix.utf8.count : 0)..<position + 28)
            }
            index = max(position + 1, found.last?.upperBound ?? 0)
        }
        return found
    }
}
