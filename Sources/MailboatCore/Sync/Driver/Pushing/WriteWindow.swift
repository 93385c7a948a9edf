/// The writes that are under way, and whether another may join them.
///
/// The server may apply overlapping writes in any order, so only those overlap whose order cannot matter: writes of one
/// kind to one collection. The first write that cannot join closes the window for all after it. Otherwise "delete folder
/// 2" could pass "move a note out of folder 2", and the server's cascade would take the note.
struct WriteWindow {
    struct Kind: Equatable, Sendable {
        let name: String
        let operation: PushOperation
        let mayOverlap: Bool

        init(of write: QueuedWrite, goesAlone: Bool, in transaction: StoreTransaction) throws {
            name = write.body.name
            operation = write.body.operation
            guard let change = write.body.change, !goesAlone else {
                mayOverlap = false
                return
            }
            let collection = try transaction.collection(change.collection)
            switch change.kind {
            // The server would number them in any order.
            case .create: mayOverlap = collection.schema.ids != .server
            case .delete: mayOverlap = !collection.refersToItself
            case .patch: mayOverlap = true
            }
        }
    }

    private let limit: Int
    private var kinds: [Kind]
    private let requestCount: Int
    private var hasSearchingWrite = false
    /// How many earlier writes are uploading, or wait to.
    private(set) var passedUploads = 0

    init(in state: PassState) {
        let requests = state.open.filter { !$0.writeKinds.isEmpty }
        limit = max(state.backend.writeConcurrency, 1)
        kinds = requests.flatMap(\.writeKinds)
        requestCount = requests.count
    }

    var hasRoom: Bool { requestCount + (hasSearchingWrite ? 1 : 0) < limit }

    /// A write holds its place from its read on, also while it waits for a listing.
    mutating func hold(_ kind: Kind) {
        kinds.append(kind)
        hasSearchingWrite = true
    }

    mutating func passUpload() { passedUploads += 1 }

    /// A delete or an action may depend on any earlier write, so it passes no upload.
    func isHeldByUpload(_ kind: Kind) -> Bool {
        passedUploads > 0 && (kind.operation == .delete || kind.operation == .action)
    }

    func admits(_ kind: Kind) -> Bool { kinds.isEmpty || (kind.mayOverlap && kinds.allSatisfy { $0 == kind }) }
}
