/// What a server guarantees for one kind of write. Claim only what holds: the engine re-sends on the strength of it.
public struct PushTraits: Hashable, Sendable {
    /// For how long a server remembers an idempotency key, checks it first, and replays its first answer.
    public struct Deduplication: Hashable, Sendable {
        package let window: Duration

        /// The server ignores keys.
        public static let never = Deduplication(window: .zero)
        /// The server keeps keys for good.
        public static let always = Deduplication(window: .seconds(Int64.max))
        /// The server keeps a key for at least this long.
        public static func within(_ window: Duration) -> Deduplication { Deduplication(window: window) }
    }

    /// What the engine must allow for with a server that was not built for syncing. Its records may be partial.
    package struct Caveats: Hashable, Sendable {
        /// Whether an update's request may be built from the stored copy, as a `PUT` is, and not from the changes alone.
        package var sendsWholeRecords: Bool
        /// Whether a read may leave out a record that exists, as when a gateway answers 404 in the server's place.
        package var mayMissRecords: Bool

        package init(sendsWholeRecords: Bool, mayMissRecords: Bool) {
            self.sendsWholeRecords = sendsWholeRecords
            self.mayMissRecords = mayMissRecords
        }
    }

    /// Whether the server refuses a write whose ``OutgoingMutation/version`` is not its current one.
    public var checksVersions: Bool
    /// Whether, and for how long, the server applies a write only once however often it is sent.
    public var deduplicates: Deduplication
    /// Whether applying the write twice does no harm, so that it may be re-sent when nothing else can settle a doubt.
    public var safeToRepeat: Bool
    /// Whether a write's files go in its own request, as ``OutgoingMutation/files``, and are not uploaded ahead of it.
    public var carriesFiles: Bool
    /// Nil for a backend whose word is taken.
    package var caveats: Caveats?
    package var needs: RouteNeeds?

    /// Creates traits; by default they promise nothing.
    public init(
        checksVersions: Bool = false, deduplicates: Deduplication = .never, safeToRepeat: Bool = false,
        carriesFiles: Bool = false
    ) {
        self.carriesFiles = carriesFiles
        self.checksVersions = checksVersions
        self.deduplicates = deduplicates
        self.safeToRepeat = safeToRepeat
    }

    /// Whether two sets of traits promise the same.
    public static func == (lhs: PushTraits, rhs: PushTraits) -> Bool {
        lhs.checksVersions == rhs.checksVersions && lhs.deduplicates == rhs.deduplicates
            && lhs.safeToRepeat == rhs.safeToRepeat && lhs.carriesFiles == rhs.carriesFiles
    }

    /// Hashes what is promised.
    public func hash(into hasher: inout Hasher) {
        hasher.combine(checksVersions)
        hasher.combine(deduplicates)
        hasher.combine(safeToRepeat)
    }
}
