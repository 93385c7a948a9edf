import MailboatCore

/// One fetch: its attempts, and the pauses and backoffs between them.
extension QueryFetcher {
    /// How many answers are dropped for being older than a change, before the fetch stops racing the changes.
    private static let maxSuperseded = 3

    func run(_ call: QueryCall, waker: TaskWaker, pausedAt: Int?) async {
        var pausedAt = pausedAt
        var backoff = Backoff()
        var racing = Backoff()
        var superseded = 0
        var lastError: (any Error)?
        while !Task.isCancelled {
            let resumption = resumptions.current
            if isPaused(call) { pausedAt = resumption }
            let isPaused = pausedAt == resumption
            let goes = change(call.key) { slot in
                let goes = !isPaused || slot.flight?.isForced == true
                slot.flight?.isForced = false
                slot.flight?.isResting = false
                slot.flight?.isSuperseded = false
                slot.progress.status = goes ? .fetching : .paused
                return goes
            }
            guard goes else {
                guard await rest(call.key, waker, until: nil, after: lastError) else { return }
                continue
            }
            pausedAt = nil
            do {
                guard let setback = try await attempt(call) else { return }
                guard case .failed(let error) = setback else {
                    superseded += 1
                    guard try await goesOn(call, waker, superseded: superseded, backoff: &racing) else { return }
                    continue
                }
                lastError = error
                if self.isPaused(call) { continue }
                backoff.fail(asked: (error as? BackendError)?.retryAfter, under: database.storeOptions)
                change(call.key) { $0.progress.failures = backoff.failures }
                guard backoff.failures <= call.retries, isWorthRetrying(error) else { throw error }
                guard await rest(call.key, waker, until: backoff.until, after: error) else { return }
            } catch {
                return finish(call.key, .failure(error))
            }
        }
    }

    private enum Setback {
        case superseded
        case failed(any Error)
    }

    /// Returns nil once the fetch has finished. It throws what is not worth retrying.
    private func attempt(_ call: QueryCall) async throws -> Setback? {
        let start = try await entries.read(call.key)
        guard !start.isProvisional else {
            throw MailboatError(
                .invalidState, "The query's key holds a provisional id, which the server does not know.")
        }
        let value: QueryCall.Fetched
        do { value = try await call.load(start) } catch { return .failed(error) }
        let json = try entries.encode(value)
        let isStored = try await database.write { [self] transaction in
            guard slots.withValue({ $0[call.key]?.flight?.isSuperseded }) == false else { return false }
            slots.withValue { $0[call.key]?.flight?.hasLanded = true }
            if call.extends, call.isHit(start) {
                try entries.extend(start.key, to: json, transaction)
            } else {
                try entries.replace(start, with: json, transaction)
            }
            return true
        }
        guard isStored else { return .superseded }
        finish(call.key, .success(()))
        // An action may have been delivered, or the entry invalidated, too late for this fetch.
        refreshObserved(.invalidated, key: call.key)
        return nil
    }

    /// A value that keeps being set is as fresh as a fetch would make it. One that keeps being invalidated waits.
    private func goesOn(_ call: QueryCall, _ waker: TaskWaker, superseded: Int, backoff: inout Backoff) async throws
        -> Bool
    {
        guard superseded >= Self.maxSuperseded else { return true }
        let snapshot = try await entries.read(call.key)
        if !call.extends, !snapshot.isInvalidated, call.isHit(snapshot) {
            finish(call.key, .success(()))
            refreshObserved(.invalidated, key: call.key)
            return false
        }
        backoff.fail(under: database.storeOptions)
        return await rest(call.key, waker, until: backoff.until, after: nil)
    }

    /// Waits out a backoff, or with no deadline, for the network. Returns false if nobody wants the fetch any more.
    private func rest(_ key: QueryKey, _ waker: TaskWaker, until deadline: Duration?, after error: (any Error)?) async
        -> Bool
    {
        func keepsGoing(_ slot: inout Slot) -> Bool {
            guard slot.observers.isEmpty, slot.flight?.waiters.isEmpty != false else { return true }
            slot.flight = nil
            return false
        }
        let (isWanted, isForced) = change(key) { slot in
            let isForced = slot.flight?.isForced == true
            if deadline == nil, !isForced {
                let failure = error ?? MailboatError(.offline, "The device is offline.")
                for waiter in slot.flight?.waiters ?? [] where !waiter.waitsOffline {
                    waiter.promise.resolve(.failure(failure))
                }
                slot.flight?.waiters.removeAll { !$0.waitsOffline }
            }
            slot.flight?.isResting = true
            return (keepsGoing(&slot), isForced)
        }
        guard isWanted else { return false }
        if !isForced { await waker.wait(until: deadline, on: database.clock) }
        return change(key, keepsGoing)
    }

    /// Another attempt would only repeat some errors.
    private func isWorthRetrying(_ error: any Error) -> Bool {
        (error as? BackendError)?.kind != .needsSignIn && (error as? MailboatError)?.code != .needsSignIn
            && !(error is DecodingError)
    }
}
