import Foundation
import MailboatCore

/// The addresses that may get one set of credentials: those of an origin whose paths start with certain segments.
struct CredentialScope: Hashable, Sendable {
    private static let escapes = [("%2e", "."), ("%2f", "/"), ("%5c", "/"), ("\\", "/"), ("%3b", ";"), ("%20", " ")]

    private let origin: String
    private let segments: [String]

    /// Nil unless `url` is a web address with a plain path.
    init?(_ url: URL) {
        guard let origin = Origin(url), !Self.mayClimb(url) else { return nil }
        self.origin = origin.description
        var segments = Self.segments(of: url)
        if segments.last == "" { segments.removeLast() }
        self.segments = segments
    }

    /// Of several scopes that hold an address, the deepest counts.
    var depth: Int { segments.count }

    func contains(_ url: URL) -> Bool {
        guard Origin(url)?.description == origin else { return false }
        return segments.isEmpty || (Self.segments(of: url).starts(with: segments) && !Self.mayClimb(url))
    }

    private static func segments(of url: URL) -> [String] {
        url.absoluteURL.path(percentEncoded: true).split(separator: "/", omittingEmptySubsequences: false).dropFirst()
            .map { $0.removingPercentEncoding ?? String($0) }
    }

    /// Whether some server could read a part of the path as "..". Servers and proxies differ in what they decode and
    /// how often, in whether a backslash separates, and in whether they drop what follows a semicolon.
    private static func mayClimb(_ url: URL) -> Bool {
        var path = url.absoluteURL.path(percentEncoded: true).lowercased().replacing(#/%(?:25)+/#, with: "%")
        for (escape, character) in escapes { path = path.replacing(escape, with: character) }
        return path.split(separator: "/").contains { segment in
            let name = segment.prefix { $0 != ";" }
            return name.hasPrefix("..") && name.allSatisfy { $0 == "." || $0 == " " }
        }
    }
}
