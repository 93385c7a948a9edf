import Foundation
import MailboatCore
import MailboatHTTP
import TestSupport
import Testing

@Suite(.needsServers, .timeLimit(.minutes(5)))
struct DjangoTests {
    let server: DjangoServer
    let backend: RESTBackend

    init() async throws {
        server = try await DjangoServer(running: false, pageSize: 40)
        backend = RESTBackend(baseURL: server.url, preset: .django)
    }

    @Test func realCitiesComeBackUnchangedAcrossPagesAndARestart() async throws {
        let cities = try await GeoNames.cities(limit: 100) + [Self.awkwardCity]
        let creates = try cities.map { OutgoingMutation.create(try #require($0["id"]), $0, in: "cities") }
        #expect(try await backendFailure { try await backend.push(one: creates[0]) }?.kind == .unreachable)

        try await server.start()
        #expect(try await backend.push(creates).map { try $0.acceptedRecord?.fields } == cities)
        try await server.stop()
        #expect(
            try await backendFailure { try await backend.push(one: .delete(1, in: "cities")) }?.kind == .unreachable)
        try await server.start()

        let listed = try await backend.list("cities")
        #expect(listed.count == 101)
        #expect(Set(listed) == Set(cities))
        let pastTheEnd = PullRequest(collection: "cities", page: server.url.absoluteString + "cities/?page=4")
        #expect(try await backendFailure { try await backend.pull(pastTheEnd) } == .cursorExpired)
    }

    @Test func aNoteIsChangedClearedAndDeleted() async throws {
        try await server.start()
        let id = JSONValue.string(UUID().uuidString)
        let create = OutgoingMutation.create(id, ["title": "Oats", "folderID": .string(UUID().uuidString)])
        #expect(try await backend.push(one: create).acceptedRecord != nil)
        #expect(try await backend.push(one: create) == .rejected("id: note with this id already exists."))

        let updated = try #require(
            await backend.push(one: .update(id, ["folderID": .null, "done": true])).acceptedRecord)
        #expect(
            try updated.fields.filtered { key, _ in key != "id" } == [
                "title": "Oats", "body": "", "folderID": .null, "done": true,
            ])
        #expect(try await backend.read(id)?.asPartial == updated)

        #expect(try await backend.push(one: .delete(id)).isBareAnswer)
        #expect(try await backend.push(one: .update(id)).missingRoute != nil)
        #expect(try await backend.read(id) == nil)

        let invalid = try await backend.push(one: .create(1, ["name": "Nowhere", "population": -1], in: "cities"))
        #expect(invalid == .rejected("population: Ensure this value is greater than or equal to 0."))
    }

    @Test func aWrongRouteOrPresetIsNeverGoneOrEmpty() async throws {
        try await server.start()
        for write in [OutgoingMutation.create(1, in: "towns"), .update(1, in: "towns"), .delete(1, in: "towns")] {
            let outcome = try await backend.push(one: write)
            let reason = write.operation == .create ? outcome.rejection : outcome.missingRoute
            #expect(reason?.contains("no route 'towns/") == true)
        }
        #expect(
            try await backendFailure { try await backend.firstPage(of: "towns") }?.reason.contains("'towns/'") == true)

        let error = try await backendFailure {
            try await RESTBackend(baseURL: server.url).push(one: .create(1, in: "cities"))
        }
        #expect(error?.kind == .noAnswer)
        #expect(error?.reason.contains("HTTP 301") == true)
    }

    @Test func a403IsASignInOnlyForMissingOrBadCredentials() async throws {
        try await server.start()
        let create = OutgoingMutation.create(.null, ["title": "Oats"], in: "secrets")
        func push(_ credentials: HTTPCredentials?) async throws -> PushOutcome {
            try await RESTBackend(baseURL: server.url, preset: .django, credentials: credentials).push(one: create)
        }
        #expect(try await backendFailure { try await push(nil) } == .needsSignIn)
        #expect(try await backendFailure { try await push(.bearer(token: { "wrong" })) } == .needsSignIn)
        let denied = try await push(.bearer(token: { DjangoServer.guestToken }))
        #expect(denied == .rejected("You do not have permission to perform this action."))

        let token = Token()
        let accepted = try await push(.bearer(token: { await token.text }, refresh: { await token.renew() }))
        #expect(try accepted.acceptedRecord?.fields == ["id": 1, "title": "Oats"])
    }

    @Test func aViewsetThatAssignsIDsGetsACreateOnceAndTheIssueSaysWhy() async throws {
        struct Secret: OfflineRecord {
            var id = UUID()
            var title = "Oats"
            static let schema = RecordSchema<Secret>("secrets")
        }
        try await server.start()
        let devices = try World()
        let staff = RESTBackend(
            baseURL: server.url, preset: .django, credentials: .bearer(token: { DjangoServer.staffToken }))
        let store = try devices.open("a", [Secret.self], on: staff)
        try await store.save(Secret())
        for _ in 0..<3 {
            try await store.attemptSync()
            #expect(try await store.issues().map(\.kind) == [.outcomeUnknown])
        }
        #expect(try await store.issues().first?.reason.contains("with server ids") == true)
        #expect(try await staff.list("secrets").count == 1)
        withExtendedLifetime(devices) {}
    }

    @Test func throttlingCarriesItsWait() async throws {
        try await server.start()
        _ = try await backend.firstPage(of: "throttled")
        let error = try #require(await backendFailure { try await backend.firstPage(of: "throttled") })
        #expect(error.kind == .throttled)
        #expect(try #require(error.retryAfter) > .seconds(3_000))
    }

    private actor Token {
        var text = "expired"
        func renew() { text = DjangoServer.staffToken }
    }

    private static let awkwardCity: JSONObject = [
        "id": .integer(.max), "geonameid": 9_007_199_254_740_993, "name": " Spaced 🚤\n", "latitude": 0.1,
        "longitude": .null, "countrycode": "", "population": 0, "timezone": .null, "admin1code": "01",
        "alternatenames": [""],
    ]
}

@Suite(.needsServers, .timeLimit(.minutes(5)))
struct DjangoPageTests {
    @Test func aListIsAPageOnlyIfItSaysWhetherMoreFollows() async throws {
        let server = try await PlainServer()
        let backend = RESTBackend(baseURL: server.url, preset: .django)
        for body in [#"[{"id":1}]"#, #"{"next":null,"results":[{"id":1}]}"#] {
            try await server.script(.reply(200, body: body))
            #expect(try await backend.list() == [["id": 1]])
        }
        for body in [#"{"results":[]}"#, #"{"next":2,"results":[]}"#, #"{"next":null}"#, "<html>"] {
            try await server.script(.reply(200, body: body))
            #expect(try await backendFailure { try await backend.firstPage() }?.kind == .noAnswer, "\(body)")
        }
    }
}
