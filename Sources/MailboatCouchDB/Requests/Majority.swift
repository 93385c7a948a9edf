import MailboatCore
import MailboatHTTP

/// Sees to it that most of a cluster's copies hold a revision, so that it outlives the loss of a node.
///
/// A write is answered with 202 when too few copies took it: the others are down, or took a racing write first. Nothing
/// in CouchDB says how many copies hold a revision afterwards. So the revision is stored again with `new_edits=false`,
/// which no copy refuses as a conflict, and which is answered once a majority has it or every copy that is up has. That
/// answer is 201 either way. The two cases are told apart by a write that has no effect, before it and after it.
struct Majority {
    /// Deleting a local document that does not exist succeeds on every copy, and leaves nothing behind. These names
    /// fall in every ``ShardSlice``, since in a large cluster one shard can have a majority while another has none.
    private static let probes: [JSONValue] = [31, 21, 3, 11, 10, 2, 20, 30, 22, 32, 12, 0, 1, 13, 33, 23].map {
        (number: Int) in ["_id": .string("_local/mailboat-\(number)"), "_deleted": true]
    }
    static let absent = BackendError.tryLater("Too few of CouchDB's nodes are up to keep a write safe.")

    let database: CouchDatabase

    /// Whether most copies of every shard take writes just now.
    func isUp() async throws -> Bool {
        let call = HTTPCall("POST", .path(["_bulk_docs"]), json: ["docs": .array(Self.probes)])
        return try await database.send(call).status == 201
    }

    /// Returns those of the revisions that a majority now holds. The rest are on no node that is up.
    func hold(_ revisions: [RevisionAddress]) async throws -> Set<RevisionAddress> {
        guard !revisions.isEmpty else { return [] }
        try await requireUp()
        // Someone may have built on a revision since, and a leaf brings its history with it.
        let leaves = try await database.revisionsInParts(
            revisions.map { .leaves(of: $0.document, descendingFrom: [$0.id]) }, withHistory: true)
        try await spread(leaves.flatMap { $0 })
        try await requireUp()
        return Set(zip(revisions, leaves).filter { !$1.isEmpty }.map(\.0))
    }

    /// Each document's leaves on any node that is up, with their histories, once a majority holds them.
    func heldLeaves(of documents: [DocumentID], copies: Int) async throws -> [[Revision]] {
        try await requireUp()
        // An ordinary read stops at two copies that agree, and the write in question may be on the third.
        let leaves = try await database.revisions(
            documents.map { .leaves(of: $0) }, withHistory: true, askingCopies: copies)
        try await spread(leaves.joined().filter { !$0.isRetired })
        try await requireUp()
        return leaves
    }

    private func requireUp() async throws {
        guard try await isUp() else { throw Self.absent }
    }

    /// Attachments go as stubs. A copy that lacks one fails the request until CouchDB itself has brought it up to date.
    private func spread(_ revisions: [Revision]) async throws {
        let documents = revisions.compactMap(\.body).map(JSONValue.object)
        guard !documents.isEmpty else { return }
        let body: JSONValue = ["new_edits": false, "docs": .array(documents)]
        let response: TransportResponse
        do {
            response = try await database.send(HTTPCall("POST", .path(["_bulk_docs"]), json: body).gzipped())
        } catch let error as BackendError where error.kind == .tooLarge && revisions.count > 1 {
            let half = revisions.count / 2
            try await spread(Array(revisions[..<half]))
            return try await spread(Array(revisions[half...]))
        }
        guard let refusals = response.value(at: [])?.arrayValue else {
            throw response.unrecognised(as: "a list of refusals")
        }
        if let refusal = refusals.first(where: { $0["error"] != nil }) {
            let reason = CouchDatabase.reason(refusal["reason"] ?? .null)
            throw BackendError.tryLater("A CouchDB node refused a revision that another has: \(reason)")
        }
    }
}
