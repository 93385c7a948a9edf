import MailboatCore

/// The difference between two values, in a form that can be laid over a third. Applying it to a value that already
/// has the change adds nothing, since a refetch may or may not include a queued action.
indirect enum JSONPatch: Sendable {
    /// What the model's types say of the value before the change and after it.
    struct Outlines {
        var old = Outline()
        var new = Outline()

        subscript(key: String) -> Outlines { Outlines(old: old[key], new: new[key]) }
    }

    case replace(JSONValue)
    case object(changed: [String: JSONPatch], removed: [String])
    /// For an array whose items can be told apart.
    case list(ListPatch)
    /// For any other array of unchanged length.
    case positions([JSONPatch?])
    /// For one thing, which is known by its id under `key`, or else by its whole value. A refetch may put another in
    /// its place, and that one must stay as it is.
    case only(JSONValue, key: String?, JSONPatch)

    /// Nil if the values are equal.
    init?(from old: JSONValue, to new: JSONValue, outlines: Outlines = Outlines()) {
        guard old != new else { return nil }
        switch (old, new) {
        case (.object(let before), .object(let after)):
            let known = outlines.new.identityKeys.filter(outlines.old.identityKeys.contains)
            let matcher = ListMatcher(for: [[old], [new]], known: known)
            guard let key = matcher.key else {
                self = Self.isOtherCase(before, after) ? .replace(new) : Self.members(from: before, to: after, outlines)
                return
            }
            let isSame = matcher.identity(of: old) == matcher.identity(of: new)
            self =
                isSame ? .only(old.stub(key), key: key, Self.members(from: before, to: after, outlines)) : .replace(new)
        case (.array(let before), .array(let after)):
            if let list = ListPatch(from: before, to: after, outlines: outlines) {
                self = .list(list)
            } else if before.count == after.count {
                self = .positions(
                    zip(before, after).map { old, new in
                        Self(from: old, to: new).map { old.isStructure ? .only(old, key: nil, $0) : $0 }
                    })
            } else {
                self = .replace(new)
            }
        default:
            self = .replace(new)
        }
    }

    /// The members of two versions of one object that differ.
    static func members(from old: JSONObject, to new: JSONObject, _ outlines: Outlines) -> JSONPatch {
        var changed: [String: JSONPatch] = [:]
        for (key, value) in new {
            if let before = old[key] {
                changed[key] = Self(from: before, to: value, outlines: outlines[key])
            } else {
                changed[key] = .replace(value)
            }
        }
        return .object(changed: changed, removed: old.keys.filter { new[$0] == nil })
    }

    /// Whether it does nothing but add items to lists, and needs no model to tell it which item is which.
    var onlyInserts: Bool {
        switch self {
        case .object(let changed, let removed): removed.isEmpty && changed.values.allSatisfy(\.onlyInserts)
        case .list(let list): list.onlyInserts
        case .only(_, _, let patch): patch.onlyInserts
        case .replace, .positions: false
        }
    }

    /// The identities of the items that it adds to lists, at any depth.
    var insertedIdentities: [JSONValue] {
        switch self {
        case .object(let changed, _): changed.sorted { $0.key < $1.key }.flatMap(\.value.insertedIdentities)
        case .list(let list): list.insertedIdentities
        case .positions(let patches): patches.flatMap { $0?.insertedIdentities ?? [] }
        case .only(_, _, let patch): patch.insertedIdentities
        case .replace: []
        }
    }

    /// A part of `value` that no longer has the shape which the patch is for stays as it is.
    func applied(to value: JSONValue) -> JSONValue {
        switch (self, value) {
        case (.replace(let new), _):
            return new
        case (.object(let changed, let removed), .object(var object)):
            for key in removed { object[key] = nil }
            for (key, patch) in changed.sorted(by: { $0.key < $1.key }) {
                if case .replace(let new) = patch {
                    object[key] = new
                } else {
                    object[key] = object[key].map(patch.applied)
                }
            }
            return .object(object)
        case (.list(let list), .array(let items)):
            return .array(list.applied(to: items))
        case (.positions(let patches), .array(let items)) where patches.count == items.count:
            return .array(zip(patches, items).map { $0?.applied(to: $1) ?? $1 })
        case (.only(let thing, let key, let patch), _) where value.isSame(as: thing, by: key):
            return patch.applied(to: value)
        default:
            return value
        }
    }

    /// A server's answer without the items that may be its own versions of those which the patch inserts.
    func removingTwins(from answer: JSONValue, shown: JSONValue?) -> JSONValue {
        switch (self, answer) {
        case (.object(let changed, _), .object(var object)):
            for (key, patch) in changed {
                object[key] = object[key].map { patch.removingTwins(from: $0, shown: shown?[key]) }
            }
            return .object(object)
        case (.list(let list), .array(let items)):
            return .array(list.removingTwins(from: items, shown: shown?.arrayValue ?? []))
        case (.positions(let patches), .array(let items)) where patches.count == items.count:
            return .array(
                items.indices.map { place in
                    patches[place]?.removingTwins(from: items[place], shown: shown?.arrayValue?.dropFirst(place).first)
                        ?? items[place]
                })
        case (.only(let thing, let key, let patch), _) where answer.isSame(as: thing, by: key):
            return patch.removingTwins(from: answer, shown: shown)
        default:
            return answer
        }
    }

    /// Transforms every value in the patch. `transform` also gets the name of the field that the value is in.
    func mappingValues(field: String, _ transform: (JSONValue, String) throws -> JSONValue) throws -> JSONPatch {
        switch self {
        case .replace(let value):
            return .replace(try transform(value, field))
        case .object(var changed, let removed):
            for (key, patch) in changed { changed[key] = try patch.mappingValues(field: key, transform) }
            return .object(changed: changed, removed: removed)
        case .list(let list):
            return .list(try list.mappingValues(field: field, transform))
        case .positions(let patches):
            return .positions(try patches.map { try $0?.mappingValues(field: field, transform) })
        case .only(let thing, let key, let patch):
            return .only(try transform(thing, field), key: key, try patch.mappingValues(field: field, transform))
        }
    }

    /// Swift writes an enum as an object whose one key is the case. Laid over a third case, a change of members would
    /// leave two.
    private static func isOtherCase(_ old: JSONObject, _ new: JSONObject) -> Bool {
        old.count == 1 && new.count == 1 && old.keys != new.keys && old[0].value.objectValue != nil
            && new[0].value.objectValue != nil
    }
}

// The stored form. It is made by hand because a patch has eight levels for each level of a tree of comments, and
// Codable stops at 256. Queued actions outlive a release, so what was once written must always be read.
extension JSONPatch {
    init(stored: JSONValue) throws {
        if let value = stored["replace"]?["_0"] {
            self = .replace(value)
        } else if let object = stored["object"], let members = object["changed"]?.objectValue {
            var changed: [String: JSONPatch] = [:]
            for (key, patch) in members { changed[key] = try JSONPatch(stored: patch) }
            self = .object(changed: changed, removed: object.items(under: "removed").compactMap(\.stringValue))
        } else if let list = stored["list"]?["_0"] {
            self = .list(try ListPatch(stored: list))
        } else if let patches = stored["positions"]?["_0"]?.arrayValue {
            self = .positions(try patches.map { $0.isNull ? nil : try JSONPatch(stored: $0) })
        } else if let thing = stored["only"], let patch = stored["patch"] {
            self = .only(thing, key: stored["key"]?.stringValue, try JSONPatch(stored: patch))
        } else {
            throw QueryEffect.unreadable
        }
    }

    var stored: JSONValue {
        switch self {
        case .replace(let value):
            return ["replace": ["_0": value]]
        case .object(let changed, let removed):
            let members = JSONObject(changed.sorted { $0.key < $1.key }.map { ($0.key, $0.value.stored) })
            return ["object": ["changed": .object(members), "removed": .array(removed.map(JSONValue.string))]]
        case .list(let list):
            return ["list": ["_0": list.stored]]
        case .positions(let patches):
            return ["positions": ["_0": .array(patches.map { $0?.stored ?? .null })]]
        case .only(let thing, let key, let patch):
            return ["only": thing, "key": key.map(JSONValue.string) ?? .null, "patch": patch.stored]
        }
    }
}

extension JSONValue {
    var isStructure: Bool { objectValue != nil || arrayValue != nil }

    /// As much of an item as tells it from others: an object with only its id, or without a key, all of it.
    func stub(_ key: String?) -> JSONValue {
        guard let key, let id = self[key] else { return self }
        return .object([key: id])
    }

    func items(under key: String) -> [JSONValue] { self[key]?.arrayValue ?? [] }

    fileprivate func isSame(as other: JSONValue, by key: String?) -> Bool {
        let matcher = ListMatcher(key: key)
        return matcher.identity(of: self) == matcher.identity(of: other)
    }
}
