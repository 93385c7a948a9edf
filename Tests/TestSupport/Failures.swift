import MailboatCore
import Testing

/// The error that `body` throws, or nil if it returns. An error of another type gets the code `unexpected`.
package func failure(of body: () async throws -> some Any) async
    -> MailboatError?
{
    do {
        _ = try await body()
        return nil
    } catch {
        // A wait in vain must not pass for the failure that a test hoped for.
        if let wait = error as? WaitInVain { Issue.record(wait, sourceLocation: wait.sourceLocation) }
        return error as? MailboatError ?? MailboatError(.init("unexpected"), "\(error)")
    }
}

/// The `BackendError` that `body` throws, or nil if it returns. Backends may throw nothing else, so any other error is
/// thrown on.
package func backendFailure(of body: () async throws -> some Any) async throws -> BackendError? {
    do {
        _ = try await body()
        return nil
    } catch let error as BackendError {
        return error
    }
}
