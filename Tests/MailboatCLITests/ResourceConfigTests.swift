import Foundation
import MailboatCore
import TestSupport
import Testing

/// Styles and resources in the config file.
@Suite(.timeLimit(.minutes(10))) struct ResourceConfigTests {
    private let cli: CLI

    init() throws { cli = try CLI() }

    private func config(_ url: String, issues: JSONObject = [:]) -> JSONObject {
        let resource: JSONObject = [
            "path": "repos/{owner}/{repo}/issues", "item": "{number}", "query": ["state": "all"],
            "creates": ["title"], "twin": ["matching": ["title"], "madeAt": "created_at"],
            "scopes": [["owner": "ada", "repo": "boat"], ["owner": "ada", "repo": "dock"]],
        ]
        let fields: JSONValue = ["owner": [:], "repo": [:], "title": [:], "number": ["access": "serverOnly"]]
        return [
            "backend": [
                "kind": "rest", "url": .string(url), "tokenHeader": "Authorization: token {token}",
                "style": ["paging": ["number": "page"], "limit": "limit", "maxPageSize": 50],
                "resources": ["issues": .object(resource.merging(issues))],
            ],
            "collections": ["issues": ["ids": "server", "fields": fields]],
        ]
    }

    @Test(.needsGitea) func syncAndCheckWorkOnGitea() async throws {
        let api = try await RealAPI("gitea")
        let config = config(api.url.absoluteString)
        let token = ["MAILBOAT_TOKEN": String(api.headers["Authorization"]?.split(separator: " ").last ?? "")]
        let store = try await cli.store(config: config)
        func sync() async throws -> CLIResult {
            try await cli.start(["sync", store.path], environment: token).result()
        }
        _ = try await store.put("issues", ["owner": "ada", "repo": "dock", "title": "Leak", "state": "closed"])
        try await api.lose(method: "POST")
        _ = try await sync()
        try await sync().exiting(0)
        #expect(try await store.lines("list", "issues").count == 5)
        #expect(try await api.ask("GET", "repos/ada/dock/issues?state=closed").values(at: "*.title") == ["Leak"])
        #expect(try await store.outbox() == [])

        let arguments = ["check", "--config", "-", "--with", #"{"owner":"ada","repo":"boat"}"#]
        let result = try await cli.start(arguments, input: config.bytes, environment: token).result().exiting(0)
        #expect(try result.lines().first?["convergence"] == "yes")
        #expect(try await api.ask("GET", "repos/ada/boat/issues?state=all").values(at: "*").count == 2)
    }

    @Test(
        arguments: [
            (["item": "{numbr}"], "'{numbr}'"), (["pth": "issues"], "'backend.resources.issues.pth'"),
            (["paging": ["nmber": "page"]], "paging.nmber'"), (["creates": "title"], "creates' must be a list"),
            (["changes": ["since": "since"]], "'newest'"), (["fields": ["title": ["update": "PUT"]]], "title.update'"),
        ] as [(JSONObject, String)])
    func aMistakeIsNamedBeforeAStoreIsMade(keys: JSONObject, name: String) async throws {
        let file = try cli.file("config.json", config("https://git.test/", issues: keys).description)
        let result = try await cli.run("init", cli.path("a"), "--config", file).exiting(1)
        #expect(result.errors.contains(name), "\(result)")
    }
}
