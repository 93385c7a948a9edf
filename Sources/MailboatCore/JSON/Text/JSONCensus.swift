/// Refuses JSON that would take far more memory as values than as text.
///
/// `[0,0,0]` takes two bytes a value as text, and hundreds once each value is a record. So a limit on a reply's bytes
/// alone does not bound what it costs to read.
package enum JSONCensus {
    package static let maxValues = 4_000_000
    package static let maxListLength = 500_000

    /// The limit that a text passes, in words, or nil if it passes none or is not JSON. It builds no value.
    package static func passedLimit(in bytes: UnsafeBufferPointer<UInt8>) -> String? {
        guard bytes.count > 2 * maxListLength else { return nil }
        // A text of nothing but tiny values gives itself away early, and need not be walked to its end.
        let start = UnsafeBufferPointer(rebasing: bytes.prefix(4 * maxListLength))
        if start.count < bytes.count, let limit = passedLimit(walking: start) { return limit }
        return passedLimit(walking: bytes)
    }

    private static func passedLimit(walking bytes: UnsafeBufferPointer<UInt8>) -> String? {
        var counter = Counter()
        do {
            try JSONCursor.readDocument(bytes) { cursor throws(JSONFault) in try cursor.walk(&counter, maxDepth: .max) }
        } catch {
            // Whoever reads the text finds the same fault, after no more values than were counted.
        }
        if counter.longestList > maxListLength { return "a list of more than \(maxListLength) items" }
        return counter.total > maxValues ? "more than \(maxValues) values" : nil
    }

    private struct Counter: JSONVisitor {
        private(set) var total = 0
        private(set) var longestList = 0
        /// The number of values in each open container. Nothing deeper than this holds is ever built.
        private var lengths = [Int](repeating: 0, count: JSONValue.maxTreeDepth + 1)
        private var depth = 0

        mutating func open(isObject: Bool, at start: Int) {
            count()
            depth += 1
            if depth < lengths.count { lengths[depth] = 0 }
        }

        func key(_ token: JSONToken) {}
        mutating func scalar(_ token: JSONToken) { count() }
        mutating func close(at end: Int) { depth -= 1 }

        private mutating func count() {
            total += 1
            guard depth < lengths.count else { return }
            lengths[depth] += 1
            longestList = max(longestList, lengths[depth])
        }
    }
}
