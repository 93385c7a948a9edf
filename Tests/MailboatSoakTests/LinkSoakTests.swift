#if os(Linux)
    import Foundation
    import Mailboat
    import TestSupport
    import Testing

    private let environment = ProcessInfo.processInfo.environment

    /// Each test runs in a network namespace of its own, which reaches nothing else.
    @Suite(.needsServers, .enabled(if: environment["MAILBOAT_SOAK"] != nil), .timeLimit(.minutes(5)))
    struct LinkSoakTests {
        private static let inNamespace = "PATH=$PATH:/usr/sbin:/sbin exec unshare --user --map-root-user --net"

        private struct Note: OfflineRecord {
            var id = UUID()

            static let schema = RecordSchema<Note>("notes")
        }

        @Test func aLinkThatComesBackDrainsTheOutboxAtOnce() async throws {
            let tests = URL(filePath: #filePath).deletingLastPathComponent().deletingLastPathComponent()
            let script = tests.appending(path: "Servers/link_flow.py").path
            let cli = try CLI()
            let flow = try cli.shell(#"\#(Self.inNamespace) python3 -B "\#(script)" "$program""#)
            let delivered = try await flow.result().exiting(0).lines()
            withExtendedLifetime(cli) {}
            #expect(delivered.compactMap { $0["title"]?.stringValue }.sorted() == ["Oats", "Rye"])
        }

        /// Starts itself again, in a process that has no other network.
        @Test func aServerOnLoopbackIsReachedWithNoOtherNetwork() async throws {
            guard environment["MAILBOAT_ONLY_LOOPBACK"] == nil else { return try await reachAServerOnLoopback() }
            let cli = try CLI()
            let program = try #require(Bundle.main.executablePath)
            let run = try cli.shell(
                """
                export MAILBOAT_SOAK=1 MAILBOAT_ONLY_LOOPBACK=1 no_proxy=127.0.0.1
                \(Self.inNamespace) sh -c 'ip link set lo up && exec "$@"' sh "\(program)" \\
                    --testing-library swift-testing --filter aServerOnLoopbackIsReached
                """)
            let output = try await run.result().exiting(0).output
            withExtendedLifetime(cli) {}
            #expect(output.contains("Reached the server."))
        }

        private func reachAServerOnLoopback() async throws {
            let (server, scratch) = (try await PlainServer(), try CLI())
            let store = try OfflineStore(
                at: scratch.folder, account: "ada", records: [Note.self], backend: RESTBackend(baseURL: server.url))
            #expect(!store.connectivity.isConnected)

            try await store.save(Note())
            _ = try await store.statusUpdates.firstInTime { $0.pendingCount == 0 }
            #expect(try await server.records(in: "notes").count == 1)

            let query = RemoteQuery(["count"]) { try await server.records(in: "notes").count }
            let state = try await store.queries.observe(query).firstInTime { $0.data != nil || $0.isPaused }
            #expect(state?.data == 1)

            try await server.script(.reply(200, body: "Oats"), path: "label.txt")
            let media = try await store.media.load(MediaRequest(server.url.appending(path: "label.txt")))
            #expect(media.data == Data("Oats".utf8))
            try await store.close()
            print("Reached the server.")
        }
    }
#endif
