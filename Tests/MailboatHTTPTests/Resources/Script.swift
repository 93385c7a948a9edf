import Foundation
import Mailboat
import MailboatCore

/// A transport whose replies a test writes out, for the replies that no server here gives.
final class Script: HTTPTransport {
    static let url = URL(string: "https://api.test/v1/")!

    private let answer: @Sendable (TransportRequest) throws -> TransportResponse
    private let log = Locked<[TransportRequest]>([])

    init(_ answer: @escaping @Sendable (TransportRequest) throws -> TransportResponse) { self.answer = answer }

    convenience init(always response: TransportResponse) { self.init { _ in response } }

    var requests: [TransportRequest] { log.current }
    var lines: [String] { requests.map(\.line) }

    func send(_ request: TransportRequest) async throws -> TransportResponse {
        var kept = request
        // A form's file is removed once it has been sent.
        if let file = request.body?.file { kept.body = .data(try Data(contentsOf: file)) }
        log.withValue { $0.append(kept) }
        return try answer(kept)
    }

    func backend(preset: RESTStyle? = nil, style: RESTStyle? = nil, keys: Bool = false, _ routes: [RESTRoute] = [])
        -> RESTBackend
    {
        RESTBackend(
            baseURL: Self.url, preset: preset, style: style, idempotencyKeys: keys, routes: routes, transport: self)
    }
}

extension TransportRequest {
    /// The method, and the decoded path and query below the base URL.
    var line: String {
        "\(method) \(url.absoluteString.dropFirst(Script.url.absoluteString.count).removingPercentEncoding ?? "")"
    }

    var text: String { String(decoding: body?.data ?? Data(), as: UTF8.self) }
    var json: JSONValue { TransportResponse(status: 200, body: body?.data ?? Data()).json }
}

extension TransportResponse {
    static func json(_ body: JSONValue, status: Int = 200, headers: TransportHeaders = [:]) -> TransportResponse {
        text(body.description, status: status, type: "application/json", headers: headers)
    }

    static func text(_ body: String, status: Int = 200, type: String = "text/html", headers: TransportHeaders = [:])
        -> TransportResponse
    {
        var headers = headers
        headers["Content-Type"] = headers["Content-Type"] ?? type
        return TransportResponse(status: status, headers: headers, body: Data(body.utf8))
    }
}
