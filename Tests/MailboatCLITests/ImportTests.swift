import Foundation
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
    private static let replies: [(String, String)] = [
        (#"{"count":2,"next":null,"previous":null,"results":[\#(first),\#(second)]}"#, "results"),
        (#"{"data":[\#(first),\#(second)],"meta":{"total":2}}"#, "data"),
        (#"{"total_count":2,"items":[\#(first),\#(second)]}"#, "items"),
        (#"{"data":{"cities":[\#(first),\#(second)]}}"#, "data.cities"),
        (#"{"page":1,"results":[\#(first)]}\#n{"page":2,"results":[\#(second)]}"#, "results"),
    ]
    private static let badFiles: [(String, String)] = [
        ("id,name\n1,Zürich\n", "it looks like CSV, which is not JSON. Give a JSON array of objects, or JSON Lines"),
        ("\u{FEFF}\"id\";\"name\"\r\n1;\"Zürich\"\r\n", "looks like CSV"), ("id\tname\n1\tZürich\n", "looks like CSV"),
        (#"{"name":"Census","results":[\#(first)]}"#, "Add '--list results' to import those, or '--as-is'"),
        (#"{"towns":[\#(first)]}"#, "'--list towns'"),
        (#"{"count":2,"results":[\#(first),{"id":""}]}"#, "Item 2 of 'results': The 'id'"),
        (#"{"id":1.5}"#, "whole number"),
        ("{\n  \"results\": [\n    {\"a\": NaN}\n  ]\n}", "line 3: not valid JSON: expected a value (JSON has no NaN"),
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
        #expect(
            try await store.lines("import", "cities", store.cli.file("in.json", text)) == [
                ["imported": 2, "minted": 0, "patched": 0]
            ])
        #expect(try await store.run("list", "cities").output == "\(Self.first)\n\(Self.second)\n")
    }

    @Test(arguments: badFiles)
    func oneBadLineIsNamedAndNothingIsImported(text: String, words: String) async throws {
        try await store.run("import", "cities", "-", input: text).expectFailure(naming: "Nothing was imported", words)
        #expect(try await store.lines("list", "cities").isEmpty)
        #expect(try await store.outbox().isEmpty)
    }

    @Test(arguments: replies) func aReplysListIsTakenAndNamed(text: String, path: String) async throws {
        let result = try await store.run("import", "cities", "-", input: text).exiting(0)
        #expect(try result.lines() == [["imported": 2, "minted": 0, "patched": 0]])
        #expect(result.errors.contains("the list '\(path)'"))
        #expect(try await store.run("list", "cities").output == "\(Self.first)\n\(Self.second)\n")
    }

    @Test(arguments: [
        #"{"id":7,"count":1,"results":[{"id":1}]}"#, #"[{"count":1,"results":[{"id":1}]}]"#,
        #"{"title":"Shopping","items":[{"id":1}]}"#, #"{"customer":"Ada","total":3,"items":[{"sku":"oats"}]}"#,
        #"{"count":2,"data":[1,2]}"#, #"{"title":"Empty","results":[]}"#,
    ])
    func aRecordThatHoldsAListIsOneRecord(text: String) async throws {
        #expect(try await store.run("import", "cities", "-", input: text).exiting(0).errors.isEmpty)
        let record = try JSONObject(parsing: text.trimmingCharacters(in: ["[", "]"]))
        let stored = try await store.lines("list", "cities")
        #expect(stored.count == 1 && stored == stored.map { $0.merging(record) })
    }

    @Test(arguments: ["", "[]", #"{"count":0,"results":[]}"#]) func aFileWithoutRecordsSaysSo(text: String) async throws
    {
        let result = try await store.run("import", "cities", "-", input: text).exiting(0)
        #expect(try result.lines().column("imported") == [0] && result.errors.contains("no records"))
    }

    @Test func aFlagSettlesWhatIsUnclear() async throws {
        let file = try store.cli.file("in.json", #"{"name":"Census","results":[\#(Self.first),\#(Self.second)]}"#)
        #expect(try await store.lines("import", "cities", file, "--list", "results").column("imported") == [2])
        #expect(try await store.lines("import", "cities", file, "--as-is").column("minted") == [1])
        try await store.run("import", "cities", file, "--list", "name").expectFailure(naming: "no list under 'name'")
    }

    @Test func mintedIDsAndPatchedRecordsAreCountedAndAWholeFloatIsAnID() async throws {
        try await store.put("cities", ["id": 1, "name": "Zurich"])
        let text = #"[{"id":1.0,"name":"Zürich"},{"id":2.0,"name":"東京"},{"name":"Bonn"},{"id":null}]"#
        let result = try await store.run("import", "cities", "-", input: text)
        #expect(try result.lines() == [["imported": 4, "minted": 2, "patched": 1]])
        #expect(try await store.run("get", "cities", "1").output == Self.first + "\n")
        #expect(try await store.run("get", "cities", "2").output == Self.second + "\n")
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
        #expect(try imported.lines().column("imported") == [1])
        #expect(try await store.cli.runOnTerminal("sync", store.path).errors.contains("Syncing: 1 sent"))
    }
}
