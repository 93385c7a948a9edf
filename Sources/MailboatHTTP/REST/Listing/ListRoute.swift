import Foundation
import MailboatCore

/// A list that the app has described: makes each page's request, and reads its reply.
struct ListRoute: Sendable {
    let path: RESTPath
    let query: JSONObject
    let items: String?
    let limit: String?
    let paging: RESTPaging
    let changes: RESTChanges?

    func step(for request: PullRequest, envelope: RESTEnvelope, base: BaseURL) throws -> RESTStep<PullPage> {
        if request.isFeed { return try feedStep(for: request, envelope: envelope, base: base) }
        guard request.cursor == nil || changes != nil else { throw BackendError.cursorExpired }
        let run = try request.page.map(ListRun.init(text:))
        let since = try request.cursor.map(ChangePlace.init(text:))
        var call = try call(for: request, at: run?.place, since: run?.lookBack ?? since?.query)
        call.headers["If-None-Match"] = (run == nil ? since?.etag : nil) ?? request.tag
        return RESTStep(call: call) { response in
            let now = response.headers.serverDate.timeIntervalSince1970
            if run == nil, let since, let age = changes?.relistAfter, abs(now - since.listedAt) >= age / .seconds(1) {
                throw BackendError.cursorExpired
            }
            if response.status == 304 {
                return since == nil ? .unchanged(in: response) : PullPage(records: [], cursor: request.cursor)
            }
            let items = try items(in: response, for: request, envelope: envelope)
            // The reply is the list as it is now, and only a listing removes what that lacks.
            if since != nil, !givesChanges { throw BackendError.cursorExpired }

            var run = run ?? firstRun(since: since, now: now)
            var page = page(of: items, in: response, for: request, envelope: envelope)
            let next = try place(
                after: items, at: run.place, in: response, for: request, envelope: envelope, from: call, base: base)
            page.ending = next.ending
            page.repeatsChanges = run.lookBack != nil
            page.tag = givesChanges ? nil : response.headers["ETag"]
            // An unchanged list says nothing of the keys that its rows lack, which only its daily listing has read again.
            page.needsRelisting = changes != nil && !givesChanges
            let isPartOfList = next.place != nil && !givesChanges
            run.resume = isPartOfList ? nil : changes?.place(after: items, in: response, run: run, paging: paging)
            run.place = next.place
            if next.place != nil {
                page.next = try run.text
            } else if since != nil, run.lookBack == nil, let query = run.resume?.beginLookingBack(now: now) {
                run.lookBack = query
                page.next = try run.text
            } else {
                page.cursor = try run.resume?.text
            }
            return page
        }
    }

    private var givesChanges: Bool { changes?.parameter != nil }

    private func firstRun(since: ChangePlace?, now: Double) -> ListRun {
        // A page's tag is kept under the text that asks for it, which must therefore be the same in every listing.
        guard givesChanges else { return ListRun(began: 0, listedAt: 0) }
        return ListRun(
            began: now, listedAt: since?.listedAt ?? now, resume: changes?.goesByTimestamps == true ? since : nil)
    }

    /// A feed's cursors are places in its list, toward either end.
    private func feedStep(for request: PullRequest, envelope: RESTEnvelope, base: BaseURL) throws -> RESTStep<PullPage>
    {
        let place = try (request.older ?? request.page ?? request.cursor).map(FeedPlace.init(text:))?.place
        let call = try call(for: request, at: place, since: nil)
        return RESTStep(call: call) { response in
            let items = try items(in: response, for: request, envelope: envelope)
            var page = page(of: items, in: response, for: request, envelope: envelope)
            let older = try self.place(
                after: items, at: place, in: response, for: request, envelope: envelope, from: call, base: base
            ).place
            page.older = try older.map { try FeedPlace(place: $0).text }
            if request.older == nil, !items.isEmpty, let link = paging.newer.flatMap(response.headers.link) {
                page.cursor = try FeedPlace(place: PagePlace(link: base.resolve(link, from: call.target))).text
                page.next = request.cursor == nil ? nil : page.cursor
            }
            return page
        }
    }

    private func call(for request: PullRequest, at place: PagePlace?, since: JSONObject?) throws -> HTTPCall {
        if let link = place?.link { return HTTPCall("GET", .link(link)) }
        let sendsFilters = since == nil || changes?.sendsFilters == true
        let placeholders = path.placeholders
        var query = query.merging(
            request.parameters.filtered { name, _ in sendsFilters && !placeholders.contains(name) })
        // Pages may overlap by a record.
        if let limit { query[limit] = .integer(Int64(max(request.limit, 2))) }
        query = query.merging(since ?? [:]).merging(place?.query ?? [:])
        return try HTTPCall("GET", path.target(filledFrom: request.parameters, query: query))
    }

    private func items(in response: TransportResponse, for request: PullRequest, envelope: RESTEnvelope) throws
        -> [ReplyItem]
    {
        try ReplyReader(route: path.template).requirePage(in: response, for: request)
        guard let items = response.items(at: items ?? envelope.items) else {
            throw response.unrecognised(as: "a list of '\(request.collection)'")
        }
        return items
    }

    /// The place after a page, or else how it shows that it is the last.
    private func place(
        after items: [ReplyItem], at place: PagePlace?, in response: TransportResponse, for request: PullRequest,
        envelope: RESTEnvelope, from call: HTTPCall, base: BaseURL
    ) throws -> (place: PagePlace?, ending: PullPage.Ending) {
        var next = try paging.place(after: items, at: place, in: response, for: request)
        var ending = paging.ending
        if case .unnamed = paging.style {
            let signs = try PagingSigns(
                in: response, itemsAt: (self.items ?? envelope.items).steps, count: items.count, for: request,
                ignoring: changes?.cursor.bodyPath)
            next = signs.link.map { PagePlace(link: $0) }
            ending = signs.ending
        }
        if let link = next?.link { next?.link = try base.resolve(link, from: call.target) }
        return (next, ending)
    }

    private func page(
        of items: [ReplyItem], in response: TransportResponse, for request: PullRequest, envelope: RESTEnvelope
    ) -> PullPage {
        var page = PullPage(records: [], deleted: changes?.deletedIDs(in: response) ?? [])
        for item in items {
            let id = changes?.deleted == nil ? nil : item[request.idKey]
            if let id, changes?.isTombstone(item) == true {
                page.deleted.append(id)
                continue
            }

            let version = envelope.version.flatMap { item[$0]?.entityTag }
            page.records.append(ServerRecord(collection: request.collection, json: item.json, version: version))
        }
        return page
    }
}

private struct FeedPlace: Bookmark {
    let place: PagePlace
}
