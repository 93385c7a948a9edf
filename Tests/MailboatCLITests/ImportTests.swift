import MailboatCore
import TestSupport
import Testing

@Suite struct ImportTests {
    private static let first = #"{"id":1,"name":"Zürich"}"#
    private static let second = #"{"id":2,"name":"東京"}"#
    private static let goodFiles: [String] = [
        "\(first)\n\(second)\n", "\(first)\n\(second)", "\u{FEFF}\(first)\r\n\(second)\r\n",
        "\(first)\r\(second)\r",
        "\n\(first)\n \n\n\(second)\n\n", "[\(first),\(second)]", "\u{FEFF}[\r\n  \(first),\r\n  \(second)\r\n]\r\n",
    ]
    private static let badFiles: [(String, String)] = [
        ("\(first)\n\n{\"id\":2,}\n", "line 3: not valid JSON: expected a key in double quotes (JSON allows no comma"),
        ("\(first)\r\r{\"a\":NaN}", "line 3: not valid JSON: expected a value (JSON has no NaN"),
        ("// Cities\n\(first)", "line 1: not valid JSON: expected a value (JSON has no comments)"),
        ("```json\n\(first)\n```", "Markdown fence"),
        ("\(first)\r\n{\"id\":2\r\n\(second)", "line 2: not valid JSON"),
        ("\(first)\n42\n", "line 2: A record must be a JSON object"),
        ("[\n\(first),\n{\"id\":\"\"}]", "line 3: The 'id'"),
        ("[\(first),\n\(second)", "line 2: not valid JSON: the text ends before the array's closing"),
    ]

    let store: CLIStore

    init() async throws { store = try await CLI().store() }

    @Test(arguments: goodFiles)
    func howAFileWasSavedMakesNoDifference(text: String) async throws {
        #expect(try await store.lines("import", "cities", store.cli.file("in.json", text)) == [["imported": 2]])
        #expect(try await store.run("list", "cities").output == "\(Self.first)\n\(Self.second)\n")
    }

    @Test(arguments: badFiles)
    func oneBadLineIsNamedAndNothingIsImported(text: String, words: String) async throws {
        try await store.run("import", "cities", "-", input: text).expectFailure(naming: "Nothing was imported", words)
        #expect(try await store.lines("list", "cities").isEmpty)
        #expect(try await store.outbox().isEmpty)
    }

    @Test func theLastOfDuplicateKeysAndIDsWins() async throws {
        let text = #"[{"id":1,"name":"a","name":"b"},{"id":2,"name":"c"},{"id":2,"name":"d"}]"#
        try await store.run("import", "cities", "-", input: text).exiting(0)
        #expect(try await store.lines("list", "cities") == [["id": 1, "name": "b"], ["id": 2, "name": "d"]])
    }

    @Test func aFileThatCannotBeReadIsNamed() async throws {
        try await store.run("import", "cities", store.cli.path("none")).expectFailure(naming: "none", "no such file")
        try await store.run("import", "cities", store.path).expectFailure(naming: "a directory")
    }

    @Test func endlessInputIsRefusedAtItsLimit() async throws {
        let limits: JSONValue = ["maxRecordBytes": 100_000]
        _ = try await store.cli.store("small", config: ["backend": ["kind": "embedded"], "limits": limits])
        let deep = try store.cli.shell(#"yes '{"a":' 2>/dev/null | mailboat import a cities -"#)
        try await deep.result().expectFailure(naming: "line 1", "256 levels")
        let long = try store.cli.shell(#"{ echo '{"a":['; yes 1,; } 2>/dev/null | mailboat import small cities -"#)
        try await long.result().expectFailure(naming: "line 1", "100000 bytes")
    }

    @Test(.needsServers) func anArrayIsNotHeldInMemory() async throws {
        let record = Self.first + String(repeating: " ", count: 1 << 16)
        let small = try store.cli.file("small.json", "[\(record)]")
        let large = try store.cli.file("large.json", "[\(String(repeating: record + ",", count: 200))\(record)]")
        let baseline = try await store.cli.peakMemory("import", store.path, "cities", small)
        let growth = try await store.cli.peakMemory("import", store.path, "cities", large) - baseline
        #expect(growth < 5_000_000, "The file has 13 MB.")
    }

    @Test(.needsServers) func progressShowsOnlyOnATerminal() async throws {
        let file = try store.cli.file("in.json", Self.first)
        #expect(try await store.run("import", "cities", file).exiting(0).errors.isEmpty)
        let imported = try await store.cli.runOnTerminal("import", store.path, "cities", file)
        #expect(imported.errors.contains("Importing: 1 "))
        #expect(try imported.lines() == [["imported": 1]])
        #expect(try await store.cli.runOnTerminal("sync", store.path).errors.contains("Syncing: 1 sent"))
    }
}
