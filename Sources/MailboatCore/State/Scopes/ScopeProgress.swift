import Foundation

/// How far a scope has been pulled. It commits with each page.
struct ScopeProgress: Codable, Hashable, Sendable {
    /// Where the next changes start. Without one, the scope is listed.
    var cursor: String?
    /// The following page of the listing or run of changes under way, and the cursor to keep when it ends.
    var page: String?
    var nextCursor: String?
    /// Counts listings. A member that the current one has not stamped is absent from it.
    var listing: Int64 = 0
    /// The number of members when an unfinished listing began.
    var sizeBeforeListing: Int?
    var listedAt: Timestamp?
    /// Something was missed, so the scope is due a listing.
    var hasGaps = false
    /// The server or its address changed, so even one removal needs the app's word.
    var distrustsRemovals = false
    /// The identity of the server that last answered, if that is not the store's main one.
    var routedServer: String?
    /// How many removals wait for the app to accept them.
    var heldRemovals: Int?
    /// When the scope was first loaded: whole, or for a feed, its newest page.
    var loadedAt: Date?
    /// Nil for a mirror.
    var feed: FeedProgress?
}

/// Where a feed can be continued toward older records.
struct FeedProgress: Codable, Hashable, Sendable {
    /// The end of a page.
    struct Mark: Codable, Hashable, Sendable {
        /// The position of the page's oldest record.
        var floor: Int64
        /// How to ask for what is older, or nil if nothing is.
        var older: String?
        /// Records are missing between here and the next ones that the device has.
        var isGap = false
    }

    var options: FeedOptions
    /// Newest first. They are kept about a page apart, so that the feed can go on from wherever it is cut.
    var marks: [Mark] = []
    var lastReadBack: Timestamp?
}

/// How much of a feed to fetch and to keep.
package struct FeedOptions: Codable, Hashable, Sendable {
    var keep: Int?
    var pageSize = 50

    var requestSize: Int { min(pageSize, keep ?? .max) }

    func validate() throws {
        guard requestSize > 0 else {
            throw MailboatError(.invalidConfiguration, "A feed's 'keep' and 'pageSize' must be at least 1.")
        }
    }
}
