import MailboatCore

/// How one thing is asked of a REST API: a list, a record, a write, an action or an upload.
///
///     let backend = RESTBackend(baseURL: api, routes: [
///         .list(Note.self, "notes", items: "results", paging: .link(at: "next")),
///         .read(Note.self, "notes/{id}"),
///         .save(Note.self) { .put("notes/{id}", body: ["note": .object($0.changes)]) },
///         .action(Follow.self) { .post("people/\($0.person)/follow") },
///     ])
///
/// In a path, `{id}` is the record's id, and any other `{name}` is a written record's field or a scope's parameter.
/// `at` is the dotted path of the record in the reply, where that differs from the backend's ``RESTEnvelope``.
public struct RESTRoute: Sendable {
    let install: @Sendable (inout RESTRoutes) -> Void
}

/// A backend's routes, ready to be looked up.
struct RESTRoutes: Sendable {
    typealias List = @Sendable (PullRequest, RESTEnvelope, BaseURL) throws -> RESTStep<PullPage>
    typealias Read = @Sendable (JSONValue, ReadRequest, RESTEnvelope) throws -> RESTStep<ServerRecord?>

    struct Write: Sendable {
        let traits: PushTraits
        /// Whether its request is known to be made of the changes alone. A closure may send the whole record.
        var sendsOnlyChanges = false
        let step: @Sendable (OutgoingMutation, RESTEnvelope) throws -> RESTStep<PushOutcome>
    }

    var table = RouteTable<List, Read, Write>()
    /// By the collection or action that holds the file. The one under nil takes the rest.
    var uploads: [String?: UploadRoute] = [:]
}

/// A request, and how to read its reply.
struct RESTStep<Answer> {
    let call: HTTPCall
    let read: (TransportResponse) throws -> Answer
}

extension HTTPCall {
    /// Adds a write's key and version, unless the call has its own.
    mutating func identify(_ mutation: OutgoingMutation, checkingVersion: Bool) {
        headers["Idempotency-Key"] = headers["Idempotency-Key"] ?? mutation.key
        guard checkingVersion, mutation.operation != .create else { return }
        headers["If-Match"] = headers["If-Match"] ?? mutation.version
    }
}
