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

    var isFailing: Bool { failures >= Self.failingThreshold }

    /// Whether all that it holds is on the server too, in a rival.
    var isOnlyAMerge: Bool { body.change?.rival?.isUsersChoice == false }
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
}
