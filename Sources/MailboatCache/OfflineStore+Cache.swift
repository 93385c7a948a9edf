import Foundation
import MailboatCore

extension OfflineStore {
    /// The account's cached results of remote calls.
    public var queries: QueryCache { cache.queries }
    /// The account's cached images and other files.
    public var media: MediaCache { cache.media }
    /// Fetches content ahead, and says what is available offline.
    public var planner: OfflinePlanner { cache.planner }

    /// How much the account keeps on this device, by kind. It reads every record, so call it for a settings screen.
    public func storageUse() async throws -> StorageUse {
        try await database.read { [cache] in try StorageUse($0, in: cache.database) }
    }

    /// Removes cached queries and media. Unsent work, issues, drafts and the app's own scopes are never touched.
    ///
    /// - Parameter includingPinned: Whether to also remove pinned files, and all that was planned or downloaded for
    ///   offline use.
    public func clearCache(includingPinned: Bool = false) async throws {
        let cache = cache
        let unwanted = try await cache.database.write { transaction in
            if includingPinned {
                try PlanTable(transaction).removeAll()
                try PinTable(transaction).removeAll()
            }
            try cache.queries.entries.remove(under: [], sparingPinned: true, transaction)
            cache.queries.fetcher.supersede(under: [])
            try cache.media.disk.removeUnpinned(transaction)
            return try cache.planner.downloader.unwantedStep(transaction)
        }
        if let unwanted { cache.planner.downloader.cancel(unwanted) }
        cache.media.memory.removeAll()
        cache.queries.entries.clearMemory()
        cache.queries.fetcher.refreshObserved(.invalidated)
    }

    /// Removes an account's cached media without opening its store, which a full disk may not allow.
    ///
    /// Pinned files go too, since only the store knows which they are. Their pins stay, and downloads for offline use
    /// fetch their files again when the store is next opened. Nothing else of the account's is touched.
    public static func clearCache(account: String, at folder: URL) async throws {
        let folder = StoreFolder(in: folder, account: account)
        try await QueueExecutor().runFileWork {
            for url in [folder.incomingMedia, folder.media] { try StoreFolder.remove(url) }
        }
    }

    /// Whether upkeep and revalidation have ended, for a test whose seed must decide every step.
    package var isCacheIdle: Bool { cache.isIdle }

    private var cache: AccountCache { cache(AccountCache.self) }
}
