import MailboatCore

/// One call's way to the server and back.
struct SimulatedCall {
    enum Fault {
        case fail(BackendError)
        case loseReply
        case holdRequest(NetworkHold)
        case holdReply(NetworkHold)
    }

    static let droppedRequest = BackendError.noAnswer("The simulated network dropped the request.")
    private static let lostReply = BackendError.noAnswer("The simulated network lost the reply.")
    private static let cancelled = BackendError.noAnswer("The request was cancelled.")

    let call: NetworkCall
    let fault: Fault?
    let conditions: NetworkConditions
    let clock: any SyncClock

    /// Has `server` answer the call. `sizes` gives the byte counts of a reply's parts.
    func run<Reply>(_ server: () async throws -> Reply, sizes: (Reply) -> [Int]) async throws -> Reply {
        try await pass(conditions.requestTime { call.byteCount })
        if case .fail(let error) = fault { throw error }
        if case .holdRequest(let hold) = fault { try await wait(at: hold) }

        // An error from the server is a reply too: it travels, and can be held or lost.
        let reply: Result<Reply, any Error>
        do { reply = .success(try await server()) } catch { reply = .failure(error) }

        if case .holdReply(let hold) = fault { try await wait(at: hold) }
        try await pass(
            conditions.replyTime {
                guard case .success(let value) = reply else { return 0 }
                return sizes(value).reduce(0) { $0 + Int64($1) }
            })
        if case .loseReply = fault { throw Self.lostReply }
        return try reply.get()
    }

    private func pass(_ time: Duration) async throws {
        guard time > .zero else { return }
        do { try await clock.sleep(until: clock.uptime + time) } catch { throw Self.cancelled }
    }

    private func wait(at hold: NetworkHold) async throws {
        await hold.detain()
        if Task.isCancelled { throw Self.cancelled }
    }
}
