import MailboatCore

extension OptimisticEffects {
    /// Changes a cached query for as long as the action is queued, and after its delivery until the query is refetched.
    ///
    ///     try effects.update(["feed"], as: [Post].self) { $0.insert(post, at: 0) }
    ///
    /// What `edit` changed is stored with the action and laid over whatever is cached, so it survives a restart and a
    /// refetch, and is undone if the action is refused. Items of an array are told apart by their `id`.
    ///
    /// - Parameters:
    ///   - key: The query's key.
    ///   - type: The query's value.
    ///   - initial: What to start from if nothing is cached. Without it, there is then nothing to show.
    ///   - references: The fields, at any depth, that hold ids of records, each with the ids' collection. Provisional
    ///     ids in them are replaced once the server has assigned its own.
    ///   - edit: Makes the change.
    public mutating func update<Value: Codable & Sendable>(
        _ key: QueryKey, as type: Value.Type, default initial: Value? = nil, references: [String: String] = [:],
        _ edit: (inout Value) throws -> Void
    ) throws {
        for name in references.values.sorted() { _ = try transaction.collection(name) }
        let snapshot = try QuerySnapshot(key, in: transaction)
        let own = try (notes ?? []).map { try QueryEffect($0) }.filter { $0.key == snapshot.key.parts }
        let shown = try own.reduce(snapshot.view(type).value.map(Self.json)) { $1.applied(to: $0) }
        let start = try shown ?? initial.map(Self.json)
        // Kept when it changes nothing too, so that delivering the action still makes the query stale.
        var effect = QueryEffect(key: snapshot.key.parts, initial: shown == nil ? start : nil, references: references)
        if let start {
            var value = try RecordCoding.standard.decode(type, from: start)
            try edit(&value)
            effect.patch = JSONPatch(from: start, to: try Self.json(value))
        }
        // It may be about an item that an earlier effect added, and must then follow that item's id.
        for earlier in snapshot.overlays.map(\.effect) + own {
            effect.references.merge(earlier.references) { mine, _ in mine }
            effect.initial = effect.initial ?? earlier.initial
        }
        try add(effect, to: snapshot.key)
    }

    /// Makes queries stale once the action is delivered, and shows no change until then: the one with the key `prefix`,
    /// and those cached now whose keys start with it.
    public mutating func invalidate(_ prefix: QueryKey) throws {
        let prefix = try prefix.resolved(in: transaction)
        let cached = try CacheFormat.isCurrent(transaction) ? QueryEntries.keys(under: prefix, transaction) : []
        for key in try [prefix] + cached.map(QueryKey.init(text:)).filter({ $0 != prefix }) {
            try add(QueryEffect(key: key.parts, references: [:]), to: key)
        }
    }

    private mutating func add(_ effect: QueryEffect, to key: QueryKey) throws {
        let isSettled = try !key.isProvisional(in: transaction) && !key.names(createdIDs)
        notes = (notes ?? []) + [ActionNote(subject: isSettled ? key.text : nil, value: try Self.json(effect))]
    }

    private static func json(_ value: some Encodable) throws -> JSONValue {
        do { return try RecordCoding.standard.json(from: value) } catch {
            throw MailboatError(.invalidRecord, "A query's value does not encode: \(RecordCoding.reason(for: error))")
        }
    }
}

extension QueryKey {
    fileprivate func names(_ ids: [JSONValue]) -> Bool { parts.compactMap { $0["$id"] }.contains(where: ids.contains) }
}

/// What an action is expected to do to one query's value.
struct QueryEffect: Codable, Hashable, Sendable {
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

    init(_ note: ActionNote) throws { self = try RecordCoding.standard.decode(Self.self, from: note.value) }

    func applied(to value: JSONValue?) -> JSONValue? {
        (value ?? initial).map { [twins, patch].reduce($0) { $1?.applied(to: $0) ?? $0 } }
    }

    /// The effect with the ids that the server has assigned.
    func resolved(in transaction: StoreTransaction) throws -> QueryEffect {
        guard !references.isEmpty else { return self }
        func resolve(_ value: JSONValue, field: String) throws -> JSONValue {
            switch value {
            case .array(let items): .array(try items.map { try resolve($0, field: field) })
            case .object(let object):
                .object(JSONObject(try object.map { ($0.key, try resolve($0.value, field: $0.key)) }))
            default: try references[field].map { try transaction.currentID(value, in: $0) } ?? value
            }
        }
        var effect = self
        effect.initial = try initial.map { try resolve($0, field: "") }
        effect.patch = try patch?.mappingValues(field: "", resolve)
        return effect
    }
}
