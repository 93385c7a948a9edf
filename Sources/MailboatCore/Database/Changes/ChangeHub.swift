/// Passes a store's commits and events to those who listen, on the thread that made them.
final class ChangeHub: Sendable {
    /// Listens until it is released.
    typealias Subscription = Broadcaster<ChangeSet?>.Subscription

    private let listeners = Broadcaster<ChangeSet?>()
    /// Those who also ask which rows a commit changed, which costs the writer some work.
    private let rowListeners = Broadcaster<ChangeSet?>()
    private let isClosed = Locked(false)

    var wantsRows: Bool { rowListeners.hasListeners }

    /// The listener gets nil when the store closes. It must return at once.
    func listen(wantsRows: Bool = false, _ listener: @escaping @Sendable (ChangeSet?) -> Void) -> Subscription {
        let subscription = (wantsRows ? rowListeners : listeners).listen(listener)
        if isClosed.current { listener(nil) }
        return subscription
    }

    func publish(_ changes: ChangeSet?) {
        listeners.send(changes)
        rowListeners.send(changes)
    }

    func send(_ event: SyncEvent) { publish(ChangeSet(events: [event])) }

    /// For a failure that has no caller to throw to.
    func report(_ error: any Error) { send(SyncEvent(.failed, error: MailboatError(wrapping: error))) }

    func close() {
        isClosed.withValue { $0 = true }
        publish(nil)
    }
}
