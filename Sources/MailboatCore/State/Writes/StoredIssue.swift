/// A write that left the outbox undelivered. It keeps the write's id.
struct StoredIssue: Sendable {

    var id: Int64
    var kind: IssueKind
    var reason: String
    /// The issue of the create that this write depended on.
    var cause: Int64?
    /// The whole record as the user last saw it, to restore it from.
    var snapshot: JSONObject?
    var body: WriteBody

    var error: MailboatError { MailboatError(kind == .clashed ? .conflict : .notDelivered, reason) }
}

/// Why a write left the outbox undelivered. The names are in the file.
package enum IssueKind: String, Sendable {
    case rejected, gone, unknown, overridden
    /// Rejected for a conflict, with no record to merge.
    case clashed
    /// The server reported a success, and the record shows none of the write, or only a part.
    case notTaken, partlyTaken
}
