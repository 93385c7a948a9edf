import Foundation

/// A write that the server answered with a success, kept until its effect has been seen.
///
/// Ordinary servers report successes that they did not carry out, and show old data just after ones that they did. So
/// an answered write leaves the outbox and goes into the stored copy, and its receipt is held against each later
/// ``Sighting`` of the record. ``Verdict`` has the rules, and `ReceiptKeeper` carries them out.
struct Receipt: Codable, Sendable {
    /// These numbers are in the file, and in SQL.
    enum Standing: Int64, Codable {
        /// The reply showed the write. The receipt only keeps a lagging replica from undoing it.
        case proved = 0
        case unproved = 1
        /// It is unproved, and a sighting has shown an old value within the grace. The write counts as pending.
        case contradicted = 2
        /// The server made a record and did not return it. The app's own version shows until its scope has been pulled.
        case placeholder = 3
    }

    static let waitingReason = "The server reported a success, but does not show the write yet."

    /// The id that the write had.
    let id: Int64
    var standing: Standing
    /// What the user asked for. A proved write's values are left out, since it can become no issue.
    var change: Change
    var madeAt: Date
    /// The fields that the write changed, as they were in the copy that it was merged with, and as they should be now.
    var before: JSONObject = [:]
    var after: JSONObject = [:]
    /// The paths of the leaves that the reply too showed as old, which no lagging replica explains.
    var echoedPaths: [[String]] = []
    /// What the server said, in short.
    var answer = ""
    var answeredAt: Timestamp
    /// The scopes whose listings can judge a delete, or whose pull ends a placeholder.
    var scopes: [Int64] = []

    var awaitsSighting: Bool { standing == .unproved || standing == .contradicted }

    func leaves(_ merger: Merger) -> [ChangedLeaf] { ChangedLeaf.all(from: before, to: after, merger: merger) }

    /// Takes in the record that came with the answer. It proves the write if it has every leaf, and none as it was.
    mutating func weigh(reply: JSONObject?, merger: Merger) {
        let leaves = leaves(merger)
        var isProved = change.kind != .delete && (reply != nil || (change.kind == .patch && leaves.isEmpty))
        for leaf in leaves {
            guard let reply, reply[leaf.key] != nil else {
                isProved = false
                continue
            }
            if leaf.isOld(in: reply) {
                echoedPaths.append(leaf.path)
                isProved = false
            } else {
                after.set(reply.value(at: leaf.path) ?? .null, at: leaf.path)
            }
        }
        guard isProved else { return }
        standing = .proved
        change = Change(kind: change.kind, collection: change.collection, id: change.id)
        // A replica that has the record at all has the whole of its create.
        if change.kind == .create { after = [:] }
    }
}

/// A read, a row or an absence that was asked for after a write's answer.
struct Sighting {
    /// Nil if the record is absent.
    let fields: JSONObject?
    /// The top-level keys that it shows, whether or not it has them. Nil for a read, which shows all.
    var shownKeys: Set<String>?
    let askedAt: Timestamp

    func shows(_ leaf: ChangedLeaf) -> Bool { fields == nil || shownKeys?.contains(leaf.key) != false }
}

/// What a sighting says of one receipt.
enum Verdict {
    /// It shows no old value, so the write was delivered.
    case delivered
    /// It lacks some of the write's leaves, and the others are not old.
    case undecided
    /// It shows an old value within the grace, so a replica may be lagging.
    case tooEarly
    /// It shows these leaves as old after the grace. With `isWhole`, nothing of the write was taken.
    case notTaken([ChangedLeaf], isWhole: Bool)

    /// The verdict on each of a record's receipts, which are in the order of their writes.
    static func all(on receipts: [Receipt], given sighting: Sighting, merger: Merger) -> [Verdict] {
        let leaves = receipts.map { $0.leaves(merger) }
        let shouldExist = receipts.last?.change.kind != .delete
        return receipts.indices.map { index in
            let receipt = receipts[index]
            let isEarly = !receipt.answeredAt.hasOutlastedGrace(at: sighting.askedAt)
            let exists = sighting.fields != nil
            if exists != shouldExist, receipt.change.kind == (exists ? .delete : .create) {
                return isEarly ? .tooEarly : .notTaken([], isWhole: true)
            }
            guard let fields = sighting.fields else { return .delivered }
            let old = leaves[index].filter { leaf in
                // If a later write of ours changed the leaf back, the old value shows that write.
                let latest = leaves.joined().last { $0.path == leaf.path }
                return sighting.shows(leaf) && leaf.isOld(in: fields) && latest?.isNew(in: fields) != true
            }
            if isEarly, old.contains(where: { !receipt.echoedPaths.contains($0.path) }) { return .tooEarly }
            guard leaves[index].allSatisfy(sighting.shows) else { return .undecided }
            if old.isEmpty { return .delivered }
            return .notTaken(old, isWhole: receipt.change.kind == .patch && old.count == leaves[index].count)
        }
    }
}

extension Timestamp {
    /// For this long, a replica may not have a write yet, and a gateway may still be missing its server.
    static let graceSeconds = 30.0

    func hasOutlastedGrace(at now: Timestamp) -> Bool { leastElapsed(until: now) >= Self.graceSeconds }
}
