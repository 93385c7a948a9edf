import Foundation

/// A file to get through the media cache.
public struct MediaRequest: Hashable, Sendable {
    /// Where it is downloaded from. A `file:` or `data:` URL is read on the device.
    public var url: URL
    /// What it is cached under, if not its URL: for a URL that changes while the file does not.
    public var key: String?
    /// Its place among waiting downloads, and whether it may use a costly network.
    public var priority: MediaPriority

    /// Creates a request.
    public init(_ url: URL, key: String? = nil, priority: MediaPriority = .normal) {
        self.url = url
        self.key = key
        self.priority = priority
    }
}

extension MediaRequest: CustomStringConvertible, CustomReflectable {
    /// The address, without its user info, query and fragment, any of which may hold a token. Of a `data:` URL, only
    /// the scheme.
    public var description: String {
        let address = url.absoluteString
        return MediaKey.isInline(address)
            ? "data:" : MediaKey.removingSecrets(from: String(address.prefix { $0 != "#" }))
    }

    /// Shows no more of the address and the key than ``description`` would.
    public var customMirror: Mirror {
        Mirror(
            self, children: ["url": description, "key": key.map(MediaKey.removingSecrets) as Any, "priority": priority])
    }
}

/// How much a download matters.
public struct MediaPriority: Hashable, Comparable, Sendable {
    let rank: Int

    /// Fetched ahead, or of little weight, such as an avatar.
    public static let low = MediaPriority(rank: 0)
    /// On screen.
    public static let normal = MediaPriority(rank: 1)
    /// Asked for by the user.
    public static let high = MediaPriority(rank: 2)

    /// Orders priorities from low to high.
    public static func < (lhs: Self, rhs: Self) -> Bool { lhs.rank < rhs.rank }
}

/// A file's bytes.
public struct CachedMedia: Hashable, Sendable {
    /// The bytes.
    public let data: Data
    /// The type that the bytes show, or for a format that is not recognised, the one that the server gave.
    public let contentType: String
}

/// A file in the cache's folder. Unless it is pinned, a later download may evict it.
public struct MediaFile: Hashable, Sendable {
    /// Where it is, under a name with the ending of its kind if that is known. Do not store this, since the app's
    /// folder can move.
    public let url: URL
    /// As ``CachedMedia/contentType``.
    public let contentType: String
    /// Its size.
    public let byteCount: Int64
}
