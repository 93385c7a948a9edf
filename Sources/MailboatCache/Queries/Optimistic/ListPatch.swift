import MailboatCore

/// Changes to an array, by its items' identities and not by their places.
///
/// `ListMatcher` says which item is which. Where items have no id, each is known by its whole value, which a refetch may
/// change. An edit then goes to the one item that still has what the edit left alone, such as its text, or to none.
struct ListPatch: Sendable {
    private struct Edit: Sendable {
        var item: JSONValue
        var patch: JSONPatch
        /// For an item without an id, the untouched members that no other item had.
        var marks: JSONValue?
        /// For an item that holds nothing but lists and objects, its place and the list's length.
        var place: (index: Int, count: Int)?
    }

    private struct Insertion: Sendable {
        var item: JSONValue
        /// The item before it, or nil if it is the first.
        var after: JSONValue?
        /// No older item follows it, so it stays last when the list grows.
        var isAtEnd: Bool
        /// Items without ids may be equal. This is how many like this one the list has once it is in.
        var copies = 1
        /// Which of the items that equal `after` it follows.
        var anchorCopy = 1
    }

    /// Where the items have their ids, or nil if they have none.
    private var key: String?
    private var removed: [JSONValue] = []
    private var edits: [Edit] = []
    /// The items that changed places, in their new order.
    private var order: [JSONValue] = []
    private var insertions: [Insertion] = []

    private var matcher: ListMatcher { ListMatcher(key: key) }

    var onlyInserts: Bool {
        removed.isEmpty && edits.isEmpty && order.isEmpty
            && (key != nil || !insertions.contains { $0.item.isStructure })
    }

    var insertedIdentities: [JSONValue] {
        insertions.map { matcher.identity(of: $0.item) } + edits.flatMap(\.patch.insertedIdentities)
    }

    /// Nil if two items cannot be told apart, and the change is more than an insertion.
    init?(from old: [JSONValue], to new: [JSONValue], outlines: JSONPatch.Outlines) {
        // Most edits touch a few items of a long list, and only those need matching.
        let shorter = min(old.count, new.count)
        let start = (0..<shorter).first { old[$0] != new[$0] } ?? shorter
        let tail = (0..<shorter - start).first { old[old.count - 1 - $0] != new[new.count - 1 - $0] } ?? shorter - start
        let before = Array(old[start..<old.count - tail])
        let after = Array(new[start..<new.count - tail])

        let lists = before.isEmpty ? [new] : [old, new]
        let key = ListMatcher(for: lists, known: ListMatcher.identityKeys(in: outlines.old, outlines.new)).key
        self.key = key
        guard key != nil || before.isEmpty || lists.allSatisfy({ Set($0).count == $0.count }) else { return nil }

        let sources = matcher.sources(of: after, in: before, isEdit: Self.isEdit).map { $0.map { $0 + start } }
        let kept = sources.compactMap(\.self)
        removed = Set(start..<old.count - tail).subtracting(kept).sorted().map { old[$0].stub(key) }
        if kept != kept.sorted() { order = kept.map { old[$0].stub(key) } }
        let onlyEdits = removed.isEmpty && order.isEmpty && kept.count == sources.count
        let lastKept = tail > 0 ? new.count : start + (sources.lastIndex { $0 != nil } ?? -1)

        var previous = start > 0 ? old[start - 1] : nil
        for (index, source) in zip(start..., sources) {
            defer { previous = source.map { old[$0] } ?? new[index] }
            guard let source else {
                var insertion = Insertion(item: new[index], after: previous?.stub(key), isAtEnd: index > lastKept)
                if key == nil, before.isEmpty {
                    insertion.copies = (new[...index] + new.suffix(tail)).count { $0 == new[index] }
                    insertion.anchorCopy = new[..<index].count { $0 == previous }
                }
                insertions.append(insertion)
                continue
            }
            let outlines = JSONPatch.Outlines(old: outlines.old[source], new: outlines.new[index])
            guard let patch = Self.patch(from: old[source], to: new[index], hasID: key != nil, outlines) else {
                continue
            }
            var edit = Edit(item: old[source].stub(key), patch: patch)
            if key == nil, let marks = Self.marks(of: old[source], keptIn: new[index]) {
                edit.marks = old.count { Self.has(marks, $0) } == 1 ? marks : nil
            } else if key == nil, onlyEdits {
                edit.place = (index, new.count)
            }
            edits.append(edit)
        }
    }

    func applied(to items: [JSONValue]) -> [JSONValue] {
        var items = items
        var ids = items.map(matcher.identity)
        for (place, edit) in targets(in: items, ids: ids) {
            items[place] = edit.patch.applied(to: items[place])
            ids[place] = matcher.identity(of: edit.item)
        }
        if !removed.isEmpty || !order.isEmpty {
            let places = arrangement(of: ids)
            items = places.map { items[$0] }
            ids = places.map { ids[$0] }
        }
        for insertion in insertions {
            let id = matcher.identity(of: insertion.item)
            guard ids.count(where: { $0 == id }) < insertion.copies else { continue }
            let place = insertion.isAtEnd ? ids.count : place(for: insertion, among: ids)
            items.insert(insertion.item, at: place)
            ids.insert(id, at: place)
        }
        return items
    }

    /// The server may change any field of an item that it makes, so its twin is the new item that is most like it.
    func removingTwins(from answer: [JSONValue], shown: [JSONValue]) -> [JSONValue] {
        // The app may have given all its own items one id, while the server's can be told apart.
        let theirs = key == nil ? ListMatcher(for: [answer]) : matcher
        let familiar = Dictionary(shown.map { (theirs.identity(of: $0), $0) }) { first, _ in first }
        let ids = answer.map(matcher.identity)
        var items = answer
        for (place, edit) in targets(in: answer, ids: ids) {
            let seen = familiar[theirs.identity(of: answer[place])] ?? edit.patch.applied(to: edit.item)
            items[place] = edit.patch.removingTwins(from: answer[place], shown: seen)
        }
        for insertion in insertions where !ids.contains(matcher.identity(of: insertion.item)) {
            guard let fields = insertion.item.objectValue else { continue }
            func likeness(_ place: Int) -> Int { fields.count { items[place][$0.key] == $0.value } }
            let new = items.indices.filter { familiar[theirs.identity(of: items[$0])] == nil }
            if let twin = new.max(by: { likeness($0) < likeness($1) }) { items.remove(at: twin) }
        }
        return items
    }

    func mappingValues(field: String, _ transform: (JSONValue, String) throws -> JSONValue) throws -> ListPatch {
        func mapped(_ value: JSONValue) throws -> JSONValue { try transform(value, field) }
        var list = self
        list.removed = try removed.map(mapped)
        list.order = try order.map(mapped)
        for (index, edit) in edits.enumerated() {
            list.edits[index].item = try mapped(edit.item)
            list.edits[index].marks = try edit.marks.map(mapped)
            list.edits[index].patch = try edit.patch.mappingValues(field: field, transform)
        }
        for (index, insertion) in insertions.enumerated() {
            list.insertions[index].item = try mapped(insertion.item)
            list.insertions[index].after = try insertion.after.map(mapped)
        }
        return list
    }

    // MARK: Finding items

    /// The places of the items that the edits are for.
    private func targets(in items: [JSONValue], ids: [JSONValue]) -> [(place: Int, edit: Edit)] {
        guard !edits.isEmpty else { return [] }
        let places = Dictionary(grouping: ids.indices) { ids[$0] }
        return edits.flatMap { edit in
            (places[matcher.identity(of: edit.item)] ?? Self.guess(at: edit, in: items)).map { ($0, edit) }
        }
    }

    private static func guess(at edit: Edit, in items: [JSONValue]) -> [Int] {
        if let marks = edit.marks {
            let places = items.indices.filter { has(marks, items[$0]) }
            return places.count == 1 ? places : []
        }
        guard let place = edit.place, place.count == items.count, items.indices.contains(place.index) else { return [] }
        return [place.index]
    }

    /// The places of the items that stay, in their new order.
    private func arrangement(of ids: [JSONValue]) -> [Int] {
        let gone = Set(removed.map(matcher.identity))
        let ranks = Dictionary(zip(order.map(matcher.identity), 0...)) { first, _ in first }
        let places = ids.indices.filter { !gone.contains(ids[$0]) }
        var moved = places.filter { ranks[ids[$0]] != nil }
            .sorted { ranks[ids[$0], default: 0] < ranks[ids[$1], default: 0] }.makeIterator()
        return places.map { ranks[ids[$0]] == nil ? $0 : moved.next() ?? $0 }
    }

    private func place(for insertion: Insertion, among ids: [JSONValue]) -> Int {
        guard let anchor = insertion.after.map(matcher.identity) else { return 0 }
        return ids.indices.filter { ids[$0] == anchor }.prefix(max(insertion.anchorCopy, 1)).last.map { $0 + 1 } ?? 0
    }

    // MARK: Items without ids

    private static func patch(from old: JSONValue, to new: JSONValue, hasID: Bool, _ outlines: JSONPatch.Outlines)
        -> JSONPatch?
    {
        guard hasID, old != new, let old = old.objectValue, let new = new.objectValue else {
            return JSONPatch(from: old, to: new, outlines: outlines)
        }
        return JSONPatch.members(from: old, to: new, outlines)
    }

    private static func isEdit(_ old: JSONValue, _ new: JSONValue) -> Bool {
        switch (old, new) {
        case (.object(let members), .object):
            marks(of: old, keptIn: new) != nil || members.allSatisfy(\.value.isStructure)
        case (.array(let items), .array): items.allSatisfy(\.isStructure)
        default: false
        }
    }

    /// The texts that an edit left alone, or in an item that has no text, its other plain values. Nil if there are none.
    private static func marks(of old: JSONValue, keptIn new: JSONValue) -> JSONValue? {
        guard let plain = old.objectValue?.filtered({ !$1.isStructure }) else { return nil }
        let texts = plain.filtered { $1.stringValue != nil }
        let kept = (texts.isEmpty ? plain : texts).filtered { new[$0] == $1 }
        return kept.isEmpty ? nil : .object(kept)
    }

    private static func has(_ marks: JSONValue, _ item: JSONValue) -> Bool {
        marks.objectValue?.allSatisfy { item[$0.key] == $0.value } == true
    }
}

// The stored form, which is a part of `JSONPatch`'s.
extension ListPatch {
    init(stored: JSONValue) throws {
        func integer(_ value: JSONValue?) -> Int? { value?.integerValue.map(Int.init(clamping:)) }
        // The first release knew items only by "id", and so did not name the key.
        key = (stored["key"] ?? "id").stringValue
        removed = stored.items(under: "removed")
        order = stored.items(under: "order")
        edits = try stored.items(under: "edits").map { edit in
            guard let item = edit["identity"], let patch = edit["patch"] else { throw QueryEffect.unreadable }
            let place = integer(edit["place"]).map { (index: $0, count: integer(edit["count"]) ?? 0) }
            return Edit(item: item, patch: try JSONPatch(stored: patch), marks: edit["marks"], place: place)
        }
        insertions = try stored.items(under: "insertions").map { insertion in
            guard let item = insertion["item"] else { throw QueryEffect.unreadable }
            return Insertion(
                item: item, after: insertion.items(under: "after").first, isAtEnd: insertion["isAtEnd"] == true,
                copies: integer(insertion["copies"]) ?? 1, anchorCopy: integer(insertion["anchorCopy"]) ?? 1)
        }
    }

    var stored: JSONValue {
        let edits = edits.map { edit in
            var stored: JSONObject = ["identity": edit.item, "patch": edit.patch.stored]
            stored["marks"] = edit.marks
            stored["place"] = edit.place.map { .integer(Int64($0.index)) }
            stored["count"] = edit.place.map { .integer(Int64($0.count)) }
            return JSONValue.object(stored)
        }
        let insertions = insertions.map { insertion in
            var stored: JSONObject = ["item": insertion.item, "isAtEnd": .bool(insertion.isAtEnd)]
            stored["after"] = insertion.after.map { [$0] }
            stored["copies"] = insertion.copies > 1 ? .integer(Int64(insertion.copies)) : nil
            stored["anchorCopy"] = insertion.anchorCopy > 1 ? .integer(Int64(insertion.anchorCopy)) : nil
            return JSONValue.object(stored)
        }
        return [
            "key": key.map(JSONValue.string) ?? .null, "removed": .array(removed), "order": .array(order),
            "edits": .array(edits), "insertions": .array(insertions),
        ]
    }
}
