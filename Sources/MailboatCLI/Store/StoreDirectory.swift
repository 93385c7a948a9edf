import Foundation
import MailboatCore
import MailboatTesting

/// A command's DIR: a store that `init` made, or one of an app's.
struct StoreDirectory: Sendable {
    let folder: StoreFolder
    /// Nil for an app's store, which is used as it is and never upgraded.
    let config: Config?

    init(folder: StoreFolder, config: Config?) {
        self.folder = folder
        self.config = config
    }

    /// Finds the store in DIR, or in its one account's folder.
    init(_ invocation: Invocation) throws {
        let found = try StoreFolder.stores(at: invocation.directory())
        guard let folder = found.first else {
            throw MailboatError(.notFound, "There is no store in '\(invocation[.folder])'. 'mailboat init' makes one.")
        }
        guard found.count == 1 else {
            let names = found.map(\.url.lastPathComponent).joined(separator: ", ")
            throw MailboatError(
                .invalidState, "'\(invocation[.folder])' holds several accounts. Name one of its folders: \(names).")
        }
        self.init(
            folder: folder, config: StoreFolder.exists(folder.config) ? try Config(path: folder.config.path) : nil)
    }

    var options: StoreOptions {
        var options = config?.limits.options ?? StoreOptions()
        options.syncsAutomatically = false
        options.onlyInspects = config == nil
        options.pullsUndeclared = config?.takesAnyCollection == true
        return options
    }

    /// Without a backend, the store cannot touch the network.
    func open(backend: (any SyncBackend)? = nil, options: StoreOptions? = nil) throws -> UntypedStore {
        try UntypedStore(
            folder: folder, account: nil, declarations: config?.collections.map(Declaration.init) ?? [],
            backend: backend, options: options ?? self.options)
    }

    func connect() throws -> any SyncBackend {
        guard let config else {
            throw MailboatError(.invalidState, "An app made this store, and only that app knows its server.")
        }
        return try config.backend.connect(BackendContext(storeFolder: folder.url, limits: config.limits))
    }

    /// A store that takes any collection must learn of those that only other devices have written to.
    func addCollections(of backend: any SyncBackend) throws {
        guard config?.takesAnyCollection == true, let server = backend as? EmbeddedBackend else { return }
        let names = try server.collectionNames()
        try write { transaction in for name in names { _ = try writer(name, in: transaction) } }
    }

    func read<Value>(_ body: (UntypedTransaction) throws -> Value) throws -> Value { try open().read(body) }

    /// Commits all that `body` does, or none of it.
    func write<Value>(_ body: (UntypedTransaction) throws -> Value) throws -> Value { try open().write(body) }

    /// Adds the collection first, in a store that takes any.
    func writer(_ collection: String, in transaction: UntypedTransaction) throws -> RecordWriter {
        if try isUnused(collection, in: transaction) {
            try transaction.install(CollectionSchema(name: collection))
        }
        return try transaction.records(in: collection)
    }

    /// Whether the store takes any collection and has not met this one, which is then empty rather than a mistake.
    func isUnused(_ collection: String, in transaction: UntypedTransaction) throws -> Bool {
        try config?.takesAnyCollection == true && !transaction.hasCollection(collection)
    }
}
