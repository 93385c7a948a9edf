/// A staged file's row. It outlasts the bytes, so that a copy of the record that the app still holds keeps its meaning.
struct StagedFile: Codable, Sendable {
    var key: String
    var contentType: String
    var name: String?
    var stagedAt: Timestamp
    /// When a write, an issue or a record last let go of it.
    var releasedAt: Timestamp?
    /// A synced draft has held it. That keeps no upload alive, so another write that takes the file may send it again.
    var isDrafted: Bool?
    var isPresent = true
    /// When an upload left that has had no answer.
    var attemptedAt: Timestamp?
    /// What the server calls it, and for how many seconds from when.
    var reference: JSONValue?
    var uploadedAt: Timestamp?
    var validFor: Double?
    /// A write that holds it was accepted.
    var isDelivered = false

    func needsUpload(_ clock: any SyncClock) -> Bool {
        guard let uploadedAt else { return true }
        return isPresent && validFor.map { uploadedAt.mostElapsed(clock) > $0 * 0.9 } ?? false
    }
}
