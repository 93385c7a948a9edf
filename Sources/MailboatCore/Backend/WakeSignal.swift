/// Tells stores that the server has something new, from the app's own socket or push notification.
///
///     let signal = WakeSignal()
///     let store = try OfflineStore(at: folder, account: "ada", records: [Note.self], backend: backend.woken(by: signal))
///     for await _ in client.messages { signal.send() }
///
/// A signal only starts a pass, which pulls from where the last one ended, so a missed one costs time and nothing else.
/// Send one too whenever the socket connects, for what happened while it was down.
public final class WakeSignal: Sendable {
    private struct Listener {
        weak var waker: TaskWaker?
    }

    private let listeners = Locked<[Listener]>([])

    /// Creates a signal.
    public init() {}

    /// Starts a pass, or one more after the pass that is running. A burst of signals counts as one, and unlike
    /// ``OfflineStore/syncSoon()`` it waits out a backoff, so a busy socket cannot hammer a server that is failing.
    public func send() {
        for waker in listeners.withValue({ $0.compactMap(\.waker) }) { waker.wake() }
    }

    fileprivate func makeWaker() -> TaskWaker {
        let waker = TaskWaker()
        listeners.withValue { $0 = $0.filter { $0.waker != nil } + [Listener(waker: waker)] }
        return waker
    }
}

extension SyncBackend {
    /// This backend, announcing changes also when `signal` is sent. Give the result to one store only.
    public func woken(by signal: WakeSignal) -> any SyncBackend {
        var backend = RoutedBackend(self, routes: [:])
        backend.waker = signal.makeWaker()
        return backend
    }
}
