import MailboatCore
import MailboatSQLite

/// A query's entry, and the effects of actions that lie over it, as one transaction saw them.
///
/// A delivered action's effect stays until a fetch that began after the delivery has landed, so that no older answer
/// undoes what the user saw.
struct QuerySnapshot: Hashable, Sendable {
    struct Entry: Hashable, Sendable {
        let json: [UInt8]
        let updated: Int64
        let isInvalidated: Bool
    }

    struct Overlay: Hashable, Sendable {
        let note: Int64
        let subject: String?
        let isDelivered: Bool
        /// The server may have made the effect's items, under ids that are not known here.
        let mayHaveTwins: Bool
        let effect: QueryEffect
    }

    /// With the ids that the server has assigned.
    let key: QueryKey
    /// The key as given holds an id that the server does not know, so there is nothing to ask it for.
    private(set) var isProvisional = false
    private(set) var entry: Entry?
    private(set) var overlays: [Overlay] = []

    init(empty key: QueryKey) { self.key = key }

    init(_ given: QueryKey, in transaction: StoreTransaction) throws {
        key = try given.resolved(in: transaction)
        isProvisional = try given.isProvisional(in: transaction)
        if try CacheFormat.isCurrent(transaction) {
            entry = try transaction.db.first(
                "SELECT value, updated, invalidated FROM cache_queries WHERE key = ?", [.text(key.text)]
            ) { Entry(json: $0.bytes(0), updated: $0.int64(1), isInvalidated: $0.bool(2)) }
        }
        for stored in try ActionNotes(transaction).notes(on: key.text) {
            let queued = try QueryEffect(stored.note)
            guard try QueryKey(json: queued.key).resolved(in: transaction) == key else { continue }
            var effect = try queued.resolved(in: transaction)
            let mayHaveTwins = stored.isInDoubt || (stored.isDelivered && effect == queued)
            if !mayHaveTwins { effect.twins = nil }
            overlays.append(
                Overlay(
                    note: stored.id, subject: stored.note.subject, isDelivered: stored.isDelivered,
                    mayHaveTwins: mayHaveTwins, effect: effect))
        }
    }

    var hasPendingEffects: Bool { overlays.contains { !$0.isDelivered && $0.effect.patch != nil } }
    var isInvalidated: Bool { entry?.isInvalidated != false || overlays.contains(where: \.isDelivered) }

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
    func view<Value: Decodable>(_ type: Value.Type, deliveredOnly: Bool = false) -> (value: Value?, isHit: Bool) {
        let stored = stored(type)
        let effects = overlays.filter { $0.isDelivered || !deliveredOnly }.map(\.effect)
        guard !effects.isEmpty else { return (stored, stored != nil) }
        do {
            let start = try stored == nil ? nil : entry.map { try JSONValue(parsing: $0.json) }
            let json = effects.reduce(start) { $1.applied(to: $0) }
            return (try json.map { try RecordCoding.standard.decode(type, from: $0) }, stored != nil)
        } catch {
            // An effect that an earlier version of the app recorded may not fit the type.
            return (stored, stored != nil)
        }
    }
}
