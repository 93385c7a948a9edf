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
        operation = write.body.operation
        collection = write.body.name
        recordID = write.body.change?.id
        fields = write.body.payload
        date = write.body.madeAt
        isInDoubt = write.frozen != nil
        isFailing = write.isFailing
        reason = write.reason
    }
}
