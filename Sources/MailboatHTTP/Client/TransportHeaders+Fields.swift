import Foundation
import MailboatCore

extension TransportHeaders {
    /// One wrong header must not stop a device from syncing for good.
    private static let maxRetrySeconds: TimeInterval = 86_400
    /// No wait is this long, so a greater number is a Unix time.
    private static let leastUnixTime: TimeInterval = 1_000_000_000

    /// The server's time if it gave it, since the device's may be wrong.
    var serverDate: Date { self["Date"].flatMap(Self.date) ?? Date() }

    /// The wait that the server asks for.
    package var retryAfter: Duration? { wait(in: "Retry-After") }

    /// The wait until the server's allowance is renewed, which servers give as seconds, a Unix time or an ISO 8601 date.
    var rateLimitReset: Duration? {
        guard let text = self["X-RateLimit-Reset"] ?? self["RateLimit-Reset"],
            let time = TimeInterval(text) ?? ISO8601.microseconds(text).map({ TimeInterval($0) / 1e6 })
        else { return nil }
        return Self.wait(time < Self.leastUnixTime ? time : time - serverDate.timeIntervalSince1970)
    }

    /// The wait in a field that holds seconds or a date.
    func wait(in field: String) -> Duration? {
        guard let text = self[field]?.trimmingCharacters(in: .whitespaces) else { return nil }
        return (TimeInterval(text) ?? Self.date(text)?.timeIntervalSince(serverDate)).flatMap(Self.wait)
    }

    /// The ETag, unless it is weak: `If-Match` never matches a weak one, so every write would conflict.
    package var strongETag: String? {
        self["ETag"].flatMap { $0.isEmpty || $0.uppercased().hasPrefix("W/") ? nil : $0 }
    }

    /// The target of the first `Link` with a relation, as written.
    package func link(_ relation: String) -> String? {
        guard let field = self["Link"] else { return nil }
        // Commas and semicolons separate only outside <targets> and "quoted strings".
        let link = #/<([^>]*)>((?:"(?:[^"\\]|\\.)*+"|[^,"])*+)/#
        let parameter = #/;\s*([^\s=;]+)\s*=\s*(?:"((?:[^"\\]|\\.)*+)"|([^\s;]*))/#
        let found = field.matches(of: link).first { match in
            let rel = match.2.matches(of: parameter).first { $0.1.lowercased() == "rel" }
            return (rel?.2 ?? rel?.3)?.lowercased().split(separator: " ").contains(relation[...]) == true
        }
        return found.map { $0.1.trimmingCharacters(in: .whitespaces) }
    }

    private static func wait(_ seconds: TimeInterval) -> Duration? {
        seconds.isNaN ? nil : .seconds(min(max(seconds, 0), maxRetrySeconds))
    }

    /// Making a formatter costs more than the rest of a small page.
    private static let dateFormatter: DateFormatter = {
        let formatter = DateFormatter()
        formatter.locale = Locale(identifier: "en_US_POSIX")
        formatter.dateFormat = "EEE, dd MMM yyyy HH:mm:ss zzz"
        return formatter
    }()

    private static func date(_ text: String) -> Date? { dateFormatter.date(from: text) }
}
