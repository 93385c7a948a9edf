import Foundation
import MailboatCore
import MailboatHTTP

/// A new CouchDB database as its administrator sees it, and a folder for the devices that sync with it.
package final class ScratchDatabase: Sendable {
    package let server: CouchDBServer
    private let name = "test-\(UUID().uuidString.lowercased())"
    private let transport = SessionTransport(idleTimeout: .seconds(300), maxReplyBytes: .max)
    private let world: World

    package init(on server: CouchDBServer? = nil) async throws {
        world = try World()
        self.server = if let server { server } else { try await .shared }
        try await send("PUT")
    }

    package func url(node: Int = 0, login: String? = "admin:test") throws -> URL {
        let text = "http://\(login.map { $0 + "@" } ?? "")127.0.0.1:\(server.ports[node])/\(name)"
        guard let url = URL(string: text) else { throw TestServerError(description: "\(text) is not a URL.") }
        return url
    }

    /// Makes a request that must succeed, to a path under the database.
    @discardableResult
    package func send(_ method: String, _ path: String = "", _ json: JSONValue? = nil, node: Int = 0) async throws
        -> JSONValue
    {
        let database = try url(node: node)
        let link = try url(node: node, login: nil).absoluteString + "/" + path
        let response = try await HTTPClient(baseURL: database, credentials: nil, transport: transport)
            .send(HTTPCall(method, .link(link), json: json))
        guard response.isSuccess else { throw TestServerError(description: "\(method) \(path): \(response.refusal)") }
        return try JSONValue(parsing: response.body)
    }

    /// Opens a store that syncs only when asked, unless `configure` says otherwise.
    package func device(
        _ records: [any OfflineRecord.Type], backend: any SyncBackend,
        configure: (inout StoreOptions) -> Void = { _ in }
    ) throws -> OfflineStore {
        try world.store("a", records, account: UUID().uuidString, backend: backend) {
            $0.prepareForRealServer()
            $0.requestTimeout = nil
            configure(&$0)
        }
    }
}
