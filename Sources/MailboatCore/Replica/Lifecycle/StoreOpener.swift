import Foundation
import MailboatSQLite

/// Opens an account's file, creating or upgrading it in one transaction. A file that it refuses stays as it was.
struct StoreOpener {
    let folder: StoreFolder
    /// Nil for a tool that opens whatever store is there.
    let account: String?
    let declarations: [Declaration]
    let options: StoreOptions

    func open() throws -> Database {
        try MailboatError.translating {
            if folder.isInMemory {
                let connection = try Database.connect(to: folder)
                try setUp(connection, version: 0, isRestored: false)
                return try Database(
                    folder: folder, connection: connection, declarations: declarations, options: options)
            }
            if options.onlyInspects, !StoreFolder.exists(folder.database) {
                throw MailboatError(.notFound, "There is no store in that folder.")
            }
            try StoreFolder.createFolder(folder.url)
            // Two processes that open a new store together must not both set it up.
            let turn = try POSIX.File(reading: folder.url)
            _ = try turn.lock(waiting: true)
            defer { turn.unlock() }

            if !StoreFolder.exists(folder.database) {
                try StoreFolder.remove(folder.marker)
                _ = try POSIX.File(creating: folder.database)
            }
            let connection = try Database.connect(to: folder)
            let version = try StoreFormat.version(of: connection)
            let hasMarker = StoreFolder.exists(folder.marker)
            if version == 0, hasMarker { throw StoredJSON.damage("its file is empty.") }
            if options.onlyInspects, !StoreFormat.isCurrent(version) {
                throw MailboatError(.invalidState, "The store has an older format. Open it with its app first.")
            }
            try configure(connection)
            if options.onlyInspects {
                let transaction = StoreTransaction(
                    db: connection, catalog: Catalog(), declarations: [:], options: options)
                try connection.reading { try check(transaction) }
            } else {
                try setUp(connection, version: version, isRestored: !hasMarker)
                if !hasMarker { try folder.createMarker() }
            }
            return try Database(folder: folder, connection: connection, declarations: declarations, options: options)
        }
    }

    private func configure(_ connection: Connection) throws {
        try connection.execute("PRAGMA journal_mode = WAL; \(options.durability.pragmas)")
        // One large import must not leave a log of its size behind.
        try connection.execute("PRAGMA journal_size_limit = 67108864")
        if let limit = options.maxPageCount { try connection.execute("PRAGMA max_page_count = \(limit)") }
    }

    private func setUp(_ connection: Connection, version: Int, isRestored: Bool) throws {
        var named: [String: Declaration] = [:]
        for declaration in declarations where named.updateValue(declaration, forKey: declaration.schema.name) != nil {
            throw declaration.schema.mistake("is declared twice")
        }
        let transaction = StoreTransaction(db: connection, catalog: Catalog(), declarations: named, options: options)
        // Most opens change nothing, and must not wait for another process's write.
        if StoreFormat.isCurrent(version), !isRestored, try connection.reading({ try isReady(transaction) }) { return }
        try connection.writing {
            try StoreFormat.migrate(connection, from: version)
            if version == 0 { try transaction.settings.set(.account, to: account) }
            try check(transaction)
            let hasMigrated = try StoreMigrator(transaction: transaction).run(options.migrations, isNew: version == 0)
            let installer = SchemaInstaller(transaction: transaction)
            for declaration in declarations { try installer.install(declaration.schema) }
            for collection in transaction.catalog.all {
                if hasMigrated { try installer.refreshAll(collection) }
                for key in try newlyReadable(in: collection, transaction) {
                    try transaction.views(collection).refresh(key)
                }
            }
            if isRestored { try transaction.outbox.doubtAll() }
        }
    }

    private func isReady(_ transaction: StoreTransaction) throws -> Bool {
        try check(transaction)
        return try StoreMigrator(transaction: transaction).pending(options.migrations).isEmpty
            && declarations.allSatisfy { transaction.catalog[$0.schema.name]?.schema == $0.schema }
            && transaction.catalog.all.allSatisfy { try newlyReadable(in: $0, transaction).isEmpty }
    }

    private func check(_ transaction: StoreTransaction) throws {
        guard try transaction.settings.get(.erased) == nil else {
            throw MailboatError(.closed, "Erasing this account was interrupted. Erase it again.")
        }
        if let account, try transaction.settings.get(.account).map({ Array($0.utf8) }) != Array(account.utf8) {
            throw MailboatError(.invalidConfiguration, "The folder holds another account's store.")
        }
        try transaction.reloadCatalog()
        for schema in declarations.map(\.schema) {
            for field in schema.fields {
                guard let target = field.references, !declarations.contains(where: { $0.schema.name == target }),
                    transaction.catalog[target] == nil
                else { continue }
                throw schema.mistake("has a field '\(field.path)' that references the unknown collection '\(target)'")
            }
        }
    }

    /// Rows that an earlier version of the app could not decode, and this one can.
    private func newlyReadable(in collection: StoredCollection, _ transaction: StoreTransaction) throws -> [RecordKey] {
        guard collection.declaration.check != nil else { return [] }
        var keys: [RecordKey] = []
        try transaction.db.scan("SELECT id, json FROM \(collection.table) WHERE visibility = 2") { row in
            if collection.declaration.problem(decoding: row.bytes(1)) == nil {
                keys.append(RecordKey(stored: row.value(0)))
            }
            return true
        }
        return keys
    }
}
