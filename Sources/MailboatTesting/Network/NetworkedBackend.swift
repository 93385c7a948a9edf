import MailboatCore

/// A backend behind a simulated network.
struct NetworkedBackend: SyncBackend {
    let network: SimulatedNetwork
    let backend: any SyncBackend

    func push(_ batch: [OutgoingMutation]) async throws -> [PushOutcome] {
        try await network.start(NetworkCall(kind: .push, batch: batch)).run {
            try await backend.push(batch)
        } sizes: {
            $0.flatMap(Self.records).map(\.json.count)
        }
    }

    func pull(_ request: PullRequest) async throws -> PullPage {
        try await network.start(NetworkCall(kind: .pull, pull: request)).run {
            try await backend.pull(request)
        } sizes: {
            $0.records.map(\.json.count) + $0.deleted.map(\.bytes.count)
        }
    }

    func read(_ request: ReadRequest) async throws -> [ServerRecord] {
        try await network.start(NetworkCall(kind: .read, read: request)).run {
            try await backend.read(request)
        } sizes: {
            $0.map(\.json.count)
        }
    }

    func upload(_ file: OutgoingFile) async throws -> UploadOutcome {
        try await network.start(NetworkCall(kind: .upload, file: file)).run {
            try await backend.upload(file)
        } sizes: { _ in
            []
        }
    }

    func traits(of operation: PushOperation, in collection: String) -> PushTraits {
        backend.traits(of: operation, in: collection)
    }

    func canRead(_ collection: String) -> Bool { backend.canRead(collection) }
    func canList(_ collection: String) -> Bool { backend.canList(collection) }
    func canPerform(_ action: String) -> Bool { backend.canPerform(action) }
    var maxBatchCount: Int { backend.maxBatchCount }
    var maxBatchBytes: Int { backend.maxBatchBytes }
    var maxConcurrentCalls: Int { backend.maxConcurrentCalls }
    var writeConcurrency: Int { backend.writeConcurrency }
    var announcesChanges: Bool { backend.announcesChanges }

    func waitForChanges() async throws {
        guard network.isOnline else { throw BackendError.unreachable("The simulated network is offline.") }
        try await backend.waitForChanges()
    }

    var endpoint: String? { backend.endpoint }

    private static func records(in outcome: PushOutcome) -> [ServerRecord] {
        switch outcome.answer {
        case .accepted(let records, _), .answered(let records, _, _): records
        case .conflict(let current?): [current]
        default: []
        }
    }
}
