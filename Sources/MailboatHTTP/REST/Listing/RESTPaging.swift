import MailboatCore

/// How a list goes on to its next page. A short page is never taken for the last.
public struct RESTPaging: Sendable {
    enum Style: Sendable {
        case unnamed
        case singlePage
        case link(isInBody: Bool, @Sendable (TransportResponse) -> String?)
        case token(parameter: String, path: String, hasMore: String?)
        case keyset([String: String])
        case offset(String)
        case number(String, hasMore: String?)
    }

    let style: Style
    /// The relation of a feed's link toward newer records.
    var newer: String?

    /// Follows a next link in the `Link` header or beside the list. Any other sign of more rows fails the list by name, and
    /// a list of a round size is suspected of being cut short.
    public static let automatic = RESTPaging(style: .unnamed)

    /// Says that the list has no pages, whatever its size and whatever is beside it.
    public static let singlePage = RESTPaging(style: .singlePage)

    /// Follows the `Link` header that has a relation.
    public static func linkHeader(_ relation: String = "next") -> RESTPaging {
        RESTPaging(style: .link(isInBody: false) { $0.headers.link(relation.lowercased()) })
    }

    /// Follows a feed's `Link` headers both ways. `newer` must lead to the records just after the page, not the newest.
    public static func linkHeader(newer: String, older: String) -> RESTPaging {
        RESTPaging(style: linkHeader(older).style, newer: newer.lowercased())
    }

    /// Follows the URL in a header.
    public static func link(header: String) -> RESTPaging {
        RESTPaging(style: .link(isInBody: false) { $0.headers[header] })
    }

    /// Follows the URL at a dotted path in the body.
    public static func link(at path: String) -> RESTPaging {
        RESTPaging(style: .link(isInBody: true) { $0.value(at: path.steps)?.stringValue })
    }

    /// Sends the value at a dotted path back as a query item, until there is none or the value at `hasMore` is false.
    public static func token(_ parameter: String, at path: String, hasMore: String? = nil) -> RESTPaging {
        RESTPaging(style: .token(parameter: parameter, path: path, hasMore: hasMore))
    }

    /// Sends fields of a page's last record as query items, until a page is empty.
    ///
    /// `["since": "updated_at", "after_id": "id"]` names each item and its field. They are what the list is sorted by.
    /// Without the id among them, pages overlap, so that records with equal values are missed only if they fill a page.
    public static func after(_ fields: [String: String]) -> RESTPaging { RESTPaging(style: .keyset(fields)) }

    /// Sends how many records to skip. Pages overlap by a record, and if the list has shifted it is begun again.
    public static func offset(_ parameter: String) -> RESTPaging { RESTPaging(style: .offset(parameter)) }

    /// Counts pages from one, until one is empty or the value at `hasMore` is false.
    public static func number(_ parameter: String, hasMore: String? = nil) -> RESTPaging {
        RESTPaging(style: .number(parameter, hasMore: hasMore))
    }
}

extension RESTPaging {
    /// How a last page shows that it is one.
    var ending: PullPage.Ending {
        if case .link(isInBody: false, _) = style { .noLink } else { .stated }
    }

    /// The query items that name a record's place, if the list is paged so and the record has the fields.
    func keyset(of item: ReplyItem) -> JSONObject? {
        guard case .keyset(let fields) = style else { return nil }
        let members = fields.sorted(by: <).compactMap { name, field in item[field].map { (name, $0) } }
        return members.count == fields.count ? JSONObject(members) : nil
    }

    /// The place after a page, or nil if it is the last. A link is as the server wrote it.
    func place(
        after items: [ReplyItem], at place: PagePlace?, in response: TransportResponse, for request: PullRequest
    ) throws -> PagePlace? {
        let lastID = items.last?[request.idKey]
        func hasEnded(_ hasMore: String?) throws -> Bool? {
            try hasMore.map { path in
                guard let flag = response.value(at: path.steps)?.boolValue else { throw Self.lacking("'\(path)'") }
                return !flag
            }
        }
        switch style {
        case .unnamed, .singlePage:
            return nil
        case .link(_, let find):
            return find(response).flatMap { $0.isEmpty ? nil : PagePlace(link: $0) }
        case .token(let parameter, let path, let hasMore):
            let token = response.value(at: path.steps) ?? .null
            let isMissing = token.isNull || token == ""
            if try hasEnded(hasMore) ?? isMissing { return nil }
            guard !isMissing else { throw Self.lacking("'\(path)'") }
            return PagePlace(query: [parameter: token])
        case .keyset(let fields):
            guard !items.isEmpty else { return nil }
            let places = items.reversed().lazy.compactMap(keyset)
            guard let last = places.first else { throw Self.lacking("the fields that it is paged by") }
            guard !fields.values.contains(request.idKey) else { return PagePlace(query: last) }
            // The next record may have the same values as the last, and going on behind those would skip it.
            return PagePlace(query: places.first { $0 != last } ?? last)
        case .offset(let parameter):
            // A feed shifts with every new record, and the store removes nothing that a feed's page lacks.
            if let place, !request.isFeed, items.first?[request.idKey] != place.lastID {
                throw BackendError.cursorExpired
            }
            guard items.count > (place == nil ? 0 : 1) else { return nil }
            let offset = (place?.query[parameter]?.integerValue ?? 0) + Int64(items.count) - 1
            return PagePlace(query: [parameter: .integer(offset)], lastID: lastID)
        case .number(let parameter, let hasMore):
            if try hasEnded(hasMore) ?? items.isEmpty { return nil }
            guard lastID == nil || lastID != place?.lastID else {
                throw BackendError.repeatedPage("The server gave the same page again. It may not know '\(parameter)'.")
            }
            let number = (place?.query[parameter]?.integerValue ?? 1) + 1
            return PagePlace(query: [parameter: .integer(number)], lastID: lastID)
        }
    }

    private static func lacking(_ what: String) -> BackendError {
        .tryLater("The page lacks \(what), so the list cannot go on.")
    }
}

/// How to ask for a page other than the first.
struct PagePlace: Codable {
    var link: String?
    var query = JSONObject()
    /// The id of the last record before it.
    var lastID: JSONValue?
}
