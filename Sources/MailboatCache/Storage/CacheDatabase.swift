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
    private let state = Locked((hasTables: false, isStopped: false, lastStamp: Int64.zero))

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

    /// Nil if nothing was ever cached. The tables are made by the first write, so that a read never waits for one.
    func read<Value: Sendable>(_ body: @escaping @Sendable (StoreTransaction) throws -> Value?) async throws -> Value? {
        try await core.read { try self.hasTables($0) ? body($0) : nil }
    }

    func readNow<Value>(_ body: (StoreTransaction) throws -> Value?) throws -> Value? {
        try core.readNow { try hasTables($0) ? body($0) : nil }
    }

    /// For statements that need no transaction around them. `body` does not run if nothing was ever cached.
    func lookUp(_ body: (Connection) throws -> Void) throws {
        if state.withValue({ $0.hasTables }) { return try core.withReader(body) }
        try core.readNow { if try hasTables($0) { try body($0.db) } }
    }

    @discardableResult
    func write<Value: Sendable>(_ body: @escaping @Sendable (StoreTransaction) throws -> Value) async throws -> Value {
        try await core.write { try body(self.prepared($0)) }
    }

    func writeNow<Value>(_ body: (StoreTransaction) throws -> Value) throws -> Value {
        try core.writeNow { try body(prepared($0)) }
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

    func hasTables(_ transaction: StoreTransaction) throws -> Bool {
        if state.withValue({ $0.hasTables }) { return true }
        try problem.get()
        guard try CacheFormat.isCurrent(transaction) else { return false }
        state.withValue { $0.hasTables = true }
        return true
    }

    private func prepared(_ transaction: StoreTransaction) throws -> StoreTransaction {
        if try !hasTables(transaction) { try CacheFormat.migrate(transaction) }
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
