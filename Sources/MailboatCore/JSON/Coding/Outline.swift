import Foundation

/// What a model's Swift types say about its JSON, which the JSON alone does not show.
///
/// `{"started":{"by":"Ada"}}` may be an enum or a struct, and `"2024-03-05"` a date or a title. The encoder notes such
/// facts on request, so that an edit and a merge can treat each value as what it is.
package struct Outline: Sendable {
    enum Kind: Equatable, Sendable {
        case plain
        case date
        /// A list whose order means nothing.
        case set
        /// An enum, with the name of its case, or another value whose parts make sense only together.
        case whole(variant: String)
        case file
    }

    var kind = Kind.plain
    /// If the value is `Identifiable`, the keys that hold its id. Another key may have that value by chance.
    package var identityKeys: [String] = []
    /// If the value is `Identifiable`, its type.
    var type: Any.Type?
    var members: [String: Outline] = [:]
    package var items: [Outline] = []

    package init() {}

    package subscript(key: String) -> Outline { members[key] ?? Outline() }

    /// A set's items are written in another order than they were encoded in, so its first stands for all.
    package subscript(index: Int) -> Outline {
        items.dropFirst(kind == .set ? 0 : index).first ?? Outline()
    }

    /// The value with each file in it replaced by what `transform` gives for that file and its dotted path.
    func replacingFiles(
        in value: JSONValue, at path: String = "", _ transform: (JSONValue, String) throws -> JSONValue
    ) rethrows -> JSONValue {
        if kind == .file { return try transform(value, path) }
        switch value {
        case .array(let values) where !items.isEmpty:
            return .array(try values.indices.map { try self[$0].replacingFiles(in: values[$0], at: path, transform) })
        case .object(var object):
            for (key, member) in members {
                let inner = path.isEmpty ? key : "\(path).\(key)"
                object[key] = try object[key].map { try member.replacingFiles(in: $0, at: inner, transform) }
            }
            return .object(object)
        default:
            return value
        }
    }
}

/// Marks the type that stands for a file, which this layer does not know.
protocol FileValue {}

/// Gathers an ``Outline`` while a value is encoded.
final class OutlineNotes {
    private var kinds: [Int: Outline.Kind] = [:]
    private var identified: [Int: any Identifiable] = [:]

    func noteDate(at node: Int) { kinds[node] = .date }

    /// Call it once the value has been encoded.
    func note(_ value: some Encodable, at node: Int, in tree: EncodingTree) {
        if value is any FileValue {
            kinds[node] = .file
        } else if tree.kind(of: node) == .array, let unordered = type(of: value) as? any UnorderedCollection.Type {
            kinds[node] = unordered.entryLength == 1 ? .set : .whole(variant: "")
        } else if tree.kind(of: node) == .object, node != EncodingTree.root {
            identified[node] = value as? any Identifiable ?? identified[node]
            let mirror = Mirror(reflecting: value)
            guard mirror.displayStyle == .enum else { return }
            kinds[node] = .whole(variant: mirror.children.first?.label ?? String(describing: value))
        }
    }

    func outline(of value: JSONValue, at node: Int, in tree: EncodingTree) throws -> Outline {
        var outline = Outline()
        outline.kind = kinds[node] ?? .plain
        if let object = value.objectValue {
            for (key, child) in try tree.members(of: node) {
                outline.members[key] = try object[key].map { try self.outline(of: $0, at: child, in: tree) }
            }
            outline.type = identified[node].map { type(of: $0) }
            let id = try identified[node].flatMap { Self.id(of: $0) }.map { try tree.coding.json(from: $0) }
            outline.identityKeys = object.filter { $0.value == id }.map(\.key)
        } else if let values = value.arrayValue {
            outline.items = try zip(values, tree.children(of: node)).map { try self.outline(of: $0, at: $1, in: tree) }
        }
        return outline
    }

    private static func id(of value: some Identifiable) -> (any Encodable)? { value.id as? any Encodable }
}

extension RecordCoding {
    /// Encodes a value, and says what its types show of the result.
    package func outlined(_ value: some Encodable) throws -> (json: JSONValue, outline: Outline) {
        let notes = OutlineNotes()
        let tree = EncodingTree(coding: self, userInfo: [:], notes: notes)
        try RecordEncoder(tree: tree, node: EncodingTree.root, path: nil).encode(value)
        let json = try JSONValue(parsing: tree.bytes(), maxDepth: JSONValue.maxTreeDepth)
        return (json, try notes.outline(of: json, at: EncodingTree.root, in: tree))
    }
}
