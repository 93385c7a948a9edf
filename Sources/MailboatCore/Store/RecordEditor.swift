/// Saves one record any number of times while the user edits it. This is the exact way to edit.
///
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
    }

    private let database: Database
    private let state: Locked<State>

    package init(_ record: Record, isNew: Bool, in database: Database) {
        self.database = database
        state = Locked(State(base: record, isNew: isNew))
    }

    package var isNew: Bool { state.current.isNew }

    /// The record as the editor last loaded or saved it.
    public var value: Record { state.current.base }

    /// Saves what differs from ``value``, which `edited` then becomes. Go on editing your own copy.
    ///
    /// If the record was deleted meanwhile, the edits are kept as one ``SyncIssue``, from which it can be restored.
    ///
    /// - Throws: ``MailboatError`` if the commit fails, in which case nothing changed and the next save tries again.
    public func save(_ edited: Record) async throws {
        // The base changes on the writer's queue, so that saves which overlap still follow one another.
        try await database.options.executor.run(writing: true) { [self] in
            let last = state.current
            try database.writeNow { transaction in
                let writer = StoreWriter(transaction, in: database)
                _ = try writer.lending { try last.isNew ? writer.save(edited) : writer.save(edited, from: last.base) }
            }
            state.withValue { $0 = State(base: edited, isNew: false) }
        }
    }

    /// Starts again from the stored record, with other devices' changes in it. Edit that one from now on.
    ///
    /// - Returns: Nil if the store does not have the record, in which case the editor stays as it was.
    public func reload() async throws -> Record? {
        try await database.options.executor.run(writing: true) { [self] in
            let stored = try database.readNow {
                try QueryRunner($0, Record.schema.type, hub: database.hub).find(value.id.recordID)
            }
            if let stored { state.withValue { $0 = State(base: stored, isNew: false) } }
            return stored
        }
    }
}

extension OfflineStore {
    /// An editor for a record as the user now sees it. If the store has never had it, the first save makes it.
    public func editor<Record: OfflineRecord>(for record: Record) throws -> RecordEditor<Record> {
        let isNew = try database.readNow { transaction in
            let collection = try transaction.collection(Record.schema.name)
            // The first save says what is wrong with such an id.
            guard RecordKey(record.id.recordID, kind: collection.schema.idKind) != nil else { return true }
            let address = try transaction.aliases.resolve(record.id.recordID, in: collection)
            guard try transaction.records(collection).row(address.key) == nil else { return false }
            if collection.schema.ids == .server { return try transaction.provisionalIDs.isUnborn(address) }
            return try collection.schema.ids == .natural || transaction.replaced.departure(of: address) == nil
        }
        return RecordEditor(record, isNew: isNew, in: database)
    }

    /// An editor for a new record under an id that the store makes. Nothing is queued until the first save.
    ///
    ///     let editor = try await store.editor { Tasting(id: $0, notes: "") }
    public func editor<Record: OfflineRecord>(creating make: (Record.ID) throws -> Record) async throws -> RecordEditor<
        Record
    > {
        let id = try await database.write { try $0.mintID(for: Record.self) }
        return RecordEditor(try make(id), isNew: true, in: database)
    }
}
