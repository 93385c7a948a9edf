/// A write in the outbox.
struct QueuedWrite: Sendable {
    /// The failed attempts after which the user is told.
    static let failingThreshold = 3

    let id: Int64
    var body: WriteBody
    /// It waits for the user to choose.
    var isConflicted = false
    /// Attempts that the server failed. Time offline adds none.
    var failures = 0
    var reason: String?
    /// Set exactly while the write is in doubt.
    var frozen: FrozenRequest?
    /// Set once an attempt has been answered with 404.
    var miss: RouteMiss?

    /// It was queued for another server, and waits for the app's word.
    var isHeld = false

    var isFailing: Bool { failures >= Self.failingThreshold }

    /// Whether all that it holds is on the server too, in a rival.
    var isOnlyAMerge: Bool { body.change?.rival?.isUsersChoice == false }

    /// The phase that the file has for it, in which a pass first meets it.
    func storedPhase(at now: Timestamp) -> WritePhase {
        if isConflicted { return .conflicted }
        if let miss, !miss.wasRecordFound { return .missed(afterDoubt: frozen != nil) }
        if let miss, !miss.at.hasOutlastedGrace(at: now) { return .awaitingSecondTry(afterDoubt: frozen != nil) }
        return frozen == nil ? .queued : .inDoubt
    }
}

/// A request that may have reached the server. It is sent again exactly so, until a definite answer.
struct FrozenRequest: Codable, Hashable, Sendable {
    /// Nil in a store restored from a backup, whose writes may since have gone out under any key.
    var key: String?
    var changes: JSONObject
    /// The server's copy that the changes were merged with.
    var server: JSONObject?
    var version: String?
    var firstSent: Timestamp
    /// For each collection in which the server is to assign an id, the highest row number when the request first left.
    /// A row up to that with the assigned id is an older record, whose id the server has used again.
    var highestRows: [String: Int64]?
    /// When a tombstone came for the record that this request creates.
    var tombstoneSeenAt: Timestamp?
    /// When a search first found no record that this request has made.
    var twinMissedAt: Timestamp?
    /// Whether the device had listed the scope that such a record would join, when the request first left.
    var knewOlderRecords: Bool?
}

/// A 404 in reply to a write, which may be about the record or about the route.
struct RouteMiss: Codable, Hashable, Sendable {
    /// Names the route.
    var reason: String
    var at: Timestamp
    var wasRecordFound = false
}
