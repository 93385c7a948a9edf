import MailboatCore
import TestSupport
import Testing

@Suite struct RecordTests {
    let store: CLIStore

    init() async throws { store = try await CLI().store() }

    @Test func putMintsAnIDAndThenPatchesOnlyTheNamedFields() async throws {
        let id = try #require(try await store.put("notes", ["title": "Oats", "body": "Rolled", "rank": 1])["id"])
        let edited = try await store.put("notes", ["id": id, "title": "Rye", "rank": .null])
        #expect(edited == ["id": id, "title": "Rye", "body": "Rolled", "rank": .null])
        #expect(try await store.get("notes", id) == edited)

        let outbox = try await store.outbox()
        #expect(outbox.column("state") == ["pending"])
        #expect(outbox.column("id") == [id])
        #expect(outbox.column("fields.title") == ["Rye"])
    }

    @Test func putAfterAQueuedDeleteStartsAfresh() async throws {
        try await store.put("notes", ["id": 1, "title": "Oats", "body": "Rolled"])
        try await store.sync()
        try await store.lines("delete", "notes", "1")
        try await store.run("get", "notes", "1").expectFailure(naming: "no record '1'")
        try await store.run("delete", "notes", "1").expectFailure(naming: "no record '1'")
        try await store.put("notes", ["id": 1, "title": "Rye"])
        try await store.sync()
        #expect(try await store.lines("list", "notes") == [["id": 1, "title": "Rye"]])
    }

    @Test func numbersKeepEveryDigit() async throws {
        let text = #"{"id":-9223372036854775808,"big":9007199254740993,"price":0.10000000000000000001}"#
        try await store.run("put", "notes", "-", input: text).exiting(0)
        try await store.sync()
        #expect(try await store.run("get", "notes", "-9223372036854775808").output == text + "\n")
    }

    @Test(arguments: [("[1]", "not an object"), (#"{"a":"#, "column 6"), (#"{"id":".."}"#, "'id'")])
    func aBadRecordIsRefused(text: String, words: String) async throws {
        try await store.run("put", "notes", text).expectFailure(naming: words)
        #expect(try await store.outbox().isEmpty)
    }

    @Test func anArgumentThatIsNotUTF8IsRefusedAndNotRepaired() async throws {
        let result = try await store.cli.shell(#"mailboat put a notes "$(printf '{"title":"caf\351"}')""#).result()
        result.expectFailure(naming: "not UTF-8")
    }

    @Test func controlCharactersNeverReachTheTerminal() async throws {
        let text = "a\u{1B}[2J\u{9B}\u{7F}\u{202E}\nb"
        let record: JSONObject = ["id": .string(text), "title": .string(text)]
        try await store.put("notes", record)
        let results = [
            try await store.run("list", "notes"), try await store.run("outbox"),
            try await store.run("get", "notes", text + "c"),
        ]
        for result in results {
            let printed = result.output + result.errors
            #expect(Set(printed.unicodeScalars).isDisjoint(with: "\u{1B}\u{9B}\u{7F}\u{202E}".unicodeScalars))
            #expect(printed.contains(#"\u001b"#))
        }
        #expect(try results[0].lines() == [record])
    }

    @Test func aReaderThatLeavesEarlyIsNoError() async throws {
        let line = "{\"body\":\"\(String(repeating: "x", count: 10_000))\"}\n"
        try await store.run("import", "notes", "-", input: String(repeating: line, count: 50)).exiting(0)
        let result = try await store.cli.shell("{ mailboat list a notes; echo $? >&2; } | head -n 1").result()
        #expect(try result.lines().count == 1)
        #expect(result.errors == "0\n")
    }

    @Test func statusIsATableUnlessAskedForJSON() async throws {
        try await store.put("notes", ["id": 1])
        let status = try await store.status()
        let values = ["pending", "rejected", "conflicts", "lastSync"].map { status[$0] }
        #expect(values == [1, 0, 0, .null])
        let rows = try await store.run("status").output.split(separator: "\n").map { $0.split(separator: " ") }
        #expect(rows.contains(["pending", "1"]))
        #expect(rows.contains(["lastSync", "never"]))
        try await store.sync()
        #expect(try await store.status()["lastSync"]?.stringValue != nil)
    }
}
