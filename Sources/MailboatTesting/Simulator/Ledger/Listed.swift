import MailboatCore

/// A waiting write or an issue, as the app is shown it.
struct ListedWrite {
    let id: WriteID
    let operation: PushOperation?
    let collection: String
    let recordID: JSONValue?
    let fields: JSONObject
    let reason: String?
    /// Nil while the write waits.
    let issue: SyncIssue.Kind?

    init(_ write: PendingWrite) {
        id = write.id
        operation = write.operation
        collection = write.collection
        recordID = write.recordID
        fields = write.fields
        reason = write.reason
        issue = nil
    }

    init(_ issue: SyncIssue) {
        id = issue.id
        operation = issue.operation
        collection = issue.collection
        recordID = issue.recordID
        fields = issue.fields
        reason = issue.reason
        self.issue = issue.kind
    }

    /// Whether the record exists only if this write is delivered. Retrying an edit that is gone makes its record again.
    var isRootOfItsRecord: Bool { operation == .create || issue == .gone }
}

/// What a device's listed writes would do.
struct Listed {
    var marks = Set<Mark>()
    /// How often it would delete each record, and refer to each folder, by their births.
    var deletes: [Mark: Int] = [:]
    var references: [Mark: Int] = [:]

    func includes(_ other: Listed) -> Bool {
        marks.isSuperset(of: other.marks) && other.deletes.allSatisfy { deletes[$0.key, default: 0] >= $0.value }
            && other.references.allSatisfy { references[$0.key, default: 0] >= $0.value }
    }
}
