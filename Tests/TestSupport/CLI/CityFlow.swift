import Foundation
import MailboatCore
import MailboatHTTP
import Testing

/// The main job, through the CLI: cities are imported with the server down, reach a second device, and are edited on both.
package struct CityFlow {
    private typealias Cities = [JSONValue?: JSONObject]

    private let first: CLIStore
    private let second: CLIStore
    private let startServer: () async throws -> Void
    private let serverRecords: () async throws -> [JSONObject]
    /// Why the server refuses a negative population, if it does.
    private let refusal: String?

    package static func throughDjango(count: Int) async throws {
        let (cli, server) = (try CLI(), try await DjangoServer(running: false, pageSize: count / 7))
        try await CityFlow(
            first: cli.device("a", ["cities": [:]], url: server.url, preset: "django", idempotencyKeys: false),
            second: cli.device("b", ["cities": [:]], url: server.url, preset: "django", idempotencyKeys: false),
            startServer: server.start, serverRecords: { try await list(from: server) },
            refusal: "population: Ensure this value is greater than or equal to 0."
        ).run(count: count)
    }

    /// `records` reads the cities of the embedded server in a folder.
    package static func throughEmbedded(count: Int, records: @escaping (URL) throws -> [JSONObject]) async throws {
        let cli = try CLI()
        // A file where its folder belongs keeps the server down.
        let server = URL(filePath: try cli.file("server", ""))
        try await CityFlow(
            first: cli.device("a", ["cities": [:]]), second: cli.device("b", ["cities": [:]]),
            startServer: { try FileManager.default.removeItem(at: server) }, serverRecords: { try records(server) },
            refusal: nil
        ).run(count: count)
    }

    private func run(count: Int) async throws {
        let file = first.cli.folder.appending(path: "cities.jsonl")
        try await GeoNames.writeCities(to: file, limit: count)
        let cities = try await GeoNames.cities(limit: count)
        try #require(cities.count == count)

        // It goes first, so that it would hold up all the others if it could.
        if refusal != nil { try await first.put("cities", ["id": 1, "name": "Atlantis", "population": -5]) }
        let imported = try await first.lines("import", "cities", file.path)
        #expect(imported == [["imported": .integer(Int64(count)), "minted": 0, "patched": 0]])
        let offline = try await first.sync(exiting: 3)
        #expect(offline["pending"]?.integerValue == Int64(count + (refusal == nil ? 0 : 1)))

        try await startServer()
        let online = try await first.sync(exiting: refusal == nil ? 0 : 4)
        #expect(online["pushed"]?.integerValue == Int64(count))
        if let refusal { try await discardRefused(because: refusal) }
        try await second.sync()
        var expected = Self.byID(cities)
        try await expectEverywhere(expected)

        let (edited, cleared, deleted) = (cities[0]["id"] ?? .null, cities[1]["id"] ?? .null, cities[2]["id"])
        try await first.put("cities", ["id": edited, "name": "Nou Nom"])
        try await second.put("cities", ["id": edited, "population": 12_345])
        try await first.put("cities", ["id": cleared, "timezone": .null])
        try await second.lines("delete", "cities", deleted.argument)
        for device in [first, second, first] { try await device.sync() }
        expected[edited] = cities[0].merging(["name": "Nou Nom", "population": 12_345])
        expected[cleared] = cities[1].merging(["timezone": .null])
        expected[deleted] = nil
        try await expectEverywhere(expected)
    }

    private func discardRefused(because reason: String) async throws {
        let outbox = try await first.outbox()
        try #require(outbox.count == 1)
        #expect(outbox[0]["state"] == "rejected")
        #expect(outbox[0]["reason"]?.stringValue == reason)
        #expect(outbox[0][path: "fields.name"] == "Atlantis")
        try await first.lines("discard", outbox[0]["mutation"].argument)
    }

    private func expectEverywhere(_ expected: Cities, sourceLocation: SourceLocation = #_sourceLocation) async throws {
        let copies = [
            ("the server", try await serverRecords()), ("the first device", try await first.lines("list", "cities")),
            ("the second device", try await second.lines("list", "cities")),
        ]
        for (place, records) in copies {
            let (found, count) = (Self.byID(records), records.count)
            let firstDifferent = expected.first { found[$0.key] != $0.value }?.value
            #expect(count == expected.count, "On \(place)", sourceLocation: sourceLocation)
            #expect(firstDifferent == nil, "On \(place)", sourceLocation: sourceLocation)
        }
        for device in [first, second] { #expect(try await device.outbox().isEmpty, sourceLocation: sourceLocation) }
    }

    private static func byID(_ cities: [JSONObject]) -> Cities { cities.reduce(into: [:]) { $0[$1["id"]] = $1 } }

    private static func list(from server: DjangoServer) async throws -> [JSONObject] {
        let transport = SessionTransport(idleTimeout: .seconds(300))
        var (cities, next) = ([JSONObject](), Optional(server.url.appending(path: "cities/")))
        while let url = next {
            let request = TransportRequest(method: "GET", url: url, headers: ["Accept": "application/json"])
            let page = try JSONValue(parsing: await transport.send(request).body)
            cities += page.values(at: "results.*").compactMap(\.objectValue)
            next = page[path: "next"]?.stringValue.flatMap(URL.init(string:))
        }
        return cities
    }
}
