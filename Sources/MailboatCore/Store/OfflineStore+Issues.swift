extension OfflineStore {
    /// The writes that are waiting, in the order that they will go.
    public func pendingWrites() async throws -> [PendingWrite] { try await untyped.fetch { try $0.pendingWrites() } }

    /// The writes that were not delivered, conflicts among them.
    public func issues() async throws -> [SyncIssue] { try await untyped.fetch { try $0.issues() } }

    /// Queues an issue's write again under a new id, with the writes that depend on it. If its record is gone, this makes
    /// it again. For a write that is still pending, it forgets the failures so far.
    public func retry(_ id: WriteID) async throws {
        try await untyped.commit { try $0.retry(id) }
        syncSoon()
    }

    /// Corrects the record in an issue, and retries it.
    ///
    ///     try await store.amend(issue.id, as: Note.self) { $0.title = "Shorter" }
    public func amend<Record: OfflineRecord>(
        _ id: WriteID, as type: Record.Type, _ edit: @escaping @Sendable (inout Record) throws -> Void
    ) async throws {
        try await database.write { transaction in
            let remedies = IssueRemedies(transaction)
            let type = Record.schema.type
            let issue = try remedies.issue(id.rawValue)
            guard let change = issue.body.change, change.collection == type.schema.name, change.kind != .delete else {
                throw MailboatError(
                    .invalidState, "Write \(id) does not create or edit a record in '\(type.schema.name)'.")
            }
            let amendments = try type.changes(to: issue.snapshot ?? change.fields, by: edit)
            try remedies.retry(id.rawValue, amending: amendments)
        }
    }

    /// Replaces the action in an issue, and retries it.
    @discardableResult
    public func amend(_ id: WriteID, with action: some OfflineAction) async throws -> ActionHandle {
        let new = try await database.write { transaction in
            try IssueRemedies(transaction).replaceAction(
                id.rawValue, with: action.call(in: transaction), makeEffects: action.apply)
        }
        return ActionHandle(id: WriteID(rawValue: new), database: database)
    }

    /// Gives up a pending write or an issue for good, with later changes to a record that only it would have made.
    ///
    /// A write that is in doubt may have been applied all the same.
    public func discard(_ id: WriteID) async throws {
        try await untyped.commit { try $0.discard(id) }
    }

    /// The conflicts on records of a type that wait to be resolved.
    public func conflicts<Record: OfflineRecord>(_ type: Record.Type) async throws -> [RecordConflict<Record>] {
        try await database.read { try $0.conflicts(of: Record.schema.type) }
    }

    /// Settles a conflict. If the server's record has changed since `conflict` was read, that change is merged anew.
    public func resolve<Record: OfflineRecord>(
        _ conflict: RecordConflict<Record>, as resolution: ConflictResolution<Record>
    )
        async throws
    {
        try await database.write { try $0.resolve(conflict, of: Record.schema.type, as: resolution) }
    }

    /// Settles a conflict without its record's type, as a screen for all collections does.
    public func resolve(_ issue: SyncIssue, as resolution: ConflictResolution<Never>) async throws {
        try await untyped.commit { try $0.resolve(issue, by: resolution.choice) }
    }

    /// Says that the server has the record which an issue's write was to make, under this id.
    ///
    ///     if let twin = issue.likelyTwins.first { try await store.resolve(issue, asExisting: twin) }
    ///
    /// The new record becomes that one, wherever it is referred to, and the writes that depended on it go on. Values of the
    /// write that the record lacks are listed as ``SyncIssue/Kind/overridden``.
    ///
    /// - Throws: ``MailboatError/Code/invalidState`` unless the write makes one record whose id the server assigns,
    ///   and ``MailboatError/Code/notFound`` if the server's record is not on this device.
    @_disfavoredOverload
    public func resolve(_ issue: SyncIssue, asExisting id: JSONValue) async throws {
        try await untyped.commit { try $0.resolve(issue.id, asExisting: id) }
        syncSoon()
    }

    /// The same, with an id of the record's own type.
    public func resolve(_ issue: SyncIssue, asExisting id: some RecordIdentifier) async throws {
        try await resolve(issue, asExisting: id.recordID)
    }

    /// The server's values that this device's writes replaced unseen: the last 1,000, newest first.
    public func overwrittenValues() async throws -> [OverwrittenValues] {
        try await untyped.fetch { try $0.overwrittenValues() }
    }

    /// The records that the app's types cannot decode, and that queries therefore leave out.
    public func unreadableRecords() async throws -> [UnreadableRecord] {
        try await database.read { try $0.unreadableRecords() }
    }
}
