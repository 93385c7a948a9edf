import MailboatCore

/// A word, such as `w12`, that only one write ever puts in a record. Wherever it turns up, that write did.
struct Mark: Hashable, Comparable, CustomStringConvertible {
    /// A key that the server's records have, and the app's types lack.
    static let unknownKey = "extra"

    let number: Int

    var description: String { "w\(number)" }

    static func < (lhs: Mark, rhs: Mark) -> Bool { lhs.number < rhs.number }

    static func all(inText text: String?) -> Set<Mark> {
        let words = (text ?? "").utf8.split { $0 <= UInt8(ascii: " ") }
        return Set(
            words.compactMap { $0.first == UInt8(ascii: "w") ? Int(Substring($0.dropFirst())).map(Mark.init) : nil })
    }

    static func all(in value: JSONValue?) -> Set<Mark> {
        switch value {
        case .string(let text): all(inText: text)
        case .array(let items): items.reduce(into: []) { $0.formUnion(all(in: $1)) }
        case .object(let object): all(in: object)
        default: []
        }
    }

    static func all(in record: JSONObject?) -> Set<Mark> {
        (record ?? [:]).reduce(into: []) { $0.formUnion(all(in: $1.value)) }
    }
}

extension JSONObject {
    /// The mark of the write that made the record.
    var birth: Mark? { Mark.all(in: self["birth"]).min() }

    var hasExactLikes: Bool { self["likes"]?.integerValue ?? 0 == Int64(self["likers"]?.arrayValue?.count ?? 0) }
}

extension OutgoingMutation {
    var summary: String { "\(operation) \(collection) \(id.summary) \(changes) key \(key.prefix(4))" }
}

extension JSONValue {
    var summary: String { stringValue.map { String($0.suffix(4)) } ?? description }
}
