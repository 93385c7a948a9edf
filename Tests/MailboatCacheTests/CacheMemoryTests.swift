import Foundation
import Mailboat
import MailboatTesting
import Testing

#if os(Linux)
    /// Each test runs in a process of its own, so that no other test's memory counts.
    @Suite(.timeLimit(.minutes(10)))
    struct CacheMemoryTests {
        /// A figure of the process's, such as "VmRSS", in megabytes.
        private static func megabytes(_ name: String) throws -> Int {
            let lines = try String(contentsOfFile: "/proc/self/status", encoding: .utf8).split(separator: "\n")
            return try #require(lines.first { $0.hasPrefix(name) }.flatMap { Int($0.filter(\.isNumber)) }) >> 10
        }

        @Test(.needsServers) func aGzipBombIsRefusedWhileTheAppHoldsATransactionOpen() async {
            await #expect(processExitsWith: .success) {
                let (device, server) = (try Device(), try await PlainServer())
                let store = try device.open()
                try await server.script(.gzip(String(repeating: "0", count: 1000), repeats: 500_000))
                let (isOpen, gate) = (Locked(false), DispatchSemaphore(value: 0))
                let writing = Task {
                    try await store.write { _ in
                        isOpen.withValue { $0 = true }
                        gate.wait()
                    }
                }
                try await until { isOpen.current }
                let before = try Self.megabytes("VmHWM")

                let request = MediaRequest(server.url.appending(path: "bomb"))
                let error = await failure { try await withDeadline { try await store.media.load(request) } }
                #expect(error?.code == .limitExceeded)
                #expect(try Self.megabytes("VmHWM") - before < 50)
                gate.signal()
                try await writing.value
                try await until { try await store.storageUse().media == 0 && store.filesOnDisk.isEmpty }
            }
        }

        @Test func observersKeepNoMemoryForWritesToAnotherKey() async {
            await #expect(processExitsWith: .success) {
                let device = try Device()
                let store = try device.open { $0.clock = SystemClock() }
                let screens = (0..<20).map {
                    Screen(RemoteQuery(["n", $0], staleAfter: .seconds(3600)) { 1 }, in: store)
                }
                for screen in screens { try await screen.shows { $0.data == 1 } }
                for round in 0..<300 { try await store.queries.setData(round, for: ["other"]) }
                let before = try Self.megabytes("VmRSS")
                for round in 0..<2000 { try await store.queries.setData(round, for: ["other"]) }
                #expect(try Self.megabytes("VmRSS") - before < 8)
                withExtendedLifetime(screens) {}
            }
        }
    }
#endif
