/// Notices when the store meets another server than the one that its cursors and versions belong to.
struct ServerWatch {
    /// No server has this identity, so once it is stored every page shows a replacement, until the app accepts that.
    private static let lostIdentity = "(went back in time)"

    let transaction: StoreTransaction

    /// A replaced server gets no writes until the app has accepted it, since they would meet records that are not theirs.
    func isReplaced() throws -> Bool { try transaction.settings.get(.serverReplaced) != nil }

    /// Starts over if the address has changed, or if the app accepts a replacement.
    func meetServer(at endpoint: String?, acceptsRemovals: Bool) throws {
        let known = try transaction.settings.get(.endpoint)
        let hasMoved = endpoint != nil && known != nil && known != endpoint
        if let endpoint, known != endpoint { try transaction.settings.set(.endpoint, to: endpoint) }
        let isAccepted = try acceptsRemovals && isReplaced()
        guard hasMoved || isAccepted else { return }
        if isAccepted {
            try transaction.settings.set(.serverReplaced, to: nil)
            try transaction.settings.set(.serverIdentity, to: nil)
        }
        try transaction.subscriptions.startOver(distrustingRemovals: hasMoved)
        for collection in transaction.catalog.all { try transaction.records(collection).forgetVersions() }
        try transaction.wholeCopies.removeAll()
    }

    /// Compares a page's identity with the known one, and raises or ends the issue that says they differ.
    func isSameServer(_ identity: String?) throws -> Bool {
        guard let identity else { return try !isReplaced() }
        let known = try transaction.settings.get(.serverIdentity)
        if known == nil { try transaction.settings.set(.serverIdentity, to: identity) }
        let isSame = known == nil || known == identity
        try setReplaced(!isSame)
        return isSame
    }

    /// The backend has found that the server went back in time, although its identity is the same.
    func noteReplacement() throws {
        try transaction.settings.set(.serverIdentity, to: Self.lostIdentity)
        try setReplaced(true)
    }

    private func setReplaced(_ isReplaced: Bool) throws {
        guard try self.isReplaced() != isReplaced else { return }
        try transaction.settings.set(.serverReplaced, to: isReplaced ? true : nil)
        transaction.changes.status = true
        if isReplaced {
            transaction.changes.events.append(SyncEvent(.issueRaised, write: WriteID.replacedServer.rawValue))
        }
    }
}
