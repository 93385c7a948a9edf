import Foundation

/// Turns queued writes that do not read back into issues, so that they stop nothing and are not forgotten.
struct DamagedWrites {
    let transaction: StoreTransaction

    /// Sets aside those that this transaction has met.
    func setAside() throws {
        while let id = transaction.damage.writes.min() {
            try setAside(id)
            transaction.damage.writes.remove(id)
        }
    }

    /// The issues of those that a read has met, which cannot set them aside.
    func issues() throws -> [SyncIssue] {
        try transaction.damage.writes.sorted().map {
            SyncIssue(.unreadable(id: $0, text: try transaction.writes.text(of: $0) ?? ""))
        }
    }

    /// Lists the values that a record shows although no write that is left explains them, and brings its view up to date.
    func listUnexplainedValues(of record: RecordAddress) throws {
        let records = transaction.records(record.collection)
        let shown = try records.row(record.key)?.view
        try transaction.views(record.collection).refresh(record.key)
        let view = try records.row(record.key)?.view
        guard !shown.map(JSONValue.object).isSame(as: view.map(JSONValue.object)) else { return }
        var issue = StoredIssue.unreadable(id: try transaction.writes.reserveID(), text: "")
        keep([Self.entry(for: record, showing: shown)], in: &issue)
        try transaction.issues.save(issue)
    }

    private func setAside(_ id: Int64) throws {
        let stored = try transaction.writes.text(of: id)
        let touched = try transaction.writeIndex.changes(by: id)
        // Another process may have dealt with it since it was met.
        guard stored != nil || !touched.isEmpty else { return }
        let text = stored ?? ""
        try transaction.writeIndex.removeAll(of: id)
        try transaction.writes.delete(id)
        try ActionNotes(transaction).removeAll(of: id)

        var issue = StoredIssue.unreadable(id: id, text: text)
        var entries: [JSONValue] = []
        for (collection, key, creates) in touched {
            let record = RecordAddress(try transaction.collection(id: collection), key)
            let records = transaction.records(record.collection)
            let shown = try records.row(key)?.view
            entries.append(Self.entry(for: record, showing: shown))
            if creates { try transaction.aliases.markUnborn(record) }
            try transaction.views(record.collection).refresh(key)
            // An action's effects are only guesses, and must never be sent as edits.
            guard touched.count == 1, text.contains(#""change":"#), !text.contains(#""action":"#), let shown,
                let change = try change(to: record, from: records.row(key)?.view, showing: shown)
            else { continue }
            issue.reason = "The write is damaged on disk. These are the values that it showed, and retrying sends them."
            issue.body = WriteBody(change, at: transaction.options.clock.now)
            issue.snapshot = shown
        }
        if issue.body.action != nil, !entries.isEmpty { keep(entries, in: &issue) }
        try transaction.issues.save(issue)
        try transaction.undelivered.refreshRecords(of: issue.body)
        transaction.changes.events.append(SyncEvent(.issueRaised, collection: issue.body.name, write: id))
    }

    /// Nothing says what such a write was, so it cannot be sent again, but what the user saw is kept.
    private func keep(_ entries: [JSONValue], in issue: inout StoredIssue) {
        issue.reason =
            "The write is damaged on disk. Its field 'records' has the records that it changed, as they were shown."
        issue.body.action?.arguments["records"] = .array(entries)
    }

    private static func entry(for record: RecordAddress, showing fields: JSONObject?) -> JSONValue {
        [
            "collection": .string(record.collection.name), "id": record.key.json,
            "fields": fields.map(JSONValue.object) ?? .null,
        ]
    }

    /// The record's row still had the write's effect, so the difference from the view without it is the write.
    private func change(to record: RecordAddress, from view: JSONObject?, showing shown: JSONObject) -> Change? {
        let collection = record.collection
        guard let view else { return .create(shown.removing(collection.localKeys), in: collection.schema) }
        let fields = shown.filtered { !view[$0].isSame(as: $1) }
        guard !fields.isEmpty else { return nil }
        return Change(
            kind: .patch, collection: collection.name, id: shown[collection.schema.idKey] ?? record.key.json,
            seen: view.keeping(fields.keys), fields: fields)
    }
}
