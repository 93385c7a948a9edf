import Foundation
import MailboatCore
import MailboatSQLite

/// The cache's way to the store's file. Sharing that file ties the cache to the account: nothing commits after a close.
final class CacheDatabase: Sendable {
    /// A stamp that is further ahead than this many microseconds dates from before the clock was set back.
    static let maxStampLead: Int64 = 60_000_000

    let core: Database
    let options: CacheOptions
    let clock: any SyncClock
    /// Rung when what is available offline may have changed.
    let availability = Broadcaster<Void>()
    /// Rung when a download for offline use may have moved on.
    let progress = Broadcaster<Void>()
    private let problem: Result<Void, any Error>
    private let state = Locked((isKnownCurrent: false, isStopped: false, lastStamp: Int64.zero))

    init(_ core: Database) {
        let options = core.options.cache
        self.core = core
        self.options = options
        clock = core.options.clock
        problem = Result { try options.validate() }
    }

    var storeOptions: StoreOptions { core.options }
    var isStopped: Bool { state.withValue { $0.isStopped } }
    var now: Int64 { clock.now.microseconds }

    /// The time, made to rise with every call, so that it also orders uses within one tick of the clock.
    func stamp() -> Int64 {
        let now = now
        return state.withValue {
            $0.lastStamp = $0.lastStamp - now > Self.maxStampLead ? now : max(now, $0.lastStamp + 1)
            return $0.lastStamp
        }
    }

    func stop() {
        state.withValue { $0.isStopped = true }
        availability.send(())
        progress.send(())
    }

    /// Nil if nothing was ever cached. The tables are made by the first write, so a read waits for a write only to
    /// bring an older release's tables up to date.
    func read<Value: Sendable>(_ body: @escaping @Sendable (StoreTransaction) throws -> Value?) async throws -> Value? {
        if !isKnownCurrent, try await core.read(format) == .older { try await write { _ in } }
        return try await core.read { try self.format($0) == .missing ? nil : body($0) }
    }

    /// It never waits for a write, so the tables may be an older release's.
    func readNow<Value>(_ body: (StoreTransaction) throws -> Value?) throws -> Value? {
        try core.readNow { try format($0) == .missing ? nil : body($0) }
    }

    /// For statements that need no transaction around them.
    func lookUp(_ body: (Connection, CacheFormat.State) throws -> Void) throws {
        if isKnownCurrent { return try core.withReader { try body($0, .current) } }
        try core.readNow { try body($0.db, format($0)) }
    }

    @discardableResult
    func write<Value: Sendable>(_ body: @escaping @Sendable (StoreTransaction) throws -> Value) async throws -> Value {
        try await core.write { try body(self.prepared($0)) }
    }

    /// Runs work whose requests may use only this account's credentials.
    func asAccount<Value>(_ work: () async throws -> Value) async rethrows -> Value {
        try await AccountGuard(core).running(work)
    }

    /// Runs a file operation off the cooperative pool.
    func blocking<Value: Sendable>(_ work: @escaping @Sendable () throws -> Value) async throws -> Value {
        try await storeOptions.executor.run(writing: false, work)
    }

    /// Runs work that has no caller to throw to. A failure becomes one of the store's events.
    func reporting(_ work: () async throws -> Void) async {
        do { try await work() } catch {
            if !(error is CancellationError), (error as? MailboatError)?.code != .closed { core.report(error) }
        }
    }

    @Sendable func format(_ transaction: StoreTransaction) throws -> CacheFormat.State {
        if isKnownCurrent { return .current }
        try problem.get()
        let format = try CacheFormat.state(transaction)
        if format == .current { state.withValue { $0.isKnownCurrent = true } }
        return format
    }

    private var isKnownCurrent: Bool { state.withValue { $0.isKnownCurrent } }

    private func prepared(_ transaction: StoreTransaction) throws -> StoreTransaction {
        if try format(transaction) != .current { try CacheFormat.migrate(transaction) }
        return transaction
    }
}

// Both are clamped to about 36,000 years, so that no sum of a date and a span overflows.
extension Date {
    init(microseconds: Int64) { self.init(timeIntervalSince1970: Double(microseconds) / 1e6) }

    var microseconds: Int64 { Int64(max(-0x1p60, min(0x1p60, (timeIntervalSince1970 * 1e6).rounded()))) }
}

extension Duration {
    var microseconds: Int64 { Int64(max(0, min(0x1p60, self / .microseconds(1)))) }
}
