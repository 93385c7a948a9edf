/// What needs both a transaction and the app's type.
extension StoreTransaction {
    func mintID(in collection: String) throws -> JSONValue {
        try provisionalIDs.mintID(for: self.collection(collection).schema)
    }

    func mintID<Record: OfflineRecord>(for type: Record.Type) throws -> Record.ID {
        guard let id = Record.ID(recordID: try mintID(in: Record.schema.name)) else {
            throw Record.schema.type.schema.mistake("has an id type that cannot hold the ids which the store makes")
        }
        return id
    }

    /// A conflict with a record that the type cannot decode is left out here, and is still among the issues.
    func conflicts<Record>(of type: RecordType<Record>) throws -> [RecordConflict<Record>] {
        try conflictIssues().compactMap { issue in
            guard issue.collection == type.schema.name, let raw = issue.conflict,
                case .success(var conflict) = Result(catching: { try type.typed(raw) })
            else { return nil }
            conflict.write = issue.id.rawValue
            return conflict
        }
    }

    func resolve<Record>(
        _ conflict: RecordConflict<Record>, of type: RecordType<Record>, as resolution: ConflictResolution<Record>
    )
        throws
    {
        try IssueRemedies(self).resolve(
            conflict.write ?? 0, shown: conflict.raw.theirs, by: type.resolution(resolution, of: conflict.raw))
    }
}

extension SyncIssue {
    /// The record as the user left it, or nil if the issue is not about a record of this type.
    public func record<Record: OfflineRecord>(_ type: Record.Type) throws -> Record? {
        collection == Record.schema.name ? try snapshot.map(Record.schema.type.record(from:)) : nil
    }

    /// The action, or nil if the issue is not about an action of this type.
    public func action<Action: OfflineAction>(_ type: Action.Type) throws -> Action? {
        operation == .action && collection == Action.name ? try Action(arguments: fields) : nil
    }

}
