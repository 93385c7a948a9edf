import MailboatCore

/// Sends a batch in order, several writes to a request where it can, and stops at the first request that fails.
struct BatchSender<Write> {
    /// Makes a write ready to send. If that throws, the write is rejected unsent.
    let prepare: (OutgoingMutation) throws -> Write
    let canShareRequest: (Write) -> Bool
    /// Gives nil for a write that did nothing, and should be tried alone.
    let sendTogether: ([Write]) async throws -> [PushOutcome?]
    let sendAlone: (Write) async throws -> PushOutcome

    func send(_ batch: [OutgoingMutation]) async throws -> [PushOutcome] {
        var outcomes = [PushOutcome?](repeating: nil, count: batch.count)
        var writes: [(index: Int, write: Write)] = []
        for (index, mutation) in batch.enumerated() {
            do { writes.append((index, try prepare(mutation))) } catch {
                outcomes[index] = .rejected(MailboatError(wrapping: error).message)
            }
        }
        var rest = writes[...]
        var inFlight: [Int] = []
        do {
            while !rest.isEmpty {
                let run = rest.prefix(max(rest.prefix { canShareRequest($0.write) }.count, 1))
                rest = rest.dropFirst(run.count)
                if run.count > 1 {
                    inFlight = run.map(\.index)
                    for (index, outcome) in zip(inFlight, try await sendTogether(run.map(\.write))) {
                        outcomes[index] = outcome
                    }
                }
                for (index, write) in run where outcomes[index] == nil {
                    inFlight = [index]
                    outcomes[index] = try await sendAlone(write)
                }
            }
        } catch let error as BackendError where inFlight.count < batch.count {
            for index in inFlight { outcomes[index] = .failed(error) }
        }
        return outcomes.map { $0 ?? .notAttempted }
    }
}

extension [PushOutcome?] {
    /// The outcomes of one request. If any write failed, the others' results prove nothing, since the server may have rolled
    /// them back, or refused the later ones only for the transaction's sake.
    func markingSharedFailures() -> [PushOutcome?] {
        guard let firstFailure = firstIndex(where: { $0?.success == nil && $0 != .unconfirmed }) else { return self }
        return indices.map { index in
            var outcome = self[index]
            if index != firstFailure { outcome?.sharesAFailure = true }
            return outcome
        }
    }
}
