import MailboatCore
import TestSupport
import Testing

@Suite struct ListTests {
    let store: CLIStore

    init() async throws {
        let fields: JSONValue = ["name": ["searchable": true], "country": ["indexed": true]]
        store = try await CLI().device("a", ["cities": ["fields": fields]])
        let cities = """
            {"id": 1, "name": "São Paulo", "country": "BR", "size": {"people": 12000000}}
            {"id": 2, "name": "Bonn", "country": "DE", "size": {"people": 330000}}
            {"id": 3, "name": "Berlin", "country": "DE", "size": {"people": 3700000}}
            """
        #expect(try await store.run("import", "cities", "-", input: cities).status == 0)
    }

    @Test func filtersOrdersLimitsAndSearches() async throws {
        #expect(
            try await store.lines("list", "cities", "--where", "country=DE", "--order", "name").column("id") == [3, 2])
        let large = try await store.lines("list", "cities", "--where", "size.people>=1000000", "--where", "name^=B")
        #expect(large.column("id") == [3])
        #expect(
            try await store.lines("list", "cities", "--order", "-size.people", "--limit", "2").column("id") == [1, 3])
        #expect(try await store.lines("list", "cities", "--search", "sao PAU").column("id") == [1])
    }

    @Test func aMistakeIsNotTakenForAnAnswer() async throws {
        for condition in ["country", "country='DE'", "name<>Bonn", "size.people<1,000", "id=>1", "country=DE AND id>2"]
        {
            #expect(try await store.run("list", "cities", "--where", condition).status == 2)
        }
        let mistyped = try await store.run("list", "cities", "--order", "nmae")
        #expect(mistyped.status == 1 && mistyped.errors.contains("nmae"))
    }
}

@Suite struct SimulateTests {
    @Test func seedsRunAndAreCounted() async throws {
        let cli = try CLI()
        defer { withExtendedLifetime(cli) {} }
        let result = try await cli.start(["simulate", "--seeds", "2", "--from", "7"], input: []).result()
        #expect(result.status == 0 && result.output.contains(#""seeds":2,"from":7"#))
    }
}
