import Foundation
import Mailboat
import MailboatTesting
import TestSupport
import Testing

@Suite struct RepairTests {
    private let store: CLIStore
    private var file: StoreFile { StoreFile(store.database) }

    init() async throws {
        store = try await CLI().device("a", ["notes": [:]])
        try await store.run("import", "notes", "-", input: #"[{"id":1,"title":"Oats"},{"id":2,"title":"Rye"}]"#)
            .exiting(0)
    }

    @Test(arguments: [false, true]) func aWriteWithABadByteIsListedAndCanBeDiscarded(syncsFirst: Bool) async throws {
        try file.spoilWrite(holding: "Oats")
        if syncsFirst { #expect(try await store.sync(exiting: 4)["pushed"] == 1) }
        let damaged = try await store.outbox().filter { $0["state"] == "damaged" }
        try #require(damaged.column("mutation") == [1])
        try await store.lines("discard", "1")
        #expect(try await store.sync()["pending"] == 0)
        #expect(try await store.lines("list", "notes") == [["id": 2, "title": "Rye"]])
    }

    @Test(arguments: ["records_1_id", "settings"]) func aZeroedPageNamesTheWayOutWhichWorks(name: String) async throws {
        try file.zero(pages: file.pages(of: name))
        try await store.run("get", "notes", "1").expectFailure(naming: "damaged", "'repair'", "'export'")
        let export = try await store.lines("export")
        #expect(export.column("type") == ["write", "write"] && export.column("fields.title") == ["Oats", "Rye"])
        #expect(try await store.lines("repair") == [["saved": 2, "foundDamage": true]])
        #expect(try await store.sync()["pushed"] == 2)
        #expect(try await store.get("notes", 1)["title"] == "Oats")
    }

    @Test(.needsLinux) func aRepairThatIsKilledAtAnyStepLosesNothing() async throws {
        let cli = store.cli
        let faults = try await cli.diskFaults()
        try file.zero(pages: file.pages(of: "aliases_by_id"))
        var step = 1
        while true {
            let copy = cli.folder.appending(path: "step-\(step)")
            try FileManager.default.copyItem(atPath: store.path, toPath: copy.path)
            let stop = ["STOP_AT_STEP": "\(step)", "STOP_NOTE": copy.path + ".stopped"]
            let repair = try cli.start(["repair", copy.path], environment: faults.merging(stop) { $1 })
            try await until { FileManager.default.fileExists(atPath: copy.path + ".stopped") || !repair.isRunning }
            repair.send(SIGKILL)
            let status = try await repair.result().status
            let wasCopying = FileManager.default.fileExists(atPath: copy.path + "/repaired.sqlite-journal")
            let reopened = try UntypedStore(
                folder: StoreFolder(exactly: copy), account: nil, declarations: [], backend: nil,
                options: StoreOptions())
            #expect(
                try reopened.read { try $0.pendingWrites() }.map { $0.fields["title"] } == ["Oats", "Rye"],
                "Step \(step)")
            #expect(!FileManager.default.fileExists(atPath: copy.path + "/repaired.sqlite"), "Step \(step)")
            guard status == -SIGKILL else { return #expect(status == 0 && step > 10) }
            // The many writes of the copy's own transaction are all alike.
            step += wasCopying ? 7 : 1
        }
    }

    @Test func exportNeedsNeitherTheFilesHeaderNorTheConfig() async throws {
        try file.zero(pages: [1])
        try Data("{".utf8).write(to: URL(filePath: store.path + "/store-config.json"))
        let export = try await store.run("export").exiting(0)
        #expect(try Set(export.lines().column("fields.title")) == ["Oats", "Rye"])
        #expect(export.errors.contains("damaged"))
        try await store.run("repair").expectFailure(naming: "cannot be repaired", "'export'")
    }

    @Test func aMissingFileIsReportedAndNotReplaced() async throws {
        try FileManager.default.removeItem(at: store.database)
        try await store.run("put", "notes", "{}").expectFailure(naming: "missing")
        try await store.run("init").expectFailure(naming: "already holds a store")
        #expect(!FileManager.default.fileExists(atPath: store.database.path))
    }

    @Test func anErasedAccountIsNeitherListedNorExported() async throws {
        let folder = store.cli.folder.appending(path: "app")
        let app = try EraseFlow.open(folder)
        try await app.save(EraseFlow.Memo(id: "unsent"))
        try await app.close()
        try FileManager.default.copyItem(at: app.database.folder.url, to: folder.appending(path: ".mailboat-erased-1"))
        #expect(try await store.cli.run("export", folder.path).exiting(0).lines().column("id") == ["unsent"])
        try FileManager.default.removeItem(at: app.database.folder.url)
        try await store.cli.run("export", folder.path).expectFailure(naming: "no store")
    }
}
