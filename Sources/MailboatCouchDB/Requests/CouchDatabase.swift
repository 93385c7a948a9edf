import Foundation
import MailboatCore
import MailboatHTTP

/// What a database says of itself.
struct DatabaseInfo {
    let sequence: UpdateSequence
    /// Changes when the database is dropped and made again, which its old sequences do not show.
    let creationTime: String?
    let purgeCount: Int64
    let shardCount: Int64
    /// How many nodes keep each document.
    let copies: Int

    var isCluster: Bool { copies > 1 }
}

/// The HTTP API of one database.
struct CouchDatabase: Sendable {
    let client: HTTPClient
    /// For documents that a validation function has called `unauthorized`. If it does so again, this client refreshes
    /// the credentials.
    let signInClient: HTTPClient

    init(url: URL, credentials: HTTPCredentials?, transport: any HTTPTransport) {
        client = HTTPClient(
            baseURL: url, credentials: credentials, transport: transport, classify: SignInRefusal.ofCredentials)
        signInClient = HTTPClient(
            baseURL: url, credentials: credentials, transport: transport,
            classify: SignInRefusal.ofCredentialsOrDocuments)
    }

    func info() async throws -> DatabaseInfo {
        let response = try await send(HTTPCall("GET", .path([])))
        guard let sequence = response.value(at: ["update_seq"])?.stringValue else {
            throw response.unrecognised(as: "a CouchDB database")
        }
        let purges = response.value(at: ["purge_seq"])?.stringValue.map(UpdateSequence.init)
        let cluster = response.value(at: ["cluster"])
        return DatabaseInfo(
            sequence: UpdateSequence(text: sequence),
            creationTime: response.value(at: ["instance_start_time"])?.stringValue, purgeCount: purges?.count ?? 0,
            shardCount: cluster?["q"]?.integerValue ?? 1, copies: Int(clamping: cluster?["n"]?.integerValue ?? 1))
    }

    /// Sends a call that only a fault of the server's or of the set-up can make fail.
    func send(_ call: HTTPCall) async throws -> TransportResponse {
        let response = try await client.send(call)
        guard response.isSuccess else { throw Self.failure(response) }
        return response
    }

    static func failure(_ response: TransportResponse) -> BackendError {
        .tryLater("CouchDB answered with HTTP \(response.status): \(reason(in: response))")
    }

    static func reason(in response: TransportResponse) -> String {
        response.value(at: ["reason"]).map(reason) ?? response.refusal
    }

    /// A reason as one short line. A validation function can give any JSON for it.
    static func reason(_ json: JSONValue) -> String {
        TransportResponse(status: 403, body: Data(json.bytes)).refusal
    }
}
