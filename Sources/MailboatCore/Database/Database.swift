import Foundation
import MailboatSQLite

/// The store's file: one writer, a few readers, and word of every commit.
package final class Database: Sendable {
    private struct Shared {
        var catalog = Catalog()
        var declarations: [String: Declaration]
        var idleReaders: [Connection] = []
        var isClosed = false
    }

    private struct Writer {
        var connection: Connection?
        /// SQLite changes this when another process commits.
        var dataVersion = 0
    }

    package let folder: StoreFolder
    package let options: StoreOptions
    package let heldEdits = HeldEdits()
    let hub = ChangeHub()
    private let shared: Locked<Shared>
    private let writer: Locked<Writer>
    private let signal: ChangeSignal?
    /// What a call throws when there is no connection.
    private let refusal: MailboatError

    init(folder: StoreFolder, connection: Connection, declarations: [Declaration], options: StoreOptions) throws {
        self.folder = folder
        self.options = options
        let named = declarations.reduce(into: [String: Declaration]()) { $0[$1.schema.name] = $1 }
        let dataVersion = try connection.int("PRAGMA data_version")
        shared = Locked(Shared(catalog: try Catalog(connection, declarations: named), declarations: named))
        writer = Locked(Writer(connection: connection, dataVersion: dataVersion))
        signal = folder.isInMemory ? nil : try ChangeSignal(folder.changeSignal)
        refusal = Self.closed
    }

    /// Stands for a store that could not be opened, where the caller cannot throw. Every call gives the reason.
    init(failedWith error: MailboatError) {
        folder = .inMemory()
        options = StoreOptions()
        signal = nil
        refusal = error
        shared = Locked(Shared(declarations: [:], isClosed: true))
        writer = Locked(Writer())
    }

    static func connect(to folder: StoreFolder) throws -> Connection {
        let connection = try Connection(path: folder.isInMemory ? ":memory:" : folder.database.path)
        try connection.execute("PRAGMA cache_size = -32768; PRAGMA mmap_size = 0")
        try connection.define(Database.foldFunction, as: Database.fold)
        return connection
    }

    /// The name in SQL of ``fold(_:)``.
    static let foldFunction = "mailboat_fold"

    /// SQLite's own NOCASE knows only ASCII.
    static func fold(_ text: String) -> String {
        text.folding(options: [.caseInsensitive, .diacriticInsensitive], locale: nil)
    }

    package func write<Value: Sendable>(_ body: @escaping @Sendable (StoreTransaction) throws -> Value) async throws
        -> Value
    {
        try await options.executor.run(writing: true) { try self.writeNow(body) }
    }

    package func read<Value: Sendable>(_ body: @escaping @Sendable (StoreTransaction) throws -> Value) async throws
        -> Value
    {
        try await options.executor.run(writing: false) { try self.readNow(body) }
    }

    package func writeNow<Value>(_ body: (StoreTransaction) throws -> Value) throws -> Value {
        let (value, changes) = try writer.withValue { writer in
            guard let connection = writer.connection else { throw refusal }
            let transaction = transaction(on: connection)
            transaction.tracksRows = hub.wantsRows
            let value = try MailboatError.translating {
                try connection.writing {
                    try catchUp(&writer, transaction)
                    return try body(transaction)
                }
            }
            shared.withValue { $0.catalog = transaction.catalog }
            if transaction.changes.erases { writer.connection = nil }
            return (value, transaction.changes)
        }
        if !changes.isEmpty {
            hub.publish(changes)
            // The commit stands, so a failure to tell other processes is reported and not thrown.
            do { try signal?.send() } catch { hub.report(error) }
        }
        return value
    }

    package func readNow<Value>(_ body: (StoreTransaction) throws -> Value) throws -> Value {
        try withReader { connection in try connection.reading { try body(transaction(on: connection)) } }
    }

    /// Lends a reader outside any transaction, for one statement on a hot path.
    package func withReader<Value>(_ body: (Connection) throws -> Value) throws -> Value {
        try MailboatError.translating {
            // No second connection can reach a database in memory.
            if folder.isInMemory {
                return try writer.withValue { writer in
                    guard let connection = writer.connection else { throw refusal }
                    return try body(connection)
                }
            }
            let idle = try shared.withValue { shared in
                guard !shared.isClosed else { throw Self.closed }
                return shared.idleReaders.popLast()
            }
            let connection = try idle ?? Self.connect(to: folder)
            defer {
                shared.withValue {
                    if !$0.isClosed, $0.idleReaders.count < QueueExecutor.readerCount {
                        $0.idleReaders.append(connection)
                    }
                }
            }
            return try body(connection)
        }
    }

    /// A collection's rules as the file last had them.
    func schema(of name: String) -> CollectionSchema? { shared.withValue { $0.catalog[name]?.schema } }

    /// Starts to announce other processes' commits too.
    package func watchOtherProcesses() throws {
        try signal?.watch { [weak self] in
            guard let self else { return }
            do {
                try writer.withValue { writer in
                    guard let connection = writer.connection else { return }
                    try MailboatError.translating { try catchUp(&writer, transaction(on: connection)) }
                }
            } catch {
                hub.report(error)
            }
        }
    }

    /// For a failure that has no caller to throw to.
    package func report(_ error: any Error) { hub.report(error) }

    /// Lets writes that were already asked for commit, then closes the file.
    func close() async throws {
        try await options.executor.run(writing: true) { [self] in
            signal?.stop()
            shared.withValue {
                $0.isClosed = true
                $0.idleReaders = []
            }
            writer.withValue { $0.connection = nil }
            hub.close()
        }
    }

    package static let closed = MailboatError(.closed, "The store was closed or erased.")

    private func transaction(on connection: Connection) -> StoreTransaction {
        shared.withValue {
            StoreTransaction(db: connection, catalog: $0.catalog, declarations: $0.declarations, options: options)
        }
    }

    /// Takes in what other processes have committed.
    private func catchUp(_ writer: inout Writer, _ transaction: StoreTransaction) throws {
        let version = try transaction.db.int("PRAGMA data_version")
        guard version != writer.dataVersion else { return }
        guard try transaction.settings.get(.erased) == nil else { throw Self.closed }
        _ = try StoreFormat.version(of: transaction.db)
        try transaction.reloadCatalog()
        shared.withValue { $0.catalog = transaction.catalog }
        writer.dataVersion = version
        hub.publish(ChangeSet(outboxMark: try transaction.outboxMark()))
    }
}
