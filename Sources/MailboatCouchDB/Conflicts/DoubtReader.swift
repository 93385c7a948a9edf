import MailboatCore

/// Reads records to settle writes in doubt.
///
/// The engine takes a write that it finds as delivered, and forgets it. So all that this read shows, tombstones
/// included, is first put on a majority. The write need not be the winning revision: it may have lost a race, or
/// another device may have built on it. So the keys of the other recent revisions are given too.
struct DoubtReader {
    /// How many of a document's revisions that are no longer leaves are searched for keys.
    private static let maxEarlierRevisions = 10

    let reader: RecordReader

    private var database: CouchDatabase { reader.database }

    func records(_ documents: [DocumentID]) async throws -> [ServerRecord] {
        let leaves = try await settledLeaves(of: documents)
        let earlier = try await database.revisionsInParts(leaves.flatMap(Self.requestsForEarlierRevisions))
        var reader = reader
        for revision in (leaves + earlier).joined() {
            guard let key = revision.writeKey else { continue }
            reader.writes[revision.document, default: [:]][key] = revision.version.text
        }
        return try await reader.read(leaves)
    }

    private func settledLeaves(of documents: [DocumentID]) async throws -> [[Revision]] {
        let info = try await database.info()
        if info.isCluster {
            return try await Majority(database: database).heldLeaves(of: documents, copies: info.copies)
        }
        return try await database.revisions(documents.map { .leaves(of: $0) }, withHistory: true)
    }

    private static func requestsForEarlierRevisions(before leaves: [Revision]) -> [RevisionRequest] {
        guard let document = leaves.live.first?.document else { return [] }
        let earlier = Set(leaves.flatMap { $0.history.dropFirst() })
        return earlier.sorted().suffix(maxEarlierRevisions).map { .exactly($0, of: document) }
    }
}
