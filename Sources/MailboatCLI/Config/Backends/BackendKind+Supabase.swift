import MailboatHTTP
import MailboatSupabase

extension BackendKind {
    static let supabase = BackendKind(name: "supabase", keys: webKeys + ["apiKey", "writeConcurrency"]) { section, _ in
        let url = try section.webAddress("url")
        guard let apiKey = try section.string("apiKey") else { throw section.missing("apiKey") }
        let writeConcurrency = try section.count("writeConcurrency") ?? 1
        return BackendConfig { context in
            // The anonymous role can do nothing, so without a token the user is signed out.
            SupabaseBackend(
                url: url, apiKey: apiKey, credentials: context.credentials() ?? .bearer(token: { nil }),
                writeConcurrency: writeConcurrency, transport: context.limits.makeTransport())
        }
    }
}
