import MailboatCore

/// A request or a reply that a ``SimulatedNetwork`` keeps waiting until the test lets it go.
///
///     let hold = network.holdNextReply(.push)
///     try await store.save(Note(title: "Oats"))
///     await hold.waitUntilHeld()    // the server has the write, and the device does not know
///     hold.release()
public final class NetworkHold: Sendable {
    private let arrival = Promise<Void>()
    private let departure = Promise<Void>()

    init() {}

    /// Whether a call is waiting here now. It stops waiting when it is released or cancelled.
    package var isHolding: Bool { arrival.isResolved && !departure.isResolved }

    /// Suspends until a call has come to this hold, or until this task is cancelled.
    public func waitUntilHeld() async { await Self.wait(for: arrival) }

    /// Lets the call go on. If none has come yet, it will pass straight through.
    public func release() { departure.resolve(.success(())) }

    /// Returns when released or cancelled.
    func detain() async {
        arrival.resolve(.success(()))
        await Self.wait(for: departure)
        departure.resolve(.success(()))
    }

    private static func wait(for promise: Promise<Void>) async {
        do { try await promise.value() } catch {
            // The task was cancelled, which the caller can see for itself.
        }
    }
}
