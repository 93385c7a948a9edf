import Foundation
import Mailboat
import MailboatTesting
import Testing

@Suite(.timeLimit(.minutes(2))) struct TwoDeviceTests {
    @Test func anOfflineWriteReachesAnotherDevice() async throws {
        let world = try World()
        let (a, b) = (try world.device("a"), try world.device("b"))
        a.network.isOnline = false
        let note = try await a.store.save(Note(title: "Oats"))
        #expect(await failure { try await a.store.sync() }?.code == .offline)
        #expect(try await a.store.status().pendingCount == 1)

        a.network.isOnline = true
        #expect(try await a.store.sync().pushed == 1)
        #expect(try await b.store.sync().pulled == 1)
        #expect(try await b.store.fetch(Note.where(\.title == "Oats" && \.id == note.id)) == [note])
    }

    @Test func editsToDifferentFieldsMerge() async throws {
        let world = try World()
        let (a, b) = (try world.device("a"), try world.device("b"))
        let note = try await a.store.save(Note(title: "Oats", folderID: UUID()))
        for device in [a, b] { try await device.store.sync() }
        var live = a.store.observe(Note.all).makeTimedIterator()
        #expect(try await live.next() == [note])

        try await a.store.update(Note.self, id: note.id) { $0.title = "Rye" }
        try await b.store.update(Note.self, id: note.id) { ($0.body, $0.folderID) = ("2 kg", nil) }
        for device in [b, a, b] { try await device.store.sync() }

        let merged = Note(id: note.id, title: "Rye", body: "2 kg")
        #expect(try await live.next() == [merged])
        #expect(try await b.store.fetch(Note.all) == [merged])
        #expect(try await a.store.issues().isEmpty)
    }
}
