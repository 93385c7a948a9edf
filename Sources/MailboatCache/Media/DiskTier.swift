import Foundation
import MailboatCore
import MailboatSQLite

/// The files on disk, within their limits.
final class DiskTier: Sendable {
    let database: CacheDatabase
    let options: MediaOptions
    let uses: UseLog
    let expiry: Int64
    private let folder: URL
    private let prefix: String
    /// The files that this process is writing.
    private let active = Locked(Set<String>())

    init(_ database: CacheDatabase) {
        self.database = database
        options = database.options.media
        uses = UseLog(table: "cache_media", in: database)
        expiry = options.expiresAfter.microseconds
        folder = database.core.folder.media
        prefix = folder.path + "/"
    }

    func path(_ file: String) -> String { prefix + file }
    func table(_ transaction: StoreTransaction) -> MediaTable { MediaTable(transaction: transaction, disk: self) }

    /// A finished file's entry, unless it has expired. The file itself may have vanished.
    func entry(_ key: String, at now: Int64) throws -> MediaEntry? {
        var found: MediaEntry?
        try database.lookUp { found = try MediaTable.entry(key, complete: true, in: $0) }
        guard let entry = found else { return nil }
        let cutoff = now - expiry
        return entry.isPinned || entry.used >= cutoff || uses.lastUse(of: key) >= cutoff ? entry : nil
    }

    func presentEntry(_ key: String) throws -> MediaEntry? {
        try entry(key, at: database.now).flatMap { try POSIX.size(ofFile: path($0.file)) == $0.bytes ? $0 : nil }
    }

    func media(_ entry: MediaEntry) throws -> CachedMedia? {
        try POSIX.bytes(Int(clamping: entry.bytes), ofFile: path(entry.file)).map {
            CachedMedia(data: $0, contentType: entry.type)
        }
    }

    // MARK: Writing a file

    /// Names a new file for a key, in place of any abandoned one. It can resume only if there is room for all of it.
    func begin(_ key: String, size: Int64?, validator: String?, _ transaction: StoreTransaction) throws -> String {
        let table = table(transaction)
        try heal(table, creatingFolder: true)
        // The app may store a file while it is being downloaded, and neither must fail.
        let isSecond = try table.entry(key, complete: false).map { active.current.contains($0.file) } ?? false
        if !isSecond { try table.remove(where: "key = ? AND complete = 0", [.text(key)]) }
        var entry = MediaEntry(file: database.storeOptions.random.key(), bytes: 0, used: database.stamp())
        if !isSecond, let size, let validator, try table.canHold(size) {
            try makeRoom(bytes: size, files: 0, table)
            entry.bytes = size
            entry.etag = validator
        }
        try table.insert(entry, key: isSecond ? nil : key, complete: false)
        active.withValue { _ = $0.insert(entry.file) }
        return entry.file
    }

    /// Opens the file of an unfinished download, which stays until ``release(_:of:keeping:)``.
    func open(_ file: String) throws -> POSIX.File {
        active.withValue { _ = $0.insert(file) }
        return try POSIX.File(creating: URL(filePath: path(file)))
    }

    /// Publishes a finished file. Returns nil if pinned files leave no room for it.
    func publish(_ entry: MediaEntry, as key: String) async throws -> MediaEntry? {
        let unfinished = "NOT complete AND file = ?"
        let (published, old): (MediaEntry?, MediaEntry?) = try await database.write { [self] transaction in
            let table = table(transaction)
            let old = try table.entry(key)
            guard try table.canHold(entry.bytes, replacing: old) else { return (nil, nil) }
            guard try transaction.db.run("DELETE FROM cache_media WHERE \(unfinished)", [.text(entry.file)]) > 0,
                try POSIX.size(ofFile: path(entry.file)) == entry.bytes
            else { throw FileWriter.vanished }
            try makeRoom(bytes: entry.bytes, files: 1, table, replacing: old)
            if let old { try table.retire(old, of: key) }
            var entry = entry
            entry.isPinned = try PinTable(transaction).isPinned(Pin(kind: .media, key: key))
            entry.used = database.stamp()
            try table.insert(entry, key: key, complete: true)
            return (entry, old)
        }
        if published != nil { active.withValue { _ = $0.remove(entry.file) } }
        if let old {
            // The new file stands, and the next launch removes the old one if this cannot.
            await database.reporting {
                try await database.write { [self] in try table($0).remove(where: unfinished, [.text(old.file)]) }
            }
        }
        return published
    }

    /// Ends the writing of a file that was not published. With `keeping`, it stays if a later download can resume it.
    func release(_ file: String, of key: String, keeping: Bool) async throws {
        active.withValue { _ = $0.remove(file) }
        try await database.write { [self] transaction in
            let table = table(transaction)
            try table.remove(
                where: "NOT complete AND file = ? AND (etag IS NULL OR NOT ?)", [.text(file), SQLValue(keeping)])
            // Its row may have been cleared just before the file was made.
            guard try ![false, true].contains(where: { try table.entry(key, complete: $0)?.file == file }) else {
                return
            }
            try POSIX.remove(file: path(file))
        }
    }

    // MARK: Upkeep

    func removeUnpinned(_ transaction: StoreTransaction) throws { try table(transaction).remove(where: "NOT pinned") }

    /// Removes what has expired, what is over the limits, and what a crash left that cannot resume.
    func tidy() async throws {
        try await database.write { [self] transaction in
            let table = table(transaction)
            try heal(table, creatingFolder: false)
            let unfinished = "SELECT file FROM cache_media WHERE NOT complete AND etag IS NULL"
            for file in try transaction.db.all(unfinished, as: { $0.string(0) }) where !active.current.contains(file) {
                try table.remove(where: "NOT complete AND file = ?", [.text(file)])
            }
            try makeRoom(bytes: 0, files: 0, table)
        }
    }

    func makeRoom(bytes: Int64, files: Int, _ table: MediaTable, replacing old: MediaEntry? = nil) throws {
        try uses.save(table.transaction)
        try table.makeRoom(
            bytes: bytes - (old?.bytes ?? 0), files: old == nil ? files : files - 1, sparing: active.current,
            replacing: old?.file, expiringBefore: database.now - expiry)
    }

    /// If the folder has gone, as after a restore from a backup, so have its files. Pins stay, for the next download.
    private func heal(_ table: MediaTable, creatingFolder: Bool) throws {
        guard !StoreFolder.exists(folder) else { return }
        if try table.transaction.db.run("DELETE FROM cache_media") > 0 {
            try PlanTable(table.transaction).reopenMediaDownloads()
        }
        guard creatingFolder else { return }
        try StoreFolder.createFolder(folder)
        try StoreFolder.excludeFromBackups(folder)
    }
}
