import Foundation
import Mailboat
import MailboatTesting
import Testing

@Suite(.timeLimit(.minutes(10))) struct PlannerTests {
    private let device: Device
    private let files = Files()
    private let low = OfflineLevel(1, "low")
    private let high = OfflineLevel(2, "high")

    init() throws { device = try Device() }

    /// Each level of the item "name/size" is one file of that size.
    private func open() throws -> OfflineStore {
        try device.open {
            $0.cache.media.transport = files
            $0.cache.content = { item, level, fetch in try await fetch.media([Files.request("\(level)/\(item)").url]) }
        }
    }

    private func levels(_ items: [String], in store: OfflineStore) async throws -> [String] {
        try await store.levels(of: items).map { $0?.description ?? "none" }
    }

    @Test func whatDoesNotFitIsPassedOverAndEachChoiceIsExplained() async throws {
        let steps = [PlanCandidate.Step(low, estimatedBytes: 40), .init(high, estimatedBytes: 40, score: 1)]
        let candidates = [
            PlanCandidate("small", score: 2, estimatedBytes: 30), PlanCandidate("large", score: 5, estimatedBytes: 61),
            PlanCandidate("best", score: 9, reason: "bookmarked", levels: steps),
        ]
        let plan = try await open().planner.plan(candidates, budget: 100)
        #expect(plan.bytes == 70)
        let expected = [
            "small, score 2.0: kept at 'whole' in 30 bytes.",
            "large, score 5.0: 'whole' passed over, needing 61 bytes with 60 left.",
            "best, score 9.0 (bookmarked): kept at 'low' in 40 bytes; 'high' passed over, needing 40 bytes with 30 left.",
        ]
        #expect(plan.choices.map(\.explanation) == expected)
    }

    @Test func badCandidatesAreRefused() async throws {
        let (store, good) = (try open(), PlanCandidate("a", score: 1, estimatedBytes: .max))
        let disordered = PlanCandidate(
            "a", score: 1, levels: [.init(high, estimatedBytes: 1), .init(low, estimatedBytes: 1)])
        let cases = [
            [good, good], [PlanCandidate("a", score: .nan, estimatedBytes: 1)], [disordered],
            [PlanCandidate("a", score: 1, estimatedBytes: -1)], [PlanCandidate("a", score: 1, levels: [])],
        ]
        for candidates in cases {
            #expect(
                await failure { try await store.planner.plan(candidates, budget: 1) }?.code == .invalidConfiguration)
        }
        let huge = try await store.planner.plan(
            [good, PlanCandidate("b", score: 0, estimatedBytes: .max)], budget: .max)
        #expect(huge.choices.map(\.level) == [.whole, nil])
    }

    @Test func theBudgetHoldsWhenEstimatesAreWrongAndRealSizesAreRemembered() async throws {
        let (store, items) = (try open(), ["a/60", "b/70", "c/30"])
        let candidates = zip(items, [3.0, 2, 1]).map { PlanCandidate($0, score: $1, estimatedBytes: 10) }
        let report = try await store.planner.fetch(store.planner.plan(candidates, budget: 100))
        #expect(files.paths == items.map { "/whole/" + $0 })
        #expect(report.bytes == 90 && report.released == 1)
        #expect(try await levels(items, in: store) == ["whole", "none", "whole"])
        #expect(try await store.storageUse().pinned == 90)
        #expect(try await store.planner.plan(candidates, budget: 100).choices.map(\.bytes) == [60, 0, 30])
    }

    @Test func aDownloadShowsProgressAndResumesAfterARestartWithNoCall() async throws {
        let (before, items) = (try open(), ["a/10", "b/10"])
        try await before.planner.download(["a/10"], levels: [low], named: "forum")
        _ = try await before.planner.progress(ofDownload: "forum").firstInTime { $0?.isFinished == true }
        files.hold()
        try await before.planner.download(items, levels: [high, low], named: "forum")
        let partway = try await before.planner.progress(ofDownload: "forum").firstInTime { $0?.completed == 1 }
        #expect(partway??.fraction == 0.25)
        #expect(try await levels(items, in: before) == ["low", "none"])
        try await until { files.paths.count == 2 }
        try await before.close()

        files.hold(false)
        let store = try open()
        try await until { files.paths.count == 5 }
        let end = try await store.planner.progress(ofDownload: "forum").firstInTime { $0?.isFinished == true }
        #expect(end??.bytes == 40)
        #expect(try await levels(items, in: store) == ["high", "high"])
        try await store.planner.fetch(store.planner.plan([], budget: 0))
        #expect(try await levels(items, in: store) == ["high", "high"])
        try await store.planner.removeDownload(named: "forum")
        #expect(try await store.storageUse().pinned == 0)
        #expect(try await store.planner.downloads().isEmpty)
    }

    @Test func cancellingStopsADownloadAndKeepsWhatIsDone() async throws {
        let store = try open()
        try await store.media.file(Files.request("whole/a/10"))
        files.hold()
        try await store.planner.download(["a/10", "b/10", "c/10"], named: "forum")
        try await until { files.paths.count == 2 }
        try await store.planner.cancelDownload(named: "forum")
        try await until { store.media.waiterCount == 0 }
        files.hold(false)
        try await store.planner.download(["d/10"], named: "other")
        _ = try await store.planner.observeAvailability(of: "d/10").firstInTime { $0 != nil }
        #expect(try await levels(["a/10", "b/10", "c/10"], in: store) == ["whole", "none", "none"])
        #expect(files.paths.count == 3)
    }

    @Test func aFailedDownloadSaysWhyAndGoesOnAfterReconnecting() async throws {
        let store = try open()
        device.host.connectivity = .disconnected
        files.cutsNext.withValue { $0 = true }
        try await store.planner.download(["a/10"], named: "thread")
        let progress = store.planner.progress(ofDownload: "thread")
        #expect(try await progress.firstInTime { $0?.error != nil }??.error?.code == .offline)
        device.host.connectivity = .connected
        #expect(try await progress.firstInTime { $0?.isFinished == true }??.error == nil)
        withExtendedLifetime(store) {}
    }

    @Test func aDownloadFetchesItsFilesAgainWhenTheFolderHasGone() async throws {
        let before = try open()
        try await before.planner.download(["a/10"], named: "thread")
        _ = try await before.planner.progress(ofDownload: "thread").firstInTime { $0?.isFinished == true }
        try await before.close()
        try FileManager.default.removeItem(at: before.mediaFolder)
        let store = try open()
        try await until { store.isCacheIdle }
        _ = try await store.planner.progress(ofDownload: "thread").firstInTime { $0?.isFinished == true }
        #expect(try await levels(["a/10"], in: store) == ["whole"])
    }

    @Test func mediaIsClearedWithoutOpeningTheStoreWhichThenCopes() async throws {
        let before = try open()
        _ = try await before.create { Post(id: $0, html: "unsent") }
        _ = try await before.stage(Data("staged photo".utf8), contentType: "image/png")
        try await before.media.file(Files.request("b/20"))
        try await before.planner.download(["a/10"], named: "thread")
        _ = try await before.planner.progress(ofDownload: "thread").firstInTime { $0?.isFinished == true }
        try await before.close()

        for account in ["ada", "nobody"] { try await OfflineStore.clearCache(account: account, at: device.folder) }
        #expect(before.filesOnDisk.isEmpty)
        #expect(try before.hasOnDisk("staged photo"))
        #expect(try FileManager.default.contentsOfDirectory(atPath: device.folder.path).count == 1)

        let store = try open()
        #expect(try store.media.cached(Files.request("b/20")) == nil)
        _ = try await store.planner.observeAvailability(of: "a/10").firstInTime { $0 != nil }
        #expect(try await store.media.load(Files.request("b/20")).data.count == 20)
        #expect(try await store.storageUse().media == 30)
        #expect(try await store.pendingWrites().count == 1)
    }

    @Test func clearingEverythingStopsADownload() async throws {
        let store = try open()
        files.hold()
        try await store.planner.download(["a/10"], named: "thread")
        try await until { files.paths.count == 1 }
        try await store.clearCache(includingPinned: true)
        try await until { store.media.waiterCount == 0 }
        #expect(try await store.planner.downloads().isEmpty)
    }

    @Test func anImageOnScreenDoesNotWaitBehindADownload() async throws {
        let store = try device.open {
            ($0.cache.media.transport, $0.cache.media.maxDownloads) = (files, 1)
            $0.cache.content = { _, _, fetch in try await fetch.media((1...9).map { Files.request("ahead/\($0)") }) }
        }
        files.hold()
        try await store.planner.download(["thread"], named: "thread")
        try await until { files.paths.count == 1 }
        try await Task.sleep(for: .milliseconds(20))
        let waiting = store.media.waiterCount
        let shown = Task { try await store.media.load(Files.request("shown/9")) }
        try await until { store.media.waiterCount > waiting }
        files.hold(false)
        _ = try await shown.value
        #expect(files.paths.firstIndex(of: "/shown/9") == 1)
    }

    @Test func aPlanFetchesNoFileOnACostlyNetwork() async throws {
        let store = try device.open {
            $0.cache.media.transport = files
            $0.cache.content = { _, _, fetch in try await fetch.media([Files.request("signed/9")]) }
        }
        device.host.connectivity = .cellular
        let plan = try await store.planner.plan([PlanCandidate("a", score: 1, estimatedBytes: 9)], budget: 9)
        #expect(try await store.planner.fetch(plan).failures["a"]?.code == .restrictedNetwork)
        #expect(files.paths.isEmpty)
    }

    @Test func visitsWeighFrequencyAndRecency() async throws {
        let before = try open()
        for _ in 0..<4 { try await before.planner.recordVisit(to: "often") }
        device.clock.advance(by: .seconds(21 * 86_400))
        try await before.planner.recordVisit(to: "lately")
        try await before.close()
        let visits = try await open().planner.visits()
        #expect(visits.mapValues(\.count) == ["often": 4, "lately": 1])
        #expect(visits.mapValues(\.score) == ["often": 0.5, "lately": 1])
        #expect(visits["lately"]?.last == device.clock.now)
    }
}
