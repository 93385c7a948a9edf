import Dispatch

/// Where transactions run. They ignore cancellation: a dismissed screen must not drop its save.
package protocol DatabaseExecutor: Sendable {
    func run<Value: Sendable>(writing: Bool, _ work: @escaping @Sendable () throws -> Value) async throws -> Value

    /// Runs slow work on files, which no transaction should wait behind.
    func runFileWork<Value: Sendable>(_ work: @escaping @Sendable () throws -> Value) async throws -> Value
}

extension DatabaseExecutor {
    package func runFileWork<Value: Sendable>(_ work: @escaping @Sendable () throws -> Value) async throws -> Value {
        try await run(writing: false, work)
    }
}

/// Keeps blocking calls off the cooperative pool: one queue for writes, and a few for reads.
package struct QueueExecutor: DatabaseExecutor {
    static let readerCount = 4

    private let writer = DispatchQueue(label: "mailboat.writer")
    private let readers = (0..<readerCount).map { _ in DispatchQueue(label: "mailboat.reader") }
    private let files = DispatchQueue(label: "mailboat.files")
    private let loads = Locked([Int](repeating: 0, count: readerCount))

    package init() {}

    package func run<Value: Sendable>(writing: Bool, _ work: @escaping @Sendable () throws -> Value) async throws
        -> Value
    {
        if writing { return try await run(work, on: writer) }
        let lane = loads.withValue { loads in
            let lane = loads.indices.min { loads[$0] < loads[$1] } ?? 0
            loads[lane] += 1
            return lane
        }
        defer { loads.withValue { $0[lane] -= 1 } }
        return try await run(work, on: readers[lane])
    }

    package func runFileWork<Value: Sendable>(_ work: @escaping @Sendable () throws -> Value) async throws -> Value {
        try await run(work, on: files)
    }

    private func run<Value: Sendable>(_ work: @escaping @Sendable () throws -> Value, on queue: DispatchQueue)
        async throws -> Value
    {
        try await withCheckedThrowingContinuation { continuation in
            queue.async { continuation.resume(with: Result(catching: work)) }
        }
    }
}
