import Foundation
import MailboatCore

extension TransportHeaders {
    /// One wrong header must not stop a device from syncing for good.
    private static let maxRetrySeconds: TimeInterval = 86_400
    /// No wait is this long, so a greater number is a Unix time.
    private static let leastUnixTime: TimeInterval = 1_000_000_000

    /// The server's time if it gave it, since the device's may be wrong.
    package var serverDate: Date { self["Date"].flatMap(Self.date) ?? Date() }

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
        return LinkField.links(in: field).first { $0.relations.contains(relation) }?.target
    }

    /// Each `Set-Cookie` line. `URLSession` joins them with commas, and a cookie's date has one of its own.
    public var setCookies: [String] {
        var lines: [String] = []
        for piece in self["Set-Cookie"]?.split(separator: ",", omittingEmptySubsequences: false) ?? [] {
            let name = piece.drop { $0 == " " }.prefix { !"=; ".contains($0) }
            let startsCookie = !name.isEmpty && piece[name.endIndex...].hasPrefix("=")
            if startsCookie || lines.isEmpty {
                lines.append(String(piece.drop { $0 == " " }))
            } else {
                lines[lines.count - 1] += "," + piece
            }
        }
        return lines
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

    /// Reads a date as HTTP writes it.
    package static func date(_ text: String) -> Date? { dateFormatter.date(from: text) }
}

/// Reads a `Link` header in one pass, so that no header can make it slow.
private enum LinkField {
    static func links(in field: String) -> [(target: String, relations: [String])] {
        var rest = field.unicodeScalars[...]
        var links: [(String, [String])] = []
        while let start = rest.firstIndex(of: "<"), let end = rest[start...].firstIndex(of: ">") {
            let target = String(rest[start..<end].dropFirst()).trimmingCharacters(in: .whitespaces)
            rest = rest[end...].dropFirst()
            let relation = parameters(takenFrom: &rest).lazy.map { $0.lowercased().split(separator: "=", maxSplits: 1) }
                .first { $0.count == 2 && $0[0].trimmingCharacters(in: .whitespaces) == "rel" }
            links.append((target, relation?[1].split(separator: " ").map(String.init) ?? []))
        }
        return links
    }

    /// The parameters up to the next link, without their quotes. Commas and semicolons separate only outside those.
    private static func parameters(takenFrom rest: inout Substring.UnicodeScalarView) -> [String] {
        var parameters = [""]
        var isQuoted = false
        while let scalar = rest.popFirst() {
            switch scalar {
            case "\"": isQuoted.toggle()
            case "\\" where isQuoted:
                parameters[parameters.count - 1].unicodeScalars += rest.popFirst().map { [$0] } ?? []
            case "," where !isQuoted: return parameters
            case ";" where !isQuoted: parameters.append("")
            default: parameters[parameters.count - 1].unicodeScalars.append(scalar)
            }
        }
        return parameters
    }
}
