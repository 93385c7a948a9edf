import MailboatCore
import MailboatHTTP

/// The cache's limits and sources. Set them through `StoreOptions.cache`.
public struct CacheOptions: Sendable {
    /// Limits on cached queries. What the planner pins is outside them, and inside its budget.
    public struct Queries: Sendable {
        /// The most bytes of JSON.
        public var maxBytes: Int64 = 20 << 20
        /// The most entries.
        public var maxCount = 1000
        /// How long an entry stays after its last use.
        public var expiresAfter = Duration.seconds(7 * 86_400)
    }

    /// Limits on cached queries.
    public var queries = Queries()
    /// How media is fetched and kept.
    public var media = MediaOptions()
    /// Fetches what one level adds to an item, for the planner and for downloads.
    ///
    /// It runs again after an interruption, also in a later launch, and to check what is available, when `fetch` only
    /// looks at what is on the device. So it must make its requests through `fetch`, and change nothing itself.
    public var content:
        (@Sendable (_ item: String, _ level: OfflineLevel, _ fetch: ContentFetcher) async throws -> Void)?

    /// Creates the default options.
    public init() {}

    func validate() throws {
        guard Set(media.credentials.keys.compactMap(CredentialScope.init)).count == media.credentials.count else {
            throw MailboatError(
                .invalidConfiguration,
                "Each URL in 'cache.media.credentials' must start with http:// or https://, hold no '..', and name "
                    + "another origin or path.")
        }
        let limits: [(name: String, isValid: Bool)] = [
            ("queries.maxBytes", queries.maxBytes > 0), ("queries.maxCount", queries.maxCount > 0),
            ("queries.expiresAfter", queries.expiresAfter > .zero), ("media.maxDiskBytes", media.maxDiskBytes > 0),
            ("media.maxDiskCount", media.maxDiskCount > 0), ("media.maxFileBytes", media.maxFileBytes > 0),
            ("media.expiresAfter", media.expiresAfter > .zero), ("media.maxDownloads", media.maxDownloads > 0),
        ]
        guard let wrong = limits.first(where: { !$0.isValid }) else { return }
        throw MailboatError(.invalidConfiguration, "The option 'cache.\(wrong.name)' must be above zero.")
    }
}

extension StoreOptions {
    /// The cache's limits and sources.
    public var cache: CacheOptions {
        get { cacheSetup?.options as? CacheOptions ?? CacheOptions() }
        set { cacheSetup = CacheSetup(options: newValue, type: AccountCache.self) }
    }
}
