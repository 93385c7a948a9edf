import MailboatHTTP

extension BackendKind {
    static let rest = BackendKind(name: "rest", keys: webKeys + ["preset", "idempotencyKeys", "writeConcurrency"]) {
        section, _ in
        let url = try section.webAddress("url")
        let preset = try section.choice("preset", among: [("plain", RESTPreset.plain), ("django", .django)]) ?? .plain
        let idempotencyKeys = try section.bool("idempotencyKeys") ?? false
        let writeConcurrency = try section.count("writeConcurrency") ?? 1
        return BackendConfig { context in
            RESTBackend(
                baseURL: url, preset: preset, credentials: context.credentials, idempotencyKeys: idempotencyKeys,
                writeConcurrency: writeConcurrency,
                transport: context.limits.makeTransport())
        }
    }
}
