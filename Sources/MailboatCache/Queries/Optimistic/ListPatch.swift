import MailboatCore

/// Changes to an array, by its items' identities and not by their places.
struct ListPatch: Codable, Hashable, Sendable {
    private struct Edit: Codable, Hashable, Sendable {
        let identity: JSONValue
        let patch: JSONPatch
    }

    private struct Insertion: Codable, Hashable, Sendable {
        let item: JSONValue
        /// The identity of the item before it, or none if it is the first.
        let after: [JSONValue]
        /// No older item follows it, so it stays last when the list grows.
        let isAtEnd: Bool
    }

    private var removed: [JSONValue] = []
    private var edits: [Edit] = []
    /// The identities of the items that stayed, if their order changed.
    private var order: [JSONValue] = []
    private var insertions: [Insertion] = []

    private var patches: [JSONValue: JSONPatch] {
        Dictionary(edits.map { ($0.identity, $0.patch) }) { first, _ in first }
    }

    /// Nil if two items cannot be told apart.
    init?(from old: [JSONValue], to new: [JSONValue]) {
        let oldIDs = old.map(Self.identity)
        let newIDs = new.map(Self.identity)
        let before = Dictionary(zip(oldIDs, old)) { first, _ in first }
        let remaining = Set(newIDs)
        guard before.count == old.count, remaining.count == new.count else { return nil }
        removed = oldIDs.filter { !remaining.contains($0) }
        let kept = newIDs.filter { before[$0] != nil }
        if kept != oldIDs.filter(remaining.contains) { order = kept }
        let lastKept = newIDs.lastIndex { before[$0] != nil } ?? -1
        for (index, item) in zip(0..., new) {
            guard let earlier = before[newIDs[index]] else {
                let after = index == 0 ? [] : [newIDs[index - 1]]
                insertions.append(Insertion(item: item, after: after, isAtEnd: index > lastKept))
                continue
            }
            if let patch = JSONPatch(from: earlier, to: item) {
                edits.append(Edit(identity: newIDs[index], patch: patch))
            }
        }
    }

    func applied(to items: [JSONValue]) -> [JSONValue] {
        let gone = Set(removed)
        let patches = patches
        var list = items.map { (id: Self.identity(of: $0), item: $0) }.filter { !gone.contains($0.id) }
            .map { (id: $0.id, item: patches[$0.id]?.applied(to: $0.item) ?? $0.item) }

        let ranks = Dictionary(zip(order, 0...)) { first, _ in first }
        let places = list.indices.filter { ranks[list[$0].id] != nil }
        let reordered = places.map { list[$0] }.sorted { ranks[$0.id, default: 0] < ranks[$1.id, default: 0] }
        for (place, entry) in zip(places, reordered) { list[place] = entry }

        var present = Set(list.map(\.id))
        for insertion in insertions {
            let id = Self.identity(of: insertion.item)
            guard present.insert(id).inserted else { continue }
            let anchor = insertion.isAtEnd ? list.count - 1 : list.firstIndex { $0.id == insertion.after.first } ?? -1
            list.insert((id, insertion.item), at: anchor + 1)
        }
        return list.map(\.item)
    }

    /// The server may change any field of an item that it makes, so its twin is the new item that is most like it.
    func removingTwins(from answer: [JSONValue], shown: [JSONValue]) -> [JSONValue] {
        let familiar = Dictionary(shown.map { (Self.identity(of: $0), $0) }) { first, _ in first }
        let present = Set(answer.map(Self.identity))
        let patches = patches
        var items = answer.map { item in
            let id = Self.identity(of: item)
            return patches[id]?.removingTwins(from: item, shown: familiar[id]) ?? item
        }
        for insertion in insertions where !present.contains(Self.identity(of: insertion.item)) {
            guard let fields = insertion.item.objectValue else { continue }
            func likeness(_ place: Int) -> Int { fields.count { items[place][$0.key] == $0.value } }
            let new = items.indices.filter { familiar[Self.identity(of: items[$0])] == nil }
            if let twin = new.max(by: { likeness($0) < likeness($1) }) { items.remove(at: twin) }
        }
        return items
    }

    func mappingValues(field: String, _ transform: (JSONValue, String) throws -> JSONValue) throws -> ListPatch {
        func mapped(_ value: JSONValue) throws -> JSONValue { try transform(value, field) }
        var list = self
        list.removed = try removed.map(mapped)
        list.order = try order.map(mapped)
        list.edits = try edits.map {
            Edit(identity: try mapped($0.identity), patch: try $0.patch.mappingValues(field: field, transform))
        }
        list.insertions = try insertions.map {
            Insertion(item: try mapped($0.item), after: try $0.after.map(mapped), isAtEnd: $0.isAtEnd)
        }
        return list
    }

    /// An object with only its id, or an item that has none, whole.
    private static func identity(of item: JSONValue) -> JSONValue { item["id"].map { ["id": $0] } ?? item }
}
