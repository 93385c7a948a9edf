import Foundation
import MailboatCore
import MailboatSQLite

/// The bytes that an account keeps on this device, by kind. Indexes and the file's free pages are not counted.
public struct StorageUse: Hashable, Sendable {
    /// Records, as JSON.
    public let records: Int64
    /// Waiting writes, issues, and files that are yet to be uploaded.
    public let unsent: Int64
    /// Drafts.
    public let drafts: Int64
    /// Cached queries.
    public private(set) var queries: Int64 = 0
    /// Cached media, with the room that is set aside for unfinished downloads.
    public private(set) var media: Int64 = 0
    /// The part of ``queries`` and ``media`` that is pinned.
    public private(set) var pinned: Int64 = 0

    /// All kinds together.
    public var total: Int64 { records + unsent + drafts + queries + media }

    init(_ transaction: StoreTransaction, in database: CacheDatabase) throws {
        let counts = try transaction.byteCounts()
        records = counts.records
        drafts = counts.drafts
        unsent = try counts.writes + Self.size(ofFilesIn: database.core.folder.files)
        guard try database.format(transaction) != .missing else { return }
        func sums(in table: String) throws -> (all: Int64, pinned: Int64) {
            try transaction.db.first("SELECT sum(bytes), sum(bytes * pinned) FROM \(table)") {
                ($0.int64(0), $0.int64(1))
            }
                ?? (0, 0)
        }
        let cached = try sums(in: "cache_queries")
        let files = StoreFolder.exists(database.core.folder.media) ? try sums(in: "cache_media_totals") : (0, 0)
        queries = cached.0
        media = files.0
        pinned = cached.1 + files.1
    }

    private static func size(ofFilesIn folder: URL) throws -> Int64 {
        guard StoreFolder.exists(folder) else { return 0 }
        return try StoreFolder.storing("list the staged files") {
            // A staged file may have a second link, under a name with its ending, which takes no room.
            var counted = Set<UInt64>()
            var total: Int64 = 0
            for name in try FileManager.default.contentsOfDirectory(atPath: folder.path) {
                let url = folder.appendingPathComponent(name)
                let attributes: [FileAttributeKey: Any]
                do {
                    attributes = try FileManager.default.attributesOfItem(atPath: url.path)
                } catch  where !StoreFolder.exists(url) {
                    continue
                }
                let identity = (attributes[.systemFileNumber] as? NSNumber)?.uint64Value
                if let identity, !counted.insert(identity).inserted { continue }
                total += try POSIX.size(ofFile: url.path) ?? 0
            }
            return total
        }
    }
}
