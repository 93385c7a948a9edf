/// One page to ask of a feed.
enum FeedStep: Sendable {
    case newest
    case newer(than: String?, page: String?)
    case older(FeedProgress.Mark)

    func request(of scope: Scope) -> PullRequest {
        var request = scope.request(limit: scope.progress.feed?.options.requestSize ?? 1)
        switch self {
        case .newest: request.cursor = nil
        case .newer(let cursor, let page): (request.cursor, request.page) = (cursor, page)
        case .older(let mark): (request.cursor, request.older) = (nil, mark.older)
        }
        return request
    }
}
