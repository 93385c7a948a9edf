import Foundation
import MailboatCore

/// What every HTTP backend shares: it adds credentials, and turns replies that are no answer into errors.
package struct HTTPClient: Sendable {
    /// Recognises a failure that a server reports in a way of its own, such as an expired token with status 400.
    package typealias Classifier = @Sendable (TransportResponse) -> BackendError?

    package let base: BaseURL
    private let credentials: HTTPCredentials?
    private let transport: any HTTPTransport
    private let classify: Classifier

    package init(
        baseURL: URL, credentials: HTTPCredentials?, transport: any HTTPTransport,
        classify: @escaping Classifier = { _ in nil }
    ) {
        base = BaseURL(baseURL)
        self.credentials = credentials
        self.transport = transport
        self.classify = classify
    }

    /// Returns a 2xx reply, a 4xx that refuses this very request, or a conditional read's 304. Anything else throws.
    package func send(_ call: HTTPCall) async throws -> TransportResponse {
        try call.validate()
        var request = try TransportRequest(
            method: call.method, url: base.url(for: call.target), headers: call.headers, body: call.body)
        request.headers["Authorization"] = request.headers["Authorization"] ?? base.basicAuthorization.value
        let origin = try base.requireOrigin()
        guard let credentials else {
            if request.headers["Authorization"] != nil { try HTTPCredentials.checkIsPrivate(origin) }
            return try await attempt(request)
        }
        return try await credentials.authorize(for: origin) { headers in
            var request = request
            for (name, value) in headers.fields { request.headers[name] = value }
            return try await attempt(request)
        }
    }

    private func attempt(_ request: TransportRequest) async throws -> TransportResponse {
        let response = try await transport.send(request)
        if let limit = response.body.withUnsafeBytes({
            JSONCensus.passedLimit(in: $0.assumingMemoryBound(to: UInt8.self))
        }) {
            throw BackendError.replyTooLarge("The reply holds \(limit), which is past the limit for one reply.")
        }
        if response.status == 304, request.isRead, request.headers["If-None-Match"] != nil { return response }
        if let failure = failure(in: response) { throw failure }
        return response
    }

    /// Why a reply, perhaps one from inside a batch, is no answer.
    func failure(in response: TransportResponse) -> BackendError? { classify(response) ?? Self.failure(in: response) }

    private static func failure(in response: TransportResponse) -> BackendError? {
        switch response.status {
        case 401: .needsSignIn
        case 413: .tooLarge
        case 429: .throttled(retryAfter: response.headers.retryAfter ?? response.headers.rateLimitReset)
        case 408, 500...599:
            .tryLater("The server failed with HTTP \(response.status).", retryAfter: response.headers.retryAfter)
        case 200...299, 400...499: nil
        case 300...399:
            .strayReply(
                "The reply is a redirect (HTTP \(response.status)), which is never followed. "
                    + "The network may want a log-in, or the base URL may be wrong.")
        default: .strayReply("The reply has the unknown status \(response.status).")
        }
    }
}
