import Foundation

/// The scheme, host and port of a web address: the unit that credentials and queued writes are confined to.
package struct Origin: Equatable, Sendable, CustomStringConvertible {
    private static let localEndings = [
        ".localhost", ".local", ".localdomain", ".internal", ".lan", ".home.arpa", ".test",
    ]

    private let scheme: String
    private let host: String
    private let port: Int

    package init?(_ url: URL) {
        guard let scheme = url.scheme?.lowercased(), let defaultPort = ["http": 80, "https": 443][scheme],
            let host = url.host(), !host.isEmpty
        else { return nil }
        self.scheme = scheme
        self.host = host.lowercased()
        port = url.port ?? defaultPort
    }

    /// The origin that serves a collection or an action, by a backend's endpoint. A routed backend's has `name=address`
    /// for each route, after the main address.
    init?(of name: String, inEndpoint endpoint: String) {
        let routed = " \(endpoint)".split(separator: " \(name)=", maxSplits: 1, omittingEmptySubsequences: false)
        let address = (routed.count == 2 ? routed[1] : endpoint[...]).prefix { $0 != " " }
        guard let url = URL(string: String(address)) else { return nil }
        self.init(url)
    }

    init?(description: String) {
        guard let url = URL(string: description) else { return nil }
        self.init(url)
    }

    package var description: String {
        "\(scheme)://\(host.contains(":") && !host.hasPrefix("[") ? "[\(host)]" : host):\(port)"
    }

    /// Whether this is the same server as one that was reached at `former`, which it also is if it has only gained TLS.
    func continues(_ former: Origin) -> Bool {
        self == former || (host == former.host && scheme == "https" && port == 443 && former.port == 80)
    }

    /// Whether a request to it would cross the internet unencrypted.
    package var isPublicCleartext: Bool { scheme == "http" && !isLocal }

    private var isLocal: Bool {
        if host.contains(":") {
            let first = UInt16(host.drop { $0 == "[" }.prefix { $0 != ":" }, radix: 16) ?? 0
            return ["::1", "[::1]"].contains(host) || first & 0xFE00 == 0xFC00 || first & 0xFFC0 == 0xFE80
        }
        let labels = host.split(separator: ".")
        guard labels.last?.first?.isNumber == true else {
            return labels.count == 1 || Self.localEndings.contains(where: host.hasSuffix)
        }
        // Resolvers read a number with a leading zero as octal, so only the plain form is trusted.
        let bytes = labels.compactMap { label in UInt8(label).flatMap { String($0) == label ? $0 : nil } }
        guard labels.count == 4, bytes.count == 4 else { return false }
        switch (bytes[0], bytes[1]) {
        case (0, 0), (10, _), (100, 64...127), (127, _), (169, 254), (172, 16...31), (192, 168): return true
        default: return false
        }
    }
}
