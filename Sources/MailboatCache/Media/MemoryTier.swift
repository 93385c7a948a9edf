import MailboatCore

/// The most recently used files, in memory.
final class MemoryTier: Sendable {
    struct Item: Sendable {
        let media: CachedMedia
        var freshUntil: Int64
        var used: Int64
        /// The server said `no-store`, so the file may be on disk only while it is pinned.
        var needsPin = false
    }

    /// A ring through `nodes`, whose first element is its head: next to that is the newest, and before it the oldest.
    private struct Ring {
        private struct Node {
            var key = ""
            var item: Item?
            var previous = 0
            var next = 0
        }

        private var nodes = [Node()]
        private var vacant: [Int] = []
        private var places: [String: Int] = [:]
        private(set) var bytes = 0

        var count: Int { places.count }

        mutating func use(_ key: String, at stamp: Int64) -> Item? {
            guard let place = places[key] else { return nil }
            defer { nodes[place].item?.used = stamp }
            unlink(place)
            link(place)
            return nodes[place].item
        }

        mutating func insert(_ item: Item, for key: String) {
            remove(key)
            if vacant.isEmpty { nodes.append(Node()) }
            let place = vacant.popLast() ?? nodes.count - 1
            nodes[place] = Node(key: key, item: item)
            places[key] = place
            bytes += item.media.data.count
            link(place)
        }

        mutating func remove(_ key: String) {
            guard let place = places.removeValue(forKey: key) else { return }
            unlink(place)
            bytes -= nodes[place].item.take()?.media.data.count ?? 0
            vacant.append(place)
        }

        mutating func removeOldest() { remove(nodes[nodes[0].previous].key) }

        private mutating func link(_ place: Int) {
            let newest = nodes[0].next
            nodes[place].previous = 0
            nodes[place].next = newest
            nodes[newest].previous = place
            nodes[0].next = place
        }

        private mutating func unlink(_ place: Int) {
            let previous = nodes[place].previous
            let next = nodes[place].next
            nodes[previous].next = next
            nodes[next].previous = previous
        }
    }

    private let maxBytes: Int
    private let maxCount: Int
    private let state = Locked((ring: Ring(), removals: 0))

    init(_ options: MediaOptions) {
        maxBytes = options.maxMemoryBytes
        maxCount = options.maxMemoryCount
    }

    var use: (bytes: Int, count: Int) { state.withValue { ($0.ring.bytes, $0.ring.count) } }

    /// The item as it was before this use, and how many removals there have been.
    func item(for key: String, at stamp: Int64) -> (item: Item?, removals: Int) {
        state.withValue { ($0.ring.use(key, at: stamp), $0.removals) }
    }

    /// What was read before a later removal is left out, since it may be the file that was removed or replaced.
    func insert(_ item: Item, for key: String, readAfter removals: Int?) {
        // One large file must not push out a screenful of small ones.
        guard maxCount > 0, item.media.data.count <= maxBytes / 4 else { return }
        state.withValue { state in
            guard removals ?? state.removals == state.removals else { return }
            state.ring.insert(item, for: key)
            while state.ring.count > maxCount || state.ring.bytes > maxBytes { state.ring.removeOldest() }
        }
    }

    func remove(_ key: String) {
        state.withValue {
            $0.ring.remove(key)
            $0.removals += 1
        }
    }

    func removeAll() { state.withValue { $0 = (Ring(), $0.removals + 1) } }
}
