import Foundation
import MailboatCore
import MailboatHTTP

/// A server that a config file describes.
struct BackendConfig: Sendable {
    /// Keys whose values replace the file's in the store's copy.
    var resolvedPaths: JSONObject = [:]
    /// The collections that it describes, and the scopes that they are pulled by.
    var resources: [String] = []
    var scopes: [ScopeName] = []
    let connect: @Sendable (BackendContext) throws -> any SyncBackend
}

/// What a backend is made with, apart from its own keys.
struct BackendContext {
    let storeFolder: URL
    let config: Config

    var limits: Limits { config.limits }

    /// The token is read for each run, and never stored.
    func credentials(in header: TokenHeader? = nil) -> HTTPCredentials? {
        let token = ProcessInfo.processInfo.environment["MAILBOAT_TOKEN", default: ""]
        guard !token.isEmpty else { return nil }
        var credentials = HTTPCredentials.bearer(token: { token })
        if let header {
            credentials = .headers {
                [header.name: header.value(for: token.trimmingCharacters(in: .whitespacesAndNewlines))]
            }
        }
        return config.allowsCleartext ? credentials.allowingCleartext() : credentials
    }
}
