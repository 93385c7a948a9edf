/// What one pass did.
public struct SyncReport: Hashable, Sendable {
    static let maxFailures = 20

    /// Writes that the server accepted.
    public internal(set) var pushed = 0
    /// Records that were new or had changed.
    public internal(set) var pulled = 0
    /// Records that were deleted on the server, or left their scope.
    public internal(set) var removed = 0
    /// Items that could not be stored, having no usable id or being past a limit. They are asked for again.
    public internal(set) var skipped = 0
    /// What failed without stopping the pass, such as one write or one scope: the first 20. All are retried.
    public internal(set) var failures: [MailboatError] = []
    /// How long the pass took.
    public internal(set) var duration = Duration.zero
}
