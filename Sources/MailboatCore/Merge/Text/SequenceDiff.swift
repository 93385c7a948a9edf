/// Myers' difference algorithm, with a bound on its cost, which `CollectionDifference` lacks.
struct SequenceDiff {
    /// A stretch of the old sequence and what stands in its place.
    struct Hunk {
        var old: Range<Int>
        var new: Range<Int>

        func shifted(by distance: Int) -> Hunk {
            Hunk(
                old: old.lowerBound + distance..<old.upperBound + distance,
                new: new.lowerBound + distance..<new.upperBound + distance)
        }

        func joined(to later: Hunk) -> Hunk {
            Hunk(old: old.lowerBound..<later.old.upperBound, new: new.lowerBound..<later.new.upperBound)
        }
    }

    /// Memory grows with the square of this.
    private static let maxEdits = 2_000
    /// Text that repeats itself matches on many diagonals at once, so matches are bounded too.
    private static let maxMatchesPerElement = 32

    let old: [Int]
    let new: [Int]

    /// The differences in order. Past the bounds, all between the common ends is one hunk, which is coarse but true.
    func hunks() -> [Hunk] {
        var start = 0
        var oldEnd = old.count
        var newEnd = new.count
        while start < oldEnd, start < newEnd, old[start] == new[start] { start += 1 }
        while start < oldEnd, start < newEnd, old[oldEnd - 1] == new[newEnd - 1] {
            oldEnd -= 1
            newEnd -= 1
        }
        let middle = Hunk(old: start..<oldEnd, new: start..<newEnd)
        if middle.old.isEmpty, middle.new.isEmpty { return [] }
        let found = middle.old.isEmpty || middle.new.isEmpty ? nil : shortestEdits(in: middle)
        return slidForward(joinedBackward(found ?? [middle]))
    }

    private func shortestEdits(in area: Hunk) -> [Hunk]? {
        let start = area.old.lowerBound
        let oldEnd = area.old.upperBound
        let newEnd = area.new.upperBound
        var matchesLeft = Int64(area.old.count + area.new.count) * Int64(Self.maxMatchesPerElement) + 1_000_000
        // `rows[edits][deletions]` is how far into `old` a path gets with that many edits and deletions.
        var rows: [[Int]] = []
        for edits in 0...Self.maxEdits {
            var row: [Int] = []
            for deletions in 0...edits {
                let from = rows.last.map { Self.step(after: $0, deletions: deletions).position } ?? start
                let lag = 2 * deletions - edits
                var x = from
                while x < oldEnd, x - lag < newEnd, old[x] == new[x - lag] { x += 1 }
                if x >= oldEnd, x - lag >= newEnd { return Self.trace(rows, deletions: deletions) }
                matchesLeft -= Int64(x - from)
                if matchesLeft < 0 { return nil }
                row.append(x)
            }
            rows.append(row)
        }
        return nil
    }

    private static func step(after row: [Int], deletions: Int) -> (position: Int, deletes: Bool) {
        let deletes = deletions == row.count || (deletions > 0 && row[deletions - 1] >= row[deletions])
        return (deletes ? row[deletions - 1] + 1 : row[deletions], deletes)
    }

    /// One hunk per edit, in order.
    private static func trace(_ rows: [[Int]], deletions: Int) -> [Hunk] {
        var deletions = deletions
        var hunks: [Hunk] = []
        for row in rows.reversed() {
            let (x, deletes) = step(after: row, deletions: deletions)
            let y = x - (2 * deletions - row.count)
            hunks.append(deletes ? Hunk(old: x - 1..<x, new: y..<y) : Hunk(old: x..<x, new: y - 1..<y))
            if deletes { deletions -= 1 }
        }
        return hunks.reversed()
    }

    /// Rejoins an insertion or deletion that was cut up because it holds the same words as the text after it.
    private func joinedBackward(_ hunks: [Hunk]) -> [Hunk] {
        var joined: [Hunk] = []
        for hunk in hunks.reversed() {
            guard var later = joined.last else {
                joined.append(hunk)
                continue
            }
            while later.old.lowerBound > hunk.old.upperBound, canSlideForward(later.shifted(by: -1)) {
                later = later.shifted(by: -1)
            }
            if later.old.lowerBound == hunk.old.upperBound {
                joined[joined.count - 1] = hunk.joined(to: later)
            } else {
                joined.append(hunk)
            }
        }
        return joined.reversed()
    }

    /// Among repeated words a change could lie in several places. Both sides take the last, so equal changes meet.
    private func slidForward(_ hunks: [Hunk]) -> [Hunk] {
        var slid: [Hunk] = []
        for (index, next) in hunks.enumerated() {
            var hunk = next
            if slid.last?.old.upperBound == next.old.lowerBound { hunk = slid.removeLast().joined(to: next) }
            let limit = index + 1 < hunks.count ? hunks[index + 1].old.lowerBound : old.count
            while hunk.old.upperBound < limit, canSlideForward(hunk) { hunk = hunk.shifted(by: 1) }
            slid.append(hunk)
        }
        return slid
    }

    private func canSlideForward(_ hunk: Hunk) -> Bool {
        if hunk.old.isEmpty { return new[hunk.new.lowerBound] == new[hunk.new.upperBound] }
        return hunk.new.isEmpty && old[hunk.old.lowerBound] == old[hunk.old.upperBound]
    }
}
