import MailboatCore
import MailboatSQLite

/// A query's entry, and the effects of actions that lie over it, as one transaction saw them.
///
/// A delivered action's effect stays until a fetch that began after the delivery has landed, so that no older answer
/// undoes what the user saw.
struct QuerySnapshot: Equatable, Sendable {
    struct Entry: Equatable, Sendable {
        let json: [UInt8]
        let updated: Int64
        let isInvalidated: Bool
    }

    /// With the ids that the server has assigned.
    let key: QueryKey
    /// The key as given holds an id that the server does not know, so there is nothing to ask it for.
    private(set) var isProvisional = false
    private(set) var entry: Entry?
    private(set) var effects = EffectStack()

    init(empty key: QueryKey) { self.key = key }

    init(_ given: QueryKey, in transaction: StoreTransaction) throws {
        key = try given.resolved(in: transaction)
        isProvisional = try given.isProvisional(in: transaction)
        if try CacheFormat.state(transaction) != .missing {
            entry = try transaction.db.first(
                "SELECT value, updated, invalidated FROM cache_queries WHERE key = ?", [.text(key.text)]
            ) { Entry(json: $0.bytes(0), updated: $0.int64(1), isInvalidated: $0.bool(2)) }
        }
        effects = try EffectStack(on: key, over: entry?.json, in: transaction)
    }

    /// Whether an observer would see the same in both.
    static func == (lhs: QuerySnapshot, rhs: QuerySnapshot) -> Bool {
        lhs.key == rhs.key && lhs.isProvisional == rhs.isProvisional && lhs.entry == rhs.entry
            && lhs.effects.shown?.bytes == rhs.effects.shown?.bytes
            && lhs.effects.hasPendingEffects == rhs.effects.hasPendingEffects
            && lhs.effects.hasDeliveredEffects == rhs.effects.hasDeliveredEffects
    }

    var isInvalidated: Bool { entry?.isInvalidated != false || effects.hasDeliveredEffects }

    /// How much longer the entry is fresh, or nil if it is stale. One that is dated in the future is stale too.
    func freshness(staleAfter: Duration, now: Int64) -> Int64? {
        guard let entry, !isInvalidated, entry.updated <= now else { return nil }
        let left = entry.updated + staleAfter.microseconds - now
        return left > 0 ? left : nil
    }

    /// The entry alone. One that no longer decodes is a miss.
    func stored<Value: Decodable>(_ type: Value.Type) -> Value? {
        guard let entry else { return nil }
        do { return try RecordCoding.standard.decode(type, from: entry.json) } catch { return nil }
    }

    /// The value that the app sees, and whether there is an entry under it.
    func view<Value: Decodable>(_ type: Value.Type) -> (value: Value?, isHit: Bool) {
        let stored = stored(type)
        guard !effects.overlays.isEmpty else { return (stored, stored != nil) }
        // If the entry is a miss for this type, the effects start from their defaults.
        let isMiss = stored == nil && entry != nil
        let bytes = isMiss ? effects.overlays.reduce(nil) { $1.effect.applied(to: $0) }?.bytes : effects.shown?.bytes
        do {
            return (try bytes.map { try RecordCoding.standard.decode(type, from: $0) }, stored != nil)
        } catch {
            // An effect that an earlier version of the app recorded may not fit the type.
            return (stored, stored != nil)
        }
    }

    /// The value with the effects of delivered actions alone, and the JSON that it was read from.
    func settled<Value: Decodable>(_ type: Value.Type) -> (value: Value, json: JSONValue)? {
        let start = stored(type) == nil ? nil : entry.flatMap { EffectStack.Shown(entry: $0.json)?.json }
        let delivered = effects.overlays.filter(\.isDelivered).reduce(start) { $1.effect.applied(to: $0) }
        for case let json? in [delivered, start] {
            do { return (try RecordCoding.standard.decode(type, from: json), json) } catch { continue }
        }
        return nil
    }
}
