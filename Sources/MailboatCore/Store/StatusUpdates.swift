/// The status now, and after each change, until the store closes. If the store cannot be read, the status says so in
/// ``SyncStatus/lastError``.
public struct StatusUpdates: AsyncSequence, Sendable {
    let results: LiveResults<SyncStatus>

    /// Starts to observe.
    public func makeAsyncIterator() -> AsyncIterator { AsyncIterator(results: results.makeAsyncIterator()) }

    /// Gives a slow consumer only the latest status.
    public struct AsyncIterator: AsyncIteratorProtocol {
        fileprivate var results: LiveResults<SyncStatus>.AsyncIterator
        private var last = SyncStatus()
        private var hasFailed = false

        fileprivate init(results: LiveResults<SyncStatus>.AsyncIterator) { self.results = results }

        /// The next status.
        public mutating func next() async -> SyncStatus? {
            // Observing that could not start would fail again at once, and for ever.
            guard !hasFailed || results.isListening else { return nil }
            do {
                guard let status = try await results.next() else { return nil }
                last = status
            } catch {
                last.lastError = MailboatError(wrapping: error)
                hasFailed = true
            }
            return last
        }
    }
}
