import MailboatCore

extension EmbeddedBackend {
    /// Runs an action on the server. Its writes are kept only if it returns an acceptance.
    ///
    /// Throwing is a server error: the device tries again later. Use the transaction, not the backend itself.
    public typealias ActionHandler = @Sendable (_ arguments: JSONObject, EmbeddedTransaction) throws -> PushOutcome

    /// What kind of server to be. The defaults give every guarantee.
    public struct Options: Sendable {
        /// Whether an update or delete must name the record's current version. If not, records have no versions, the
        /// last write wins, and creating a record that exists is rejected rather than a conflict.
        public var checksVersions = true
        /// For how long, by the date of ``clock``, an idempotency key gets its first answer again.
        public var deduplicates = PushTraits.Deduplication.always
        /// Whether pulls give cursors and deletions. If not, every pull is a listing.
        public var hasChangeFeed = true
        /// Whether records can be read by id.
        public var canRead = true
        /// The most records in a page, however many were asked for.
        public var maxPageCount = 1_000
        /// The most writes that a device is told to send at once.
        public var maxBatchCount = 500
        /// Whether the ids that the server assigns are strings, such as `"42"`, rather than numbers.
        public var assignsStringIDs = false
        /// Sees each record as a device's create or update would leave it. Returning a reason refuses the write.
        public var validate: (@Sendable (_ collection: String, _ record: JSONObject) -> String?)?
        /// The actions that the server knows, by name. Any other is rejected.
        public var actions: [String: ActionHandler] = [:]
        /// For how long a device is told that it may use an upload's reference, or nil for ever.
        public var uploadsValidFor: Duration?
        /// Whether a commit waits for the disk. Without that, a power cut can undo a write that was accepted.
        public var syncsToDisk = true
        /// The server's clock.
        public var clock: any SyncClock = SystemClock()

        /// Listings go by offsets that overlap by a row; a mismatch throws `cursorExpired`.
        package var pagesByOffset = false
        /// If off, an acceptance has only the version, unless it must tell an id that the server assigned.
        package var acceptanceCarriesRecord = true
        package var conflictCarriesRecord = true
        /// How many calls, and how many pushes, a device is told to make at once. They still run one after another here.
        package var maxConcurrentCalls = 1
        package var writeConcurrency = 1
        /// Fixes the server's identities, and with them its versions and cursors.
        package var seed: UInt64?
        /// Told of each write that took effect, after its commit. Replayed answers are not writes.
        package var onApplied: (@Sendable (AppliedWrite) -> Void)?

        /// Creates the default options.
        public init() {}
    }
}
