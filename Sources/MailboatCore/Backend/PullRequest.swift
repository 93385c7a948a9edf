/// A request for one page of a scope.
///
/// With no ``cursor`` it asks for a listing of everything in the scope; with one, for what has changed since.
///
/// A feed is paged from its newest end, with each page's records newest first. With neither ``cursor`` nor ``older`` it
/// asks for the newest page; with ``cursor``, for the page just after it in time; with ``older``, for an earlier page.
public struct PullRequest: Hashable, Sendable {
    /// The collection to fetch from.
    public var collection: String
    /// The field in which the collection's records hold their id.
    public var idKey: String
    /// The scope's name, or nil for the whole collection.
    public var scope: String?
    /// The scope's parameters.
    public var parameters: JSONObject
    /// A ``PullPage/cursor`` from an earlier pull, exactly as it was given.
    public var cursor: String?
    /// The ``PullPage/next`` of the page before, exactly as it was given, or nil for the first page.
    public var page: String?
    /// How many records the store would like in a page. A backend may return fewer or more.
    public var limit: Int
    /// Whether the scope is a feed.
    public var isFeed: Bool
    /// A feed's ``PullPage/older`` from an earlier page, exactly as it was given.
    public var older: String?
    /// The ``PullPage/tag`` that this page had when it was last listed.
    package var tag: String?
    /// The values of ``RouteNeeds/pathFields``, by way of the scope's parameters.
    package var pathValues: JSONObject = [:]
    /// The parameters that the store can itself hold against a record, for a backend that has ``RouteNeeds``.
    package var judgedParameters: [String] = []
    /// If set, the page is to be one of the search for this write's twin.
    package var twinOf: OutgoingMutation?

    /// Creates a request, to test a backend with.
    public init(
        collection: String, idKey: String = "id", scope: String? = nil, parameters: JSONObject = [:],
        cursor: String? = nil, page: String? = nil, limit: Int = 500, isFeed: Bool = false, older: String? = nil
    ) {
        self.collection = collection
        self.idKey = idKey
        self.scope = scope
        self.parameters = parameters
        self.cursor = cursor
        self.page = page
        self.limit = limit
        self.isFeed = isFeed
        self.older = older
    }
}
