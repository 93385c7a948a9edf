import Foundation
import Mailboat
import Testing

/// A reply from `Tests/Servers/large_reply_server.py`, which a sync must outlive in 3 GB of address space.
package struct LargeReply: Sendable, CustomStringConvertible {
    private let shape: String
    private let count: Int
    private let answersWrite: Bool

    package init(_ shape: String, _ count: Int, answersWrite: Bool = false) {
        self.shape = shape
        self.count = count
        self.answersWrite = answersWrite
    }

    package var description: String { "\(shape) of \(count)\(answersWrite ? ", for a write" : "")" }

    /// Expects a sync to end by itself with its usual line, and returns that.
    package func sync() async throws -> JSONObject {
        let server = try PythonProcess("large_reply_server")
        let url = try await server.origin().appending(path: "\(shape)/\(count)/")
        try await server.line(after: "start")
        let backend: JSONValue = ["kind": "rest", "url": .string(url.absoluteString)]
        let store = try await CLI().store(
            config: ["backend": backend, "collections": ["notes": [:]], "limits": ["timeoutSeconds": 600]])
        if answersWrite { try await store.put("notes", ["id": 1]) }
        let result = try await store.cli.shell("ulimit -v 3000000; mailboat sync a").result()
        try await server.line(after: "stop")
        try #require([0, 3, 4].contains(result.status), "\(result)")
        let summary = try #require(try result.lines().first)
        if summary["error"] == "limitExceeded" {
            #expect(result.status == 3)
            #expect(summary["pending"] == (answersWrite ? 1 : 0))
        }
        return summary
    }
}
