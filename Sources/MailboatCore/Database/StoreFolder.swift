import Foundation

/// Where one account's files are. Nothing stored holds an absolute path, so the folder can move.
package struct StoreFolder: Sendable {
    package let url: URL
    /// Whether the database has no file. The folder is then made only for staged files and media.
    private(set) var isInMemory = false

    package init(exactly url: URL) { self.url = url }

    static func inMemory() -> StoreFolder {
        var folder = StoreFolder(exactly: FileManager.default.temporaryDirectory.appending(path: "mailboat-\(UUID())"))
        folder.isInMemory = true
        return folder
    }

    /// The name is a hash, since an account's name may be anything. The store checks the name itself when it opens.
    init(in parent: URL, account: String) {
        let hash = account.utf8.reduce(0xCBF2_9CE4_8422_2325 as UInt64) { ($0 ^ UInt64($1)) &* 0x100_0000_01B3 }
        url = parent.appendingPathComponent(String(hash, radix: 16), isDirectory: true)
    }

    package var database: URL { url.appendingPathComponent("store.sqlite") }
    /// Left out of backups, so a store without it was restored from one.
    package var marker: URL { url.appendingPathComponent("not-restored") }
    var senderLock: URL { url.appendingPathComponent("sender.lock") }
    package var changeSignal: URL { url.appendingPathComponent("changed") }
    package var files: URL { url.appendingPathComponent("files", isDirectory: true) }

    func file(_ key: String) -> URL { files.appendingPathComponent(key) }

    package static func exists(_ url: URL) -> Bool { FileManager.default.fileExists(atPath: url.path) }

    package static func createFolder(_ url: URL) throws {
        try storing("create the folder '\(url.lastPathComponent)'") {
            try FileManager.default.createDirectory(
                at: url, withIntermediateDirectories: true, attributes: attributes(permissions: 0o700))
        }
    }

    /// On iOS a new file inherits its folder's protection, but a copy may keep its source's. With the stricter class
    /// that an app may default to, a locked phone could not sync.
    static func attributes(permissions: Int) -> [FileAttributeKey: Any] {
        #if os(iOS)
            [.posixPermissions: permissions, .protectionKey: FileProtectionType.completeUntilFirstUserAuthentication]
        #else
            [.posixPermissions: permissions]
        #endif
    }

    package static func remove(_ url: URL) throws {
        guard exists(url) else { return }
        try storing("remove '\(url.lastPathComponent)'") { try FileManager.default.removeItem(at: url) }
    }

    func createMarker() throws {
        try POSIX.File(creating: marker).flush()
        try Self.excludeFromBackups(marker)
        try POSIX.File(reading: url).flush()
    }

    package static func excludeFromBackups(_ url: URL) throws {
        #if canImport(Darwin)
            var values = URLResourceValues()
            values.isExcludedFromBackup = true
            var url = url
            try storing("exclude a file from backups") { try url.setResourceValues(values) }
        #endif
    }

    /// Runs a file operation, and words its failure.
    package static func storing<Value>(_ action: String, _ body: () throws -> Value) throws -> Value {
        do {
            return try body()
        } catch let error as CocoaError {
            let code: MailboatError.Code = error.code == .fileWriteOutOfSpace ? .diskFull : .storageUnavailable
            throw MailboatError(code, "Could not \(action): \(error.localizedDescription)")
        }
    }
}
