import Foundation

/// A named set of drafts, each under a key of the app's choosing, such as `"reply/42"`.
///
///     let drafts = store.drafts(Compose.self, named: "compose")
///     try await drafts.save(Compose(text: "Hello"), key: "new")  // as the user types
///     try await drafts.submit("new")
///
/// The files in a draft stay on the device for as long as it does.
public struct Drafts<Value: Codable & Sendable>: Sendable {
    package let database: Database
    private let type: RecordType<Draft<Value>>
    private var newestFirst: Selection {
        var selection = Selection(collection: type.schema.name)
        selection.orderings = [Selection.Ordering(.path("savedAt"), isDescending: true)]
        return selection
    }

    init(named name: String, isSynced: Bool, in database: Database) {
        var schema = CollectionSchema(name: name)
        schema.ids = .natural
        schema.idKind = .string
        schema.policy = .ask
        schema.extent = isSynced ? .mirror : .localOnly
        schema.holdsDrafts = true
        schema.draftedAction = (Value.self as? any OfflineAction.Type)?.name
        self.database = database
        type = RecordType(schema, fields: [.field(\.savedAt, "savedAt", indexed: true, merge: .max)])
    }

    /// Saves a draft, durably. Saving it many times while offline queues one write.
    ///
    /// - Parameter original: For a synced draft, the value that the editor last loaded or saved. Another device's
    ///   version that arrived since then becomes a conflict; without this, it is overwritten.
    public func save(_ value: Value, key: String, from original: Value? = nil) async throws {
        try await write { [type, newestFirst] transaction, runner in
            let current = try runner.find(.string(key))
            if let seen = original ?? current?.value, current != nil,
                try type.json(from: seen) == type.json(from: value)
            {
                return
            }
            // The newest comes first even if the clock was set back.
            var first = newestFirst
            first.limit = 1
            let newest = try runner.page(first).records.first.map { $0.savedAt + 0.001 }
            let draft = Draft(
                id: key, savedAt: max(transaction.options.clock.now, newest ?? .distantPast), value: value)
            let references = (value as? any OfflineAction)?.options.references.map { ("value.\($0)", $1) }
            let writer = try ModelWriter(
                transaction, type, references: references.map(Dictionary.init(uniqueKeysWithValues:)))
            if let original, let current {
                _ = try writer.save(
                    draft, from: Draft(id: key, savedAt: current.savedAt, value: original), id: .string(key))
            } else {
                _ = try writer.save(draft, id: .string(key))
            }
        }
    }

    /// The draft under a key.
    public func find(_ key: String) async throws -> Draft<Value>? { try await read { try $1.find(.string(key)) } }

    /// Every draft, newest first.
    public func all() async throws -> [Draft<Value>] {
        try await read { [newestFirst] in try $1.page(newestFirst).records }
    }

    /// Every draft, newest first, now and after each change.
    public func observe() -> LiveResults<[Draft<Value>]> {
        var results = LiveResults(newestFirst, of: type, in: database)
        results.prepare = { try await declare() }
        return results
    }

    /// Removes a draft, and the files that only it needed.
    public func discard(_ key: String) async throws {
        try await write { [name = type.schema.name] transaction, _ in
            _ = try RecordWriter(transaction, collection: name).delete(.string(key))
        }
    }

    /// The synced drafts of which this device and another have different versions.
    public func conflicts() async throws -> [RecordConflict<Draft<Value>>] {
        try await read { [type] transaction, _ in try transaction.conflicts(of: type) }
    }

    /// Settles a conflict: with this device's version, the other's, or their texts joined.
    public func resolve(_ conflict: RecordConflict<Draft<Value>>, as resolution: ConflictResolution<Value>) async throws
    {
        try await write { [type] transaction, _ in
            let draft = resolution.record.map {
                Draft(id: conflict.theirs.id, savedAt: transaction.options.clock.now, value: $0)
            }
            try transaction.resolve(
                conflict, of: type, as: ConflictResolution(choice: resolution.choice, record: draft))
        }
    }

    private func declare() async throws { try await database.declare(type.schema) }

    private func read<Result: Sendable>(
        _ body: @escaping @Sendable (StoreTransaction, QueryRunner<Draft<Value>>) throws -> Result
    )
        async throws -> Result
    {
        try await declare()
        return try await database.read { try body($0, QueryRunner($0, type, hub: database.hub)) }
    }

    private func write<Result: Sendable>(
        _ body: @escaping @Sendable (StoreTransaction, QueryRunner<Draft<Value>>) throws -> Result
    )
        async throws -> Result
    {
        try await declare()
        return try await database.write { try body($0, QueryRunner($0, type, hub: database.hub)) }
    }
}

extension Drafts where Value: OfflineAction {
    /// Removes a draft and queues it as an action, in one commit.
    @discardableResult
    public func submit(_ key: String) async throws -> ActionHandle {
        let id = try await write { [name = type.schema.name] transaction, runner in
            guard let action = try runner.find(.string(key))?.value else {
                throw MailboatError(.notFound, "'\(name)' has no draft under that key.")
            }
            let id = try ActionWriter(transaction).perform(action.call(), makeEffects: action.apply)
            try RecordWriter(transaction, collection: name).delete(.string(key))
            return id
        }
        return ActionHandle(id: WriteID(rawValue: id), database: database)
    }
}

/// Something that the user is still writing.
public struct Draft<Value: Codable & Sendable>: Codable, Sendable, Identifiable {
    /// The key that it was saved under.
    public let id: String
    /// When it last changed.
    public let savedAt: Date
    /// What was saved.
    public let value: Value
}
