/// A model's JSON, with what its types say of it.
struct EncodedRecord {
    var fields: JSONObject
    var outline = Outline()

    /// The values that the model holds as files.
    var files: [JSONValue] {
        var files: [JSONValue] = []
        _ = outline.replacingFiles(in: .object(fields)) { value, _ in
            files.append(value)
            return value
        }
        return files
    }
}

/// Lays the difference between two encodings of a model over the raw JSON.
///
/// Decoding and encoding again is lossy: it drops keys, fills in defaults, rounds numbers and respells dates. Both
/// encodings have those losses, so their difference has none, and whatever the user did not touch stays as the server
/// wrote it.
struct ModelDiff {
    /// One place in one of the two encodings.
    private struct Part {
        let value: JSONValue?
        let outline: Outline

        subscript(key: String) -> Part { Part(value: value?[key], outline: outline[key]) }
    }

    /// Searching for each of more items than this would take too long, so they are paired in order.
    private static let maxSearchedItems = 500

    let schema: CollectionSchema

    /// The top-level fields that differ, each whole. A cleared one is null.
    func fields(from old: EncodedRecord, to new: EncodedRecord, over raw: JSONObject) -> JSONObject {
        let before = Part(value: .object(old.fields), outline: old.outline)
        let after = Part(value: .object(new.fields), outline: new.outline)
        let changes = members(at: nil, from: before, to: after, over: raw)
        return JSONObject(changes.filter { $0.key != schema.idKey }.map { ($0.key, $0.value ?? .null) })
    }

    /// The members that differ, under the keys that the raw object has for them.
    private func members(at path: String?, from old: Part, to new: Part, over raw: JSONObject) -> [(
        key: String, value: JSONValue?
    )] {
        (old.value?.objectValue ?? [:]).merging(new.value?.objectValue ?? [:]).keys.compactMap { key in
            let path = path.map { "\($0).\(key)" } ?? key
            guard differs(path, old.value?[key], new.value?[key]) else { return nil }
            let rawKey = schema.coding.spelling(of: key, in: raw)
            return (rawKey, overlay(path, from: old[key], to: new[key], over: raw[rawKey]))
        }
    }

    private func differs(_ path: String, _ old: JSONValue?, _ new: JSONValue?) -> Bool {
        !old.isSame(as: new) && !(schema.field(path)?.rule == .set && FieldRules.haveSameMembers(old, new))
    }

    private func overlay(_ path: String, from old: Part, to new: Part, over raw: JSONValue?) -> JSONValue? {
        switch (old.value, new.value, raw) {
        case (.object, .object, .object(let raw)) where isSameThing(old, new):
            let changes = members(at: path, from: old, to: new, over: raw)
            let kept = raw.removing(changes.filter { $0.value == nil }.map(\.key))
            return .object(kept.merging(JSONObject(changes.compactMap { key, value in value.map { (key, $0) } })))
        case (.array, .array, .array(let raw)) where new.outline.kind == .plain || new.outline.kind == .set:
            return .array(overlayItems(path, from: old, to: new, over: raw))
        case (_, let date?, .string(let example))
        where new.outline.kind == .date && schema.coding.fieldDates?[path] == nil:
            let text = schema.coding.microseconds(ofDate: date).flatMap {
                ISO8601.text(microseconds: $0, like: example)
            }
            return text.map(JSONValue.string) ?? date
        default:
            return new.value
        }
    }

    /// Another case of an enum, or an object with another id, must not inherit the keys that the model lacks.
    private func isSameThing(_ old: Part, _ new: Part) -> Bool {
        guard old.outline.kind == new.outline.kind, new.outline.kind != .file, let before = old.value,
            let after = new.value
        else { return false }
        let known = new.outline.identityKeys.filter(old.outline.identityKeys.contains)
        let matcher = ListMatcher(for: [[before], [after]], known: known)
        return matcher.key == nil || matcher.identity(of: before) == matcher.identity(of: after)
    }

    private func overlayItems(_ path: String, from old: Part, to new: Part, over raw: [JSONValue]) -> [JSONValue] {
        let before = old.value?.arrayValue ?? []
        let after = new.value?.arrayValue ?? []
        let matcher = ListMatcher(for: [before, after], known: ListMatcher.identityKeys(in: old.outline, new.outline))
        let sources = matcher.sources(of: after, in: before, isEdit: ListMatcher.looksLikeEdit)
        let origins = origins(of: before, in: raw, key: matcher.key)
        var items = after.indices.map { index -> (origin: Int?, value: JSONValue) in
            guard let source = sources[index], let origin = origins[source] else {
                return (
                    nil, datesInForm(of: raw.last, "\(path).*", Part(value: after[index], outline: new.outline[index]))
                )
            }
            guard before[source] != after[index] else { return (origin, raw[origin]) }
            let edited = overlay(
                "\(path).*", from: Part(value: before[source], outline: old.outline[source]),
                to: Part(value: after[index], outline: new.outline[index]), over: raw[origin])
            return (origin, edited ?? after[index])
        }
        // A set has no order of its own, so it keeps the server's.
        if new.outline.kind == .set { items.sort { $0.origin ?? .max < $1.origin ?? .max } }
        // An item that the model passed over stays behind the one that it followed.
        let shown = Set(origins)
        for hidden in raw.indices where !shown.contains(hidden) {
            let isRepeat = new.outline.kind == .set && raw[..<hidden].contains(raw[hidden])
            let previous = items.lastIndex { $0.origin ?? .max < hidden }
            if !isRepeat { items.insert((hidden, raw[hidden]), at: previous.map { $0 + 1 } ?? 0) }
        }
        return items.map(\.value)
    }

    /// A new item writes its dates as another item of its list has them.
    private func datesInForm(of example: JSONValue?, _ path: String, _ new: Part) -> JSONValue {
        if new.outline.kind == .date { return overlay(path, from: new, to: new, over: example) ?? .null }
        guard let object = new.value?.objectValue else { return new.value ?? .null }
        return .object(JSONObject(object.keys.map { ($0, datesInForm(of: example?[$0], "\(path).\($0)", new[$0])) }))
    }

    /// For each of the model's items, the position of the raw one that it was decoded from. A model may sort its items,
    /// pass over some, or read them as something else.
    private func origins(of items: [JSONValue], in raw: [JSONValue], key: String?) -> [Int?] {
        var origins = ListMatcher(key: key).sources(of: items, in: raw) { _, _ in false }
        var free = Set(raw.indices).subtracting(origins.compactMap(\.self))
        for index in items.indices where origins[index] == nil && free.contains(index) {
            if Self.isEncoding(items[index], of: raw[index]) { origins[index] = free.remove(index) }
        }
        var rest = free.sorted()
        for index in items.indices where origins[index] == nil && rest.count <= Self.maxSearchedItems {
            origins[index] = rest.firstIndex { Self.isEncoding(items[index], of: raw[$0]) }.map { rest.remove(at: $0) }
        }
        for (index, origin) in zip(items.indices.filter { origins[$0] == nil }, rest) { origins[index] = origin }
        return origins
    }

    private static func isEncoding(_ model: JSONValue, of raw: JSONValue) -> Bool {
        switch (model, raw) {
        case (.object(let model), .object(let raw)):
            model.allSatisfy { key, value in raw[key].nonNull.map { isEncoding(value, of: $0) } ?? true }
        case (.array, .array):
            true
        case (.number, .number):
            // The model may hold it in a `Float`.
            model.doubleValue.map(Float.init) == raw.doubleValue.map(Float.init)
        default:
            Optional(model).isEquivalent(to: raw)
        }
    }
}
