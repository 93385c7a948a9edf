/// Protects newer values from a copy of a record that the app loaded before they arrived.
///
/// A plain `save` does not say what its record was loaded from. But if it sets a field to the very value that a pull has
/// lately replaced, the app probably never saw that pull. For a list or a text of several words that is all but sure, so
/// the newer value stays. A small value may well be meant, as when a box is unticked, so it is applied and logged.
struct StaleCopy {
    private static let reason = "The saved copy was older than a change from the server, so the newer value was kept."

    private let transaction: StoreTransaction
    private let record: RecordAddress
    private let entries: [ReplacedTable.Entry]

    init(of id: JSONValue, writer: RecordWriter) throws {
        transaction = writer.transaction
        record = try transaction.aliases.resolve(id, in: writer.collection)
        entries = try transaction.replaced.entries(for: record)
    }

    /// What the user saw, with whatever the server has since made of this device's own writes. That is nobody else's
    /// change, so an edit from the earlier value must not conflict with it.
    func advancing(_ seen: JSONObject, by change: Change) -> JSONObject {
        let merger = Merger(record.collection.declaration).suited(to: change)
        var seen = seen
        for echo in entries.reversed() where echo.cause == .echo {
            for (key, old) in echo.old where change.fields[key] != nil && seen[key].isEquivalent(to: old) {
                if !merger.appliesOnlyDifference(to: key, from: old, to: echo.new[key]) { seen[key] = echo.new[key] }
            }
        }
        return seen
    }

    /// The saved record with the newer values that it must not undo.
    ///
    /// - Parameters:
    ///   - saved: The record that the app saves, as its type encodes it.
    ///   - current: The stored record in the same form.
    ///   - raw: The stored record as it is.
    ///   - normalize: Gives a raw record that form.
    func keepingNewerValues(
        in saved: EncodedRecord, current: JSONObject, raw: JSONObject, normalize: (JSONObject) throws -> JSONObject
    ) throws -> JSONObject {
        guard !entries.isEmpty else { return saved.fields }
        let schema = record.collection.schema
        let cleared = JSONObject(current.keys.map { ($0, JSONValue.null) })
        // A stamp changes with every save, so it says nothing about the copy.
        let leaves = ChangedLeaf.all(
            from: current, to: cleared.merging(saved.fields).removing(record.collection.unsentKeys + [schema.idKey]),
            merger: Merger(record.collection.declaration)
        ).filter { !Merger.isStamp($0.key) }
        let pasts = try entries.filter { entry in
            leaves.contains { entry.old[schema.coding.spelling(of: $0.key, in: entry.old)] != nil }
        }
        .map { try normalize(raw.merging($0.old)) }

        var kept = saved.fields
        var logged: [FieldConflict] = []
        for leaf in leaves where !leaf.new.isTidiedForm(of: leaf.old) {
            let others = pasts.filter { !leaf.isOld(in: $0) }
            guard others.contains(where: leaf.isNew(in:)) else {
                if let merged = others.lazy.compactMap({ merging(leaf, editedFrom: $0, saved.outline) }).first {
                    kept.insert(merged, at: leaf.path)
                }
                continue
            }
            if try isSubstantial(leaf) && (leaves.count > 1 || isListed(saved.fields, normalize)) {
                kept.insert(leaf.old, at: leaf.path)
            } else {
                logged.append(
                    FieldConflict(
                        field: leaf.path.joined(separator: "."), base: leaf.new, mine: leaf.new, theirs: leaf.old))
            }
        }
        if !logged.isEmpty { try log(logged, id: raw[schema.idKey]) }
        return kept
    }

    /// A list or a text that has none of the changes since `past`, and some of its own, was edited in a copy from then.
    /// Returns it with both, or nil if it is no such value or the two contradict each other.
    private func merging(_ leaf: ChangedLeaf, editedFrom past: JSONObject, _ outline: Outline) -> JSONValue? {
        guard leaf.new?.arrayValue != nil || leaf.new?.stringValue != nil else { return nil }
        let change = Change(
            kind: .patch, collection: record.collection.name, id: .null, shape: Shape(of: [leaf.key], in: [outline]))
        let merger = Merger(record.collection.declaration).suited(to: change)
        func merge(base: JSONValue?, mine: JSONValue?, theirs: JSONValue?) -> JSONValue? {
            let records = [base, mine, theirs].map { value in
                var record = JSONObject()
                record.insert(value, at: leaf.path)
                return record
            }
            var hasClash = false
            let merged = merger.merge(seen: records[0], fields: records[1], into: records[2]) { clash in
                hasClash = true
                return clash.mine
            }
            return hasClash ? nil : merged.value(at: leaf.path)
        }
        let earlier = past.value(at: leaf.path)
        guard earlier.nonNull != nil, merge(base: leaf.old, mine: earlier, theirs: leaf.new) == leaf.new else {
            return nil
        }
        return merge(base: earlier, mine: leaf.new, theirs: leaf.old)
    }

    /// Lists the old values that were not put back, so that a retry can still set them.
    func listOverridden(_ fields: JSONObject, in view: JSONObject) throws {
        guard try !fields.isEmpty && !overridden().contains(where: { $0.body.payload.isEquivalent(to: fields) }) else {
            return
        }
        let change = Change(
            kind: .patch, collection: record.collection.name,
            id: view[record.collection.schema.idKey] ?? record.key.json,
            seen: view.keeping(fields.keys), fields: fields)
        try transaction.issues.save(
            StoredIssue(
                id: transaction.writes.reserveID(), kind: .overridden, reason: Self.reason,
                snapshot: view.merging(fields),
                body: WriteBody(change, at: transaction.options.clock.now)))
    }

    func log(_ fields: [FieldConflict], id: JSONValue?) throws {
        try transaction.history.record(
            OverwrittenValues(
                collection: record.collection.name, recordID: id ?? record.key.json, fields: fields,
                date: transaction.options.clock.now))
    }

    private func isSubstantial(_ leaf: ChangedLeaf) -> Bool {
        // One step back is how a like is taken back.
        if record.collection.schema.field(leaf.path.joined(separator: "."))?.rule == .counter {
            return abs((leaf.old?.doubleValue ?? 0) - (leaf.new?.doubleValue ?? 0)) > 1
        }
        return [leaf.old, leaf.new].contains { value in
            guard let text = value?.stringValue else { return value?.arrayValue != nil }
            // Some scripts put no spaces between their words.
            let unspaced = text.lazy.filter { TokenizedText.Kind($0) == .unspacedLetter }
            return text.split(maxSplits: 1, whereSeparator: \.isWhitespace).count > 1
                || Array(unspaced.prefix(4)).count == 4
        }
    }

    /// The same stale copy may be saved again, and then differs in nothing else.
    private func isListed(_ saved: JSONObject, _ normalize: (JSONObject) throws -> JSONObject) throws -> Bool {
        let ignored =
            record.collection.unsentKeys + [record.collection.schema.idKey] + saved.keys.filter(Merger.isStamp)
        return try overridden().compactMap(\.snapshot).contains {
            try normalize($0).removing(ignored).isEquivalent(to: saved.removing(ignored))
        }
    }

    private func overridden() throws -> [StoredIssue] {
        try transaction.issues.issues(about: record).filter { $0.kind == .overridden }
    }
}
