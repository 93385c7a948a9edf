import MailboatCore

/// A list route: makes each page's variables, and reads its reply.
struct GraphQLList: Sendable {
    private struct Place: Bookmark {
        /// A page's number, or a cursor.
        let value: JSONValue
        /// The id of the last record before it.
        let lastID: JSONValue?
        /// Whether the page must start with that record.
        var overlaps = false
    }

    let document: GraphQLDocument
    let items: String
    let page: String?
    let cursor: String?
    let next: String?
    let hasMore: String?
    /// Whether the app says that the list has no pages.
    let isSinglePage: Bool

    func variables(for request: PullRequest) throws -> JSONObject {
        guard (cursor == nil) == (next == nil), page == nil || cursor == nil, hasMore == nil || page ?? cursor != nil,
            [page, cursor].allSatisfy({ $0.map(document.variables.contains) != false })
        else {
            throw MailboatError(
                .invalidConfiguration,
                "A list is paged by 'page', or by 'cursor' and 'next', and its document must declare those variables.")
        }
        guard request.cursor == nil else { throw BackendError.cursorExpired }
        var variables = request.parameters.filtered { name, _ in document.variables.contains(name) }
        let place = try request.place.map(Place.init(text:))
        if let page { variables[page] = place?.value ?? 1 }
        if let cursor { variables[cursor] = place?.value }
        return variables
    }

    func page(in response: TransportResponse, for request: PullRequest, judge: GraphQLJudge) throws -> PullPage {
        let faults = (response.value(at: ["errors"])?.arrayValue ?? []).map(GraphQLFault.init)
        guard let found = response.items(at: "data.\(items)") else { throw failure(response, faults, request) }
        let place = try request.place.map(Place.init(text:))
        if let place, place.overlaps, let id = found.first.map({ $0[request.idKey] }) ?? .null, id != place.lastID {
            throw BackendError.cursorExpired
        }
        // A field that failed is null in the reply, and not on the server, so its record counts as a gap.
        var unplaced = faults.map { ["data"] + $0.path }
        var records = found.map { item in
            let count = unplaced.count
            unplaced.removeAll { $0.starts(with: item.path) }
            return ServerRecord(
                collection: request.collection, json: unplaced.count < count ? ReplyItem.gap : item.json,
                version: judge.version(judge.versionField.flatMap { item[$0] }))
        }
        // An error that is about no item may be why one is missing.
        if !unplaced.isEmpty { records.append(ServerRecord(collection: request.collection, json: ReplyItem.gap)) }
        let following = try self.place(after: found, at: place, in: response, for: request)
        var answer = try request.answer(records.map(\.asPartial), following: following?.text)
        if page == nil, cursor == nil, !isSinglePage {
            let signs = try PagingSigns(
                in: response, itemsAt: ["data"] + items.steps, count: found.count, for: request, followsLinks: false)
            answer.ending = signs.ending
        }
        return answer
    }

    private func place(
        after found: [ReplyItem], at place: Place?, in response: TransportResponse, for request: PullRequest
    )
        throws -> Place?
    {
        let more = try hasMore.map { path in
            guard let flag = response.value(at: ["data"] + path.steps)?.boolValue else { throw Self.lacking(path) }
            return flag
        }
        let hasNewItems = found.count > (place?.overlaps == true ? 1 : 0)
        // A server that filters after it has paged gives empty pages on the way, each with a new cursor.
        let cursors = next.map { response.json.values(at: "data.\($0)") } ?? []
        let hasNewCursor = cursors.contains { $0.isComplaint && $0 != place?.value }
        guard page ?? cursor != nil, more ?? (hasNewItems || (found.isEmpty && hasNewCursor)) else { return nil }
        let lastID = found.last?[request.idKey]
        guard let next else {
            guard lastID == nil || lastID != place?.lastID else {
                throw BackendError.repeatedPage("The server gave the same page again.")
            }
            return Place(value: .integer((place?.value.integerValue ?? 1) + 1), lastID: lastID)
        }

        if !request.isFeed, lastID != nil, cursors.count == found.count, let before = cursors.dropLast().last,
            !before.isNull
        {
            return Place(value: before, lastID: lastID, overlaps: true)
        }
        if let last = cursors.last, !last.isNull { return Place(value: last, lastID: lastID) }
        guard more == nil else { throw Self.lacking(next) }
        return nil
    }

    private func failure(_ response: TransportResponse, _ faults: [GraphQLFault], _ request: PullRequest)
        -> BackendError
    {
        guard let reply = GraphQLReply(response) else {
            return response.isSuccess
                ? response.unrecognised(as: "GraphQL")
                : response.refusal(toRead: request.collection)
        }
        if faults.isEmpty { return Self.lacking(items) }
        // A stored cursor that the server now fails on would fail for good.
        if request.page != nil, cursor != nil { return .cursorExpired }
        // A fault in the document is the developer's to see. A resolver's message may quote a record.
        return .tryLater(reply.isRefusedRequest ? reply.refusal : "The server reported an error in place of the list.")
    }

    private static func lacking(_ path: String) -> BackendError { .tryLater("The reply has nothing at '\(path)'.") }
}
