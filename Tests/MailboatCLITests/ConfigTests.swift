import Foundation
import MailboatCore
import TestSupport
import Testing

@Suite struct ConfigTests {
    private static let backend = #""backend": {"kind": "embedded", "path": "server"}"#
    private static let badCollections: [(String, String)] = [
        (#"{"conflict": "ask"}"#, "'collections.notes.conflict' is an unknown key"),
        (#"{"conflicts": "mine"}"#, "unknown value 'mine'"),
        (#"{"conflicts": "latestWins"}"#, "needs the field to compare"),
        (#"{"ids": 3}"#, "'collections.notes.ids' must be a string"),
        (#"{"fields": {"body": {"merge": "txt"}}}"#, "'collections.notes.fields.body.merge'"),
        (#"{"fields": {"folderID": {"references": "folders"}}}"#, "unknown value 'folders'"),
    ]
    private static let badFiles: [(String, String)] = [
        ("{}", "'backend' is missing"),
        (
            #"{"backend": {"kind": "rest", "url": "http://127.0.0.1/", "formerServers": ["old"]}}"#,
            "'backend.formerServers' must start"
        ),
        (
            #"{"backend": {"kind": "rest", "url": "http://127.0.0.1/", "allowCleartext": "yes"}}"#,
            "must be true or false"
        ),
        ("{\n\"backend\": }", "line 2"),
        (#"{"backend": {"kind": "soap"}}"#, "unknown value 'soap'"),
        (#"{"backend": {"kind": "rest"}}"#, "'backend.url' is missing"),
        (#"{"backend": {"kind": "rest", "url": "127.0.0.1/api"}}"#, "must start with http://"),
        (#"{"backend": {"kind": "embedded", "url": "x"}}"#, "'backend.url' is an unknown key"),
        ("{\(backend), \"colections\": {}}", "'colections' is an unknown key"),
        ("{\(backend), \"limits\": {\"maxDepth\": 0}}", "'limits.maxDepth'"),
    ]

    let cli: CLI

    init() throws { cli = try CLI() }

    @Test(arguments: badFiles + badCollections.map { ("{\(backend), \"collections\": {\"notes\": \($0)}}", $1) })
    func aBadConfigIsNamedAndMakesNothing(text: String, words: String) async throws {
        let file = try cli.file("config.json", text)
        try await cli.run("init", cli.path("a"), "--config", file).expectFailure(naming: "config.json", words)
        #expect(!FileManager.default.fileExists(atPath: cli.path("a")))
    }

    @Test func aConfigSavedOnWindowsWorksAndItsPathsStartAtTheFile() async throws {
        let file = try cli.file("config.json", "\u{FEFF}{\r\n\(Self.backend),\r\n\"collections\": {\"notes\": {}}}")
        let stores = ["a", "b"].map { CLIStore(cli: cli, path: cli.path($0)) }
        for store in stores { try await store.lines("init", "--config", file) }
        try FileManager.default.removeItem(atPath: file)

        let note = try await stores[0].put("notes", ["title": "Oats"])
        for store in stores { try await store.sync() }
        #expect(try await stores[1].lines("list", "notes") == [note])
        #expect(FileManager.default.fileExists(atPath: cli.path("server")))
    }

    @Test func anUnknownCollectionIsNamed() async throws {
        let store = try await cli.device("a", ["notes": [:]])
        try await store.run("put", "ntoes", "{}").expectFailure(naming: "'ntoes'", "'notes'")
        try await store.run("import", "ntoes", "-").expectFailure(naming: "'ntoes'")
        try await store.run("list", "ntoes").expectFailure(naming: "'ntoes'")
    }

    @Test func withoutAConfigAStoreTakesAnyCollectionAndHoldsItsServer() async throws {
        let store = try await cli.store()
        #expect(try await store.lines("list", "anything").isEmpty)
        let record = try await store.put("anything", ["n": 1])
        #expect(try await store.sync()["pushed"] == 1)

        let backend: JSONValue = ["kind": "embedded", "path": .string(store.path + "/server")]
        let other = try await cli.store("b", config: ["backend": backend])
        try await other.sync()
        #expect(try await other.lines("list", "anything") == [record])
    }

    @Test func initLeavesAStoreAsItIs() async throws {
        let store = try await cli.store()
        let note = try await store.put("notes", ["title": "Oats"])
        try await store.run("init").expectFailure(naming: "already holds a store")
        #expect(try await store.lines("list", "notes") == [note])
    }
}
