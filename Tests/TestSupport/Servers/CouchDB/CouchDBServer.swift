import Foundation
import MailboatCore
import Testing

/// Real CouchDB, as one node or a cluster. It runs until it is released.
package final class CouchDBServer: Sendable {
    private static let prefix = Python.script("").deletingLastPathComponent().appending(path: "../../.build/couchdb")
        .standardized
    private static let common = Task { try await CouchDBServer() }

    let ports: [Int]
    private let process: PythonProcess

    /// One node for all the tests that leave it running, since a start takes seconds.
    package static var shared: CouchDBServer { get async throws { try await common.value } }

    fileprivate static var isInstalled: Bool {
        Python.isInstalled
            && FileManager.default.fileExists(atPath: prefix.appending(path: "installed-version.txt").path)
    }

    package init(nodes: Int = 1) async throws {
        process = try PythonProcess("couchdb_server", arguments: [Self.prefix.path, String(nodes)])
        ports = try await process.line().split(separator: " ").compactMap { Int($0) }
    }

    /// Kills a node, as a power cut would.
    package func stop(node: Int = 0) async throws { try await process.line(after: "stop \(node)") }

    /// Returns once the node is back, on the same port and with the same data.
    package func start(node: Int = 0) async throws { try await process.line(after: "start \(node)") }

    /// A JWT that this server accepts, if it has the claims that CouchDB wants.
    package func token(_ claims: JSONValue) async throws -> String {
        try await process.line(after: "token " + String(decoding: claims.bytes, as: UTF8.self))
    }

    /// Copies every node's files, as a nightly backup would.
    package func backUp() async throws {
        for node in ports.indices { try await process.line(after: "backup \(node)") }
    }

    /// Stops every node, and returns once all are back with the files that ``backUp()`` copied.
    package func restore() async throws {
        for node in ports.indices { try await stop(node: node) }
        for node in ports.indices { try await process.line(after: "restore \(node)") }
        for node in ports.indices { try await start(node: node) }
    }
}

extension Trait where Self == ConditionTrait {
    package static var needsCouchDB: Self {
        .needs(
            "CouchDB", isInstalled: CouchDBServer.isInstalled, remedy: "Run 'make test' with micromamba on the PATH.")
    }
}
