/// Tells which item of one list is which item of another. Edits, merges and optimistic effects all go by it.
///
/// Objects are known by their identity: the key that the model's `Identifiable` type has it under, or else a key that
/// is commonly an id. Without one, an item is known only by its value.
package struct ListMatcher {
    private static let usualKeys = ["id", "_id", "uuid", "ID", "Id", "pk"]

    /// Nil if the items have no identity.
    package let key: String?

    package init(key: String?) { self.key = key }

    /// - Parameter known: The keys under which the model says that its items may have their ids.
    package init(for lists: [[JSONValue]], known: [String] = []) {
        let candidates = (Self.likeliest(of: known).map { [$0] } ?? []) + known + Self.usualKeys
        key = candidates.first { key in
            lists.allSatisfy { list in
                var seen = Set<JSONValue>(minimumCapacity: list.count)
                return list.allSatisfy { $0[key].nonNull.map { seen.insert(Self.canonical($0)).inserted } ?? false }
            }
        }
    }

    /// The keys that hold the id in every item that some outlines of a list describe.
    package static func identityKeys(in outlines: Outline...) -> [String] {
        let items = outlines.flatMap(\.items)
        return items.first?.identityKeys.filter { key in items.allSatisfy { $0.identityKeys.contains(key) } } ?? []
    }

    /// Of several keys that hold an item's id, the one that is least likely to do so by chance.
    static func likeliest(of keys: [String]) -> String? { keys.first { $0.lowercased().hasSuffix("id") } ?? keys.first }

    package func identity(of item: JSONValue) -> JSONValue { Self.canonical(key.flatMap { item[$0] } ?? item) }

    /// For each new item, the position of the old one that it is, or nil if it is new.
    ///
    /// - Parameter isEdit: Whether an item without identity that has taken another's place is that item.
    package func sources(
        of new: [JSONValue], in old: [JSONValue], isEdit: (_ old: JSONValue, _ new: JSONValue) -> Bool
    ) -> [Int?] {
        // Of equal items, one that has stayed in its place is itself.
        var sources: [Int?] = new.indices.map {
            $0 < old.count && identity(of: old[$0]) == identity(of: new[$0]) ? $0 : nil
        }
        var places: [JSONValue: [Int]] = [:]
        for index in old.indices.reversed() where index >= new.count || sources[index] == nil {
            places[identity(of: old[index]), default: []].append(index)
        }
        for index in new.indices where sources[index] == nil {
            sources[index] = places[identity(of: new[index])]?.popLast()
        }
        guard key == nil else { return sources }
        var free = Set(places.values.joined())
        var place = 0
        for index in new.indices {
            if sources[index] == nil, free.contains(place), isEdit(old[place], new[index]) {
                sources[index] = free.remove(place)
            }
            place = sources[index].map { $0 + 1 } ?? place
        }
        return sources
    }

    /// Whether an item looks like an edit of another, and not like its replacement: at least half of its values are the
    /// same or nearly so, and among them is a text if it has any, since a text is what names a thing.
    static func looksLikeEdit(of old: JSONValue, _ new: JSONValue) -> Bool {
        let pairs = leaves(old, new)
        let kept = pairs.filter { $0.old == $0.new || areAlike($0.old?.stringValue, $0.new?.stringValue) }
        let isText = { (pair: (old: JSONValue?, new: JSONValue?)) in pair.old?.stringValue != nil }
        return kept.count * 2 >= pairs.count && (kept.contains(where: isText) || !pairs.contains(where: isText))
    }

    /// Whether one text is the other with more typed, with some deleted, or with a typo put right.
    private static func areAlike(_ old: String?, _ new: String?) -> Bool {
        guard let old = old.map({ Array($0.utf8) }), let new = new.map({ Array($0.utf8) }) else { return false }
        let start = zip(old, new).prefix(while: ==).count { _ in true }
        let end = zip(old[start...].reversed(), new[start...].reversed()).prefix(while: ==).count { _ in true }
        return start + end == min(old.count, new.count) || (start + end) * 2 >= max(old.count, new.count)
    }

    private static func leaves(_ old: JSONValue?, _ new: JSONValue?) -> [(old: JSONValue?, new: JSONValue?)] {
        switch (old, new) {
        case (.object(let old), .object(let new)): old.merging(new).keys.flatMap { leaves(old[$0], new[$0]) }
        case (.array(let old), .array(let new)): zip(old, new).flatMap { leaves($0, $1) }
        default: [(old, new)]
        }
    }

    /// A model writes a UUID in lower case, whatever the server does.
    static func canonical(_ value: JSONValue) -> JSONValue {
        guard let text = value.stringValue, text.isUUID else { return value }
        return .string(text.lowercased())
    }
}
