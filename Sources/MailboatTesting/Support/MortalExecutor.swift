import MailboatCore

/// Runs transactions on the caller's thread, and dies at a chosen step, just before one or just after, as a process
/// that is killed does.
package final class MortalExecutor: DatabaseExecutor {
    package struct Death: Error {}

    private let steps = Locked(Int.max)

    package init() {}

    package var stepsLeft: Int {
        get { steps.current }
        set { steps.withValue { $0 = newValue } }
    }

    package var isDoomed: Bool { stepsLeft < Int(Int32.max) / 2 }
    package var isDead: Bool { stepsLeft < 0 }

    package func run<Value: Sendable>(writing: Bool, _ work: @escaping @Sendable () throws -> Value) async throws
        -> Value
    {
        try step()
        let value = try work()
        try step()
        return value
    }

    private func step() throws {
        steps.withValue { $0 -= 1 }
        if isDead { throw Death() }
    }
}
