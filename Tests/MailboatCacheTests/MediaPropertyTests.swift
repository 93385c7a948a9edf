import Foundation
import Mailboat
import MailboatTesting
import Testing

@Suite(.timeLimit(.minutes(10))) struct MediaPropertyTests {
    @Test(arguments: UInt64(0)..<8) func budgetsHoldAndPinnedFilesStayUnderRandomUseAndCrashes(seed: UInt64)
        async throws
    {
        var random = SeededRandom(seed: seed)
        let (device, files) = (try Device(), Files())
        let requests = (0..<20).map { Files.request("\($0)/\(Int.random(in: 10...900, using: &random))") }
        var executor = MortalExecutor()
        func open() async throws -> OfflineStore {
            let store = try device.open {
                $0.executor = executor
                $0.cache.media.transport = files
                ($0.cache.media.maxDiskBytes, $0.cache.media.maxDiskCount) = (3000, 8)
                ($0.cache.media.maxMemoryBytes, $0.cache.media.maxMemoryCount) = (2000, 3)
                $0.cache.media.revalidatesAfter = .seconds(10_000 * 86_400)
            }
            try await until { store.isCacheIdle }
            return store
        }
        var store = try await open()
        var (pinned, kept) = (Set<MediaRequest>(), Set<MediaRequest>())

        for step in 0..<200 {
            let request = requests[Int.random(in: requests.indices, using: &random)]
            if Int.random(in: 0..<8, using: &random) == 0 {
                let steps = Int.random(in: 0..<6, using: &random)
                executor.stepsLeft = steps
            }
            let choice = Int.random(in: 0..<20, using: &random)
            let code = await failure {
                switch choice {
                case 0, 1:
                    try await store.media.pin(request)
                    pinned.insert(request)
                case 2, 3, 4:
                    (_, _) = (pinned.remove(request), kept.remove(request))
                    try await store.media.unpin(request)
                case 5: device.clock.advance(by: .seconds(3 * 86_400))
                case 6: try await store.clearCache()
                case 7, 8, 9:
                    files.version.withValue { $0 &+= 1 }
                    try await store.media.refresh(kept.min { $0.url.path < $1.url.path } ?? request)
                default:
                    files.cutsNext.withValue { $0 = choice < 15 }
                    if choice < 13 { _ = try? await store.media.load(request) }
                    let data = try await store.media.load(request).data
                    #expect(data == Files.bytes(of: request.url, version: data.first ?? 0), "step \(step)")
                }
            }?.code
            try await until { store.isCacheIdle }
            if executor.isDead {
                executor = MortalExecutor()
                store = try await open()
            } else {
                #expect(code == nil || code == .offline, "step \(step)")
            }
            executor.stepsLeft = .max

            let sizes = store.filesOnDisk
            let use = try await store.storageUse()
            #expect(use.media <= 3000 && sizes.reduce(0, +) <= use.media, "step \(step)")
            let present = try requests.filter(store.media.contains)
            #expect(present.count <= 8, "step \(step)")
            #expect(store.media.memoryUse.bytes <= 2000 && store.media.memoryUse.count <= 3, "step \(step)")
            #expect(kept.isSubset(of: present), "step \(step)")
            kept = pinned.intersection(present)
        }
        #expect(files.requests.current.contains { $0.headers["Range"] != nil })
    }
}
