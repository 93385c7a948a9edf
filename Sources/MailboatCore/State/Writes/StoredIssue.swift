/// A write that left the outbox undelivered. It keeps the write's id.
struct StoredIssue: Sendable {
    enum Kind: String {
        case rejected, gone, unknown, overridden
        /// Rejected for a conflict, with no record to merge.
        case clashed
    }

    var id: Int64
    var kind: Kind
    var reason: String
    /// The issue of the create that this write depended on.
    var cause: Int64?
    /// The whole record as the user last saw it, to restore it from.
    var snapshot: JSONObject?
    var body: WriteBody

    var error: MailboatError { MailboatError(kind == .clashed ? .conflict : .notDelivered, reason) }
}
