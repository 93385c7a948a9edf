/// This process's sync events, from the moment the sequence was made until the store closes. A consumer that falls more
/// than 1,024 events behind loses the oldest.
public struct SyncEvents: AsyncSequence, Sendable {
    private let stream: AsyncStream<SyncEvent>
    private let subscription: ChangeHub.Subscription

    init(_ hub: ChangeHub) {
        let (stream, events) = AsyncStream<SyncEvent>.makeStream(bufferingPolicy: .bufferingNewest(1024))
        self.stream = stream
        subscription = hub.listen { changes in
            guard let changes else { return events.finish() }
            for event in changes.events { events.yield(event) }
        }
    }

    /// Starts to iterate. Use one iterator for each sequence.
    public func makeAsyncIterator() -> AsyncIterator {
        AsyncIterator(events: stream.makeAsyncIterator(), subscription: subscription)
    }

    /// Gives events in the order that they happened.
    public struct AsyncIterator: AsyncIteratorProtocol {
        fileprivate var events: AsyncStream<SyncEvent>.Iterator
        fileprivate let subscription: ChangeHub.Subscription

        /// The next event.
        public mutating func next() async -> SyncEvent? { await events.next() }
    }
}
