/// The scopes that the cache keeps for offline use. The app may want one too, and it stays until neither does.
package struct KeptScopes {
    private let transaction: StoreTransaction

    package init(_ transaction: StoreTransaction) { self.transaction = transaction }

    package func keep<Record>(_ scope: SyncScope<Record>) throws {
        let key = Self.isWantedByApp(scope.stored)
        if try transaction.settings.get(key) == nil {
            try transaction.settings.set(key, to: transaction.scopes.scope(scope.stored) != nil)
        }
        try transaction.subscribeIfNew(scope)
    }

    package func release(_ name: ScopeName) throws {
        let key = Self.isWantedByApp(name)
        if try transaction.settings.get(key) == false {
            try transaction.subscriptions.unsubscribe(name, evicting: true)
        }
        try transaction.settings.set(key, to: nil)
    }

    /// Notes that the app subscribes or unsubscribes, and returns whether the cache keeps the scope.
    @discardableResult
    func noteApp(wants name: ScopeName, _ isWanted: Bool) throws -> Bool {
        let key = Self.isWantedByApp(name)
        guard let wasWanted = try transaction.settings.get(key) else { return false }
        if wasWanted != isWanted { try transaction.settings.set(key, to: isWanted) }
        return true
    }

    /// It has a value exactly while the cache keeps the scope.
    private static func isWantedByApp(_ name: ScopeName) -> Settings.Key<Bool> {
        let parts: JSONValue = .array([.string(name.collection), .string(name.name), .object(name.parameters)])
        return Settings.Key(name: "keptScope \(parts)")
    }
}

extension StoreTransaction {
    /// Wakes no pass, since the load that follows fetches the scope.
    func subscribeIfNew<Record>(_ scope: SyncScope<Record>) throws {
        guard !scope.name.isEmpty else { throw MailboatError(.invalidConfiguration, "A scope needs a name.") }
        let known = try scopes.scope(scope.stored)
        let freshness = scope.freshness?.rule
        if let known, known.progress.feed?.options == scope.kind.feed, known.progress.freshness?.rule == freshness {
            return
        }
        try subscriptions.subscribe(scope.stored, priority: scope.priority, feed: scope.kind.feed, freshness: freshness)
    }
}
