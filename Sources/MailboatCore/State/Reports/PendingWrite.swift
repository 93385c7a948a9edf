import Foundation

/// A write that is waiting to be delivered.
public struct PendingWrite: Identifiable, Hashable, Sendable {
    /// The write's id.
    public let id: WriteID
    /// What it does.
    public let operation: PushOperation
    /// The record's collection, or the action's name.
    public let collection: String
    /// The record's id, or nil for an action.
    public let recordID: JSONValue?
    /// The values that it sets, or the action's arguments.
    public let fields: JSONObject
    /// When it was made.
    public let date: Date
    /// Whether it may have reached the server, without an answer yet.
    public let isInDoubt: Bool
    /// Whether the server has failed it three times. It is still retried.
    public let isFailing: Bool
    /// Why the last attempt failed.
    public let reason: String?

    init(_ write: QueuedWrite) {
        id = WriteID(rawValue: write.id)
        (operation, collection, recordID) = (write.body.operation, write.body.name, write.body.change?.id)
        (fields, date) = (write.body.payload, write.body.madeAt)
        (isInDoubt, isFailing, reason) = (write.frozen != nil, write.isFailing, write.reason)
    }
}
