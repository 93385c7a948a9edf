import Foundation
import MailboatCore
import TestSupport
import Testing

@Suite(.timeLimit(.minutes(10))) struct CheckTests {
    private let cli: CLI

    init() throws { cli = try CLI() }

    private func check(_ backend: JSONValue, collections: JSONValue = [:], _ flags: String...) async throws -> CLIResult
    {
        let config: JSONObject = ["backend": backend, "collections": collections]
        return try await cli.start(["check", "--config", "-"] + flags, input: config.bytes).result()
    }

    @Test func theEmbeddedServerGetsEveryGuarantee() async throws {
        let collections: JSONValue = ["drafts": ["localOnly": true], "folders": ["ids": "server", "idKey": "pk"]]
        let result = try await check(["kind": "embedded"], collections: collections).exiting(0)
        let expected: JSONObject = [
            "passed": true, "convergence": "yes", "singleApplication": "yes", "exactMerging": "yes", "failures": [],
            "leftovers": [],
        ]
        #expect(try result.lines() == [expected])
        #expect(result.errors.contains("The server assigns the ids."))
    }

    @Test(.needsServers) func aFalseClaimOfKeysFails() async throws {
        let server = try await PlainServer()
        try await server.configure(.init(idempotencyKeys: false))
        let backend: JSONValue = ["kind": "rest", "url": .string(server.url.absoluteString), "idempotencyKeys": true]
        let result = try await check(backend).exiting(1)
        #expect(try result.lines().first?["failures"] == ["repeated create", "repeated update", "repeated delete"])
        #expect(try await server.records(in: "notes").isEmpty)
    }

    @Test(.needsServers) func flagsFitTheScratchRecordsToTheServer() async throws {
        let server = try await DjangoServer(running: false)
        let backend: JSONValue = ["kind": "rest", "url": .string(server.url.absoluteString), "preset": "django"]
        try await check(backend).expectFailure(3)
        try await server.start()
        try await check(backend, "--collection", "cities").expectFailure(naming: "name: This field is required.")
        let result = try await check(
            backend, "--collection=cities", "--field=name", "--integer-ids", #"--with={"population":5}"#)
        #expect(try result.exiting(0).lines().first?["exactMerging"] == "no")
        try await server.stop()
    }

    @Test func mistakesAreNamed() async throws {
        let embedded: JSONValue = ["kind": "embedded"]
        try await cli.run("check").expectFailure(2, naming: "--config")
        try await check(embedded, "--with", "[]").expectFailure(naming: "--with")
        try await check(embedded, collections: ["notes": [:]], "--collection", "x").expectFailure(naming: "'x'")
        try await check(["kind": "couchdb", "url": "http://couch.invalid/"]).expectFailure(
            naming: "backend.url", "database")
    }

    @Test(.needsCouchDB) func couchDBPassesAndCarriesARecordBetweenStores() async throws {
        let database = try await ScratchDatabase()
        let backend: JSONValue = ["kind": "couchdb", "url": .string(try database.url().absoluteString)]
        let result = try await check(backend).exiting(0)
        #expect(try result.lines().first?["singleApplication"] == "not for client-id creates")

        let config: JSONObject = ["backend": backend, "collections": ["notes": [:]]]
        let (a, b) = (try await cli.store("a", config: config), try await cli.store("b", config: config))
        let note = try await a.put("notes", ["id": 7, "_rev": "mine"])
        for device in [a, b] { try await device.sync() }
        #expect(try await b.lines("list", "notes") == [note])
    }
}
