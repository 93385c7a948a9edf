import Foundation
import MailboatCore

/// How much of an item can be opened without a network.
public struct OfflineAvailability: Hashable, Sendable {
    /// The highest level that is wholly on the device, with every level below it.
    public let level: OfflineLevel
    /// When that level was first fetched.
    public let since: Date
    /// When it was last fetched.
    public let updatedAt: Date

    init(level: OfflineLevel, since: Int64, updated: Int64) {
        self.level = level
        self.since = Date(microseconds: since)
        updatedAt = Date(microseconds: updated)
    }
}

/// How far a download has come. It counts steps: one for each level of each item.
public struct DownloadProgress: Hashable, Sendable {
    /// The steps that are done.
    public let completed: Int
    /// All steps.
    public let total: Int
    /// From 0 to 1, counting the files of the step under way.
    public let fraction: Double
    /// The size of the steps that are done.
    public let bytes: Int64
    /// The required files that the finished steps went without, because the server does not have them or refuses them.
    public let missingFiles: Int
    /// Why a step that is still waiting failed. It is tried again.
    public let error: MailboatError?

    /// Whether every step is done.
    public var isFinished: Bool { completed == total }
}

/// A value of the planner's now, and after each change. The sequence ends when its task is cancelled or the store closes.
public struct PlannerUpdates<Value: Equatable & Sendable>: AsyncSequence, Sendable {
    let database: CacheDatabase
    let changes: Broadcaster<Void>
    let read: @Sendable () async throws -> Value?

    /// Starts to observe.
    public func makeAsyncIterator() -> AsyncIterator {
        let waker = TaskWaker()
        return AsyncIterator(source: self, waker: waker, subscription: changes.listen { waker.wake() })
    }

    /// Gives each value that differs from the last.
    public struct AsyncIterator: AsyncIteratorProtocol {
        fileprivate let source: PlannerUpdates
        fileprivate let waker: TaskWaker
        fileprivate let subscription: Broadcaster<Void>.Subscription
        fileprivate var last: Value??

        /// The next value, which is itself nil while there is nothing to report.
        public mutating func next() async throws -> Value?? {
            if last == nil { try source.database.core.watchOtherProcesses() } else { await waker.wait() }
            while !Task.isCancelled, !source.database.isStopped {
                let value: Value?
                do { value = try await source.read() } catch {
                    if Task.isCancelled || source.database.isStopped { break }
                    throw error
                }
                if last != .some(value) {
                    last = .some(value)
                    return .some(value)
                }
                await waker.wait()
            }
            waker.wake()
            return nil
        }
    }
}
