import MailboatCore

/// How a list goes on to its next page. A short page is never taken for the last.
public struct RESTPaging: Sendable {
    enum Style: Sendable {
        case unnamed
        case singlePage
        case linkHeader(relation: String)
        case linkInHeader(String)
        case linkInBody(String)
        case token(parameter: String, path: String, hasMore: String?)
        /// A GraphQL list's cursors, of which there may be one for each item.
        case cursors(variable: String, path: String, hasMore: String?)
        case keyset([String: String])
        case offset(String, total: String?)
        case number(String, first: Int, hasMore: String?, total: String?)
    }

    let style: Style
    /// The relation of a feed's link toward newer records.
    var newer: String?
    /// Whether a list may have no pages after all, since its framework leaves that to each endpoint.
    var mayBeIgnored = false

    /// Follows a next link in the `Link` header or beside the list. Any other sign of more rows fails the list by name, and
    /// a list of a round size is suspected of being cut short.
    public static let automatic = RESTPaging(style: .unnamed)

    /// Says that the list has no pages, whatever its size and whatever is beside it.
    public static let singlePage = RESTPaging(style: .singlePage)

    /// Follows the `Link` header that has a relation.
    public static func linkHeader(_ relation: String = "next") -> RESTPaging {
        RESTPaging(style: .linkHeader(relation: relation.lowercased()))
    }

    /// Follows a feed's `Link` headers both ways. `newer` must lead to the records just after the page, not the newest.
    public static func linkHeader(newer: String, older: String) -> RESTPaging {
        RESTPaging(style: linkHeader(older).style, newer: newer.lowercased())
    }

    /// Follows the URL in a header.
    public static func link(header: String) -> RESTPaging {
        RESTPaging(style: .linkInHeader(header))
    }

    /// Follows the URL at a dotted path in the body.
    public static func link(at path: String) -> RESTPaging {
        RESTPaging(style: .linkInBody(path))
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
    ///
    /// `total` is the header or the dotted path that counts the whole list, which saves asking past its end.
    public static func offset(_ parameter: String, total: String? = nil) -> RESTPaging {
        RESTPaging(style: .offset(parameter, total: total))
    }

    /// Sends each page's number, the first one's too.
    ///
    /// The list ends at an empty page, at its total, at a null `next`, or at a 400 or 404 just past its last page.
    ///
    /// - Parameters:
    ///   - parameter: The query item.
    ///   - first: The first page's number.
    ///   - hasMore: The dotted path of a flag, or of a link that is null on the last page.
    ///   - total: The header or the dotted path that counts the whole list. The usual headers need no mention.
    public static func number(_ parameter: String, first: Int = 1, hasMore: String? = nil, total: String? = nil)
        -> RESTPaging
    {
        RESTPaging(style: .number(parameter, first: first, hasMore: hasMore, total: total))
    }
}
