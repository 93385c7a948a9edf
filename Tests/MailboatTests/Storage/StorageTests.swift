import Foundation
import Mailboat
import MailboatSQLite
import MailboatTesting
import Testing

@Suite(.timeLimit(.minutes(5))) struct StorageTests {
    /// The file of a closed store that has one unsent write.
    private func closedStore(in world: World) async throws -> URL {
        let store = try world.device().store
        try await store.save(Note(title: "unsent"))
        try await store.close()
        return store.database.folder.database
    }

    @Test func aFullDiskSavesNeitherTheRowNorItsWriteAndRecovers() async throws {
        let world = try World()
        let full = try world.device { $0.maxPageCount = 100 }
        try await full.store.save(Note(title: "fits"))
        let large = Note(title: "large", body: String(repeating: "x", count: 200_000))
        #expect(await failure { try await full.store.save(large) }?.code == .diskFull)
        // SQLite has rolled back by itself, so going on after catching the error must not commit the rest.
        let error = await failure {
            try await full.store.write {
                _ = try? $0.save(large)
                _ = try? $0.save(Note(title: "half"))
            }
        }
        #expect(error?.code == .diskFull)
        #expect(try await full.titles() == ["fits"])
        #expect(try await full.store.pendingWrites().count == 1)
        try await full.store.close()

        try await world.device().synced(large)
        #expect(try world.titles() == ["fits", "large"])
    }

    @Test func aWriteThatThrowsKeepsNothing() async throws {
        let a = try World().device()
        let error = await failure {
            try await a.store.write {
                try $0.save(Note(title: "first"))
                try $0.update(Note.self, id: UUID()) { $0.done = true }
            }
        }
        #expect(error?.code == .notFound)
        #expect(try await a.titles() == [])
        #expect(try await a.store.pendingWrites().isEmpty)
    }

    @Test(arguments: ["garbage", "empty", "cut", "foreign", "newer"])
    func aFileThatCannotBeUsedIsRefusedUntouched(damage: String) async throws {
        let world = try World()
        let file = try await closedStore(in: world)
        let good = try Data(contentsOf: file)
        switch damage {
        case "garbage": try Data(repeating: 0x55, count: 9_000).write(to: file)
        case "empty": try Data().write(to: file)
        case "cut": try good.prefix(5_000).write(to: file)
        case "foreign": try Connection(path: file.path).execute("PRAGMA application_id = 7")
        default: try Connection(path: file.path).execute("PRAGMA user_version = 9999")
        }
        let bad = try Data(contentsOf: file)
        #expect(await failure { try world.device() }?.code == (damage == "newer" ? .newerFormat : .damagedStore))
        #expect(try Data(contentsOf: file) == bad)

        try good.write(to: file)
        try await world.device().store.sync()
        #expect(try world.titles() == ["unsent"])
    }

    @Test func aFileThatCannotBeOpenedIsNeverReplaced() async throws {
        let world = try World()
        let file = try await closedStore(in: world)
        let aside = file.appendingPathExtension("aside")
        try FileManager.default.moveItem(at: file, to: aside)
        // Unlike permissions, a folder in the file's place stops root too.
        try FileManager.default.createDirectory(at: file, withIntermediateDirectories: false)
        #expect(await failure { try world.device() }?.code == .storageUnavailable)
        try FileManager.default.removeItem(at: file)
        try FileManager.default.moveItem(at: aside, to: file)
        #expect(try await world.device().titles() == ["unsent"])
    }

    @Test func commitsAreSyncedToDiskByDefaultAndFilesArePrivate() async throws {
        let world = try World()
        let store = try OfflineStore(
            at: world.folder, account: "../ada", records: [Note.self], backend: world.server, syncs: false)
        try await store.save(Note(title: "Oats"))
        _ = try await store.stage(Data([1]), contentType: "image/png")
        #expect(try await store.database.write { try $0.db.int("PRAGMA synchronous") } == 2)
        let paths = try FileManager.default.subpathsOfDirectory(atPath: world.folder.path)
        #expect(paths.count > 5 && !paths.contains { $0.contains("ada") })
        for path in paths {
            let mode = try FileManager.default.attributesOfItem(atPath: world.folder.appendingPathComponent(path).path)[
                .posixPermissions]
            #expect(try #require(mode as? NSNumber).intValue & 0o077 == 0, "\(path)")
        }
    }

    @Test func liveQueriesGiveOnlyChangedResultsAndEndWithTheStore() async throws {
        let a = try World().device()
        var live = a.store.observe(Note.where(\.done == true)).makeTimedIterator()
        #expect(try await live.next() == [])
        try await a.store.save(Note(title: "not selected"))
        let note = try await a.store.save(Note(title: "first", done: true))
        let latest = try await a.store.update(Note.self, id: note.id) { $0.title = "latest" }
        #expect(try await live.next() == [latest])
        try await a.store.sync()
        try await a.store.delete(Note.self, id: note.id)
        #expect(try await live.next() == [])
        try await a.store.close()
        #expect(try await live.next() == nil)
        #expect(await failure { try await a.store.save(note) }?.code == .closed)
    }

    @Test func aReaderThatEscapesItsClosureThrows() throws {
        let a = try World().device()
        let reader = try a.store.read { $0 }
        #expect(throws: MailboatError.self) { try reader.fetch(Note.all) }
    }
}
