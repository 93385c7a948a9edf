import Foundation

/// A backend that sends actions through the app's own functions, and leaves all else to another backend, if there is one.
///
///     let backend = ActionBackend([
///         ActionSender(Follow.self) { follow, key in
///             try await client.follow(follow.person, on: follow.on, idempotencyKey: key)
///             return .accepted([])
///         }
///     ])
///     let store = try OfflineStore(at: folder, account: "ada", backend: backend)
public struct ActionBackend: SyncBackend {
    private static let neverSent: [URLError.Code] = [
        .notConnectedToInternet, .cannotFindHost, .dnsLookupFailed, .cannotConnectToHost, .dataNotAllowed,
        .internationalRoamingOff,
    ]

    private let senders: [ActionSender]
    private let other: (any SyncBackend)?

    /// Creates the backend. Without `other`, writes to records are rejected and nothing is pulled.
    public init(_ senders: [ActionSender], otherwise other: (any SyncBackend)? = nil) {
        self.senders = senders
        self.other = other
    }

    /// Sends each action that has a sender through it, and each run of other writes to the other backend, in order.
    public func push(_ batch: [OutgoingMutation]) async throws -> [PushOutcome] {
        var outcomes: [PushOutcome] = []
        while outcomes.count < batch.count {
            let rest = batch[outcomes.count...]
            let run = Array(rest.prefix { sender(for: $0.operation, $0.collection) == nil })
            do {
                outcomes += try await send(run, next: batch[outcomes.count])
            } catch {
                let next = batch[outcomes.count]
                let failure = Self.failure(
                    error, deduplicates: traits(of: next.operation, in: next.collection).deduplicates)
                outcomes += repeatElement(.failed(failure), count: max(run.count, 1))
                // What comes after was never sent, and has its turn once the failure is dealt with.
                outcomes += repeatElement(.notAttempted, count: batch.count - outcomes.count)
            }
        }
        return outcomes
    }

    /// Asks the other backend.
    public func pull(_ request: PullRequest) async throws -> PullPage { try await requireOther().pull(request) }
    /// Asks the other backend.
    public func read(_ request: ReadRequest) async throws -> [ServerRecord] { try await requireOther().read(request) }

    /// Asks the other backend.
    public func upload(_ file: OutgoingFile) async throws -> UploadOutcome {
        try await other?.upload(file) ?? .rejected("The backend takes no files.")
    }

    /// A sender's traits, or the other backend's.
    public func traits(of operation: PushOperation, in collection: String) -> PushTraits {
        sender(for: operation, collection)?.traits ?? other?.traits(of: operation, in: collection) ?? PushTraits()
    }

    /// Whether the other backend can.
    public func canRead(_ collection: String) -> Bool { other?.canRead(collection) ?? false }
    /// Whether the other backend can.
    public func canList(_ collection: String) -> Bool { other?.canList(collection) ?? false }
    /// Whether there is a sender, or the other backend can.
    public func canPerform(_ action: String) -> Bool {
        sender(for: .action, action) != nil || other?.canPerform(action) == true
    }
    /// The other backend's.
    public var maxBatchCount: Int { other?.maxBatchCount ?? 1 }
    /// The other backend's.
    public var maxBatchBytes: Int { other?.maxBatchBytes ?? .max }
    /// The other backend's. An action never overlaps another write, so the senders are still called one at a time.
    public var maxConcurrentCalls: Int { other?.maxConcurrentCalls ?? 1 }

    /// The other backend's.
    public var writeConcurrency: Int { other?.writeConcurrency ?? 1 }

    /// Whether the other backend does.
    public var announcesChanges: Bool { other?.announcesChanges ?? false }
    /// Asks the other backend.
    public func waitForChanges() async throws { try await requireOther().waitForChanges() }
    /// The other backend's.
    public var endpoint: String? { other?.endpoint }

    private func sender(for operation: PushOperation, _ name: String) -> ActionSender? {
        operation == .action ? senders.first { $0.name == name } : nil
    }

    private func send(_ run: [OutgoingMutation], next: OutgoingMutation) async throws -> [PushOutcome] {
        if let sender = sender(for: next.operation, next.collection) { return [try await sender.send(next)] }
        return try await other?.checkedPush(run)
            ?? run.map { .rejected("The backend takes no writes to '\($0.collection)'.") }
    }

    private func requireOther() throws -> any SyncBackend {
        guard let other else { throw MailboatError(.invalidConfiguration, "The backend sends only actions.") }
        return other
    }

    private static func failure(_ error: any Error, deduplicates: PushTraits.Deduplication) -> BackendError {
        // URLSession may fail to connect on its own second try, after the first arrived. With keys, doubting costs nothing.
        guard let error = error as? URLError, neverSent.contains(error.code),
            error.code != .cannotConnectToHost || deduplicates != .always
        else {
            return BackendError(wrapping: error)
        }
        return .unreachable(error.localizedDescription)
    }
}

extension ActionBackend: ForwardingBackend {
    func hasOneServer(for name: String, and otherName: String) -> Bool {
        other?.servesTogether(name, otherName) ?? true
    }

    func announcedTargets() async throws -> PullTargets { try await requireOther().nextAnnouncement() }
}
