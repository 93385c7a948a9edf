import MailboatCore

/// Two live leaves of one document, with their histories, and the search for what they had in common.
struct Fork: Sendable {
    let winner: Revision
    let loser: Revision

    /// Fails unless there is a conflict. Of several losers this is the best; the others' turn comes after its merge.
    init?(_ leaves: [Revision]) {
        let live = leaves.live.filter { $0.body != nil }
        guard live.count > 1 else { return nil }
        winner = live[0]
        loser = live[1]
    }

    private var shared: Set<RevisionID> { winner.ancestry.intersection(loser.ancestry) }

    /// The latest revision whose changes both sides hold.
    var ancestor: RevisionID? { shared.max() }

    /// The loser, as the engine merges it. `found` is the ``ancestor``, unless compaction has removed it.
    func rival(ancestor found: Revision?, in database: CouchDatabase) async throws -> RivalRecord {
        var base: JSONObject?
        if let found {
            base = try await fields(holding: shared, latest: found, in: database)
        } else if ancestor == nil, [winner, loser].allSatisfy({ $0.history.last?.generation == 1 }) {
            base = [:]
        }
        let branch = LosingBranch(loser, winner: winner, ancestor: found)
        // A loser that was merged has nothing to add, even when its ancestors are gone.
        return RivalRecord(token: branch.token, fields: loser.fields, base: branch.news.isEmpty ? loser.fields : base)
    }

    /// The record with just the changes of these revisions, or nil if one that it takes is gone.
    ///
    /// Mostly that is `latest`. But when two devices merged one conflict at once, both sides hold both of its branches,
    /// and a base that lacked either would count its increments again.
    private func fields(holding revisions: Set<RevisionID>, latest: Revision, in database: CouchDatabase) async throws
        -> JSONObject?
    {
        var fields = latest.fields
        var held = latest.ancestry
        // CouchDB keeps a limited history, so what is older than it proves nothing.
        let horizon = latest.history.last?.generation ?? 0
        while let next = revisions.subtracting(held).filter({ $0.generation >= horizon }).max() {
            guard let other = try await database.revision(next, of: winner.document) else { return nil }
            let common = held.intersection(other.ancestry)
            var base: JSONObject? = [:]
            if let top = common.max() {
                guard let ancestor = try await database.revision(top, of: winner.document) else { return nil }
                base = try await self.fields(holding: common, latest: ancestor, in: database)
            }
            guard let base else { return nil }
            fields = Self.combine(.object(fields), .object(other.fields), base: .object(base))?.objectValue ?? [:]
            held.formUnion(other.ancestry)
        }
        return fields
    }

    /// Both sides' changes, without the collection's rules. A number that both changed is taken for a counter. If it
    /// is not one, or for any other clash, the result is a value that neither side has, so that the policy decides.
    private static func combine(_ one: JSONValue?, _ other: JSONValue?, base: JSONValue?) -> JSONValue? {
        if one == base { return other }
        if other == base { return one }
        if var object = one?.objectValue, let other = other?.objectValue {
            for key in object.merging(other).keys { object[key] = combine(object[key], other[key], base: base?[key]) }
            return .object(object)
        }
        return other?.subtracting(base ?? 0).flatMap { one?.adding($0) } ?? (one == other ? one : base)
    }
}
