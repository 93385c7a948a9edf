import Foundation
import MailboatCore
import Testing

/// A store that is used through the CLI. Each call is a process, and `DIR` is filled in.
package struct CLIStore: Sendable {
    package let cli: CLI
    package let path: String

    package init(cli: CLI, path: String) {
        self.cli = cli
        self.path = path
    }

    package var database: URL { StoreFolder(exactly: URL(filePath: path)).database }

    package func start(_ command: String, _ arguments: String...) throws -> ChildProcess {
        try cli.start([command, path] + arguments)
    }

    package func run(_ command: String, _ arguments: String..., input: String = "") async throws -> CLIResult {
        try await cli.start([command, path] + arguments, input: Array(input.utf8)).result()
    }

    /// Runs a command that must end with `status`, and returns its lines.
    @discardableResult
    package func lines(
        _ command: String, _ arguments: String..., exiting status: Int32 = 0,
        sourceLocation: SourceLocation = #_sourceLocation
    ) async throws -> [JSONObject] {
        try await cli.start([command, path] + arguments).result().exiting(status, sourceLocation: sourceLocation)
            .lines()
    }

    @discardableResult
    package func put(_ collection: String, _ fields: JSONObject, sourceLocation: SourceLocation = #_sourceLocation)
        async throws -> JSONObject
    {
        let text = JSONValue.object(fields).description
        return try await only(lines("put", collection, text, sourceLocation: sourceLocation))
    }

    package func get(_ collection: String, _ id: JSONValue?, sourceLocation: SourceLocation = #_sourceLocation)
        async throws -> JSONObject
    {
        try await only(lines("get", collection, id.argument, sourceLocation: sourceLocation))
    }

    @discardableResult
    package func sync(exiting status: Int32 = 0, sourceLocation: SourceLocation = #_sourceLocation) async throws
        -> JSONObject
    {
        try await only(lines("sync", exiting: status, sourceLocation: sourceLocation))
    }

    package func status() async throws -> JSONObject { try await only(lines("status", "--json")) }

    package func outbox() async throws -> [JSONObject] { try await lines("outbox", "--json") }

    private func only(_ lines: [JSONObject]) throws -> JSONObject {
        try #require(lines.count == 1)
        return lines[0]
    }
}

extension JSONValue? {
    /// An id or a number as it is typed on a command line.
    package var argument: String { self?.stringValue ?? self?.description ?? "" }
}
