import MailboatCore

/// One revision of a document, as CouchDB gave it.
struct Revision: Sendable {
    let document: DocumentID
    let id: RevisionID
    /// Nil if it is nested too deeply to be parsed.
    let body: JSONObject?

    var isDeleted: Bool { body?["_deleted"] == true }
    /// Whether it ends a branch that was merged into another, and so says nothing of the record.
    var isRetired: Bool { isDeleted && body?[FieldNames.note]?["retired"] == true }
    var fields: JSONObject { body.map(FieldNames.fields) ?? [:] }
    var attachments: JSONObject { body?["_attachments"]?.objectValue ?? [:] }
    var writeKey: String? { body?[FieldNames.note]?["write"]?.stringValue }
    /// The revisions of other branches whose changes this one holds.
    var merged: [RevisionID] { RevisionID.list(body?[FieldNames.note]?["merged"]) }

    /// This revision and those before it on its branch, if they were asked for. CouchDB forgets the oldest.
    var history: [RevisionID] {
        let digests = body?["_revisions"]?["ids"]?.arrayValue?.compactMap(\.stringValue) ?? []
        return [id]
            + digests.enumerated().dropFirst().map { RevisionID(generation: id.generation - Int64($0), digest: $1) }
    }

    /// Every revision whose changes this one holds.
    var ancestry: Set<RevisionID> { Set(history + merged) }

    /// Whether this revision's history has that one, or does not go back far enough to say.
    func mayDescend(from revision: RevisionID) -> Bool {
        let history = history
        return history.contains(revision) || history.allSatisfy { $0.generation > revision.generation }
    }

    var address: RevisionAddress { RevisionAddress(document: document, id: id) }
    var version: DocumentVersion { DocumentVersion(revision: id, attachments: attachments.keys, merged: merged) }
}

extension [Revision] {
    /// The leaves that are not deleted, CouchDB's winner first.
    var live: [Revision] { filter { !$0.isDeleted }.sorted { $0.id > $1.id } }

    /// Whether the record lives on in a branch that the nodes which answered do not have yet.
    var lacksWinner: Bool { !isEmpty && allSatisfy(\.isRetired) }
}
