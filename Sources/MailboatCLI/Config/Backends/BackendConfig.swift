import Foundation
import MailboatCore
import MailboatHTTP

/// A server that a config file describes.
struct BackendConfig: Sendable {
    /// Keys whose values replace the file's in the store's copy.
    var resolvedPaths: JSONObject = [:]
    let connect: @Sendable (BackendContext) throws -> any SyncBackend
}

/// What a backend is made with, apart from its own keys.
struct BackendContext {
    let storeFolder: URL
    let config: Config

    var limits: Limits { config.limits }

    /// Read for each run, and never stored.
    var credentials: HTTPCredentials? {
        let token = ProcessInfo.processInfo.environment["MAILBOAT_TOKEN", default: ""]
        guard !token.isEmpty else { return nil }
        let credentials = HTTPCredentials.bearer(token: { token })
        return config.allowsCleartext ? credentials.allowingCleartext() : credentials
    }
}
