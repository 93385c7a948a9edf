/// Finds and rewrites the ids that writes and records hold of other records.
struct References {
    let transaction: StoreTransaction

    /// The records that a write refers to.
    func targets(of body: WriteBody) throws -> [RecordAddress] {
        var targets: [RecordAddress] = []
        if let action = body.action { targets += try self.targets(in: action.arguments, at: action.options.references) }
        for change in body.changes { targets += try self.targets(in: change.fields, at: paths(of: change)) }
        return targets
    }

    func targets(in fields: JSONObject, at paths: [String: String]) throws -> [RecordAddress] {
        var targets: [RecordAddress] = []
        _ = try mapping(fields, at: paths) { target in
            targets.append(target)
            return nil
        }
        return targets
    }

    func paths(of change: Change) throws -> [String: String] {
        try transaction.collection(change.collection).references(adding: change.references)
    }

    /// The write with every provisional id that the server has replaced brought up to date.
    func resolving(_ body: WriteBody) throws -> WriteBody {
        var body = try body.mappingChanges { change in
            let paths = try paths(of: change)
            let record = try transaction.address(of: change)
            change.seen = try resolving(change.seen, at: paths)
            change.fields = try resolving(change.fields, at: paths)
            guard let id = try transaction.aliases.assignedID(of: record) else { return }
            change.id = id
            if change.kind == .create { change.fields[record.collection.schema.idKey] = id }
        }
        if let action = body.action {
            body.action?.arguments = try resolving(action.arguments, at: action.options.references)
        }
        return body
    }

    func resolving(_ fields: JSONObject, at paths: [String: String]) throws -> JSONObject {
        try mapping(fields, at: paths, transaction.aliases.assignedID(of:))
    }

    /// Moves a reference out of a write that was queued before its target's create, into a patch that comes after.
    func deferReferences(to target: RecordAddress) throws {
        for var write in try transaction.writes.referencing(target) where write.frozen == nil {
            guard var change = write.body.change else { continue }
            let paths = try paths(of: change)
            var patch = change
            patch.kind = .patch
            for (key, value) in change.fields where try !targets(in: [key: value], at: paths).contains(target) {
                patch.fields[key] = nil
            }
            for (key, value) in patch.fields {
                change.fields[key] = try removing(target, from: [key: value], at: paths)[key].nonNull
            }
            patch.seen = change.seen.merging(change.fields).keeping(patch.fields.keys)
            change.seen = change.seen.keeping(change.fields.keys)
            try transaction.outbox.rewrite(&write, as: WriteBody(change, at: write.body.madeAt))

            // A later write to the same field has the last word, and no longer saw this value.
            let record = try transaction.address(of: change)
            try transaction.undelivered.rebase(followersOf: write.id, on: record, from: patch.fields, to: patch.seen)
            for later in try transaction.writes.changing(record) where later.id > write.id {
                guard let later = later.body.change else { continue }
                patch.fields = later.kind == .patch ? patch.fields.removing(later.fields.keys) : [:]
            }
            patch.seen = patch.seen.keeping(patch.fields.keys)
            if !patch.fields.isEmpty { try transaction.outbox.append(WriteBody(patch, at: write.body.madeAt)) }
        }
    }

    private func removing(_ target: RecordAddress, from fields: JSONObject, at paths: [String: String]) throws
        -> JSONObject
    {
        var fields = try mapping(fields, at: paths) { $0 == target ? .null : nil }
        for path in paths.keys.map(\.pathComponents) {
            if let ids = fields.value(at: path)?.arrayValue { fields.set(.array(ids.filter { !$0.isNull }), at: path) }
        }
        return fields
    }

    /// Replaces each id at `paths`, alone or in an array, for which `transform` gives another.
    private func mapping(
        _ fields: JSONObject, at paths: [String: String], _ transform: (RecordAddress) throws -> JSONValue?
    ) throws -> JSONObject {
        var fields = fields
        for (path, name) in paths.sorted(by: { $0.key < $1.key }) {
            guard let value = fields.value(at: path.pathComponents),
                let collection = try transaction.findCollection(name)
            else { continue }
            func mapped(_ id: JSONValue) throws -> JSONValue {
                try RecordKey(id, kind: collection.schema.idKind).flatMap {
                    try transform(RecordAddress(collection, $0))
                } ?? id
            }
            fields.set(
                try value.arrayValue.map { .array(try $0.map(mapped)) } ?? mapped(value), at: path.pathComponents)
        }
        return fields
    }
}
