import MailboatCore

/// A `_rev`. Of a document's live leaves the greatest wins, and a revision is greater than all that it came from.
struct RevisionID: Hashable, Comparable, Sendable {
    let generation: Int64
    private let digest: String

    init(generation: Int64, digest: String) {
        self.generation = generation
        self.digest = digest
    }

    init?(_ json: JSONValue?) {
        guard let parts = json?.stringValue?.split(separator: "-", maxSplits: 1), parts.count == 2,
            let generation = Int64(parts[0]), generation > 0
        else { return nil }
        self.init(generation: generation, digest: String(parts[1]))
    }

    var text: String { "\(generation)-\(digest)" }
    var json: JSONValue { .string(text) }

    static func list(_ json: JSONValue?) -> [RevisionID] { json?.arrayValue?.compactMap(RevisionID.init) ?? [] }

    static func < (left: RevisionID, right: RevisionID) -> Bool {
        (left.generation, left.digest) < (right.generation, right.digest)
    }
}

/// One revision of one document.
struct RevisionAddress: Hashable, Sendable {
    let document: DocumentID
    let id: RevisionID
}
