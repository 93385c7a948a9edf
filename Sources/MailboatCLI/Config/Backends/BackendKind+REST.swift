import MailboatCore
import MailboatHTTP

extension BackendKind {
    static let rest = BackendKind(
        name: "rest",
        keys: webKeys + ["preset", "style", "resources", "tokenHeader", "idempotencyKeys", "writeConcurrency"]
    ) { section, _ in
        let url = try section.webAddress("url")
        let preset = try section.choice("preset", among: RESTStyle.presets)
        let style =
            try section.section("style").map { try RESTStyle($0, over: preset ?? RESTStyle()) } ?? preset ?? .plain
        let described = try section.section("resources")?.sections() ?? []
        let resources = try described.map { RESTRoute.resource(try RESTResource.read($0.section, of: $0.name)) }
        let scopes = try described.flatMap { name, resource in
            try resource.objects("scopes").map { ScopeName(collection: name, name: "config", parameters: $0.object) }
        }
        let tokenHeader = try section.string("tokenHeader").map { try TokenHeader($0, in: section) }
        let idempotencyKeys = try section.bool("idempotencyKeys") ?? false
        let writeConcurrency = try section.count("writeConcurrency") ?? 1
        return BackendConfig(resources: described.map(\.name), scopes: scopes) { context in
            RESTBackend(
                baseURL: url, preset: style, credentials: context.credentials(in: tokenHeader),
                idempotencyKeys: idempotencyKeys, routes: resources, writeConcurrency: writeConcurrency,
                transport: context.limits.makeTransport())
        }
    }
}

/// Where the token goes, for a server that takes no bearer token.
struct TokenHeader: Sendable {
    private static let placeholder = "{token}"

    let name: String
    private let value: String

    init(_ line: String, in section: ConfigSection) throws {
        let parts = line.split(separator: ":", maxSplits: 1)
        guard parts.count == 2, parts[1].contains(Self.placeholder) else {
            throw section.mistake("tokenHeader", #"must be a header with {token} in it, as in "X-API-Key: {token}""#)
        }
        name = String(parts[0])
        value = String(parts[1].drop { $0 == " " })
    }

    func value(for token: String) -> String { value.replacing(Self.placeholder, with: token) }
}
