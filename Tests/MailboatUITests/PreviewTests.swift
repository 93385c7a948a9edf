import Foundation
import MailboatUI
import Testing

@MainActor @Suite(.timeLimit(.minutes(2))) struct PreviewTests {
    private struct Misspelt: OfflineRecord {
        var id = 1
        var title = ""

        static let schema = RecordSchema<Misspelt>("misspelt", fields: [.field(\.title, "titel")])
    }

    @Test func aPreviewWorksLikeAStoreAndLeavesNoFile() async throws {
        let folder = try await usePreview()
        try await until { !FileManager.default.fileExists(atPath: folder.path) }
    }

    private func usePreview() async throws -> URL {
        let store = OfflineStore.preview([Note(title: "Oats")], [Post(id: 7, text: "Hi")])
        let model = RecordsModel(Note.all.order(by: \.title), store: store)
        #expect(model.rows.map(\.state) == [.synced])
        #expect(try await store.find(Post.self, id: 7)?.text == "Hi")

        try await store.save(Note(title: "Rye"))
        try await shows { model.rows.map(\.state) == [.synced, .synced] }
        let remote = RemoteModel(RemoteQuery(["one"]) { 1 }, store: store)
        try await shows { remote.state.data == 1 }
        try await store.sync()
        #expect(try await store.fetch(Note.all).count == 2)
        return store.database.folder.url
    }

    @Test func previewsDoNotShareRecords() async throws {
        let (one, other) = (OfflineStore.preview([Note(title: "Oats")]), OfflineStore.preview([Note]()))
        #expect(try await one.fetch(Note.all).count == 1)
        #expect(try await other.fetch(Note.all).isEmpty)
    }

    @Test func aMistakeBecomesTheErrorOfEveryCall() async throws {
        let store = OfflineStore.preview([Misspelt()])
        #expect(RecordsModel(Misspelt.all, store: store).error?.message.contains("titel") == true)
        #expect(SyncStatusModel(store: store).error?.message.contains("titel") == true)
        let error = await #expect(throws: MailboatError.self) { try await store.save(Misspelt()) }
        #expect(error?.message.contains("titel") == true)
    }
}
