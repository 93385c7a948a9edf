import MailboatSQLite

/// Staged files, and the writes and local records that need them.
struct FileTable {
    enum Owner {
        /// A queued write, or the issue that it became.
        case write(Int64)
        case record(StoredCollection, row: Int64)

        fileprivate var sql: [SQLValue] {
            switch self {
            case .write(let id): [.integer(0), .integer(id)]
            case .record(let collection, let row): [.integer(collection.id), .integer(row)]
            }
        }
    }

    /// How long a file that nothing ever used is kept, since the user may still be writing what it is for.
    private static let graceSeconds = 86_400.0

    let transaction: StoreTransaction

    func areInUse() throws -> Bool { try transaction.mayHaveRows(in: .files) }

    func file(_ key: String) throws -> StagedFile? {
        try transaction.db.first("SELECT detail FROM files WHERE key = ?", [.text(key)]) {
            try StoredJSON.decode($0, 0) as StagedFile
        }
    }

    func save(_ file: StagedFile) throws {
        try transaction.db.run(
            "INSERT OR REPLACE INTO files VALUES (?, ?, ?)",
            [.text(file.key), SQLValue(file.isPresent), StoredJSON.encode(file)])
        transaction.noteRow(in: .files)
    }

    /// The staged files in some fields, each with its dotted path.
    func files(in fields: JSONObject) throws -> [(file: StagedFile, path: String)] {
        var found: [(StagedFile, String)] = []
        _ = try replacingFiles(in: fields) { file, path in
            found.append((file, path))
            return nil
        }
        return found
    }

    /// Makes the files in `objects` the only ones that `owner` needs.
    func setOwner(_ owner: Owner, ofFilesIn objects: [JSONObject]) throws {
        guard try areInUse() else { return }
        if try transaction.db.run("DELETE FROM file_owners WHERE collection = ? AND owner = ?", owner.sql) > 0 {
            transaction.changes.releasedFiles = true
        }
        for var file in try objects.flatMap(files(in:)).map(\.file) {
            try transaction.db.run("INSERT OR IGNORE INTO file_owners VALUES (?, ?, ?)", owner.sql + [.text(file.key)])
            guard !file.wasOwned else { continue }
            file.wasOwned = true
            try save(file)
        }
    }

    /// Gives files that were delivered the server's name, and refuses one that is no longer anywhere.
    func settling(_ fields: JSONObject, isSent: Bool) throws -> JSONObject {
        try replacingFiles(in: fields) { file, path in
            if file.isDelivered, isSent || !file.isPresent { return file.reference }
            guard file.isPresent else {
                throw MailboatError(.notFound, "The file in '\(path)' was removed, as nothing used it. Stage it again.")
            }
            return nil
        }
    }

    /// The fields as the server gets them.
    func uploading(_ fields: JSONObject) throws -> JSONObject {
        try replacingFiles(in: fields) { file, _ in file.reference }
    }

    /// Files whose bytes nothing needs.
    func unneeded() throws -> [StagedFile] {
        try transaction.db.all(
            "SELECT detail FROM files WHERE present AND NOT EXISTS (SELECT 1 FROM file_owners WHERE file = key)"
        ) { try StoredJSON.decode($0, 0) as StagedFile }
        .filter { $0.wasOwned || $0.stagedAt.leastElapsed(transaction.options.clock) > Self.graceSeconds }
    }

    /// Text that only looks like one of this store's files is left alone.
    func replacingFiles(in fields: JSONObject, _ transform: (StagedFile, String) throws -> JSONValue?) throws
        -> JSONObject
    {
        guard try areInUse() else { return fields }
        return try fields.replacingStrings { text, path in
            try OfflineFile.key(in: text).flatMap(file).flatMap { try transform($0, path) }
        }
    }
}
