/// Wakes one waiting task. A call of `wake` with nobody waiting ends the next wait at once, and several count as one.
package final class TaskWaker: Sendable {
    private struct State {
        var wasWoken = false
        var waiter: CheckedContinuation<Void, Never>?
    }

    private let state = Locked(State())

    package init() {}

    package func wake() {
        let waiter = state.withValue { state in
            defer { state.waiter = nil }
            state.wasWoken = state.waiter == nil
            return state.waiter
        }
        waiter?.resume()
    }

    /// Returns once woken, or when the task is cancelled.
    package func wait() async {
        await withTaskCancellationHandler {
            await withCheckedContinuation { continuation in
                let isOver = state.withValue { state in
                    let isOver = state.wasWoken || Task.isCancelled
                    state.wasWoken = false
                    state.waiter = isOver ? nil : continuation
                    return isOver
                }
                if isOver { continuation.resume() }
            }
        } onCancel: {
            state.withValue { $0.waiter.take() }?.resume()
        }
    }

    /// Also returns when the clock reaches `deadline`.
    package func wait(until deadline: Duration?, on clock: any SyncClock) async {
        guard let deadline else { return await wait() }
        await withTaskGroup(of: Void.self) { group in
            group.addTask { await self.wait() }
            group.addTask {
                // Sleeping fails only when it is cancelled, and the wait is over either way.
                do { try await clock.sleep(until: deadline) } catch {}
            }
            await group.next()
            group.cancelAll()
        }
    }
}
