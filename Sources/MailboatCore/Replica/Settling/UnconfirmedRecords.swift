import Foundation

/// The rules for a new record whose create has an unknown outcome, so that the server may have it under another id.
///
/// Its create and the writes that depend on it are issues, but what the user wrote must not leave the screen. So the record
/// shows as those issues have it, and so do the new records that depend on it, until the create is retried, discarded, or
/// settled as a record that exists.
struct UnconfirmedRecords {
    /// A twin is recent, so only so many records are looked at.
    private static let maxCandidates = 500

    let transaction: StoreTransaction

    /// What shows of a record that has neither a server copy nor a queued write.
    func view(of record: RecordAddress) throws -> JSONObject? {
        guard try transaction.mayHaveRows(in: .issues), let create = try create(of: record) else { return nil }
        let merger = Merger(record.collection.declaration)
        return try transaction.issues.dependants(of: create.id).compactMap(\.body.change)
            .filter { try transaction.address(of: $0) == record }
            .reduce(create.body.change?.fields) { merger.applying($1, to: $0) }
    }

    /// Keeps an edit with the writes that wait for the record's create.
    func add(_ edit: Change, leaving snapshot: JSONObject, to record: RecordAddress) throws {
        guard let create = try create(of: record) else { return }
        var issue = StoredIssue(
            id: 0, kind: .rejected, reason: UndeliveredWrites.reason(dependingOn: create.id), cause: create.id,
            snapshot: snapshot, body: WriteBody(edit, at: transaction.options.clock.now))
        if let last = try transaction.issues.issues(about: record).last, last.cause == create.id,
            let earlier = last.body.change, earlier.kind == .patch
        {
            issue.id = last.id
            issue.body.change = Compaction(transaction: transaction).folding(edit, into: earlier)
        } else {
            issue.id = try transaction.writes.reserveID()
        }
        try transaction.issues.save(issue)
    }

    /// The user no longer wants the record. If the server has made it, it comes with a pull, and can be deleted then.
    func delete(_ record: RecordAddress) throws {
        if let create = try create(of: record) { try IssueRemedies(transaction).discard(create.id) }
    }

    /// Takes an issue's record off the screen so that it can be queued again, and returns the issue with the record's
    /// local-only values.
    func hiding(_ issue: StoredIssue) throws -> StoredIssue {
        guard let change = issue.body.change, change.kind == .create else { return issue }
        let record = try transaction.address(of: change)
        guard let row = try transaction.records(record.collection).row(record.key), row.isUnconfirmed else {
            return issue
        }
        var issue = issue
        let local = try StoredJSON.object(row.json).keeping(record.collection.localKeys)
        issue.snapshot = change.fields.merging(local)
        try transaction.records(record.collection).remove(row)
        return issue
    }

    /// The ids of the records that look like what a create would have made, newest first.
    func likelyTwins(of issue: StoredIssue) throws -> [JSONValue] {
        guard issue.kind == .unknown, let change = issue.body.changes.first(where: { $0.kind == .create }),
            case let collection = try transaction.collection(change.collection), collection.schema.ids == .server
        else { return [] }
        let schema = collection.schema
        let sent = change.parts.sent.fields.removing(collection.unsentKeys + [schema.idKey])
            .filtered { $1.stringValue.flatMap(OfflineFile.key(in:)) == nil }
        let rule = TwinRule(in: collection.name)
        return try transaction.records(collection).latestSynced(limit: Self.maxCandidates).compactMap { json in
            let fields = try StoredJSON.object(json)
            guard rule.matches(fields, sent: sent), let id = fields[schema.idKey] else { return nil }
            return try transaction.aliases.wasAssigned(id, in: collection) ? nil : id
        }
    }

    /// Makes the record of an issue's create the server's record `id`, and ends that issue. The caller retries the writes
    /// that depended on it.
    func settle(_ issue: StoredIssue, asExisting id: JSONValue) throws {
        let creates = issue.body.changes.filter { $0.kind == .create }
        guard creates.count == 1, case let old = try transaction.address(of: creates[0]),
            old.collection.schema.ids == .server, try transaction.provisionalIDs.isUnborn(old)
        else {
            throw MailboatError(
                .invalidState, "Write \(issue.id) does not make one record whose id the server assigns.")
        }
        let collection = old.collection
        let record = try transaction.aliases.resolve(id, in: collection)
        guard let copy = try transaction.records(collection).serverCopy(record.key) else {
            throw MailboatError(
                .notFound,
                "This device has no record of that id from the server in '\(collection.name)'. Sync or refresh it first."
            )
        }
        let (sent, rest) = creates[0].parts
        let fields = try copy.fields
        let new = RecordReference(record, id: fields[collection.schema.idKey] ?? id)
        try transaction.issues.remove(issue)
        try IDReplacement(transaction: transaction).replace(
            old, with: new, copy: copy, sentKeys: [], highestOldRow: nil)
        try transaction.subscriptions.adoptCreated(record, also: sent.scope)
        try keepDifferences(of: sent, madeAt: issue.body.madeAt, from: fields, at: new)
        if issue.body.action != nil {
            try transaction.history.record(
                .init(returned: [.init(collection: collection.name, fields: fields)]), of: issue.id)
        }
        guard let rest else { return }
        try RecordWriter(transaction, collection: collection.name).patch(
            new.id, seen: fields.keeping(rest.fields.keys), fields: rest.fields)
    }

    /// Lists the values of a create that the record which stands for it does not have. They need no attention.
    func keepDifferences(of create: Change, madeAt: Date, from fields: JSONObject, at existing: RecordReference) throws
    {
        let collection = existing.record.collection
        let unchecked = collection.unsentKeys + collection.writeOnlyKeys + [collection.schema.idKey]
        let lost = create.fields.removing(unchecked).filtered { key, value in
            !value.isBlank && !fields[key].isTidiedForm(of: value)
                && value.stringValue.flatMap(OfflineFile.key(in:)) == nil
        }
        guard !lost.isEmpty else { return }
        let edit = Change(
            kind: .patch, collection: collection.name, id: existing.id, seen: fields.keeping(lost.keys), fields: lost)
        try transaction.issues.save(
            StoredIssue(
                id: try transaction.writes.reserveID(), kind: .overridden,
                reason: "A record that the server already had stands for this new one, and may not have these values.",
                snapshot: fields.merging(lost), body: WriteBody(edit, at: madeAt)))
    }

    /// The issue of a record's create, if its outcome is unknown, or it depends on a create whose outcome is.
    private func create(of record: RecordAddress) throws -> StoredIssue? {
        guard let create = try transaction.issues.issues(about: record).last(where: { $0.body.change?.kind == .create })
        else { return nil }
        var visited = Set<Int64>()
        var next: StoredIssue? = create
        while let issue = next, visited.insert(issue.id).inserted, let change = issue.body.change {
            if issue.kind == .unknown, try transaction.collection(change.collection).schema.ids == .server {
                return change.kind == .create ? create : nil
            }
            next = try issue.cause.flatMap(transaction.issues.issue)
        }
        return nil
    }
}
