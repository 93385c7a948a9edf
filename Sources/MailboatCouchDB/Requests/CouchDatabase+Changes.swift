import Foundation
import MailboatCore
import MailboatHTTP

/// A page of `_changes`.
struct ChangesPage {
    let rows: [(id: DocumentID, leaves: [RevisionID])]
    let sequence: UpdateSequence
    let hasMore: Bool
}

extension CouchDatabase {
    /// Within the transport's default idle time-out.
    private static let heartbeatMilliseconds = 20_000

    func changes(in collection: String, since: UpdateSequence, limit: Int) async throws -> ChangesPage {
        // Only `_id` is in a tombstone, so a selector on any other field would drop deletes. A range would not do,
        // since selectors compare strings by a collation that ignores punctuation.
        let selector: JSONValue = ["selector": ["_id": ["$regex": .string("^" + DocumentID.prefix(of: collection))]]]
        let query = [
            "filter": "_selector", "style": "all_docs", "since": since.text, "limit": String(limit),
            "seq_interval": String(limit),
        ]
        let response = try await client.send(HTTPCall("POST", Self.target(query), json: selector))
        guard response.isSuccess else {
            let isUnknown = response.status == 400 && Self.reason(in: response).contains("'since'")
            throw isUnknown ? BackendError.cursorExpired : Self.failure(response)
        }
        guard let reply = response.value(at: []), let results = reply["results"]?.arrayValue,
            let sequence = reply["last_seq"]?.stringValue
        else { throw response.unrecognised(as: "a page of changes") }
        let rows = try results.map { row in
            guard let id = row["id"]?.stringValue else { throw response.unrecognised(as: "a page of changes") }
            return (DocumentID(text: id), row.values(at: "changes.*.rev").compactMap(RevisionID.init))
        }
        return ChangesPage(
            rows: rows, sequence: UpdateSequence(text: sequence), hasMore: !rows.isEmpty && reply["pending"] != 0)
    }

    /// Each changed document's leaves. The feed comes from one copy of each shard, which may lag, so a majority is asked
    /// for whatever has followed.
    func leaves(after changes: ChangesPage) async throws -> [[Revision]] {
        var leaves = try await revisions(changes.rows.map { .leaves(of: $0.id, descendingFrom: $0.leaves) })
        guard !leaves.contains(where: \.isEmpty) else {
            throw BackendError.tryLater("CouchDB listed a change that none of its nodes can give just now.")
        }
        // That copy may know only a branch that lost, whose tombstone must not pass for the record's.
        let ended = leaves.indices.filter { leaves[$0].live.isEmpty }
        for (index, all) in zip(ended, try await revisions(ended.map { .leaves(of: changes.rows[$0].id) })) {
            // A majority that lacks the tombstone is itself behind.
            if all.contains(where: { $0.id == leaves[index][0].id }) { leaves[index] = all }
        }
        return leaves
    }

    func waitForChange(since: String) async throws {
        let query = ["feed": "longpoll", "since": since, "limit": "1", "heartbeat": String(Self.heartbeatMilliseconds)]
        let response = try await send(HTTPCall("GET", Self.target(query)))
        guard response.value(at: ["last_seq"]) != nil else { throw response.unrecognised(as: "a page of changes") }
    }

    private static func target(_ query: [String: String]) -> HTTPCall.Target {
        .path(["_changes"], query: query.sorted { $0.key < $1.key }.map(URLQueryItem.init))
    }
}
