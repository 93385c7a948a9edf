import Foundation
import MailboatCore
import MailboatHTTP

/// The project's front door, which wants the API key on every request besides the user's token.
struct Gateway: Sendable {
    private let client: HTTPClient
    private let apiKey: Redacted<String>

    init(url: URL, apiKey: String, credentials: HTTPCredentials, transport: any HTTPTransport) {
        client = HTTPClient(baseURL: url, credentials: credentials, transport: transport, classify: Self.failure)
        self.apiKey = Redacted(apiKey.trimmingCharacters(in: .whitespacesAndNewlines))
    }

    var endpoint: String? { client.base.endpoint }

    func send(_ call: HTTPCall) async throws -> TransportResponse {
        var call = call
        call.headers["apikey"] = apiKey.value
        return try await client.send(call)
    }

    private static func failure(in reply: TransportResponse) -> BackendError? {
        // Signing in again would not cure this 401.
        if reply.status == 401, reply.text("message").contains("API key") {
            return .tryLater("Supabase refused the API key. Check it against the project's settings.")
        }
        return ObjectStorage.refusesToken(reply) ? .needsSignIn : nil
    }
}

extension TransportResponse {
    /// A string at the top of an error's body, or an empty one.
    func text(_ key: String) -> String { value(at: [key])?.stringValue ?? "" }
}

extension String {
    /// A server's message, cut to a length that can be stored and shown.
    var shortened: String { String(UnicodeScalarView(unicodeScalars.prefix(500))) }
}
