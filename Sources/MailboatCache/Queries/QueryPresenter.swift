import Foundation
import MailboatCore

/// Works out what one observer sees of an entry and its fetch.
struct QueryPresenter<Value: Codable & Sendable> {
    /// Equal for states that look the same, since neither a value nor an error need be `Equatable`.
    struct Digest: Equatable {
        var snapshot: QuerySnapshot?
        var status: QueryFetchStatus
        var failures: Int
        var error: Int?
        var isStale: Bool
        var hasData: Bool
    }

    let query: RemoteQuery<Value>
    let cache: QueryCache
    private(set) var digest: Digest?
    /// The uptime at which a fresh value turns stale.
    private(set) var staleAt: Duration?
    private var view: (value: Value?, isHit: Bool) = (nil, false)

    init(query: RemoteQuery<Value>, cache: QueryCache) {
        self.query = query
        self.cache = cache
    }

    mutating func state(
        _ read: Result<QuerySnapshot, any Error>, _ progress: QueryFetcher.Progress, expectsFetch: Bool
    ) -> QueryState<Value> {
        var state = QueryState<Value>(error: progress.error, fetchStatus: progress.status)
        var snapshot = digest?.snapshot ?? QuerySnapshot(empty: query.key)
        switch read {
        case .success(let found): snapshot = found
        case .failure(let error): state.error = error
        }
        if snapshot != digest?.snapshot { view = snapshot.view(Value.self) }
        let freshness = view.isHit ? snapshot.freshness(staleAfter: query.staleAfter, now: cache.database.now) : nil
        // Waking early only costs a look, and no clock is asked to sleep for centuries.
        staleAt = freshness.map { cache.database.clock.uptime + min(.microseconds($0), .seconds(86_400)) }
        state.isStale = freshness == nil
        state.updatedAt = view.isHit ? snapshot.entry.map { Date(microseconds: $0.updated) } : nil
        state.hasPendingEffects = view.value != nil && snapshot.effects.hasPendingEffects
        state.failureCount = progress.failures

        let isPaused = cache.fetcher.isPaused(QueryCall(query))
        if expectsFetch, state.isStale, state.fetchStatus == .idle, state.error == nil, !snapshot.isProvisional {
            state.fetchStatus = isPaused ? .paused : .fetching
        }
        // What is already on screen is not taken away for a later refetch.
        let waits = query.mode == .online && state.isStale && state.fetchStatus == .fetching && digest?.hasData != true
        state.data = waits ? nil : view.value
        digest = Digest(
            snapshot: snapshot, status: state.fetchStatus, failures: progress.failures,
            error: state.error.map { _ in progress.endings }, isStale: state.isStale, hasData: state.data != nil)
        return state
    }
}
