/// A backend of ours that passes calls on to others. It also passes on what ``SyncBackend`` has no words for.
protocol ForwardingBackend: SyncBackend {
    func hasOneServer(for name: String, and other: String) -> Bool
    func announcedTargets() async throws -> PullTargets
}

extension SyncBackend {
    /// Whether two collections or actions are on one server, as far as can be told.
    func servesTogether(_ name: String, _ other: String) -> Bool {
        (self as? any ForwardingBackend)?.hasOneServer(for: name, and: other) ?? true
    }

    /// Waits for the server to announce a change, and says what to pull. Only a ``WakeSignal`` can name less than all.
    func nextAnnouncement() async throws -> PullTargets {
        if let forwarding = self as? any ForwardingBackend { return try await forwarding.announcedTargets() }
        try await waitForChanges()
        return .everything
    }
}
