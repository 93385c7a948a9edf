import MailboatCore
import MailboatHTTP

/// The replies in which CouchDB asks for a sign-in without the status 401.
enum SignInRefusal {
    /// What the JWT handler says, with status 400, of a token that it cannot verify. The wording differs by version.
    private static let tokenReasonPrefixes = [
        "Malformed token", "Malformed authentication token", "Bad signature", "Bad HMAC", "Unknown kid",
        "Not an object",
    ]
    /// From 3.4, CouchDB answers 403 in place of 401 once a wrong password has been tried too often.
    private static let lockOutPrefix = "Account is temporarily locked"

    /// Recognises a token or a password that was refused.
    static func ofCredentials(in response: TransportResponse) -> BackendError? {
        guard [400, 403].contains(response.status), let reason = response.value(at: ["reason"])?.stringValue else {
            return nil
        }
        let isRefused = response.status == 400 ? isAboutToken(reason) : reason.hasPrefix(lockOutPrefix)
        return isRefused ? .needsSignIn : nil
    }

    /// Also recognises a reply to `_bulk_docs` in which a validation function said `unauthorized` of every document.
    /// The request is repeated after a refresh, so it must have stored nothing.
    static func ofCredentialsOrDocuments(in response: TransportResponse) -> BackendError? {
        guard response.isSuccess else { return ofCredentials(in: response) }
        let results = response.value(at: [])?.arrayValue ?? []
        return !results.isEmpty && results.allSatisfy { $0["error"] == "unauthorized" } ? .needsSignIn : nil
    }

    private static func isAboutToken(_ reason: String) -> Bool {
        if tokenReasonPrefixes.contains(where: reason.hasPrefix) { return true }
        // Such as "Missing exp claim" and "Invalid alg header parameter".
        return ["Missing ", "Invalid "].contains(where: reason.hasPrefix)
            && [" claim", " header parameter"].contains(where: reason.hasSuffix)
    }
}
