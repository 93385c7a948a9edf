import Foundation
import MailboatCore
import TestSupport
import Testing

@Suite(.needsServers, .timeLimit(.minutes(10))) struct SyncTests {
    let server: PlainServer
    let store: CLIStore

    init() async throws {
        server = try await PlainServer()
        store = try await CLI().device("a", ["notes": [:]], url: server.url)
        try await store.put("notes", ["id": 1, "title": "Oats"])
    }

    @Test func onlySyncTouchesTheNetwork() async throws {
        try await store.run("import", "notes", "-", input: #"{"id":2}"#).exiting(0)
        try await store.lines("list", "notes")
        try await store.lines("delete", "notes", "2")
        #expect(try await store.get("notes", 1)["title"] == "Oats")
        #expect(try await store.status()["pending"] == 1)
        #expect(try await server.requests().isEmpty)
    }

    @Test func aTryLaterIsNotRepeatedInItsRunAndTheNextRunDoesNotWait() async throws {
        try await server.script(.reply(503), method: "POST")
        try await store.sync(exiting: 3)
        #expect(try await server.writeRequests().count == 1)
        #expect(try await store.outbox().column("state") == ["inDoubt"])
        #expect(try await store.sync()["pushed"] == 1)
    }

    @Test func aWriteThatTheServerDoesNotShowYetIsPending() async throws {
        try await store.sync()
        try await store.put("notes", ["id": 1, "title": "Rye"])
        try await server.script(.reply(204), method: "PATCH")
        try await store.sync(exiting: 3)
        #expect(try await store.status()["pending"] == 1)
        #expect(try await store.get("notes", 1)["title"] == "Rye")
        #expect(try await server.writeRequests().count == 2)
    }

    @Test func aDeleteThatIsStillUncheckedIsNotPending() async throws {
        try await store.sync()
        try await store.lines("delete", "notes", "1")
        try await store.sync(exiting: 0)
        #expect(try await store.status()["pending"] == 0)
        #expect(try await store.outbox().isEmpty)
    }

    @Test func aListOfARoundSizeGivesOneNoticeAndNoFailure() async throws {
        try await server.edit("notes", (2...10).map { ["id": .integer($0)] })
        #expect(try await store.run("sync").exiting(0).errors.contains("exactly 10 rows"))
        #expect(try await store.run("sync").exiting(0).errors.isEmpty)
    }

    @Test func retryAfterOutlivesTheProcess() async throws {
        try await server.script(.reply(429, headers: ["Retry-After": "3600"]))
        try await store.sync(exiting: 3)
        #expect(try await store.run("sync").exiting(3).errors.contains("pause"))
        #expect(try await server.requests().count == 1)
    }

    @Test func theTokenComesFromTheEnvironmentAndIsNeverKept() async throws {
        try await server.configure(.init(token: "open-sesame"))
        let refused = try await store.run("sync").exiting(3)
        #expect(refused.errors.contains("MAILBOAT_TOKEN"))
        #expect(try refused.lines().column("error") == ["needsSignIn"])

        let script = "export MAILBOAT_TOKEN=open-sesame; mailboat sync a >a/log 2>&1"
        try await store.cli.shell(script).result().exiting(0)
        #expect(try await server.records(in: "notes").column("title") == ["Oats"])
        try await store.cli.shell("grep -r open-sesame a").result().exiting(1)
    }

    @Test func anotherUsersTokenIsTakenOnlyOnceTheFirstIsForgotten() async throws {
        func sync(as user: String, _ flags: String...) async throws -> CLIResult {
            let claims = Data(#"{"sub":"\#(user)"}"#.utf8).base64EncodedString().replacing("=", with: "")
            return try await store.cli.start(
                ["sync", store.path] + flags, environment: ["MAILBOAT_TOKEN": "e30.\(claims).x"]
            ).result()
        }
        try await sync(as: "ada").exiting(0)
        try await store.put("notes", ["id": 2])
        #expect(try await sync(as: "bob").exiting(3).errors.contains("--forget-user"))
        #expect(try await server.writeRequests().count == 1)
        #expect(try await sync(as: "bob", "--forget-user").exiting(0).lines().column("pushed") == [1])
        try await sync(as: "ada").exiting(3)
    }

    @Test(arguments: ["retry", "discard", "formerServers"]) func writesForAnotherServerWaitForTheUsersWord(word: String)
        async throws
    {
        try await store.sync()
        try await store.put("notes", ["id": 2])
        let other = try await PlainServer()
        try await other.edit("notes", [["id": 1]])
        var backend: JSONObject = ["kind": "rest", "url": .string(other.url.absoluteString)]
        func saveConfig() throws {
            let config: JSONValue = ["backend": .object(backend), "collections": ["notes": [:]]]
            _ = try store.cli.file("a/store-config.json", config.description)
        }
        try saveConfig()
        try await store.sync(exiting: 4)
        #expect(try await other.writeRequests().isEmpty)
        let issue = try #require(try await store.outbox().first { $0["state"] == "otherServer" })
        #expect(issue["mutation"].argument.hasPrefix("-"))
        if word == "formerServers" {
            backend[word] = [.string(server.url.absoluteString)]
            try saveConfig()
        } else {
            try await store.lines(word, issue["mutation"].argument)
        }
        try await store.sync()
        #expect(try await other.records(in: "notes").column("id") == (word == "discard" ? [1] : [1, 2]))
    }

    @Test func aRejectedWriteCanBeRetriedOrDiscarded() async throws {
        try await store.put("notes", ["id": 2, "title": "Rye"])
        for id: JSONValue in [1, 2] { try await server.refuse("notes", id: id, message: "Not today.") }
        #expect(try await store.sync(exiting: 4)["rejected"] == 2)
        let outbox = try await store.outbox()
        try #require(outbox.column("state") == ["rejected", "rejected"])
        #expect(outbox.column("reason") == ["Not today.", "Not today."])
        #expect(outbox.column("fields.title") == ["Oats", "Rye"])
        #expect(try await store.run("outbox").output.contains("Not today."))

        try await server.stop()
        try await store.sync(exiting: 3)
        try await server.start()
        for id: JSONValue in [1, 2] { try await server.refuse("notes", id: id, message: nil) }
        try await store.lines("retry", outbox[0]["mutation"].argument)
        try await store.lines("discard", outbox[1]["mutation"].argument)
        try await store.run("retry", outbox[1]["mutation"].argument).expectFailure(naming: "no waiting write")
        try await store.sync()
        #expect(try await server.records(in: "notes").column("title") == ["Oats"])
    }

    @Test func anEmptiedServerRemovesNothingUntilThatIsAccepted() async throws {
        try await server.edit("notes", (2...20).map { ["id": .integer($0)] })
        try await store.sync()
        try await server.reset()
        try await store.put("notes", ["id": 21])
        let stopped = try await store.run("sync").exiting(4)
        #expect(stopped.errors.contains("--accept-removals"))
        #expect(try await store.outbox().column("state") == ["removals"])
        #expect(try await store.lines("list", "notes").count == 21)

        try await store.lines("sync", "--accept-removals")
        #expect(try await store.lines("list", "notes") == [["id": 21]])
    }

    @Test(arguments: [SIGINT, SIGTERM])
    func watchOutlastsAFailureSendsOthersWritesAndPulls(stopSignal: Int32) async throws {
        try await server.script(.reply(503), times: 2)
        let watcher = try store.start("sync", "--watch", "--interval", "1")
        try await until(every: .milliseconds(20)) { try await server.records(in: "notes").count == 1 }
        try await store.put("notes", ["id": 2])
        try await server.edit("notes", [["id": 3]])
        try await until(every: .milliseconds(20)) { try await server.records(in: "notes").count == 3 }
        try await until(every: .milliseconds(20)) { try await store.lines("list", "notes").count == 3 }
        watcher.send(stopSignal)
        #expect(try await watcher.result().exiting(0).lines().count > 1)
    }

    /// Thailand counts years from 543 BC, and Saudi Arabia has a 12-hour clock and digits of its own.
    @Test(arguments: ["th_TH.UTF-8", "ar_SA.UTF-8"]) func datesDoNotFollowTheUsersSettings(locale: String) async throws
    {
        let settings = ["LC_ALL": locale, "LANG": locale, "TZ": "Asia/Kathmandu"]
        let before = Date.now - 1
        try await store.cli.start(["sync", store.path], environment: settings).result().exiting(0)
        let status = try await store.cli.start(["status", store.path, "--json"], environment: settings).result()
        let text = try #require(status.lines().first?["lastSync"]?.stringValue)
        let date = Date(unixMicroseconds: try #require(ISO8601.microseconds(text)))
        #expect((before...Date.now + 1).contains(date))
    }
}
