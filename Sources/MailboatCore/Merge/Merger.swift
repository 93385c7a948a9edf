/// Three-way merging of a change into a record, field by field and into nested objects.
package struct Merger {
    let declaration: Declaration
    private var addsCounters = true

    package init(_ declaration: Declaration) { self.declaration = declaration }

    func suited(to change: Change) -> Merger {
        var merger = self
        merger.addsCounters = change.rival?.lacksBase != true
        return merger
    }

    /// The record as the user sees it with `change` applied: where no rule decides, their own value shows.
    func applying(_ change: Change, to record: JSONObject?) -> JSONObject? {
        guard change.kind != .delete else { return nil }
        guard let record else { return change.kind == .create ? change.fields : nil }
        return suited(to: change).merge(seen: change.seen, fields: change.fields, into: record) { $0.mine }
    }

    /// The record with a patch taken out again.
    func undoing(_ change: Change, in record: JSONObject) -> JSONObject {
        // A counter that was absent stood at zero. Clearing it would also take out what others have added.
        let undo = JSONObject(
            change.fields.keys.map { key in
                (key, change.seen[key].nonNull ?? (declaration.schema.field(key)?.rule == .counter ? 0 : .null))
            })
        return merge(seen: change.fields, fields: undo, into: record) { $0.mine }
    }

    /// `theirs` with the fields merged in. `choose` settles each field that both sides changed and no rule decides.
    package func merge(
        seen: JSONObject, fields: JSONObject, into theirs: JSONObject, choose: (FieldConflict) -> JSONValue?
    ) -> JSONObject {
        var merged = theirs
        for (key, mine) in fields where key != declaration.schema.idKey || theirs[key] == nil {
            let value = merge(key, base: seen[key], mine: mine, theirs: theirs[key], choose: choose)
            if !value.isSame(as: theirs[key]) { merged[key] = value ?? .null }
        }
        return merged
    }

    /// What stands between a change and the server's record, if anything does.
    func conflict(of change: Change, with theirs: JSONObject?) -> Conflict? {
        guard let theirs else { return nil }
        // What only the server writes, such as a timestamp, is nobody's work.
        let ignored = declaration.schema.keys(withAccess: .serverOnly) + [declaration.schema.idKey]
        var fields: [FieldConflict] = []
        guard change.kind == .delete else {
            let changed = change.fields.removing(ignored)
            let mine = suited(to: change).merge(seen: change.seen, fields: changed, into: theirs) { field in
                fields.append(field)
                return field.mine
            }
            let hasNoBase = change.kind == .create || (change.rival != nil && change.seen.isEmpty)
            let base = hasNoBase ? nil : theirs.removing(change.fields.keys).merging(change.seen)
            return fields.isEmpty ? nil : Conflict(base: base, mine: mine, theirs: theirs, fields: fields)
        }
        for key in theirs.merging(change.seen).removing(ignored).keys
        where !isUnchanged(key, from: change.seen[key], to: theirs[key]) {
            fields.append(FieldConflict(field: key, base: change.seen[key], mine: nil, theirs: theirs[key]))
        }
        return fields.isEmpty ? nil : Conflict(base: change.seen, mine: nil, theirs: theirs, fields: fields)
    }

    func isUnchanged(_ path: String, from old: JSONValue?, to new: JSONValue?) -> Bool {
        old.isEquivalent(to: new)
            || (declaration.schema.field(path)?.rule == .set && FieldRules.haveSameMembers(old, new))
    }

    /// Whether applying the change twice would differ from applying it once.
    func changesCounter(_ change: Change) -> Bool {
        change.kind != .delete
            && declaration.schema.fields.contains { field in
                guard field.rule == .counter, let value = change.fields.value(at: field.components).nonNull else {
                    return false
                }
                return value != change.seen.value(at: field.components).nonNull ?? 0
            }
    }

    private func merge(
        _ path: String, base: JSONValue?, mine: JSONValue?, theirs: JSONValue?, choose: (FieldConflict) -> JSONValue?
    ) -> JSONValue? {
        if mine.isSame(as: base) { return theirs }
        if isUnchanged(path, from: base, to: theirs) { return mine }
        let rule = declaration.schema.field(path)?.rule.flatMap { $0 == .counter && !addsCounters ? nil : $0 }
        // Before the test for equal changes, since equal changes to a counter both count, nested ones too.
        if rule == .counter, let sum = FieldRules.merge(.counter, base: base, mine: mine, theirs: theirs) { return sum }
        if rule == nil, let mine = mine?.objectValue, var merged = theirs?.objectValue {
            let base = base?.objectValue ?? [:]
            for key in base.merging(mine).keys {
                merged[key] = merge(
                    "\(path).\(key)", base: base[key], mine: mine[key], theirs: merged[key], choose: choose)
            }
            return .object(merged)
        }
        if isUnchanged(path, from: mine, to: theirs) { return theirs }
        if let rule, let merged = FieldRules.merge(rule, base: base, mine: mine, theirs: theirs) { return merged }
        if let merged = declaration.fieldMerges[path]?(base.nonNull, mine ?? .null, theirs ?? .null) { return merged }
        return choose(FieldConflict(field: path, base: base, mine: mine, theirs: theirs))
    }
}
