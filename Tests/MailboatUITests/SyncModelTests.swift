import Foundation
import MailboatTesting
import MailboatUI
import Testing

@MainActor @Suite(.timeLimit(.minutes(2))) struct SyncModelTests {
    @Test func theBannerComesAndGoesButDoesNotFlicker() async throws {
        let device = try Device()
        let model = SyncStatusModel(store: device.store)
        for (start, end) in [(Connectivity.connected, Connectivity.disconnected), (.disconnected, .connected)] {
            let before = model.banner
            for path in [end, start, end, start, end] {
                device.host.connectivity = path
                try await shows { model.connectivity == path }
                if path == end { try await device.clock.untilSleeper(dueWithin: .seconds(2)) }
                device.clock.advance(by: .milliseconds(1500))
                await Task.yield()
                #expect(model.banner == before)
            }
            device.clock.advance(by: .milliseconds(500))
            try await shows { model.banner == (end.isConnected ? nil : .offline) }
        }
    }

    @Test func theStatusFollowsWritesAndOnlyAnExplicitSyncComplains() async throws {
        let device = try Device()
        device.network.isOnline = false
        try await device.store.save(Note(title: "Oats"))
        let model = SyncStatusModel(store: device.store)
        #expect(model.pendingCount == 1)
        await model.syncNow()
        #expect(model.error?.code == .offline)
        try await shows { model.isOffline }
        device.host.connectivity = .disconnected
        try await shows { !model.connectivity.isConnected }
        // The system is wrong, and the server answers.
        device.network.isOnline = true
        await model.syncNow()
        try await shows { model.pendingCount == 0 && model.lastSync != nil && !model.isOffline }
        #expect(model.error == nil)
    }

    @Test func onlyAnAnswerFromTheServerOverrulesTheSystem() async throws {
        let device = try Device(backend: Answering(outcome: .accepted([])))
        device.host.connectivity = .disconnected
        device.network.isOnline = true
        let model = SyncStatusModel(store: device.store)
        await model.syncNow()
        try await shows { model.lastSync != nil && !model.isSyncing }
        #expect(device.network.calls.isEmpty)
        #expect(model.isOffline)

        try await device.store.perform(Shout(text: "Hi"))
        await model.syncNow()
        try await shows { !model.isOffline }
        #expect(SyncStatusModel(store: device.store).banner == nil)
    }

    @Test func progressCountsThePassUnderWay() async throws {
        let device = try Device()
        try await device.store.save(Note(title: "Oats"))
        let model = SyncStatusModel(store: device.store)
        let hold = device.network.holdNextRequest(.pull)
        Task { await model.syncNow() }
        try await shows { model.isSyncing && model.progress?.pushed == 1 }
        try await hold.untilHeld()
        hold.release()
        try await shows { !model.isSyncing && model.progress == nil }
    }

    @Test func aRefusedWriteCanBeRetriedAndDiscarded() async throws {
        let device = try Device(backend: Answering(outcome: .rejected("Too loud.")))
        let model = OutboxModel(store: device.store, limit: 1)
        for text in ["a", "b"] { try await device.store.perform(Shout(text: text)) }
        #expect(OutboxModel(store: device.store, limit: 1).pending.count == 1)
        try await device.store.sync()
        try await shows { model.pending.isEmpty && model.issues.first?.reason == "Too loud." }
        let first = model.issues[0].id
        await model.retry(first)
        try await shows { model.pending.count == 1 }
        await model.discard(model.issues[0].id)
        try await shows { model.issues.isEmpty }
        await model.discard(first)
        #expect(model.error != nil)
    }

    @Test func aConflictIsResolvedByTheUsersChoice() async throws {
        let device = try Device()
        try await device.store.save(Note(id: "1", title: "Oats"))
        try await device.store.sync()
        try device.server.put(["id": "1", "title": "Theirs"], in: "notes")
        try await device.store.save(Note(id: "1", title: "Mine"))
        try await device.store.sync()
        let issue = try #require(OutboxModel(store: device.store).issues.first)
        let model = ConflictModel(issue, store: device.store)
        #expect(model.canKeepBoth)
        Task { await model.resolve(as: .theirs) }
        try await shows { model.isResolved }
        #expect(try await device.store.find(Note.self, id: "1")?.title == "Theirs")
    }

    @Test(arguments: [true, false]) func aMutationIsFollowedToItsEnd(isAccepted: Bool) async throws {
        let device = try Device(backend: Answering(outcome: isAccepted ? .accepted([]) : .rejected("Too loud.")))
        let model = MutationModel(Shout.self, store: device.store)
        await model.perform(Shout(text: "Hi"))
        #expect(model.phase == .queued)
        try await device.store.sync()
        try await shows { model.phase == (isAccepted ? .delivered : .failed) }
        #expect(model.error?.message == (isAccepted ? nil : "Too loud."))
    }

    /// Work that went on would hold the store, or its database, for ever.
    @Test(arguments: ["status", "outbox", "records", "remote", "mutation", "draft", "availability", "image"])
    func aReleasedModelStopsItsWork(kind: String) async throws {
        var device: Device? = try Device()
        weak var database = device?.store.database
        defer { database = nil }
        var model: AnyObject? = try await make(kind, in: #require(device).store)
        _ = try await device?.store.status()
        withExtendedLifetime(model) {}
        (model, device) = (nil, nil)
        try await until { database == nil }
    }

    private func make(_ kind: String, in store: OfflineStore) async throws -> AnyObject {
        switch kind {
        case "status": return SyncStatusModel(store: store)
        case "outbox": return OutboxModel(store: store)
        case "records": return RecordsModel(Note.all, store: store)
        case "remote": return RemoteModel(RemoteQuery(["one"]) { 1 }, store: store)
        case "availability": return AvailabilityModel("item", store: store)
        case "image":
            let images = DecodedImages(store: store) { _, side in (side, 1) }
            let model = ImageModel(MediaRequest(URL(filePath: "/none")), maxPixels: 9, images: images)
            model.load()
            try await shows { model.error != nil }
            return model
        case "draft":
            return try await DraftModel(store.drafts(String.self, named: "texts"), key: "new", empty: "")
        default:
            let model = MutationModel(Shout.self, store: store)
            await model.perform(Shout(text: "Hi"))
            return model
        }
    }
}
