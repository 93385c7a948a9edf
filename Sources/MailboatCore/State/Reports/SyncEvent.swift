/// Something that happened while syncing.
public struct SyncEvent: Hashable, Sendable {
    /// What happened.
    public struct Kind: Hashable, Sendable, CustomStringConvertible {
        /// The kind's name.
        public let description: String

        /// A pass started.
        public static let started = Kind(description: "started")
        /// The pass sent or stored something. Has a ``SyncEvent/report`` of the counts so far.
        public static let progressed = Kind(description: "progressed")
        /// The pass ran to its end. Has a ``SyncEvent/report``.
        public static let finished = Kind(description: "finished")
        /// The pass, or other work in the background, was cut short. Has an ``SyncEvent/error``.
        public static let failed = Kind(description: "failed")
        /// There is a new ``SyncIssue``. Has its id as ``SyncEvent/write``.
        public static let issueRaised = Kind(description: "issueRaised")
        /// The server gave a record its id. Has ``SyncEvent/provisionalID`` and ``SyncEvent/recordID``.
        public static let idAssigned = Kind(description: "idAssigned")
        /// A record could not be stored or decoded, and was passed over. Has an ``SyncEvent/error``.
        public static let unreadableRecord = Kind(description: "unreadableRecord")
    }

    /// What happened.
    public let kind: Kind
    /// The pass's counts.
    public let report: SyncReport?
    /// What went wrong.
    public let error: MailboatError?
    /// The collection or the action that it is about.
    public let collection: String?
    /// The write that it is about.
    public let write: WriteID?
    /// The id that the server assigned.
    public let recordID: JSONValue?
    /// The id that the record had until then.
    public let provisionalID: JSONValue?

    init(
        _ kind: Kind, report: SyncReport? = nil, error: MailboatError? = nil, collection: String? = nil,
        write: Int64? = nil, recordID: JSONValue? = nil, provisionalID: JSONValue? = nil
    ) {
        (self.kind, self.report, self.error, self.collection) = (kind, report, error, collection)
        (self.write, self.recordID, self.provisionalID) = (write.map(WriteID.init), recordID, provisionalID)
    }
}

extension SyncEvent {
    /// For a host to log a failure of its own.
    package static func failure(_ error: MailboatError) -> SyncEvent { SyncEvent(.failed, error: error) }
}
