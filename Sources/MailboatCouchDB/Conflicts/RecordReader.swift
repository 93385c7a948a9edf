import MailboatCore

/// Turns documents' leaves into records, each with its rival if it is in conflict.
struct RecordReader {
    let database: CouchDatabase
    let collection: String
    let idKey: String
    /// The keys of documents' recent writes, each with the version that it made.
    var writes: [DocumentID: [String: String]] = [:]

    /// The records for a read, in which a document that is left out counts as deleted.
    func read(_ documents: [[Revision]]) async throws -> [ServerRecord] {
        guard !documents.contains(where: \.lacksWinner) else {
            throw BackendError.tryLater("The CouchDB nodes that are up lack a record's latest revision.")
        }
        return try await records(of: documents)
    }

    /// A record for each document that has a live leaf.
    func records(of documents: [[Revision]]) async throws -> [ServerRecord] {
        let live = documents.map(\.live)
        var records = live.filter { $0.count == 1 }.map { record($0[0]) }
        // Histories are long, so they are fetched only where they are needed.
        let requests = live.filter { $0.count > 1 }.map {
            RevisionRequest.leaves(of: $0[0].document, descendingFrom: $0.map(\.id))
        }
        var forks: [Fork] = []
        for leaves in try await database.revisions(requests, withHistory: true) {
            // Leaving a record out would say that it does not exist.
            guard let winner = leaves.live.first else { throw BackendError.tryLater("A conflict is being settled.") }
            if winner.body != nil, let fork = Fork(leaves) {
                forks.append(fork)
            } else {
                records.append(record(winner))
            }
        }
        let ancestors = try await database.revisions(
            forks.map { .exactly($0.ancestor, of: $0.winner.document) }, withHistory: true)
        for (fork, found) in zip(forks, ancestors) {
            var record = record(fork.winner)
            record.rival = try await fork.rival(ancestor: found.first { $0.body != nil }, in: database)
            records.append(record)
        }
        return records
    }

    private func record(_ revision: Revision) -> ServerRecord {
        // The store reports this as a gap, and keeps the copy that it has.
        guard revision.body != nil else { return ServerRecord(collection: collection, json: JSONValue.null.bytes) }
        var fields = revision.fields
        // The id in the body tells a number from a string, but another client may have left it out or changed it.
        if !revision.document.names(fields[idKey] ?? .null, in: collection) {
            fields[idKey] = revision.document.recordID
        }
        var record = ServerRecord(collection: collection, fields: fields, version: revision.version.text)
        record.writeKey = revision.writeKey
        record.otherWrites = writes[revision.document, default: [:]].filter { $0.key != revision.writeKey }
        return record
    }
}
