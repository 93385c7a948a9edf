import MailboatCore
import TestSupport
import Testing

@Suite struct MergeTests {
    let cli: CLI

    init() throws { cli = try CLI() }

    @Test func theConfigsFieldRulesDecide() async throws {
        let rules = ["body": "text", "likes": "counter", "tags": "set", "best": "max", "least": "min"]
        let fields = JSONObject(rules.map { ($0.key, ["merge": .string($0.value)]) })
        let (a, b) = try await editApart(
            ["conflicts": "ask", "fields": .object(fields)],
            base: ["body": "oats on Monday", "likes": 1, "tags": ["x"], "best": 5, "least": 5],
            first: ["body": "rye on Monday", "likes": 2, "tags": [], "best": 9, "least": 1],
            second: ["body": "oats on Friday", "likes": 2, "tags": ["x", "y"], "best": 7, "least": 3])
        for device in [b, a] { try await device.sync() }
        let merged: JSONObject = ["id": 1, "body": "rye on Friday", "likes": 3, "tags": ["y"], "best": 9, "least": 1]
        #expect(try await a.get("notes", 1) == merged)
    }

    private static let policies: [(JSONValue, JSONValue)] = [
        ("localWins", "second"), ("serverWins", "first"), (["latestWins": "at"], "first"),
    ]

    @Test(arguments: policies)
    func theConfigsPolicyDecides(policy: JSONValue, winner: JSONValue) async throws {
        let (_, b) = try await editApart(
            ["conflicts": policy], base: ["title": "base", "at": "2026-01-01T00:00:00Z"],
            first: ["title": "first", "at": "2026-01-03T00:00:00Z"],
            second: ["title": "second", "at": "2026-01-02T00:00:00Z"])
        try await b.sync()
        #expect(try await b.get("notes", 1)["title"] == winner)
        #expect(try await b.outbox().column("fields.title") == (winner == "first" ? ["second"] : []))
    }

    @Test(arguments: [JSONValue.null, "automatic"]) func byDefaultWhatAnEditReplacedIsListedAndCanBeRestored(
        policy: JSONValue
    ) async throws {
        let (a, b) = try await editApart(
            ["conflicts": policy], base: ["title": "base", "body": "one\ntwo\nthree"],
            first: ["title": "first", "body": "ONE\ntwo\nthree"],
            second: ["title": "second", "body": "one\ntwo\nTHREE"])
        try await b.sync()
        #expect(try await b.get("notes", 1) == ["id": 1, "title": "second", "body": "ONE\ntwo\nTHREE"])
        let outbox = try await b.outbox()
        try #require(outbox.column("state") == ["replaced"] && outbox.column("fields") == [["title": "first"]])
        try await b.lines("retry", outbox[0]["mutation"].argument)
        for device in [b, a] { try await device.sync() }
        #expect(try await a.get("notes", 1)["title"] == "first")
    }

    @Test func theLogOfOverwrittenValuesCanBeRead() async throws {
        let (a, b) = try await editApart(
            ["conflicts": "localWins"], base: ["title": "base"], first: ["title": "first"], second: ["title": "second"])
        try await b.sync()
        let log = try await b.lines("overwritten", "--json")
        #expect(
            ["id", "field", "base", "mine", "theirs"].flatMap(log.column) == [1, "title", "base", "second", "first"])
        #expect(try await b.run("overwritten").output.hasSuffix("title  second  first\n"))
        #expect(try await a.run("overwritten").output == "No value was overwritten.\n")
    }

    @Test func aFieldThatIsTakenWholeIsNeverMixed() async throws {
        let (_, b) = try await editApart(
            ["conflicts": "ask", "fields": ["place": ["merge": "whole"]]], base: ["place": ["x": 0, "y": 0]],
            first: ["place": ["x": 1, "y": 0]], second: ["place": ["x": 0, "y": 1]])
        #expect(try await b.sync(exiting: 4)["conflicts"] == 1)
        #expect(try await b.lines("conflicts", "--json").column("fields") == [["place"]])
    }

    @Test(arguments: [("mine", "second"), ("theirs", "first"), ("both", "second\n\nfirst")])
    func aConflictWaitsUntilItIsResolved(side: String, title: String) async throws {
        let (a, b) = try await editApart(
            ["conflicts": "ask"], base: ["title": "base"], first: ["title": "first"], second: ["title": "second"])
        #expect(try await b.sync(exiting: 4)["conflicts"] == 1)
        let conflicts = try await b.lines("conflicts", "--json")
        let titles = ["base", "mine", "theirs"].flatMap { conflicts.column("\($0).title") }
        #expect(titles == ["base", "second", "first"])
        #expect(try await b.run("conflicts").output.hasSuffix("title  \"base\"  \"second\"  \"first\"\n"))

        #expect(try await b.lines("resolve", "notes", "1", side).column("title") == [.string(title)])
        try await b.run("resolve", "notes", "1", side).expectFailure(naming: "no conflict")
        for device in [b, a] { try await device.sync() }
        #expect(try await a.get("notes", 1)["title"] == .string(title))
    }

    @Test func aServersIDReplacesTheProvisionalOneInReferences() async throws {
        let notes: JSONValue = ["fields": ["folderID": ["references": "folders"]]]
        let store = try await cli.device("a", ["folders": ["ids": "server"], "notes": notes])
        let provisional = try #require(try await store.put("folders", ["name": "Food"])["id"])
        try await store.put("notes", ["id": 1, "folderID": provisional])
        try await store.sync()
        let assigned = try await store.get("folders", provisional)["id"]
        #expect(assigned?.integerValue != nil)
        #expect(try await store.get("notes", 1)["folderID"] == assigned)
    }

    @Test func naturalKeysAreNotMintedAndLocalDataIsNotSent() async throws {
        let tags: JSONValue = ["ids": "natural", "idKey": "name", "fields": ["seen": ["access": "localOnly"]]]
        let store = try await cli.device("a", ["tags": tags, "drafts": ["localOnly": true]])
        try await store.run("put", "tags", "{}").expectFailure(naming: "needs its 'name'")
        try await store.put("tags", ["name": "food", "seen": true])
        try await store.put("drafts", ["text": "Dear"])
        #expect(try await store.outbox().column("fields") == [["name": "food"]])
        #expect(try await store.get("tags", "food")["seen"] == true)
    }

    /// Two devices edit one note, and the first has synced its edit.
    private func editApart(_ notes: JSONValue, base: JSONObject, first: JSONObject, second: JSONObject) async throws
        -> (CLIStore, CLIStore)
    {
        let (a, b) = (try await cli.device("a", ["notes": notes]), try await cli.device("b", ["notes": notes]))
        try await a.put("notes", base.merging(["id": 1]))
        for device in [a, b] { try await device.sync() }
        try await a.put("notes", first.merging(["id": 1]))
        try await b.put("notes", second.merging(["id": 1]))
        try await a.sync()
        return (a, b)
    }
}
