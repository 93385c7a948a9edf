import MailboatCore

extension RESTPreset {
    /// The server chooses a page's size, and there is no cursor to resume from.
    func step(listing request: PullRequest, base: BaseURL) -> RESTStep<PullPage> {
        var call = call(listing: request)
        call.headers["If-None-Match"] = request.tag
        return RESTStep(call: call) { response in
            if response.status == 304 { return .unchanged(in: response) }
            try reader(for: request.collection).requirePage(in: response, for: request)
            guard let found = readPage(response) else {
                throw response.unrecognised(as: "a list of '\(request.collection)'")
            }
            var signs = PagingSigns(ending: .stated, link: found.link == "" ? nil : found.link)
            if found.link == nil {
                signs = try PagingSigns(in: response, itemsAt: [], count: found.items.count, for: request)
            }
            let records = found.items.map { ServerRecord(collection: request.collection, json: $0) }
            var page = try request.answer(
                records, following: signs.link.map { try base.resolve($0, from: call.target) })
            page.ending = signs.ending
            page.tag = response.headers["ETag"]
            return page
        }
    }

    func step(reading id: JSONValue, for request: ReadRequest) throws -> RESTStep<ServerRecord?> {
        try RESTStep(call: call(reading: id, in: request.collection)) {
            try reader(for: request.collection).record(id, in: $0, for: request)
        }
    }

    func step(for mutation: OutgoingMutation) throws -> RESTStep<PushOutcome> {
        try RESTStep(call: call(for: mutation)) { try reader(for: mutation.collection).outcome(of: mutation, in: $0) }
    }

    private func reader(for collection: String) -> ReplyReader {
        ReplyReader(
            route: "'\(collection)\(trailingSlash ? "/" : "")'", readsVersions: checksVersions)
    }

    private func call(listing request: PullRequest) -> HTTPCall {
        if let page = request.place { return HTTPCall("GET", .link(page)) }
        let query = request.parameters.queryItems
        return HTTPCall("GET", .path([request.collection], trailingSlash: trailingSlash, query: query))
    }

    private func call(reading id: JSONValue, in collection: String) throws(MailboatError) -> HTTPCall {
        try HTTPCall("GET", target(of: id, in: collection))
    }

    /// Throws for a write that this API has no request for.
    private func call(for mutation: OutgoingMutation) throws(MailboatError) -> HTTPCall {
        var call: HTTPCall
        switch mutation.operation {
        case .create:
            // A record that no URL can name could be made, but never read, changed or deleted.
            if !mutation.id.isNull { _ = try target(of: mutation.id, in: mutation.collection) }
            let fields = mutation.newRecord
            call = HTTPCall("POST", .path([mutation.collection], trailingSlash: trailingSlash), json: .object(fields))
        case .update:
            call = try HTTPCall(
                "PATCH", target(of: mutation.id, in: mutation.collection), json: .object(mutation.changes))
        case .delete:
            call = try HTTPCall("DELETE", target(of: mutation.id, in: mutation.collection))
        default:
            throw mutation.missingRoute
        }
        call.identify(mutation, checkingVersion: checksVersions)
        return call
    }

    private func target(of id: JSONValue, in collection: String) throws(MailboatError) -> HTTPCall.Target {
        guard let text = id.idText, BaseURL.isSegment(text) else {
            throw MailboatError(
                .invalidRecord, "An id in '\(collection)' must be an integer, or a string other than '', '.' and '..'.")
        }
        return .path([collection, text], trailingSlash: trailingSlash)
    }
}
