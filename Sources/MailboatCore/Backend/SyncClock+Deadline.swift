extension SyncClock {
    /// Makes a call of a backend, and cancels it if it outlasts `timeout`.
    ///
    /// A client that is wrapped in a continuation ignores cancellation, and one that never answered would stop all syncing.
    /// So a call that does not end is left behind, and counts as one that got no answer.
    package func answer<Value: Sendable>(
        within timeout: Duration?, _ call: @escaping @Sendable () async throws -> Value
    ) async throws -> Value {
        let outcome = Promise<Value>()
        let task = outcome.keep(by: call)
        let timer = timeout.map { [start = uptime] timeout in
            outcome.keep {
                try await sleep(until: start + timeout)
                throw BackendError.noAnswer("The server did not answer in time.")
            }
        }
        defer { timer?.cancel() }
        do {
            defer { task.cancel() }
            return try await outcome.value()
        } catch  where !outcome.isResolved {
            // The caller was cancelled, but the call's own ending counts: it may still bring an answer.
            let patience = outcome.keep {
                try await SystemClock().sleep(until: SystemClock().uptime + .seconds(1))
                throw BackendError.noAnswer("The request was cancelled.")
            }
            defer { patience.cancel() }
            return try await Task { try await outcome.value() }.value
        }
    }
}
