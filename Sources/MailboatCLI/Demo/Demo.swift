import Foundation
import Mailboat
import MailboatTesting

private struct Note: OfflineRecord, Equatable {
    var id = UUID()
    var title: String
    var body: String
    var likes = 0

    static let schema = RecordSchema<Note>(
        "notes", conflicts: .ask,
        fields: [.field(\.body, "body", merge: .text), .field(\.likes, "likes", merge: .counter)])
}

/// A store, and a network of its own that can be cut.
private struct Device {
    let store: OfflineStore
    let network = SimulatedNetwork()

    init(at folder: URL, server: EmbeddedBackend) throws {
        var options = StoreOptions()
        // An app leaves this on. Here each sync is a step of the story.
        options.syncsAutomatically = false
        store = try OfflineStore(
            at: folder, account: "demo", records: [Note.self], backend: network.wrapping(server), options: options)
    }

    /// Whether the network fails a sync, or one of its writes.
    func failsToSync() async throws -> Bool {
        do {
            return try await store.sync().failures.contains { [.offline, .serverUnavailable].contains($0.code) }
        } catch let error as MailboatError where error.code == .offline {
            return true
        }
    }
}

/// A story that uses only what an app can, and checks each thing that it says.
final class Demo {
    private struct Failure: LocalizedError {
        let errorDescription: String?
    }

    private let folder: URL
    private let server: EmbeddedBackend
    private var phone: Device
    private let laptop: Device
    private let note = Note(title: "Groceries", body: "oats and milk for Monday")

    init(in folder: URL) throws {
        self.folder = folder
        server = try EmbeddedBackend(at: folder.appending(path: "server"))
        phone = try Device(at: folder.appending(path: "phone"), server: server)
        laptop = try Device(at: folder.appending(path: "laptop"), server: server)
    }

    func run() async throws {
        try say("A phone and a laptop share notes through a server. Each has its own SQLite file.")
        try await writeOffline()
        try await restart()
        try await loseReply()
        try await merge()
        try await conflict()
        try await phone.store.close()
        try await laptop.store.close()
        try say("\nNothing was lost, and nothing was applied twice. Next: 'mailboat init --help'.")
    }

    private func writeOffline() async throws {
        try say("\n1. The phone has no network, and saves the note \"\(note.title)\".")
        phone.network.isOnline = false
        try await phone.store.save(note)
        try check(await copy(on: phone) == note, "The phone reads it back at once.")
        try check(await phone.failsToSync(), "Syncing fails, as it must.")
        try check(await phone.store.status().pendingCount == 1, "The write waits in the outbox.")
    }

    private func restart() async throws {
        try say("\n2. The app restarts, and the network comes back.")
        try await phone.store.close()
        phone = try Device(at: folder.appending(path: "phone"), server: server)
        try check(await phone.store.status().pendingCount == 1, "The write is still in the outbox.")
        try await syncBoth()
        try check(await copy(on: laptop) == note, "After a sync, the laptop has the note.")
    }

    private func loseReply() async throws {
        try say("\n3. The phone likes the note. The server counts it, but the network drops the reply.")
        try await edit(on: phone) { $0.likes += 1 }
        phone.network.loseNextReply(.push)
        try check(await phone.failsToSync(), "The phone hears nothing.")
        try check(await phone.store.pendingWrites().map(\.isInDoubt) == [true], "It keeps the write, marked in doubt.")
        try await syncBoth()
        try check(await copy(on: laptop)?.likes == 1, "It sends the write again, and the like counts once.")
    }

    private func merge() async throws {
        try say("\n4. Apart, both devices like the note and change different words of \"\(note.body)\".")
        try await edit(on: phone) { ($0.body, $0.likes) = ("rye and milk for Monday", $0.likes + 1) }
        try await edit(on: laptop) { ($0.body, $0.likes) = ("oats and milk for Friday", $0.likes + 1) }
        try await syncBoth()
        let merged = "rye and milk for Friday"
        try check(await bothHave { $0.body == merged }, "Both now read \"\(merged)\".")
        try check(await bothHave { $0.likes == 3 }, "Both count 3 likes.")
    }

    private func conflict() async throws {
        try say("\n5. Apart, the phone renames the note \"Market\" and the laptop renames it \"Shopping\".")
        try await edit(on: phone) { $0.title = "Market" }
        try await edit(on: laptop) { $0.title = "Shopping" }
        try await syncBoth()
        let conflicts = try await laptop.store.conflicts(Note.self)
        try check(
            conflicts.map { [$0.base?.title, $0.mine?.title, $0.theirs.title] } == [
                [note.title, "Shopping", "Market"]
            ],
            "The laptop has a conflict, with the old title and both new ones.")
        for conflict in conflicts { try await laptop.store.resolve(conflict, as: .mine) }
        try await syncBoth()
        try check(await bothHave { $0.title == "Shopping" }, "Its user picks \"Shopping\", and both devices agree.")
        let statuses = [try await phone.store.status(), try await laptop.store.status()]
        try check(statuses.allSatisfy { $0.pendingCount + $0.issueCount == 0 }, "Both outboxes are empty.")
    }

    private func copy(on device: Device) async throws -> Note? { try await device.store.find(Note.self, id: note.id) }

    private func edit(on device: Device, _ change: @escaping @Sendable (inout Note) -> Void) async throws {
        try await device.store.update(Note.self, id: note.id, change)
    }

    private func syncBoth() async throws {
        for device in [phone, laptop, phone] { try await device.store.sync() }
    }

    private func bothHave(_ holds: (Note) -> Bool) async throws -> Bool {
        guard let first = try await copy(on: phone) else { return false }
        return try await copy(on: laptop) == first && holds(first)
    }

    private func say(_ text: String) throws { try Output.print(text: text + "\n") }

    private func check(_ holds: Bool, _ claim: String) throws {
        guard holds else { throw Failure(errorDescription: "The demo failed. This did not hold: \(claim)") }
        try say("   ok  \(claim)")
    }
}
