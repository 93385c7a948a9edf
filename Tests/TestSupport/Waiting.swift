import MailboatCore
import MailboatTesting
import Testing

// A test waits in one of three ways. `until` looks at a condition again and again, `withDeadline` awaits one piece of
// work, and `firstInTime` and `makeTimedIterator` read a sequence. Each gives up with a `WaitInVain` that names the
// line of the wait, which a suite's time limit cannot do.

/// What a wait throws when its deadline passes.
package struct WaitInVain: Error, CustomStringConvertible {
    package let limit: Duration
    package let sourceLocation: SourceLocation

    package var description: String {
        "The wait at \(sourceLocation.fileName):\(sourceLocation.line) was still not over after \(limit)."
    }
}

/// The moment at which a wait gives up. It is in real time, because a test's own clock stands still while it waits.
package struct Deadline: Sendable {
    /// This is generous so that a busy machine fails no test. Only a test that is failing anyway waits it out.
    package static let standardLimit = Duration.seconds(60)

    package let instant: ContinuousClock.Instant
    private let error: WaitInVain

    package init(within limit: Duration = standardLimit, sourceLocation: SourceLocation = #_sourceLocation) {
        instant = .now + limit
        error = WaitInVain(limit: limit, sourceLocation: sourceLocation)
    }

    /// Throws ``WaitInVain`` if the deadline has passed.
    package func check() throws {
        if ContinuousClock.now >= instant { throw error }
    }

    fileprivate func race<Value: Sendable>(_ work: @escaping @Sendable () async throws -> Value) async throws -> Value {
        try check()
        // A task group would wait for its children, so work that ignores cancellation would outlast the deadline.
        let outcome = Promise<Value>()
        let worker = Task {
            do { outcome.resolve(.success(try await work())) } catch { outcome.resolve(.failure(error)) }
        }
        let timer = Task {
            try await Task.sleep(until: instant)
            outcome.resolve(.failure(error))
        }
        defer { timer.cancel() }
        do {
            return try await outcome.value()
        } catch {
            worker.cancel()
            throw error
        }
    }
}

/// Waits for something that another task or process brings about.
///
///     try await until { try world.server.records(in: "notes").count == 1 }
///
/// The deadline is checked between two looks, so a condition that can itself hang needs `withDeadline` inside it.
///
/// - Throws: ``WaitInVain`` if the condition is still false after `limit`.
package func until(
    within limit: Duration = Deadline.standardLimit, every pause: Duration = .milliseconds(2),
    sourceLocation: SourceLocation = #_sourceLocation, isolation: isolated (any Actor)? = #isolation,
    _ condition: () async throws -> Bool
) async throws {
    let deadline = Deadline(within: limit, sourceLocation: sourceLocation)
    while try await !condition() {
        try deadline.check()
        try await Task.sleep(for: pause)
    }
}

/// Returns what `work` does, or cancels it and throws ``WaitInVain`` if it takes longer than `limit`.
@discardableResult
package func withDeadline<Value: Sendable>(
    within limit: Duration = Deadline.standardLimit, sourceLocation: SourceLocation = #_sourceLocation,
    _ work: @escaping @Sendable () async throws -> Value
) async throws -> Value {
    try await Deadline(within: limit, sourceLocation: sourceLocation).race(work)
}

/// An iterator that gives each element a deadline.
package struct TimedIterator<Element: Sendable> {
    /// This needs no lock: `next` is mutating, so only one task at a time advances the iterator.
    fileprivate struct Source: @unchecked Sendable {
        let advance: () async throws -> Element?
    }

    fileprivate let source: Source

    /// Returns the next element, or nil at the end. The iterator must not be used again once this has thrown.
    package mutating func next(sourceLocation: SourceLocation = #_sourceLocation) async throws -> Element? {
        try await next(by: Deadline(sourceLocation: sourceLocation))
    }

    fileprivate mutating func next(by deadline: Deadline) async throws -> Element? {
        try await deadline.race { [source] in try await source.advance() }
    }
}

extension AsyncSequence where Element: Sendable {
    package func makeTimedIterator() -> TimedIterator<Element> {
        var iterator = makeAsyncIterator()
        return TimedIterator(source: .init { try await iterator.next(isolation: #isolation) })
    }

    /// Returns the first element that meets the condition, or nil if the sequence ends without one.
    ///
    /// - Throws: ``WaitInVain`` after `limit`, however many other elements have come.
    @discardableResult
    package func firstInTime(
        within limit: Duration = Deadline.standardLimit, sourceLocation: SourceLocation = #_sourceLocation,
        where condition: (Element) -> Bool = { _ in true }
    ) async throws -> Element? {
        let deadline = Deadline(within: limit, sourceLocation: sourceLocation)
        var iterator = makeTimedIterator()
        while let element = try await iterator.next(by: deadline) {
            if condition(element) { return element }
        }
        return nil
    }
}

extension NetworkHold {
    /// Does what `waitUntilHeld()` does, with a deadline.
    package func untilHeld(sourceLocation: SourceLocation = #_sourceLocation) async throws {
        try await withDeadline(sourceLocation: sourceLocation) { await self.waitUntilHeld() }
    }
}

extension ManualClock {
    /// Does what `waitForSleeper(dueWithin:)` does, with a deadline.
    package func untilSleeper(dueWithin horizon: Duration? = nil, sourceLocation: SourceLocation = #_sourceLocation)
        async throws
    {
        try await withDeadline(sourceLocation: sourceLocation) { await self.waitForSleeper(dueWithin: horizon) }
    }
}
