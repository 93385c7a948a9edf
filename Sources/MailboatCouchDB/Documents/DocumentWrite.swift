import MailboatCore

/// One mutation, as the whole document that `_bulk_docs` takes.
struct DocumentWrite: Sendable {
    /// A mutation that is answered without being sent.
    struct Unsendable: Error {
        let outcome: PushOutcome
    }

    let id: DocumentID
    let mutation: OutgoingMutation
    /// The conflicting revision that this write takes in.
    let loser: LosingBranch?
    /// Attachments of the loser's that the write brings along, with their data.
    var carried: JSONObject = [:]
    private let fields: JSONObject
    private var version = DocumentVersion()
    /// An earlier write took the loser in, so all that is left is to delete it.
    private(set) var isMergedAlready = false

    init(_ mutation: OutgoingMutation) throws(Unsendable) {
        // CouchDB's own ids would lack the collection. The key is as random, and the same in every attempt.
        let recordID = mutation.id.isNull ? .string(mutation.key) : mutation.id
        guard mutation.operation != .action, let id = DocumentID(recordID, in: mutation.collection) else {
            throw Unsendable(outcome: .rejected("CouchDB takes only records whose id is a string or a number."))
        }
        self.id = id
        self.mutation = mutation
        loser = mutation.rival.flatMap(LosingBranch.init(token:))
        fields = (mutation.server ?? [:]).merging(mutation.changes).merging([mutation.idKey: recordID])
        guard mutation.operation != .create else { return }
        // The engine answers a conflict by reading the record, which gives what is missing.
        guard mutation.server != nil, let known = mutation.version.flatMap(DocumentVersion.init(text:)) else {
            throw Unsendable(outcome: .conflict())
        }
        version = known
        guard let loser else { return }
        isMergedAlready = mutation.changes.isEmpty && (loser.news.isEmpty || known.merged.contains(loser.leaf))
        if !isMergedAlready { version.absorb(loser.news) }
    }

    /// Deletes a losing leaf whose changes the winner holds.
    static func retirement(of leaf: RevisionID, in id: DocumentID) -> JSONObject {
        tombstone(of: leaf, in: id).merging([FieldNames.note: ["retired": true]])
    }

    private static func tombstone(of leaf: RevisionID, in id: DocumentID) -> JSONObject {
        ["_id": .string(id.text), "_rev": leaf.json, "_deleted": true]
    }

    /// The revision that the write was merged with.
    var parent: RevisionID? { version.revision }

    var document: JSONObject {
        if mutation.operation == .delete, let revision = version.revision {
            // The key shows that the delete was delivered even if an edit has outlived it.
            return Self.tombstone(of: revision, in: id).merging([FieldNames.note: ["write": .string(mutation.key)]])
        }
        var document = FieldNames.escape(fields)
        document["_id"] = .string(id.text)
        document["_rev"] = version.revision?.json
        let attachments = JSONObject(version.attachments.map { ($0, ["stub": true]) }).merging(carried)
        if !attachments.isEmpty { document["_attachments"] = .object(attachments) }
        var note = JSONObject()
        // A `_rev` is a digest of the document. Two equal edits that race must differ, or a counter would count one.
        // Two equal merges must not, or they would conflict in their turn.
        if loser == nil { note["write"] = .string(mutation.key) }
        if !version.merged.isEmpty { note["merged"] = .array(version.merged.map(\.json)) }
        document[FieldNames.note] = .object(note)
        return document
    }

    /// The outcome once `revision` holds the write.
    func acceptance(as revision: RevisionID) -> PushOutcome {
        guard mutation.operation != .delete else { return .accepted([]) }
        var version = version
        version.revision = revision
        version.attachments += carried.keys.filter { !version.attachments.contains($0) }
        guard mutation.id.isNull else { return .accepted(version: version.text) }
        return .accepted([ServerRecord(collection: mutation.collection, fields: fields, version: version.text)])
    }
}
