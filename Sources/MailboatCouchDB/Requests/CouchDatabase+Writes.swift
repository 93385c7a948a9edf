import MailboatCore
import MailboatHTTP

/// What became of one document in `_bulk_docs`.
enum WriteResult {
    /// A majority of the copies has it.
    case stored(RevisionID)
    /// At least one copy has it. A 202 does not say which of its documents fell short, so it puts all in this state.
    case storedSomewhere(RevisionID)
    case notStored(PushOutcome)
}

extension CouchDatabase {
    /// A result for each document. One that fails the whole request is found by halving, so that the others get through.
    func write(_ documents: [JSONObject]) async -> [WriteResult] {
        guard !documents.isEmpty else { return [] }
        let refusal: PushOutcome
        do {
            let body: JSONValue = ["docs": .array(documents.map(JSONValue.object))]
            let response = try await client.send(HTTPCall("POST", .path(["_bulk_docs"]), json: body).gzipped())
            if response.isSuccess { return try Self.results(in: response, for: documents) }
            refusal = try await self.refusal(in: response)
        } catch let error as BackendError where error.kind == .tooLarge {
            refusal = .rejected("The record is larger than CouchDB takes: see its 'max_document_size'.")
        } catch {
            let failure = error as? BackendError ?? .noAnswer(error.localizedDescription)
            return documents.map { _ in .notStored(.failed(failure)) }
        }
        guard documents.count > 1 else { return [.notStored(refusal)] }
        let half = documents.count / 2
        return await write(Array(documents[..<half])) + write(Array(documents[half...]))
    }

    /// The outcome of the document that is at fault. Throws if none is.
    private func refusal(in response: TransportResponse) async throws -> PushOutcome {
        // An attachment that the edit named has gone, so the document has changed.
        if response.value(at: ["error"]) == "missing_stub" { return .conflict() }
        guard response.status == 400 else { throw Self.failure(response) }
        // A malformed token or database name gets 400 too.
        _ = try await info()
        return .rejected("CouchDB cannot store the record: \(Self.reason(in: response))")
    }

    private static func results(in response: TransportResponse, for documents: [JSONObject]) throws -> [WriteResult] {
        guard let results = response.value(at: [])?.arrayValue,
            results.map({ $0["id"] }) == documents.map({ $0["_id"] })
        else { throw response.unrecognised(as: "a result for each document") }
        return results.map { result in
            if result["error"] == nil, let revision = RevisionID(result["rev"]) {
                return response.status == 202 ? .storedSomewhere(revision) : .stored(revision)
            }
            let reason = reason(result["reason"] ?? .null)
            return switch result["error"]?.stringValue {
            case "conflict": .notStored(.conflict())
            case "forbidden", "unauthorized": .notStored(.rejected(reason))
            default: .notStored(.failed(.tryLater("CouchDB failed to store the record: \(reason)")))
            }
        }
    }
}
