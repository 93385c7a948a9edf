import MailboatCore

extension OptimisticEffects {
    /// Changes a cached query for as long as the action is queued, and after its delivery until the query is refetched.
    ///
    ///     try effects.update(["feed"], as: [Post].self) { $0.insert(post, at: 0) }
    ///
    /// What `edit` changed is stored with the action and laid over whatever is cached, so it survives a restart and a
    /// refetch, and is undone if the action is refused. Items of an array are told apart by their identity, under
    /// whatever key it is.
    ///
    /// - Parameters:
    ///   - key: The query's key.
    ///   - type: The query's value.
    ///   - initial: What to start from if nothing is cached. Without it, there is then nothing to show.
    ///   - references: The fields, at any depth, that hold ids of 32 bits, each with the ids' collection. Any other
    ///     provisional id is found without it, and replaced once the server has assigned its own.
    ///   - edit: Makes the change.
    public mutating func update<Value: Codable & Sendable>(
        _ key: QueryKey, as type: Value.Type, default initial: Value? = nil, references: [String: String] = [:],
        _ edit: (inout Value) throws -> Void
    ) throws {
        for name in references.values.sorted() { _ = try transaction.collection(name) }
        let snapshot = try QuerySnapshot(key, in: transaction)
        let own = try (notes ?? []).map { try QueryEffect(stored: $0.value) }.filter { $0.key == snapshot.key.parts }
        let shown = try ShownValue<Value>(in: snapshot, after: own)
        let start = try shown ?? initial.map(ShownValue.init(default:))

        // Kept when it changes nothing too, so that delivering the action still makes the query stale.
        var effect = QueryEffect(
            key: snapshot.key.parts, initial: shown == nil ? start?.json : nil, references: references)
        effect.patch = try start?.patch(by: edit, notingIn: EffectMemory.shared(by: transaction))
        // It may be about an item that an earlier effect added, and must then follow that item's id.
        for earlier in [snapshot.effects.overlays.last?.effect].compactMap(\.self) + own {
            effect.references.merge(earlier.references) { mine, _ in mine }
            effect.initial = effect.initial ?? earlier.initial
        }
        if effect.initial == nil, try snapshot.key.isProvisional(in: transaction) {
            // The entry stays under the provisional key, and the effect must still show under the final one.
            effect.initial = snapshot.entry.flatMap { EffectStack.Shown(entry: $0.json)?.json }
        }
        try add(effect, to: snapshot.key)
    }

    /// Makes queries stale once the action is delivered, and shows no change until then: the one with the key `prefix`,
    /// and those cached now whose keys start with it.
    public mutating func invalidate(_ prefix: QueryKey) throws {
        let prefix = try prefix.resolved(in: transaction)
        let cached = try CacheFormat.state(transaction) == .missing ? [] : QueryEntries.keys(under: prefix, transaction)
        for key in try [prefix] + cached.map(QueryKey.init(text:)).filter({ $0 != prefix }) {
            try add(QueryEffect(key: key.parts, references: [:]), to: key)
        }
    }

    private mutating func add(_ effect: QueryEffect, to key: QueryKey) throws {
        let stored = effect.stored
        guard stored.deepestNesting <= QueryEffect.maxDepth else {
            throw MailboatError(.limitExceeded, "An effect on a query lies too deep inside its value to be stored.")
        }
        // The store learns of the records that this action makes only once it is queued.
        let namesNewRecord = createdIDs.contains { key.text.contains($0.stringValue ?? $0.description) }
        let isSettled = try !key.isProvisional(in: transaction) && !namesNewRecord
        notes = (notes ?? []) + [ActionNote(subject: isSettled ? key.text : nil, value: stored)]
    }
}

/// What a query shows when an action edits it: the JSON, and what the app's type reads of that.
private struct ShownValue<Value: Codable> {
    let json: JSONValue
    private let bytes: [UInt8]
    private let value: Value

    init(default initial: Value) throws {
        let encoded = try Self.encoded(initial)
        json = encoded.json
        bytes = encoded.bytes
        value = try RecordCoding.standard.decode(Value.self, from: bytes)
    }

    /// Nil if nothing shows. `own` are the action's effects so far.
    init?(in snapshot: QuerySnapshot, after own: [QueryEffect]) throws {
        let base = snapshot.effects.shown ?? snapshot.entry.flatMap { EffectStack.Shown(entry: $0.json) }
        let top = own.isEmpty ? base : own.reduce(base?.json) { $1.applied(to: $0) }.map(EffectStack.Shown.init)
        if let top,
            case .success(let value) = Result(catching: {
                try RecordCoding.standard.decode(Value.self, from: top.bytes)
            })
        {
            json = top.json
            bytes = top.bytes
            self.value = value
            return
        }
        // The entry or an older effect does not fit the type, so the app sees less than is stored.
        let seen = try snapshot.view(Value.self).value.map { try ShownValue(default: $0).json }
        guard let json = own.reduce(seen, { $1.applied(to: $0) }) else { return nil }
        self.json = json
        bytes = json.bytes
        value = try RecordCoding.standard.decode(Value.self, from: bytes)
    }

    /// What `edit` changes in the JSON, without what the type drops, fills in or respells on the way.
    func patch(by edit: (inout Value) throws -> Void, notingIn memory: EffectMemory) throws -> JSONPatch? {
        var edited = value
        try edit(&edited)
        // If all else is as it is stored, the type has lost nothing, and the costly outlines have nothing to add.
        let encoded = try Self.encoded(edited)
        guard let plain = JSONPatch(from: json, to: encoded.json) else { return nil }
        if plain.onlyInserts {
            memory.note(encoded, asResultOf: plain, over: bytes)
            return plain
        }

        // It is decoded again, since `edit` may have changed an object that `value` shares.
        let original = try RecordCoding.standard.decode(Value.self, from: bytes)
        let old = try QueryEntries.outlined(original)
        let new = try QueryEntries.outlined(edited)
        let result = old.json == json ? new.json : json.applyingEdit(from: old, to: new)
        return JSONPatch(from: json, to: result, outlines: JSONPatch.Outlines(old: old.outline, new: new.outline))
    }

    private static func encoded(_ value: Value) throws -> EffectStack.Shown {
        do { return try EffectStack.Shown(parsing: RecordCoding.standard.encode(value)) } catch {
            throw QueryEntries.failureToEncode(error)
        }
    }
}

/// What an action is expected to do to one query's value.
struct QueryEffect: Sendable {
    /// The deepest JSON that the store reads.
    static let maxStoredDepth = 1024
    /// A queued action wraps its effects in a few more levels.
    static let maxDepth = maxStoredDepth - 8
    static let unreadable = MailboatError(
        .damagedStore, "An action's effect on a query cannot be read. Discarding the action removes it.")

    let key: [JSONValue]
    var initial: JSONValue?
    var references: [String: String]
    var patch: JSONPatch?
    /// Hides what the server may have made for this action, while it is unknown under which id.
    var twins: JSONPatch?

    init(key: [JSONValue], initial: JSONValue? = nil, references: [String: String]) {
        self.key = key
        self.initial = initial
        self.references = references
    }

    init(stored: JSONValue) throws {
        guard let key = stored["key"]?.arrayValue else { throw Self.unreadable }
        self.key = key
        initial = stored["initial"]
        references = [:]
        for (field, name) in stored["references"]?.objectValue ?? [:] { references[field] = name.stringValue }
        patch = try stored["patch"].map(JSONPatch.init(stored:))
        twins = try stored["twins"].map(JSONPatch.init(stored:))
    }

    /// Reads an effect, with the ids that the server has assigned.
    init(stored: JSONValue, resolvedIn transaction: StoreTransaction) throws {
        try self.init(stored: transaction.resolvingIDs(in: stored))
        guard !references.isEmpty else { return }
        func resolve(_ value: JSONValue, field: String) throws -> JSONValue {
            switch value {
            case .array(let items): .array(try items.map { try resolve($0, field: field) })
            case .object(let object):
                .object(JSONObject(try object.map { ($0.key, try resolve($0.value, field: $0.key)) }))
            default: try references[field].map { try transaction.currentID(value, in: $0) } ?? value
            }
        }
        let resolvedInitial = try initial.map { try resolve($0, field: "") }
        let resolvedPatch = try patch?.mappingValues(field: "", resolve)
        initial = resolvedInitial
        patch = resolvedPatch
    }

    var stored: JSONValue {
        let references = JSONObject(references.sorted(by: <).map { ($0.key, .string($0.value)) })
        var stored: JSONObject = ["key": .array(key), "references": .object(references)]
        stored["initial"] = initial
        stored["patch"] = patch?.stored
        stored["twins"] = twins?.stored
        return .object(stored)
    }

    func applied(to value: JSONValue?) -> JSONValue? {
        (value ?? initial).map { [twins, patch].reduce($0) { $1?.applied(to: $0) ?? $0 } }
    }
}
