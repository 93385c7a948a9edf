/// Saves one record any number of times while the user edits it. This is the exact way to edit.
///
///     var note = Note(title: "Rye")
///     let editor = try store.editor(for: note)
///     note.title = "Oats"
///     try await editor.save(note)
///
/// The editor remembers what it last saved, and each save sends only what the user has changed since. So whatever arrives
/// from other devices meanwhile stays, a counter is raised once, and an edit that is taken back is taken back.
public final class RecordEditor<Record: OfflineRecord>: Sendable {
    private struct State {
        /// What the user's next value is an edit of.
        var base: Record
        /// Whether the first save is still to make the record.
        var isNew: Bool
        /// The queued writes whose values `base` holds, in case the server refuses one.
        var writes: [Int64]
    }

    private let database: Database
    private let state: Locked<State>

    fileprivate init(_ record: Record, isNew: Bool, writes: [Int64], in database: Database) {
        self.database = database
        state = Locked(State(base: record, isNew: isNew, writes: writes))
    }

    package var isNew: Bool { state.current.isNew }

    /// The record as the editor last loaded or saved it.
    public var value: Record { state.current.base }

    /// Saves what differs from ``value``, which `edited` then becomes. Go on editing your own copy.
    ///
    /// What the server has refused of earlier saves goes again with this one, which takes the place of its issue. If
    /// the record was deleted meanwhile, the edits are kept as one ``SyncIssue``, from which it can be restored.
    ///
    /// - Throws: ``MailboatError`` if the commit fails, in which case nothing changed and the next save tries again.
    public func save(_ edited: Record) async throws {
        // The base changes on the writer's queue, so that saves which overlap still follow one another.
        try await database.options.executor.run(writing: true) { [self] in
            let last = state.current
            guard edited.id == last.base.id else {
                throw MailboatError(
                    .invalidRecord, "An editor saves one record, and this has another id. Edit a copy of its 'value'.")
            }
            let writes = try database.writeNow { try Self.save(edited, after: last, in: $0) }
            state.withValue { $0 = State(base: edited, isNew: false, writes: writes) }
        }
    }

    /// Returns the writes that may still be refused.
    private static func save(_ edited: Record, after last: State, in transaction: StoreTransaction) throws -> [Int64] {
        let type = Record.schema.type
        let id = edited.id.recordID
        let collection = try transaction.collection(type.schema.name)
        let record = try transaction.aliases.resolve(id, in: collection)
        var last = last
        for issue in try refusals(of: record, heldBy: last, in: transaction).reversed() {
            guard let change = issue.body.change else { continue }
            if change.kind == .create {
                last.isNew = true
            } else {
                last.base = try type.record(
                    from: Merger(collection.declaration).undoing(change, in: type.encode(last.base).fields))
            }
            try IssueRemedies(transaction).discard(issue.id)
        }

        let writer = try ModelWriter(transaction, type)
        if try last.isNew && transaction.records(collection).row(record.key)?.view == nil {
            _ = try writer.save(edited, id: id, shownAs: last.base)
        } else {
            _ = try writer.save(edited, from: last.base, id: id)
        }
        let open = try last.writes.filter {
            try transaction.writes.text(of: $0) != nil || transaction.issues.issue($0) != nil
        }
        let latest = try transaction.writeIndex.lastChange(to: record)
        return open + [latest].compactMap(\.self).filter { !open.contains($0) }
    }

    /// The refused writes that the next save can stand in for. There are none unless the editor holds all of their values,
    /// since another part of the app may have added to one.
    private static func refusals(of record: RecordAddress, heldBy state: State, in transaction: StoreTransaction) throws
        -> [StoredIssue]
    {
        guard let first = state.writes.min(), try transaction.issues.needsAttention(record) else { return [] }
        let refused = try transaction.issues.issues(about: record).filter { $0.id >= first && $0.kind == .rejected }
        // An edit cannot put right a write that was listed for another record's sake.
        let canBeCorrected = refused.allSatisfy { issue in
            [.create, .update].contains(issue.body.operation) && issue.cause.map(refused.map(\.id).contains) ?? true
        }
        let type = Record.schema.type
        let base = try type.encode(state.base).fields
        let written = refused.reduce(base) { $0.merging($1.body.payload.removing([type.schema.idKey])) }
        return try canBeCorrected && type.normalized(written)?.fields == base ? refused : []
    }

    /// Starts again from the stored record, with other devices' changes in it. Edit that one from now on.
    ///
    /// - Returns: Nil if the store does not have the record, in which case the editor stays as it was.
    public func reload() async throws -> Record? {
        try await database.options.executor.run(writing: true) { [self] in
            let (stored, waiting) = try database.readNow { transaction in
                let record = try transaction.aliases.resolve(
                    value.id.recordID, in: transaction.collection(Record.schema.name))
                let stored = try QueryRunner(transaction, Record.schema.type, hub: database.hub).find(value.id.recordID)
                return (stored, try transaction.writes.changing(record).map(\.id))
            }
            if let stored { state.withValue { $0 = State(base: stored, isNew: false, writes: waiting) } }
            return stored
        }
    }
}

extension OfflineStore {
    /// An editor for a record as the user now sees it. If the store has never had it, the first save makes it.
    public func editor<Record: OfflineRecord>(for record: Record) throws -> RecordEditor<Record> {
        try database.readNow { transaction in
            let collection = try transaction.collection(Record.schema.name)
            // The first save says what is wrong with such an id.
            guard RecordKey(record.id.recordID, kind: collection.schema.idKind) != nil else {
                return RecordEditor(record, isNew: true, writes: [], in: database)
            }
            let address = try transaction.aliases.resolve(record.id.recordID, in: collection)
            return try RecordEditor(
                record, isNew: Self.isNew(address, in: transaction),
                writes: transaction.writes.changing(address).map(\.id), in: database)
        }
    }

    private static func isNew(_ record: RecordAddress, in transaction: StoreTransaction) throws -> Bool {
        guard try transaction.records(record.collection).row(record.key) == nil else { return false }
        switch record.collection.schema.ids {
        case .server: return try transaction.provisionalIDs.isUnborn(record)
        case .natural: return true
        case .client: return try transaction.replaced.departure(of: record) == nil
        }
    }

    /// An editor for a new record under an id that the store makes. Nothing is queued until the first save.
    ///
    ///     let editor = try await store.editor { Tasting(id: $0, notes: "") }
    ///     var tasting = editor.value
    public func editor<Record: OfflineRecord>(
        creating make: @Sendable (Record.ID) throws -> Record
    ) async throws -> RecordEditor<Record> {
        let id = try await database.write { try $0.mintID(for: Record.self) }
        return RecordEditor(try make(id), isNew: true, writes: [], in: database)
    }
}
