/// What happens when two devices change one field in different ways and no ``MergeRule`` decides, or when one deletes a
/// record that the other changed.
///
/// Whatever loses is kept: this device's values as a ``SyncIssue``, the server's in ``OfflineStore/overwrittenValues()``.
public struct ConflictPolicy<Record: Sendable>: Sendable {
    let kind: CollectionSchema.Policy
    var latestField: String?
    var decide: (@Sendable (RecordConflict<Record>) -> ConflictResolution<Record>)?

    /// The default, which loses nobody's work unseen.
    ///
    /// An edit that this device had not seen beats its delete. Texts of several lines are merged where their changes do not
    /// overlap. Otherwise this device's value wins. Whatever loses, on either side, is listed as a ``SyncIssue`` that needs
    /// no attention, and retrying that restores it.
    public static var automatic: ConflictPolicy { ConflictPolicy(kind: .automatic) }
    /// This device's value wins, and so does its delete.
    public static var localWins: ConflictPolicy { ConflictPolicy(kind: .localWins) }
    /// The server's value wins.
    public static var serverWins: ConflictPolicy { ConflictPolicy(kind: .serverWins) }
    /// The record waits, showing this device's value, until the app resolves it. Other records go on.
    public static var ask: ConflictPolicy { ConflictPolicy(kind: .ask) }

    /// The side with the later date, or greater number, in `field` wins; on a tie, the server. If this device's change
    /// did not set the field, the time at which it was made counts. A wrong clock picks the wrong side.
    public static func latestWins(by field: String) -> ConflictPolicy {
        ConflictPolicy(kind: .latestWins, latestField: field)
    }

    /// Your own policy. It runs inside a transaction, so keep it quick and do not call the store.
    public static func custom(_ decide: @escaping @Sendable (RecordConflict<Record>) -> ConflictResolution<Record>)
        -> ConflictPolicy
    {
        ConflictPolicy(kind: .custom, decide: decide)
    }
}

/// How to settle a conflict.
public struct ConflictResolution<Record: Sendable>: Sendable {
    let choice: Resolution
    var record: Record?

    /// This device's values, or its delete.
    public static var mine: ConflictResolution { ConflictResolution(choice: .mine) }
    /// The server's values.
    public static var theirs: ConflictResolution { ConflictResolution(choice: .theirs) }
    /// Texts and lists joined, and otherwise this device's values. A deleted record is kept.
    public static var both: ConflictResolution { ConflictResolution(choice: .both) }
    /// Leave it for the user.
    public static var ask: ConflictResolution { ConflictResolution(choice: .ask) }

    /// A record of your own making.
    public static func value(_ record: Record) -> ConflictResolution {
        ConflictResolution(choice: .mine, record: record)
    }
}

/// Two versions of one record.
public struct RecordConflict<Record: Sendable>: Sendable {
    /// The record with the values that this device saw before its change, or nil if both sides made the record.
    public let base: Record?
    /// The record if this device wins, or nil if this device deleted it.
    public let mine: Record?
    /// The server's record.
    public let theirs: Record
    /// The fields that differ. All others are already merged.
    public var fields: [FieldConflict] { raw.fields }

    let raw: Conflict
    /// Nil inside a custom policy.
    var write: Int64?
}
