/// Finds the values that a backend's routes put in their paths. A backend sees no store, so they travel with each call.
struct PathValues {
    let sources: RecordSources

    private var transaction: StoreTransaction { sources.transaction }

    func adding(to request: ReadRequest, in collection: StoredCollection) throws -> ReadRequest {
        guard let paths = needs(of: collection)?.pathFields, !paths.isEmpty else { return request }
        var request = request
        for id in request.ids {
            let fields = try fields(of: RecordAddress(collection, collection.key(id)))
            request.pathValues[id] = try values(of: paths, in: fields, following: collection.references)
        }
        return request
    }

    func adding(to request: PullRequest) throws -> PullRequest {
        guard !request.parameters.isEmpty, let collection = try transaction.findCollection(request.collection),
            let needs = needs(of: collection)
        else { return request }
        var request = request
        request.pathValues = try values(of: needs.pathFields, in: request.parameters, following: collection.references)
        guard request.cursor != nil else { return request }
        let name = ScopeName(collection: collection.name, name: request.scope ?? "", parameters: request.parameters)
        let matched = try transaction.scopes.scope(name)?.progress.list.matchedParameters ?? []
        request.judgedParameters = request.parameters.keys.filter {
            collection.schema.field($0) != nil || matched.contains($0)
        }
        return request
    }

    /// A record is found under the values that the server has, even if the write changes them.
    func values(of paths: [String], for write: QueuedWrite) throws -> JSONObject {
        guard !paths.isEmpty else { return [:] }
        guard let change = write.body.change else {
            return try values(
                of: paths, in: write.body.payload, following: write.body.action?.options.references ?? [:])
        }
        let record = try transaction.address(of: change)
        let stored = try transaction.records(record.collection).serverCopy(record.key)?.fields
        let fields = change.seen.merging(change.fields).merging(change.kind == .create ? [:] : stored ?? [:])
        return try values(of: paths, in: fields, following: record.collection.references)
    }

    /// The collections whose records give a collection's paths their values.
    func parents(of collection: StoredCollection) -> [String] { parentFields(of: collection).map(\.value) }

    /// The records that a record's path is made from, and those that theirs are.
    func holders(of record: RecordAddress) throws -> [RecordAddress] {
        var found = [record]
        var index = 0
        while index < found.count {
            let child = found[index]
            index += 1
            for (field, name) in parentFields(of: child.collection) {
                guard let holder = try target(of: fields(of: child)[path: field], in: name), !found.contains(holder)
                else {
                    continue
                }
                found.append(holder)
            }
        }
        return Array(found.dropFirst())
    }

    /// Whether a record has no path, because one that it is made from has left the device.
    func isOrphan(_ record: RecordAddress) throws -> Bool {
        try holders(of: record).contains {
            try transaction.records($0.collection).row($0.key) == nil && !transaction.provisionalIDs.isUnborn($0)
        }
    }

    /// The parameter of a scope that names a record which its path is made from, and which the device lacks.
    func missingParent(of scope: Scope) throws -> String? {
        guard !scope.parameters.isEmpty else { return nil }
        return try parentFields(of: scope.collection).first { field, name in
            try target(of: scope.parameters[field], in: name).map {
                try transaction.records($0.collection).row($0.key) == nil
            }
                ?? false
        }?.key
    }

    private func parentFields(of collection: StoredCollection) -> [(key: String, value: String)] {
        guard !collection.references.isEmpty, let paths = needs(of: collection)?.pathFields else { return [] }
        return collection.references.filter { field, _ in paths.contains { $0.hasPrefix(field + ".") } }.sorted(by: <)
    }

    private func target(of id: JSONValue?, in name: String) throws -> RecordAddress? {
        guard let collection = try transaction.findCollection(name),
            RecordKey(id, kind: collection.schema.idKind) != nil
        else { return nil }
        return try transaction.aliases.resolve(id, in: collection)
    }

    /// Drops the notes that ask for a read which cannot be addressed. Their scopes are listed afresh instead. A write to a
    /// record that has no path can no longer be checked, so its success counts.
    func dropUnaddressableNotes() throws {
        for entry in try transaction.receipts.waiting() where try isOrphan(entry.record) {
            try transaction.receiptKeeper.endUnproved(of: entry.record)
        }
        for note in try transaction.rereads.all() {
            let collection = note.record.collection
            guard let paths = needs(of: collection)?.readFields, !paths.isEmpty,
                try values(of: paths, in: fields(of: note.record), following: collection.references).count < paths.count
            else { continue }
            for var scope in try transaction.rereads.remove(note.record) {
                scope.progress.hasGaps = true
                try transaction.scopes.save(scope)
            }
        }
    }

    private func needs(of collection: StoredCollection) -> RouteNeeds? {
        sources.backend.traits(of: .update, in: collection.name).needs
    }

    /// What the device knows of a record, also just after it was deleted.
    private func fields(of record: RecordAddress) throws -> JSONObject {
        if let row = try transaction.records(record.collection).row(record.key) {
            return try StoredJSON.object(row.json).merging(StoredJSON.object(row.server ?? row.json))
        }
        return try transaction.receipts.receipts(for: record).last?.change.seen ?? [:]
    }

    private func values(of paths: [String], in fields: JSONObject, following references: [String: String]) throws
        -> JSONObject
    {
        var values = JSONObject()
        for path in paths { values[path] = try value(at: path, in: fields, following: references) }
        return values
    }

    private func value(at path: String, in fields: JSONObject, following references: [String: String]) throws
        -> JSONValue?
    {
        if let value = fields[path: path].nonNull { return value }
        guard let (field, name) = references.first(where: { path.hasPrefix($0.key + ".") }),
            let target = try target(of: fields[path: field], in: name)
        else { return nil }
        return try value(
            at: String(path.dropFirst(field.count + 1)), in: self.fields(of: target),
            following: target.collection.references)
    }
}
