import Foundation
import Mailboat
import MailboatTesting
import Testing

/// An unmodified third-party server, behind a proxy that can lose any one reply. It runs until it is released.
package final class RealAPI: Sendable {
    /// The API's base URL.
    package let url: URL
    /// What authenticates the main user.
    package let headers: TransportHeaders
    private let rival: TransportHeaders
    private let process: PythonProcess
    private let transport = SessionTransport(idleTimeout: .seconds(120))

    /// Starts `NAME_server.py`.
    package init(_ name: String) async throws {
        process = try PythonProcess("\(name)_server")
        let access = try JSONValue(parsing: await process.line())
        func headers(_ key: String) -> TransportHeaders {
            TransportHeaders((access[key]?.objectValue ?? [:]).reduce(into: [:]) { $0[$1.key] = $1.value.stringValue })
        }
        url = try #require(access["url"]?.stringValue.flatMap(URL.init(string:)))
        self.headers = headers("headers")
        rival = headers("rival")
    }

    package var credentials: HTTPCredentials { .headers { [headers] in headers } }

    /// Calls the API as a second user would, and requires a success.
    @discardableResult
    package func ask(_ method: String, _ path: String, _ body: JSONValue? = nil, type: String = "application/json")
        async throws -> JSONValue
    {
        var request = TransportRequest(
            method: method, url: try #require(URL(string: path, relativeTo: url)).absoluteURL, headers: rival,
            body: body.map { .data(Data($0.bytes)) })
        request.headers["Content-Type"] = body == nil ? nil : type
        request.headers["Accept"] = type
        let reply = try await transport.send(request)
        try #require(reply.isSuccess, "\(method) \(path): \(reply.status) \(reply.json)")
        return reply.json
    }

    /// Has the proxy spoil one of the coming requests: `how` is "reply", "request" or "503". It also clears the log.
    package func lose(_ number: Int = 1, method: String? = nil, how: String = "reply") async throws {
        try await ask(
            "POST", "/-/proxy",
            ["lose": number.recordID, "method": method.map(JSONValue.string) ?? .null, "how": .string(how)])
    }

    /// The requests since the proxy was last told something, and whether it spoiled one. It then spoils no more.
    @discardableResult
    package func takeLog() async throws -> (requests: [String], lost: Bool) {
        let log = try await ask("GET", "/-/proxy")
        try await ask("POST", "/-/proxy", [:])
        return (log.values(at: "requests.*").compactMap(\.stringValue), log["lost"] == true)
    }
}

extension World {
    /// Syncs until a pass has no failure and nothing waits, and skips the waits in between.
    package func settle(_ store: OfflineStore, sourceLocation: SourceLocation = #_sourceLocation) async throws {
        var failures: [MailboatError] = []
        for _ in 0..<8 {
            do { failures = try await store.sync().failures } catch let error as MailboatError { failures = [error] }
            if failures.isEmpty, try await store.status().pendingCount == 0 { return }
            clock.advance(by: .seconds(31))
        }
        throw TestServerError(description: "The store at line \(sourceLocation.line) did not settle: \(failures)")
    }
}

extension Trait where Self == ConditionTrait {
    package static var needsGitea: Self {
        .needs(
            "Gitea", isInstalled: Python.hasBuilt("gitea/installed-version.txt"),
            remedy: "Run 'make test', which installs it.")
    }

    /// Rails, Laravel, Redmine and WordPress.
    package static var needsSlowServers: Self {
        .needs("WordPress", isInstalled: Python.hasBuilt("wordpress"), remedy: "Run 'make soak', which installs it.")
    }
}
