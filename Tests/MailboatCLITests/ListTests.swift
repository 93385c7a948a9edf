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

    @Test(arguments: [false, true]) func aNumberIsNeverComparedAsText(isIndexed: Bool) async throws {
        let store = try await store.cli.device("b", ["rows": ["fields": isIndexed ? ["n": ["indexed": true]] : [:]]])
        let rows = #"[{"id":1,"n":"900"},{"id":2,"n":950},{"id":3,"n":"many"},{"id":4,"n":100},{"id":5,"n":"1000"}]"#
        try await store.run("import", "rows", "-", input: rows).exiting(0)
        let answers: [String: [JSONValue]] = [
            "n>=920": [2, 5], "n<920": [1, 4], "n!=950": [1, 3, 4, 5], "n<m": [1, 5],
        ]
        for (condition, ids) in answers {
            #expect(try await store.lines("list", "rows", "--where", condition).column("id") == ids, "\(condition)")
        }
    }

    @Test func aMistypedCollectionIsAnErrorAlsoWhereAnyIsTaken() async throws {
        let open = try await store.cli.store("b")
        try await open.put("cities", ["id": 1])
        for store in [store, open] {
            try await store.run("list", "citeis").expectFailure(naming: "Did you mean 'cities'?")
            try await store.run("get", "Cities", "1").expectFailure(naming: "Did you mean 'cities'?")
            try await store.run("delete", "towns", "1").expectFailure(
                naming: "no collection 'towns'. It has: 'cities'.")
        }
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
