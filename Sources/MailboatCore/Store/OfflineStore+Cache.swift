/// A store's cache, once it has one.
struct CacheSlot: Sendable {
    fileprivate(set) var cache: (any StoreCache)?
    fileprivate var subscription: ChangeHub.Subscription?
}

extension OfflineStore {
    /// The store's cache, made on first use.
    package func cache<Cache: StoreCache>(_ type: Cache.Type) -> Cache {
        cacheSlot.withValue { slot in
            if let cache = slot.cache as? Cache { return cache }
            let cache = Cache(store: self)
            slot.cache = cache
            slot.subscription = database.hub.listen { changes in
                guard let changes else { return cache.stop() }
                if changes.cache || changes.replacedID || changes.outboxMark != nil { cache.contentsDidChange() }
                if changes.events.contains(where: { $0.kind == .finished }) { cache.passDidEnd() }
            }
            return cache
        }
    }

    package var canSync: Bool { scheduler != nil }

    /// Returns once waiting writes have had their turn, or at once if this store would not send them by itself.
    package func drainOutbox() async throws {
        guard canSync, database.options.syncsAutomatically, try await database.read({ try $0.writes.count() }) > 0
        else { return }
        _ = try await untyped.sync(PassRequest(pulling: .nothing, ignoresBackoff: false))
    }

    /// The size of a scope's records as JSON, now and as its pages arrive.
    package func byteCounts(of name: ScopeName) -> LiveResults<Int64> {
        LiveResults(database: database) { transaction in
            let count = try transaction.byteCount(of: name)
            transaction.reading?.combine(count)
            try transaction.reading?.depend(on: transaction.collection(name.collection), rows: .any([]), members: true)
            return count
        }
    }
}
