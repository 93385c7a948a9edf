import Foundation
import MailboatCore
import MailboatHTTP

/// Which revisions of one document to fetch.
struct RevisionRequest {
    let document: DocumentID
    /// Nil stands for every leaf.
    fileprivate let revisions: [RevisionID?]
    fileprivate let wantsLatest: Bool

    static func leaves(of document: DocumentID, descendingFrom known: [RevisionID] = []) -> RevisionRequest {
        RevisionRequest(document: document, revisions: known.isEmpty ? [nil] : known, wantsLatest: !known.isEmpty)
    }

    static func exactly(_ revision: RevisionID?, of document: DocumentID) -> RevisionRequest {
        RevisionRequest(document: document, revisions: revision == nil ? [] : [revision], wantsLatest: false)
    }
}

extension CouchDatabase {
    /// What each request finds, through `_bulk_get`. The requests must all be of one kind.
    ///
    /// A majority of the copies is asked, unless `askingCopies` says how many. Those that are down are not waited for.
    func revisions(
        _ requests: [RevisionRequest], withHistory: Bool = false, withAttachments: Bool = false,
        askingCopies copies: Int? = nil
    ) async throws -> [[Revision]] {
        let items: [JSONValue] = requests.flatMap { request in
            request.revisions.map { revision in
                var item: JSONObject = ["id": .string(request.document.text)]
                item["rev"] = revision?.json
                return .object(item)
            }
        }
        guard !items.isEmpty else { return requests.map { _ in [] } }
        let flags = [
            ("latest", requests.contains(where: \.wantsLatest)), ("revs", withHistory),
            ("attachments", withAttachments),
        ]
        var query = flags.filter(\.1).map { URLQueryItem(name: $0.0, value: "true") }
        if let copies { query.append(URLQueryItem(name: "r", value: String(copies))) }
        let response = try await send(
            HTTPCall("POST", .path(["_bulk_get"], query: query), json: ["docs": .array(items)]).gzipped())
        guard var results = response.elements(at: ["results"])?[...], results.count == items.count else {
            throw response.unrecognised(as: "a list of documents")
        }
        return try requests.map { request in
            defer { results = results.dropFirst(request.revisions.count) }
            var seen = Set<RevisionID>()
            return try results.prefix(request.revisions.count)
                .flatMap { try Self.revisions(in: $0, of: request.document) }.filter { seen.insert($0.id).inserted }
        }
    }

    /// The same, in as many replies as the transport's limit makes necessary.
    func revisionsInParts(_ requests: [RevisionRequest], withHistory: Bool = false, askingCopies copies: Int? = nil)
        async throws -> [[Revision]]
    {
        do {
            return try await revisions(requests, withHistory: withHistory, askingCopies: copies)
        } catch let error as BackendError where error.isReplyTooLarge && requests.count > 1 {
            let half = requests.count / 2
            return try await revisionsInParts(Array(requests[..<half]), withHistory: withHistory, askingCopies: copies)
                + revisionsInParts(Array(requests[half...]), withHistory: withHistory, askingCopies: copies)
        }
    }

    /// One revision with its history, or nil if its body is gone.
    func revision(_ id: RevisionID, of document: DocumentID) async throws -> Revision? {
        try await revisions([.exactly(id, of: document)], withHistory: true).joined().first { $0.body != nil }
    }

    private static func revisions(in result: ArraySlice<UInt8>, of document: DocumentID) throws -> [Revision] {
        let unexpected = BackendError.noAnswer("CouchDB's reply does not hold the documents that were asked for.")
        guard let entries = try JSONScanner.elements(at: ["docs"], in: Array(result), maxDepth: .max) else {
            throw unexpected
        }
        return try entries.compactMap { bytes in
            let entry: JSONValue
            do {
                entry = try JSONValue(parsing: bytes, maxDepth: .max)
            } catch {
                // The text was valid, so it is only too deep, and must not fail the others.
                let found = try JSONScanner.values(at: [["ok", "_rev"]], in: Array(bytes), maxDepth: .max)
                guard let id = RevisionID(found[0]) else { throw unexpected }
                return Revision(document: document, id: id, body: nil)
            }
            if let failure = entry["error"] {
                if failure["error"] == "not_found" { return nil }
                throw BackendError.tryLater("CouchDB could not read a document: \(reason(failure["error"] ?? .null))")
            }
            guard let body = entry["ok"]?.objectValue, body["_id"] == .string(document.text),
                let id = RevisionID(body["_rev"])
            else { throw unexpected }
            return Revision(document: document, id: id, body: body)
        }
    }
}
