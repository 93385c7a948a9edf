import Foundation
import MailboatCore

/// Says what the reply from a route means.
///
/// It reports what the server said, and leaves it to the store to believe that. A success is only *answered*, and a 404
/// may be about the record or about the route, whatever its body looks like.
struct ReplyReader {
    /// The route's name in messages.
    let route: String
    var envelope = RESTEnvelope()
    /// Where this one route has its record, which then need not hold its id.
    var recordPath: String?
    /// Whether the reply to an action, or to a create whose id the server assigns, is no answer without the record.
    /// Nothing else could show that such a write was applied.
    var requiresRecord = true
    var readsVersions = true

    private var steps: [String] { (recordPath ?? envelope.record).steps }

    /// `returned` is the collection of the record in an action's reply.
    func outcome(
        of mutation: OutgoingMutation, in response: TransportResponse, returned: (name: String, idKey: String)? = nil
    ) throws(BackendError) -> PushOutcome {
        let isAction = mutation.operation == .action
        func record(at path: [String]) -> ServerRecord? {
            guard let (name, idKey) = isAction ? returned : (mutation.collection, mutation.idKey) else { return nil }
            return self.record(at: path, in: response, collection: name, idKey: idKey, id: mutation.id)
        }
        switch response.status {
        case 204:
            return .answered(version: version(in: response), summary: response.summary)
        case 200...299:
            return try outcome(of: mutation, inSuccess: response, record: record(at: steps))
        case envelope.conflictStatus where !isAction:
            return .conflict(record(at: envelope.conflict?.steps ?? steps))
        case 404, 410:
            if mutation.operation == .update || mutation.operation == .delete {
                return .notFound(missingRoute(response, of: mutation.operation))
            }
            return .rejected(
                isAction && (response.status == 410 || !response.isHTML) ? response.refusal : missingRoute(response))
        default:
            return .rejected(response.refusal)
        }
    }

    /// Nil if the server did not give the record: it may not have it, or not for this user, or not by this route.
    func record(_ id: JSONValue, in response: TransportResponse, for request: ReadRequest) throws(BackendError)
        -> ServerRecord?
    {
        if response.isNotFound || response.status == 403 || response.status == 405 { return nil }
        guard response.isSuccess else { throw response.refusal(toRead: request.collection) }
        if let record = record(at: steps, in: response, collection: request.collection, idKey: request.idKey, id: id) {
            return record
        }
        if recordPath?.isEmpty == false, response.value(at: steps) == .null || response.json == [:] { return nil }
        throw response.unrecognised(as: "the record that was asked for")
    }

    func requirePage(in response: TransportResponse, for request: PullRequest) throws(BackendError) {
        if request.place != nil && response.isNotFound || request.cursor != nil && response.status == 410 {
            throw .cursorExpired
        }
        if response.isNotFound { throw .tryLater(missingRoute(response)) }
        guard response.isSuccess else { throw response.refusal(toRead: request.collection) }
    }

    private func outcome(of mutation: OutgoingMutation, inSuccess response: TransportResponse, record: ServerRecord?)
        throws(BackendError) -> PushOutcome
    {
        if envelope.error.flatMap({ response.value(at: $0.steps) })?.isComplaint == true {
            return .rejected(response.refusal)
        }
        // A record may have a field such as `error` of its own, so only what is around it is looked at.
        if envelope.error == nil, record == nil || !steps.isEmpty,
            let refusal = refusal(in: response, isAroundRecord: record != nil)
        {
            return .rejected(refusal)
        }
        if let record { return .answered([record], summary: "HTTP \(response.status), with the record") }
        if isRenamed(mutation, in: response) { return .createdUnderAnotherID(in: mutation.collection) }
        if mutation.operation != .action || requiresRecord, response.elements(at: steps)?.isEmpty == true {
            return .unconfirmed
        }

        let canBeChecked = !mutation.id.isNull
        let isText = response.headers["Content-Type"]?.lowercased().hasPrefix("text/plain") == true
        let isFromAPI = response.body.isEmpty ? !response.isHTML : response.isJSON || (isText && canBeChecked)
        guard isFromAPI, canBeChecked || !requiresRecord else {
            throw response.unrecognised(as: requiresRecord ? "the record that was written" : "JSON")
        }
        // With a body, an ETag is that of whatever the body holds, and not the record's.
        return .answered(version: response.body.isEmpty ? version(in: response) : nil, summary: response.summary)
    }

    private func refusal(in response: TransportResponse, isAroundRecord: Bool) -> String? {
        let places = isAroundRecord || steps.isEmpty ? [[]] : [[], steps]
        return places.compactMap(response.value(at:)).first(where: \.saysNo)?.refusal
    }

    private func record(
        at path: [String], in response: TransportResponse, collection: String, idKey: String, id: JSONValue
    ) -> ServerRecord? {
        let field = envelope.version.flatMap { response.value(at: path + $0.steps)?.entityTag }
        let version = field ?? version(in: response)
        if let record = response.record(at: path, in: collection, idKey: idKey, expecting: id, version: version) {
            return record
        }
        guard recordPath?.isEmpty == false, !id.isNull, let fields = response.value(at: path)?.objectValue,
            fields[idKey] == nil
        else { return nil }
        return ServerRecord(collection: collection, id: id, fields: fields, version: version)
    }

    /// Whether the reply to a create holds the record, though not under the id that was sent.
    private func isRenamed(_ mutation: OutgoingMutation, in response: TransportResponse) -> Bool {
        guard mutation.operation == .create, let fields = response.value(at: steps)?.objectValue,
            fields[mutation.idKey]?.idText != nil
        else { return false }
        // Where any JSON confirms a write, an id alone may be a receipt's.
        return requiresRecord || mutation.changes.contains { $0.key != mutation.idKey && fields[$0.key] != nil }
    }

    private func version(in response: TransportResponse) -> String? {
        readsVersions && envelope.version == nil ? response.headers.strongETag : nil
    }

    private func missingRoute(_ response: TransportResponse, of operation: PushOperation? = nil) -> String {
        let purpose = operation.map { " to \($0) a record" } ?? ""
        return
            "The server has no route \(route)\(purpose) (HTTP \(response.status)). Check the base URL, the preset or routes, and the collection's name."
    }
}
