import Foundation
import MailboatTesting
import MailboatUI
import Testing

@MainActor @Suite(.timeLimit(.minutes(5))) struct EditorModelTests {
    private struct Memo: OfflineRecord, Equatable {
        var id = 1
        var title = "Oats"
        var body = ""
        var likes = 0
        static let schema = RecordSchema<Memo>("memos", fields: [.field(\.likes, "likes", merge: .counter)])
    }

    private let device: Device

    init() async throws {
        device = try World().device("a", [Memo.self], scriptsHost: true)
        try await device.store.save(Memo())
        try await device.store.sync()
    }

    private func stored(_ id: Int = 1) async throws -> Memo? { try await device.store.find(Memo.self, id: id) }

    @Test func itSavesItselfAndKeepsWhatArrivedMeanwhile() async throws {
        let model = RecordEditorModel(Memo(), store: device.store)
        try device.server.put(["id": 1, "title": "Oats", "body": "Theirs", "likes": 5], in: "memos")
        try await device.store.sync()
        model.value.likes += 1
        for title in ["Ry", "Rye"] {
            model.value.title = title
            #expect(!model.isSaved)
            try await device.clock.untilSleeper(dueWithin: .seconds(1))
            device.clock.advance(by: .seconds(1))
            try await shows { model.isSaved }
        }
        #expect(model.value == Memo(title: "Rye", likes: 1))
        #expect(try await stored() == Memo(title: "Rye", body: "Theirs", likes: 6))

        await model.reload()
        #expect(model.value == Memo(title: "Rye", body: "Theirs", likes: 6))
        model.value.likes += 1
        #expect(await model.save())
        #expect(try await stored()?.likes == 7)
    }

    @Test func anEditSurvivesTheModelAndTheStore() async throws {
        RecordEditorModel(Memo(), store: device.store).value.title = "Rye"
        try await until { try await stored()?.title == "Rye" }

        let model = RecordEditorModel(Memo(title: "Rye"), store: device.store)
        model.value.body = "Typed"
        try await device.store.close()
        #expect(try await device.world.device("a", [Memo.self]).store.find(Memo.self, id: 1) == model.value)
    }

    @Test func erasingDoesNotDropWhatWasJustTyped() async throws {
        let model = RecordEditorModel(Memo(), store: device.store)
        model.value.body = "Last words"
        let folder = device.world.folder.appending(path: "a")
        let error = await #expect(throws: MailboatError.self) {
            try await OfflineStore.erase(account: "ada", at: folder)
        }
        #expect(error?.code == .unsentWork)
        #expect(try await stored() == model.value)
    }

    @Test func withoutADelayOnlySaveSaves() async throws {
        let cancelled = RecordEditorModel(Memo(), store: device.store, delay: nil)
        cancelled.value.title = "Rye"
        await cancelled.reload()
        #expect(cancelled.value.title == "Rye")
        #expect(await RecordEditorModel(Memo(id: 2), store: device.store, delay: nil).save())
        try await device.store.close()
        #expect(try await device.world.device("a", [Memo.self]).store.fetch(Memo.all) == [Memo(), Memo(id: 2)])
    }

    @Test func anAppsOwnErrorIsKeptUnderATrueCode() async throws {
        struct Mistake: Error {}
        let model = StoreCallModel(store: device.store)
        await model.run { _ in throw Mistake() }
        #expect(model.error?.code == .appError)
        #expect(model.error?.underlyingError is Mistake)
    }

    @Test func aPreviewStoreCanBeReadInsideItsTransaction() async throws {
        let store = OfflineStore.preview([Memo()])
        #expect(
            try await withDeadline { try await store.write { _ in try store.read { try $0.count(Memo.all) } } } == 1)
    }

    @Test func aListShowsWhyNothingDecodesAndRecoversAfterAPull() async throws {
        struct Pinned: OfflineRecord {
            var id: Int
            var isPinned: Bool
            static let schema = RecordSchema<Pinned>("memos")
        }
        try await device.store.close()
        let store = try device.world.device("a", [Pinned.self]).store
        let model = RecordsModel(Pinned.all, store: store)
        #expect(model.error?.message.contains("isPinned") == true)
        try device.server.put(["id": 1, "isPinned": true], in: "memos")
        try await store.sync()
        try await shows { model.rows.count == 1 && model.error == nil }
    }
}
