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
        /// A list looks cut short, or ignores a scope's filter. It is told once for each scope, and is no failure. Has a
        /// ``SyncEvent/message`` for the developer.
        public static let notice = Kind(description: "notice")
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
    /// What a notice says.
    public let message: String?

    init(
        _ kind: Kind, report: SyncReport? = nil, error: MailboatError? = nil, collection: String? = nil,
        write: Int64? = nil, recordID: JSONValue? = nil, provisionalID: JSONValue? = nil, message: String? = nil
    ) {
        self.kind = kind
        self.report = report
        self.error = error
        self.collection = collection
        self.write = write.map(WriteID.init)
        self.recordID = recordID
        self.provisionalID = provisionalID
        self.message = message
    }
}

extension SyncEvent {
    /// For a host to log a failure of its own.
    package static func failure(_ error: MailboatError) -> SyncEvent { SyncEvent(.failed, error: error) }
}
