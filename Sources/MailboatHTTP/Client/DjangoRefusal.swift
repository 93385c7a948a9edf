import Foundation
import MailboatCore

/// A 403 from Django REST Framework. With session authentication first, bad credentials get one just as a lack of
/// permission does, and only the words differ. Those may be in any language.
struct DjangoRefusal {
    private static let signInWords = [
        "Authentication credentials were not provided", "Incorrect authentication credentials", "Invalid token",
        "Invalid basic header", "Invalid username/password", "User inactive or deleted", "CSRF Failed",
    ]
    private static let permissionWords = "You do not have permission"

    private let detail: String

    init?(_ response: TransportResponse) {
        guard response.status == 403, let detail = response.value(at: ["detail"])?.stringValue else { return nil }
        self.detail = detail
    }

    var wantsSignIn: Bool { Self.signInWords.contains(where: detail.hasPrefix) }

    /// Finds out what words in another language mean, by requests that change nothing.
    ///
    /// Django checks credentials before it looks at the method, so one that no view has gets the same refusal. It is asked
    /// for in English. A server that speaks one language only is asked for the API's root, which refuses only a user who is
    /// not signed in.
    func meansSignIn(
        to request: TransportRequest, root: URL, asking send: (TransportRequest) async throws -> TransportResponse
    ) async throws(BackendError) -> Bool {
        guard !detail.hasPrefix(Self.permissionWords) else { return false }
        var probe = TransportRequest(
            method: request.isRead ? "GET" : "PROPFIND", url: request.url, headers: request.headers)
        for name in ["Content-Type", "Content-Encoding", "Idempotency-Key", "If-Match", "If-None-Match"] {
            probe.headers[name] = nil
        }
        let atRoot = TransportRequest(url: root, headers: probe.headers)
        probe.headers["Accept-Language"] = "en"
        do {
            if let english = DjangoRefusal(try await send(probe)), english.detail != detail {
                return english.wantsSignIn
            }
            return DjangoRefusal(try await send(atRoot))?.detail == detail
        } catch {
            throw .notNow("The server refused the request (HTTP 403), and then did not say why.")
        }
    }
}
