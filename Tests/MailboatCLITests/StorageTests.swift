import Foundation
import Mailboat
import MailboatSQLite
import MailboatTesting
import TestSupport
import Testing

@Suite struct StorageTests {
    private struct Note: OfflineRecord {
        var id: Int
        var title: String

        static let schema = RecordSchema<Note>("notes", fields: [.field(\.title, "title", indexed: true)])
    }

    let cli: CLI

    init() throws { cli = try CLI() }

    @Test func aFullDiskLeavesTheStoreAsItWas() async throws {
        let store = try await cli.store()
        let note = try await store.put("notes", ["title": "Oats"])
        let before = try Data(contentsOf: store.database)
        let line = "{\"body\":\"\(String(repeating: "x", count: 10_000))\"}\n"
        let file = try cli.file("in.json", String(repeating: line, count: 100))

        try await cli.shell("ulimit -f 600; mailboat import a notes in.json").result().expectFailure(naming: "full")
        #expect(try Data(contentsOf: store.database) == before)
        #expect(try await store.lines("list", "notes") == [note])
        #expect(try await store.lines("import", "notes", file) == [["imported": 100, "minted": 100, "patched": 0]])
    }

    @Test func anInitThatFailsLeavesNothing() async throws {
        try await cli.shell("ulimit -f 8; mailboat init new/a").result().expectFailure(naming: "full")
        #expect(!FileManager.default.fileExists(atPath: cli.path("new")))
    }

    @Test(arguments: ["", "This is not a database, whatever its name says."])
    func aDamagedFileIsLeftAsItIs(text: String) async throws {
        let store = try await cli.store()
        try Data(text.utf8).write(to: store.database)
        try await expectRefusals(from: store, naming: "damaged")
    }

    @Test func aNewerFormatIsLeftAsItIs() async throws {
        let store = try await cli.store()
        try Connection(path: store.database.path).execute("PRAGMA user_version = 999")
        try await expectRefusals(from: store, naming: "newer")
    }

    @Test func onlyInitMakesAStore() async throws {
        try await cli.run("put", cli.path("a"), "notes", "{}").expectFailure(naming: "no store", "mailboat init")
        #expect(!FileManager.default.fileExists(atPath: cli.path("a")))
        try await cli.run("init", cli.file("file", "")).expectFailure(naming: "not a directory")
    }

    @Test func filesArePrivateToTheUser() async throws {
        let script = "umask 0; mailboat init a && mailboat put a notes {} >&2 && mailboat sync a >&2 && "
        let open = try await cli.shell(script + "find a -perm -004 -o -perm -040").result().exiting(0)
        #expect(open.output.isEmpty)
    }

    @Test func anAppsStoreIsInspectedWithoutBeingChanged() async throws {
        let folder = cli.folder.appending(path: "app")
        let app = try OfflineStore(
            at: folder, account: "ada", records: [Note.self],
            backend: EmbeddedBackend(at: cli.folder.appending(path: "server")), syncs: false)
        try await app.save(Note(id: 1, title: "Oats"))
        try await app.close()
        let database = app.database.folder.database
        let before = try Data(contentsOf: database)

        let store = CLIStore(cli: cli, path: folder.path)
        #expect(try await store.lines("list", "notes") == [["id": 1, "title": "Oats"]])
        #expect(try await store.get("notes", 1)["title"] == "Oats")
        #expect(try await store.status()["pending"] == 1)
        #expect(try await store.outbox().column("fields.title") == ["Oats"])
        #expect(try await store.lines("conflicts", "--json").isEmpty)
        try await store.run("sync").expectFailure(naming: "only that app knows its server")
        #expect(try Data(contentsOf: database) == before)
    }

    private func expectRefusals(from store: CLIStore, naming word: String) async throws {
        let before = try Data(contentsOf: store.database)
        try await store.run("put", "notes", "{}").expectFailure(naming: word)
        try await store.run("list", "notes").expectFailure(naming: word)
        try await store.run("sync").expectFailure(naming: word)
        try await store.run("init").expectFailure(naming: "already holds")
        #expect(try Data(contentsOf: store.database) == before)
    }
}
