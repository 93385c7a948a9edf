/// This pass's pulls, as evidence about single records. One listing serves every record that waits for one.
struct ListingBoard: Sendable {
    /// A scope's latest run of pages.
    struct Pull: Sendable {
        enum State {
            case running
            case ended(wasListing: Bool, at: Timestamp, lastRequest: Int)
            /// With no error, it stopped to wait for the app.
            case failed(BackendError?)
        }

        var state = State.running
        var startedAt: Timestamp?
        /// Whether the list may have been cut short.
        var isSuspect = false
        /// The last request that was made before it began.
        var previousRequest = 0
        /// The records whose writes have had a reply since it began. It is no evidence about those.
        var written: Set<RecordKey> = []
        /// What it said of records that were held: their rows, or nil for an absence.
        var held: [RecordKey: IncomingRecord?] = [:]
    }

    /// A pull that a record waits for.
    struct Wish: Sendable {
        let scope: Scope
        let needsListing: Bool
    }

    enum Evidence {
        case pulls([Pull])
        /// The pulls have been asked for. Try again once ``isAwaited(_:)`` is false.
        case pending
        case failed(BackendError?)
    }

    /// A pull that has ended is forgotten after this many writes, so that a long drain does not hold all its ids.
    private static let maxWritesAfterPull = 10_000

    /// What ``PullAgenda`` has yet to take on.
    var wishes: [Wish] = []
    /// The pulls, and the scopes that records wait for, by the ids of their collections.
    private var pulls: [Int64: [Int64: Pull]] = [:]
    private var awaited: [Int64: Set<Int64>] = [:]

    /// The records that a read did not give, each with the last request that had been made by then.
    private var firstMisses: [RecordAddress: Int] = [:]
    /// The collections in which a listed record could not be read, before that listing or after it. Only what this
    /// pass has seen lets a row stand for a read at once, since a route that was missing earlier may be back.
    var unreadable: Set<Int64> = []

    func isAwaited(_ collection: StoredCollection) -> Bool { awaited[collection.id]?.isEmpty == false }

    func isAwaited(scope: Int64, of collection: StoredCollection) -> Bool {
        awaited[collection.id]?.contains(scope) == true
    }

    func written(duringPullOf scope: Scope) -> Set<RecordKey> { pulls[scope.collection.id]?[scope.id]?.written ?? [] }

    func hasFailed(_ scope: Scope) -> Bool {
        if case .failed = pulls[scope.collection.id]?[scope.id]?.state { true } else { false }
    }

    /// Whether a listing in this pass has had its chance to show a record's last write.
    func wasListed(_ record: RecordAddress, in scope: Scope) -> Bool {
        guard let pull = pulls[scope.collection.id]?[scope.id], case .ended(wasListing: true, _, _) = pull.state else {
            return false
        }
        return !pull.written.contains(record.key)
    }

    mutating func begin(_ scope: Scope, after request: Int, at time: Timestamp) {
        pulls[scope.collection.id, default: [:]][scope.id] = Pull(startedAt: time, previousRequest: request)
    }

    mutating func noteMiss(of record: RecordAddress, after request: Int) {
        firstMisses[record] = firstMisses[record] ?? request
    }

    /// Whether a record was also missed before these pulls began, so that one fault of a gateway cannot explain both.
    func wasMissed(_ record: RecordAddress, before pulls: [Pull]) -> Bool {
        firstMisses[record].map { miss in pulls.allSatisfy { $0.previousRequest >= miss } } ?? false
    }

    mutating func wish(for scope: Scope, needsListing: Bool) {
        awaited[scope.collection.id, default: []].insert(scope.id)
        wishes.append(Wish(scope: scope, needsListing: needsListing))
    }

    mutating func end(
        scope: Int64, of collection: StoredCollection, as state: Pull.State, run: PageRun?
    ) {
        pulls[collection.id, default: [:]][scope, default: Pull()].state = state
        pulls[collection.id]?[scope]?.held = run?.held ?? [:]
        pulls[collection.id]?[scope]?.isSuspect = run?.isSuspect == true
        for waiting in Array(awaited.keys) { awaited[waiting]?.remove(scope) }
    }

    /// Has one collection's records wait for the pulls that another's do.
    mutating func have(_ collection: StoredCollection, waitWith other: StoredCollection) {
        awaited[collection.id, default: []].formUnion(awaited[other.id] ?? [])
    }

    mutating func noteWritten(_ record: RecordAddress) {
        firstMisses[record] = nil
        for scope in pulls[record.collection.id].map({ Array($0.keys) }) ?? [] {
            switch pulls[record.collection.id]?[scope]?.state {
            case .ended where pulls[record.collection.id]?[scope]?.written.count ?? 0 >= Self.maxWritesAfterPull:
                pulls[record.collection.id]?[scope] = nil
            case .running, .ended:
                pulls[record.collection.id]?[scope]?.written.insert(record.key)
            case .failed, nil:
                break
            }
        }
    }

    /// The pulls of some scopes that began after a record's last write and ended a short while before `time`, or else a
    /// wish for such pulls. With `request`, they must have ended before that request was made. Once the grace from
    /// `lastAnswer` is over, they must have begun after it, since what they lack will then be believed.
    mutating func evidence(
        about record: RecordAddress, from scopes: [Scope], needsListing: Bool, at time: Timestamp,
        before request: Int = .max, lastAnswer: Timestamp? = nil
    ) -> Evidence {
        func mayHaveLagged(_ pull: Pull?) -> Bool {
            guard let lastAnswer, let start = pull?.startedAt else { return false }
            return lastAnswer.hasOutlastedGrace(at: time) && !lastAnswer.hasOutlastedGrace(at: start)
        }
        var found: [Pull] = []
        for scope in scopes {
            let pull = pulls[record.collection.id]?[scope.id]
            switch pull?.state {
            case .failed(let error):
                return .failed(error)
            case .ended(let wasListing, let end, let lastRequest)
            where (wasListing || !needsListing) && pull?.written.contains(record.key) == false
                && !end.hasOutlastedGrace(at: time) && !mayHaveLagged(pull):
                if let pull, lastRequest < request { found.append(pull) }
            case .running:
                awaited[record.collection.id, default: []].insert(scope.id)
            case .ended, nil:
                wish(for: scope, needsListing: needsListing)
            }
        }
        return found.count == scopes.count ? .pulls(found) : .pending
    }
}
