extension OfflineStore {
    /// What the host says of the network. Whether the server answers is in ``SyncStatus/lastError``.
    public var connectivity: Connectivity { database.options.connectivity }

    /// Starts a pass in time that the system has granted.
    ///
    /// - Parameters:
    ///   - work: Runs after a pass that reached its end. It is cancelled when the time runs out.
    ///   - completion: Gets whether both ran to their end. By then the pass holds no lock.
    /// - Returns: What to call when the time runs out.
    package func syncInGrantedTime(
        then work: @escaping @Sendable (OfflineStore) async throws -> Void,
        completion: @escaping @Sendable (Bool) -> Void
    ) -> @Sendable () -> Void {
        var request = PassRequest()
        request.hasOwnTime = true
        // Asked before this returns, so that an expiry cannot come first and be missed.
        let report = Result { [request] in try scheduler?.ask(for: request) }
        // Never cancelled, so that the system hears of the end only when the pass has let go of the store.
        let pass = Task { try await report.get()?.value() != nil }
        let whole = Task {
            do {
                guard try await pass.value, !Task.isCancelled else { return completion(false) }
                try await work(self)
                completion(true)
            } catch {
                completion(false)
            }
        }
        return { [scheduler] in
            whole.cancel()
            scheduler?.interrupt()
        }
    }
}
