import Foundation
import MailboatCore

/// Names a remote query, from the general to the particular, such as `["posts", forumID, page]`.
///
/// Invalidating a key reaches every key that starts with it. The order of an object's members does not matter. A key that
/// holds a provisional id is not fetched, and once the server has assigned another, the old key and the new name one entry.
public struct QueryKey: Hashable, Sendable, ExpressibleByArrayLiteral, CustomStringConvertible {
    /// The parts, as JSON.
    public let parts: [JSONValue]
    /// Each part on a line of its own, so that a key's prefix is a prefix of its text.
    let text: String

    /// Creates a key.
    public init(_ parts: [any QueryKeyPart]) { self.init(json: parts.map(\.keyPart)) }
    /// Creates a key from a literal.
    public init(arrayLiteral parts: any QueryKeyPart...) { self.init(parts) }

    init(json parts: [JSONValue]) {
        self.parts = parts
        text = parts.map { Self.sorted($0).description + "\n" }.joined()
    }

    init(text: String) throws {
        self.init(json: try text.utf8.split(separator: UInt8(ascii: "\n")).map { try JSONValue(parsing: Array($0)) })
    }

    /// A part that is an id of 32 bits, which could be any number unless its record's type is named. Other provisional
    /// ids are found without this.
    public static func id<Record: OfflineRecord>(_ id: Record.ID, of type: Record.Type) -> JSONValue {
        ["$id": id.recordID, "$in": .string(Record.schema.name)]
    }

    /// The parts, as a JSON array.
    public var description: String { JSONValue.array(parts).description }

    /// Compares keys by their parts.
    public static func == (lhs: QueryKey, rhs: QueryKey) -> Bool { lhs.text.utf8.elementsEqual(rhs.text.utf8) }
    /// Hashes equal keys alike.
    public func hash(into hasher: inout Hasher) { hasher.combine(text) }

    func starts(with prefix: QueryKey) -> Bool { text.utf8.starts(with: prefix.text.utf8) }

    /// The key with the ids that the server has assigned.
    func resolved(in transaction: StoreTransaction) throws -> QueryKey {
        let resolved: [JSONValue] = try parts.map { part in
            guard let (id, collection) = Self.reference(in: part) else { return try transaction.resolvingIDs(in: part) }
            return ["$id": try transaction.currentID(id, in: collection), "$in": .string(collection)]
        }
        return resolved == parts ? self : QueryKey(json: resolved)
    }

    /// Whether it holds an id that the server does not know, because it has yet to make the record or gave it another.
    func isProvisional(in transaction: StoreTransaction) throws -> Bool {
        try parts.contains { part in
            if let (id, collection) = Self.reference(in: part) {
                return try transaction.isProvisional(id, in: collection)
            }
            return try transaction.holdsUnbornID(part) || transaction.resolvingIDs(in: part) != part
        }
    }

    private static func reference(in part: JSONValue) -> (id: JSONValue, collection: String)? {
        guard let id = part["$id"], let collection = part["$in"]?.stringValue else { return nil }
        return (id, collection)
    }

    private static func sorted(_ value: JSONValue) -> JSONValue {
        switch value {
        case .array(let items): .array(items.map(sorted))
        case .object(let object):
            .object(JSONObject(object.sorted { $0.key < $1.key }.map { ($0.key, sorted($0.value)) }))
        default: value
        }
    }
}

/// A value that can be a part of a ``QueryKey``.
public protocol QueryKeyPart {
    /// The value as JSON.
    var keyPart: JSONValue { get }
}

extension QueryKeyPart where Self: RecordIdentifier {
    /// The id.
    public var keyPart: JSONValue { recordID }
}

extension String: QueryKeyPart {}
extension Int: QueryKeyPart {}
extension Int64: QueryKeyPart {}
extension UUID: QueryKeyPart {}

extension Bool: QueryKeyPart {
    /// The truth value.
    public var keyPart: JSONValue { .bool(self) }
}

extension JSONValue: QueryKeyPart {
    /// The value itself.
    public var keyPart: JSONValue { self }
}

extension JSONObject: QueryKeyPart {
    /// The object.
    public var keyPart: JSONValue { .object(self) }
}

extension Optional: QueryKeyPart where Wrapped: QueryKeyPart {
    /// The wrapped part, or null.
    public var keyPart: JSONValue { map(\.keyPart) ?? .null }
}
