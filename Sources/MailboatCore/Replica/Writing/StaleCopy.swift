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
        in saved: JSONObject, current: JSONObject, raw: JSONObject, normalize: (JSONObject) throws -> JSONObject
    ) throws -> JSONObject {
        guard !entries.isEmpty else { return saved }
        let cleared = JSONObject(current.keys.map { ($0, JSONValue.null) })
        let leaves = ChangedLeaf.all(
            from: current,
            to: cleared.merging(saved).removing(record.collection.unsentKeys + [record.collection.schema.idKey]),
            merger: Merger(record.collection.declaration))
        let coding = record.collection.schema.coding
        let pasts = try entries.filter { entry in
            leaves.contains { entry.old[coding.spelling(of: $0.key, in: entry.old)] != nil }
        }
        .map { try normalize(raw.merging($0.old)) }

        var kept = saved
        var logged: [FieldConflict] = []
        for leaf in leaves where pasts.contains(where: { leaf.isNew(in: $0) && !leaf.isOld(in: $0) }) {
            if leaf.new.isTidiedForm(of: leaf.old) { continue }
            if try isSubstantial(leaf) && (leaves.count > 1 || isListed(leaf)) {
                kept.insert(leaf.old, at: leaf.path)
            } else {
                logged.append(
                    FieldConflict(
                        field: leaf.path.joined(separator: "."), base: leaf.new, mine: leaf.new, theirs: leaf.old))
            }
        }
        if !logged.isEmpty { try log(logged, id: raw[record.collection.schema.idKey]) }
        return kept
    }

    /// Lists the old values that were not put back, so that a retry can still set them.
    func listOverridden(_ fields: JSONObject, in view: JSONObject) throws {
        guard try !fields.isEmpty && !overridden().contains(where: { $0.isEquivalent(to: fields) }) else { return }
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
        [leaf.old, leaf.new].contains { value in
            guard let text = value?.stringValue else { return value?.arrayValue != nil }
            // Some scripts put no spaces between their words.
            let unspaced = text.lazy.filter { TokenizedText.Kind($0) == .unspacedLetter }
            return text.split(maxSplits: 1, whereSeparator: \.isWhitespace).count > 1
                || Array(unspaced.prefix(4)).count == 4
        }
    }

    /// The same stale copy may be saved again, and then differs in nothing else.
    private func isListed(_ leaf: ChangedLeaf) throws -> Bool {
        let issues = try transaction.issues.issues(about: record).filter { $0.reason == Self.reason }
        return issues.contains { issue in
            issue.snapshot.map { leaf.isNew(in: record.collection.declaration.normalize?($0) ?? $0) } ?? false
        }
    }

    private func overridden() throws -> [JSONObject] {
        try transaction.issues.issues(about: record).filter { $0.reason == Self.reason }.map(\.body.payload)
    }
}
