import Foundation
import MailboatCore

/// Makes the text that a file is stored under. A URL's query and user info may hold a token, so they are kept only as
/// a hash.
enum MediaKey {
    static func key(for url: URL, ignoring parameters: Set<String>) -> String {
        let text = url.absoluteString
        if isInline(text) { return "data:#" + text.utf8.fingerprint }
        let address = text.utf8.prefix { $0 != UInt8(ascii: "#") }
        guard !parameters.isEmpty, let mark = address.firstIndex(of: UInt8(ascii: "?")) else {
            return hidingSecrets(in: address.endIndex == text.endIndex ? text : String(Substring(address)))
        }
        let kept = address[mark...].dropFirst().split(separator: UInt8(ascii: "&")).filter { parameter in
            !parameters.contains(String(Substring(parameter.prefix { $0 != UInt8(ascii: "=") })))
        }
        let query = kept.isEmpty ? "" : "?" + kept.map(Substring.init).joined(separator: "&")
        return hidingSecrets(in: text[..<mark] + query)
    }

    /// Whether an address is a `data:` URL, which holds the whole file.
    static func isInline(_ address: String) -> Bool { address.utf8.starts(with: "data:".utf8) { $0 | 0x20 == $1 } }

    /// The app's own keys go through this too, since one may well be a URL. Stored keys depend on it, so it never changes.
    static func hidingSecrets(in key: String) -> String {
        guard key.utf8.contains(where: { $0 == UInt8(ascii: "?") || $0 == UInt8(ascii: "@") }) else { return key }
        let shown = removingSecrets(from: key)
        return shown.utf8.count == key.utf8.count ? key : shown + "#" + key.utf8.fingerprint
    }

    /// An address without its user info and query.
    static func removingSecrets(from address: String) -> String {
        var bytes = Array(address.utf8.prefix { $0 != UInt8(ascii: "?") })
        let slash = UInt8(ascii: "/")
        if let first = bytes.firstIndex(of: slash), bytes.dropFirst(first + 1).first == slash {
            let authority = bytes[(first + 2)...].prefix { $0 != slash }
            if let end = authority.lastIndex(of: UInt8(ascii: "@")) { bytes.removeSubrange((first + 2)...end) }
        }
        return String(decoding: bytes, as: UTF8.self)
    }
}
