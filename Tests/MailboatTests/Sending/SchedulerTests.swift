import Foundation
import Mailboat
import MailboatTesting
import Testing

@Suite(.timeLimit(.minutes(5))) struct SchedulerTests {
    /// A store that syncs by itself, once its first pass is over.
    private func idleDevice(in world: World, backend: (any SyncBackend)? = nil, timeout: Duration? = nil) async throws
        -> Device
    {
        let device = try world.device(backend: backend) { ($0.syncsAutomatically, $0.requestTimeout) = (true, timeout) }
        _ = await device.status { $0.lastSync != nil && !$0.isSyncing }
        device.network.clearLog()
        return device
    }

    @Test func openingWritingAndTheTimerEachStartAPass() async throws {
        let world = try World()
        try world.seed(1)
        let a = try await idleDevice(in: world)
        #expect(try await a.titles() == ["0"])
        try await a.store.save(Note(title: "Oats"))
        _ = await a.status { $0.pendingCount == 0 && !$0.isSyncing }
        #expect(try world.titles() == ["0", "Oats"])

        try world.edit(UUID(), ["title": "Later", "body": "", "done": false])
        try await world.clock.untilSleeper()
        #expect(world.clock.nextDeadline == world.clock.uptime + .seconds(300))
        world.clock.advance(by: .seconds(300))
        #expect(try await a.store.observe(Note.all).firstInTime { $0.count == 3 } != nil)
    }

    @Test func aFailureIsRetriedByTheClockAlone() async throws {
        let world = try World()
        let a = try await idleDevice(in: world)
        a.network.failNext(.push, with: .tryLater("503"))
        try await a.store.save(Note(title: "Oats"))
        _ = await a.status { $0.lastError != nil && !$0.isSyncing }
        try await world.clock.untilSleeper(dueWithin: .seconds(1))
        #expect(a.sent.count == 1)
        world.clock.advance(by: .seconds(1))
        _ = await a.status { $0.pendingCount == 0 }
        #expect(try world.titles() == ["Oats"])
    }

    @Test func aRequestThatIsNeverAnsweredMeetsItsDeadline() async throws {
        let world = try World()
        let a = try await idleDevice(in: world, timeout: .seconds(30))
        let hold = a.network.holdNextRequest(.push)
        try await a.store.save(Note(title: "Oats"))
        try await hold.untilHeld()
        world.clock.advance(by: .seconds(30))
        _ = await a.status { $0.lastError != nil && !$0.isSyncing }
        world.clock.advance(by: .seconds(1))
        _ = await a.status { $0.pendingCount == 0 }
        #expect(try world.titles() == ["Oats"])
    }

    @Test func backoffDoublesWithJitterUpToItsCapAndWritesDoNotCutItShort() async throws {
        let world = try World()
        let a = try await idleDevice(in: world)
        a.network.isOnline = false
        var failures = a.store.events.filter { $0.kind == .failed }.makeTimedIterator()
        try await a.store.save(Note(title: "0"))
        var shares = Set<Double>()
        for attempt in 0..<12 {
            _ = try await failures.next()
            let ceiling = Duration.seconds(min(1 << attempt, 300))
            try await world.clock.untilSleeper(dueWithin: ceiling)
            let delay = try #require(world.clock.nextDeadline) - world.clock.uptime
            #expect(delay >= ceiling / 2 && delay <= ceiling)
            shares.insert(delay / ceiling)
            try await a.store.save(Note(title: "more"))
            #expect(a.network.offlineAttemptCount == attempt + 1)
            if attempt < 11 { world.clock.advance(by: delay) }
        }
        #expect(shares.count > 6)
        a.network.isOnline = true
        a.store.syncSoon()
        _ = await a.status { $0.pendingCount == 0 }
    }

    @Test func retryAfterHoldsEveryTriggerAndOutlastsARestart() async throws {
        let world = try World()
        let a = try await idleDevice(in: world)
        a.network.failNext(.push, with: .throttled(retryAfter: .seconds(300)))
        try await a.store.save(Note(title: "X"))
        _ = await a.status { $0.lastError != nil && !$0.isSyncing }
        try await a.store.save(Note(title: "Y"))
        a.store.syncSoon()
        world.clock.setDate(world.clock.now + 86_400)
        world.clock.advance(by: .seconds(299))
        #expect(await failure { try await a.store.sync() }?.code == .serverUnavailable)
        #expect(a.network.calls.count == 1)
        try await a.store.close()

        let reopened = try world.device { $0.syncsAutomatically = true }
        _ = await reopened.status { $0.lastError != nil && !$0.isSyncing }
        #expect(reopened.network.calls.isEmpty)
        world.clock.advance(by: .seconds(1))
        _ = await reopened.status { $0.pendingCount == 0 }
        #expect(try world.titles() == ["X", "Y"])
    }

    @Test func manyTriggersAtOnceMakeOneSender() async throws {
        let world = try World()
        let (running, most) = (Locked(0), Locked(0))
        let backend = Altered(
            base: world.server,
            onPush: { batch in
                let count = running.withValue {
                    $0 += 1
                    return $0
                }
                most.withValue { $0 = max($0, count) }
                await Task.yield()
                defer { running.withValue { $0 -= 1 } }
                return try await world.server.push(batch)
            })
        let a = try await idleDevice(in: world, backend: backend)
        let titles = (10..<40).map(String.init)
        try await a.store.write { for title in titles { try $0.save(Note(title: title)) } }
        try await withThrowingDiscardingTaskGroup { group in
            for _ in 0..<10 {
                group.addTask { try await a.store.sync() }
                group.addTask { a.store.syncSoon() }
            }
        }
        #expect(most.current == 1)
        #expect(a.sent.map { $0.changes["title"]?.stringValue } == titles)
    }

    @Test func aSecondStoreOnTheFolderWaitsForTheSenderAndSeesItsWrites() async throws {
        let world = try World()
        let (first, second) = (try world.device("a"), try world.device("a"))
        var live = second.store.observe(Note.all).makeTimedIterator()
        #expect(try await live.next() == [])
        let note = try await first.store.save(Note(title: "Oats"))
        #expect(try await live.next() == [note])

        let hold = first.network.holdNextRequest(.push)
        async let firstPass = first.store.sync()
        try await hold.untilHeld()
        async let secondPass = second.store.sync()
        try await world.clock.untilSleeper()
        #expect(second.network.calls.isEmpty)
        hold.release()
        #expect(try await firstPass.pushed == 1)
        world.clock.advance(by: .seconds(1))
        #expect(try await secondPass.pushed == 0)
    }

    @Test func theAppSendsWhatAnExtensionWrote() async throws {
        let world = try World()
        let app = try await idleDevice(in: world)
        let widget = try OfflineStore(
            at: world.folder.appendingPathComponent("a"), account: "ada", records: [Note.self], backend: world.server,
            syncs: false)
        var passes = app.store.events.filter { $0.report?.pushed == 1 }.makeTimedIterator()
        try await widget.save(Note(title: "Shared"))
        _ = try await passes.next()
        #expect(try world.titles() == ["Shared"])
        #expect(await failure { try await widget.sync() }?.code == .invalidState)
    }

    @Test func cancellingStopsOnlyTheWaiting() async throws {
        let world = try World()
        let a = try world.device()
        let save = Task {
            withUnsafeCurrentTask { $0?.cancel() }
            return try await a.store.save(Note(title: "Oats"))
        }
        _ = try await save.value
        let hold = a.network.holdNextReply(.push)
        let pass = Task { try await a.store.sync() }
        try await hold.untilHeld()
        pass.cancel()
        await #expect(throws: CancellationError.self) { try await pass.value }
        hold.release()
        _ = await a.status { $0.pendingCount == 0 }
        #expect(try world.titles() == ["Oats"])
    }

    @Test func eventsTellOfAPassWithItsCountsAndDuration() async throws {
        let world = try World()
        try world.seed(2)
        let a = try world.device(
            backend: Altered(base: world.server, onPage: { _, _ in world.clock.advance(by: .seconds(2)) }))
        try await a.store.save(Note(title: "Oats"))
        let events = a.store.events
        let report = try await a.store.sync()
        try await a.store.close()
        let seen = try await withDeadline { await events.reduce(into: [SyncEvent]()) { $0.append($1) } }
        #expect((report.pushed, report.pulled, report.duration) == (1, 2, .seconds(2)))
        #expect(seen.map(\.kind) == [.started, .progressed, .progressed, .finished])
        #expect(seen.last?.report == report)
    }
}
