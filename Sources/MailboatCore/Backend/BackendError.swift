import Foundation

/// A request that got no definite answer. Reasons are shown and stored, so keep tokens and record contents out of them.
public struct BackendError: Error, Hashable, Sendable {
    package enum Kind: Hashable, Sendable {
        case unreachable, noAnswer, needsSignIn, throttled, tryLater, tooLarge, cursorExpired
    }

    package let kind: Kind
    /// What went wrong.
    public let reason: String
    package var retryAfter: Duration?
    /// Asking for less at once may help.
    package var isReplyTooLarge = false

    /// The kind of failure, as ``OfflineStore/sync()`` would report it. Match on it when a remote query throws one.
    public var code: MailboatError.Code { MailboatError(wrapping: self).code }

    /// The request provably never left this device. If any of it may have, use ``noAnswer(_:)``.
    public static func unreachable(_ reason: String) -> BackendError {
        BackendError(kind: .unreachable, reason: reason)
    }

    /// The request may have been applied: it timed out, the connection broke, or something else answered in the
    /// server's place, such as a captive portal.
    public static func noAnswer(_ reason: String) -> BackendError {
        BackendError(kind: .noAnswer, reason: reason)
    }

    /// The server did nothing, because the user is not signed in.
    public static let needsSignIn = BackendError(kind: .needsSignIn, reason: "The server wants the user to sign in.")

    /// The server did nothing, because it is getting too many requests. None is made before `retryAfter` has passed.
    public static func throttled(retryAfter: Duration?) -> BackendError {
        BackendError(kind: .throttled, reason: "The server is getting too many requests.", retryAfter: retryAfter)
    }

    /// The server failed, perhaps after applying the request. This counts as one of a write's attempts.
    public static func tryLater(_ reason: String, retryAfter: Duration? = nil) -> BackendError {
        BackendError(kind: .tryLater, reason: reason, retryAfter: retryAfter)
    }

    /// The server did nothing, because the request is too large. The batch is split, and a write that is too large
    /// alone is rejected.
    public static let tooLarge = BackendError(kind: .tooLarge, reason: "The write is larger than the server takes.")

    /// The server no longer knows a pull's cursor or page, so the scope must be listed afresh.
    public static let cursorExpired = BackendError(
        kind: .cursorExpired, reason: "The server no longer knows the cursor.")
}

extension BackendError: LocalizedError, CustomStringConvertible {
    /// The reason.
    public var errorDescription: String? { reason }
    /// The reason.
    public var description: String { reason }
}

extension BackendError {
    init(wrapping error: any Error) {
        switch error {
        case let error as BackendError: self = error
        case let error as MailboatError: self = .tryLater(error.message)
        case let error as DecodingError:
            self = .tryLater("The reply did not decode: \(RecordCoding.reason(for: error))")
        default: self = .noAnswer(error.localizedDescription)
        }
    }

    var provesNothingHappened: Bool { kind == .unreachable || kind == .needsSignIn || kind == .throttled }
}

extension MailboatError {
    package init(wrapping error: any Error) {
        switch error {
        case let error as MailboatError: self = error
        case let error as BackendError:
            switch error.kind {
            case .unreachable, .noAnswer: self.init(.offline, error.reason)
            case .needsSignIn: self.init(.needsSignIn, error.reason)
            case .throttled, .tryLater, .tooLarge, .cursorExpired: self.init(.serverUnavailable, error.reason)
            }
        default: self.init(.storageUnavailable, error.localizedDescription)
        }
    }
}
