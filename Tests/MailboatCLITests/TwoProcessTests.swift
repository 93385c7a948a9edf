import Foundation
import MailboatCore
import TestSupport
import Testing

@Suite(.needsServers, .timeLimit(.minutes(10))) struct TwoProcessTests {
    let server: PlainServer
    let store: CLIStore

    init() async throws {
        server = try await PlainServer()
        let backend: JSONValue = ["kind": "rest", "url": .string(server.url.absoluteString), "idempotencyKeys": true]
        // A held reply must outlast a busy machine.
        store = try await CLI().store(
            config: ["backend": backend, "collections": ["notes": [:]], "limits": ["timeoutSeconds": 600]])
    }

    @Test func processesThatWriteAndSyncAtOnceSendEachWriteOnceAndInOrder() async throws {
        let watcher = try store.start("sync", "--watch")
        let writers = try ["x", "y"].map { name in
            try store.cli.shell(
                """
                for n in 1 2 3 4 5 6 7 8 9; do
                    mailboat put a notes '{"id":"\(name)'$n'"}' && mailboat sync a || exit
                done
                """)
        }
        var errors = ""
        for writer in writers { errors += try await writer.result().exiting(0).errors }
        watcher.send(SIGTERM)
        errors += try await watcher.result().exiting(0).errors
        // The list passes through a round size as it grows, which may give its one notice.
        let lines = errors.split(separator: "\n")
        #expect(lines.count <= 1 && lines.allSatisfy { $0.contains("may have cut it short") })

        #expect(try await server.writeRequests().count == 18)
        let ids = try await server.records(in: "notes").compactMap { $0["id"]?.stringValue }
        for name in ["x", "y"] { #expect(ids.filter { $0.hasPrefix(name) } == (1...9).map { "\(name)\($0)" }) }
        #expect(try await store.outbox().isEmpty)
    }

    @Test func aWriteWaitsForAnotherProcessesTransaction() async throws {
        // More than a pipe holds, so the import is inside its transaction by the time that `begun` appears.
        let importer = try store.cli.shell(
            """
            { echo '{"id":1}'; yes '' | head -n 300000; touch begun; until [ -e go ]; do sleep 0.05; done; } |
                mailboat import a notes -
            """)
        try await until(every: .milliseconds(20)) { FileManager.default.fileExists(atPath: store.cli.path("begun")) }
        let writer = try store.start("put", "notes", #"{"id":2}"#)
        for _ in 0..<5 { #expect(try await store.lines("list", "notes").isEmpty) }
        #expect(writer.isRunning)
        _ = try store.cli.file("go", "")
        for process in [importer, writer] { try await process.result().exiting(0) }
        #expect(try await store.lines("list", "notes").column("id") == [1, 2])
    }

    @Test(arguments: [false, true])
    func anotherProcessTakesOverWhenTheSenderDies(watches: Bool) async throws {
        try await server.script(.holdReply, method: "POST")
        try await store.put("notes", ["id": 1])
        let sender = try store.start("sync")
        try await server.requests(atLeast: 1)

        let second = try watches ? store.start("sync", "--watch") : store.start("sync")
        for id: Int64 in 2...6 { try await store.put("notes", ["id": .integer(id)]) }
        #expect(try await server.requests().count == 1)

        sender.send(SIGKILL)
        try await sender.result().exiting(-SIGKILL)
        if watches {
            try await until(every: .milliseconds(20)) { try await store.outbox().isEmpty }
            second.send(SIGTERM)
        }
        try await second.result().exiting(0)
        let keys = try await server.writeRequests().map { $0.headers["idempotency-key"] }
        try #require(keys.count == 7)
        #expect(keys[0] == keys[1])
        #expect(try await server.records(in: "notes").column("id") == [1, 2, 3, 4, 5, 6])
    }
}
