import Foundation
import MailboatCore
import MailboatHTTP

/// Where a request has come to along its redirects, and how long what they said stays true.
struct Route: Sendable {
    /// The address that is being asked.
    private(set) var url: URL
    /// Tells that address from others without holding its secrets. An `ETag` or a date means something only at the
    /// address that gave it, so this is stored with them.
    private(set) var source: String
    private let start: URL
    /// The least freshness of the redirects so far, in microseconds.
    private var redirectFreshness = Int64.max
    private let options: MediaOptions

    init(from url: URL, options: MediaOptions) {
        self.url = url
        self.options = options
        start = url
        // The file's key already holds as much of this address's query as matters.
        source = "start " + MediaRequest(url).description.utf8.fingerprint
    }

    /// The last parts of the paths, the present one's first.
    var names: [String] { LocalMedia.isLocal(url) ? [] : [url.lastPathComponent, start.lastPathComponent] }

    mutating func follow(_ redirect: TransportHeaders, to next: URL, now: Int64) {
        redirectFreshness = min(redirectFreshness, freshness(of: redirect, lifetime: redirect.lifetime(now: now)))
        url = next
        source = options.key(for: MediaRequest(next)).utf8.fingerprint
    }

    /// When the file that the last reply gave or confirmed is due to be checked.
    func freshUntil(_ headers: TransportHeaders, lifetime: Int64?, now: Int64) -> Int64 {
        now + min(redirectFreshness, freshness(of: headers, lifetime: lifetime))
    }

    private func freshness(of headers: TransportHeaders, lifetime: Int64?) -> Int64 {
        guard let lifetime else { return options.revalidatesAfter.microseconds }
        return max(lifetime - headers.age, 0)
    }
}

// What RFC 9111 says of freshness, for a cache that serves one user. All spans are in microseconds.
extension TransportHeaders {
    var cacheDirectives: [Substring] {
        (self["Cache-Control"] ?? "").lowercased().split { $0 == "," || $0.isWhitespace }
    }

    /// How long the server says that the reply is fresh from when it was made, if it says. What cannot be read counts
    /// as no time at all.
    func lifetime(now: Int64) -> Int64? {
        let directives = cacheDirectives
        if directives.contains("no-cache") || directives.contains("no-store") { return 0 }
        if let maxAge = directives.first(where: { $0.hasPrefix("max-age=") }) {
            return Self.span(seconds: maxAge.dropFirst("max-age=".count).filter { $0 != "\"" }) ?? 0
        }
        guard let expires = self["Expires"] else { return nil }
        guard let end = Self.date(expires) else { return 0 }
        // Against the server's own date, since the device's may be wrong.
        let made = self["Date"].flatMap(Self.date)?.microseconds ?? now
        return Duration.microseconds(end.microseconds - made).microseconds
    }

    /// How long the reply has been in caches on the way.
    fileprivate var age: Int64 { self["Age"].flatMap { Self.span(seconds: $0.prefix { $0 != "," }) } ?? 0 }

    private static func span(seconds text: some StringProtocol) -> Int64? {
        guard !text.isEmpty, text.allSatisfy({ $0.isASCII && $0.isNumber }) else { return nil }
        return Duration.seconds(Int32(text) ?? .max).microseconds
    }
}
