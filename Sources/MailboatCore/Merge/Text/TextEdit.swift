/// One side's replacement of some of the base's tokens.
struct TextEdit: Equatable {
    /// A longer run that keeps its count of tokens is more likely a rewrite than a change of each word.
    private static let maxTokensReplacedOneByOne = 15

    let range: Range<Int>
    let bytes: ArraySlice<UInt8>
    /// The replacement's tokens, less its spaces.
    let words: [Int]

    /// The edits that turn `base` into `side`, in order.
    static func edits(from base: TokenizedText, to side: TokenizedText) -> [TextEdit] {
        // Spaces are left out of the alignment: being all alike, they would match at the words' expense.
        let old = base.wordPositions(in: base.tokens.indices)
        let new = side.wordPositions(in: side.tokens.indices)
        let hunks = SequenceDiff(old: old.map { base.tokens[$0] }, new: new.map { side.tokens[$0] }).hunks()

        var gaps: [SequenceDiff.Hunk] = []
        var pending = hunks[...]
        var oldWord = 0
        var newWord = 0
        var oldStart = 0
        var newStart = 0
        while oldWord <= old.count {
            if let hunk = pending.first, hunk.old.lowerBound == oldWord {
                oldWord = hunk.old.upperBound
                newWord = hunk.new.upperBound
                pending.removeFirst()
            }
            let oldEnd = oldWord < old.count ? old[oldWord] : base.tokens.count
            let newEnd = newWord < new.count ? new[newWord] : side.tokens.count
            if base.tokens[oldStart..<oldEnd] != side.tokens[newStart..<newEnd] {
                gaps.append(SequenceDiff.Hunk(old: oldStart..<oldEnd, new: newStart..<newEnd))
            }
            oldWord += 1
            newWord += 1
            oldStart = oldEnd + 1
            newStart = newEnd + 1
        }
        return gaps.flatMap { narrowed($0, base, side) }.map { hunk in
            TextEdit(
                range: hunk.old, bytes: side.bytes(of: hunk.new),
                words: side.wordPositions(in: hunk.new).map { side.tokens[$0] })
        }
    }

    /// Leaves out of a gap between two matched words the spaces that did not change.
    private static func narrowed(_ gap: SequenceDiff.Hunk, _ base: TokenizedText, _ side: TokenizedText)
        -> [SequenceDiff.Hunk]
    {
        var old = gap.old
        var new = gap.new
        while let x = old.first, let y = new.first, base.tokens[x] == side.tokens[y] {
            old = old.dropFirst()
            new = new.dropFirst()
        }
        while let x = old.last, let y = new.last, base.tokens[x] == side.tokens[y] {
            old = old.dropLast()
            new = new.dropLast()
        }
        guard old.count == new.count, old.count <= maxTokensReplacedOneByOne else {
            return [SequenceDiff.Hunk(old: old, new: new)]
        }
        let lag = new.lowerBound - old.lowerBound
        return old.split { base.tokens[$0] == side.tokens[$0 + lag] }.map {
            SequenceDiff.Hunk(old: $0, new: $0.lowerBound + lag..<$0.upperBound + lag)
        }
    }

    /// Whether this edit and one from the other side, which starts no earlier, cannot both be applied.
    func collides(with later: TextEdit, in base: TokenizedText) -> Bool {
        guard range != later.range, range.upperBound <= later.range.lowerBound else { return true }
        let between = range.upperBound..<later.range.lowerBound
        guard base.kinds[between].allSatisfy({ $0 == .space }) else { return false }
        return mayShareAWord(with: later, in: base) || mayRepeat(later, in: base)
    }

    /// Where nothing marks the ends of words, two letters side by side may well be one word.
    private func mayShareAWord(with later: TextEdit, in base: TokenizedText) -> Bool {
        guard let last = range.last, later.range.first == last + 1 else { return false }
        return base.kinds[last] == .unspacedLetter && base.kinds[last + 1] == .unspacedLetter
    }

    /// Both sides may have added the same words here, one of them as part of a change to the word beside.
    private func mayRepeat(_ later: TextEdit, in base: TokenizedText) -> Bool {
        guard let last = words.last, let first = later.words.first else { return false }
        let addsWords = [self, later].contains { $0.words.count > base.wordPositions(in: $0.range).count }
        return addsWords && words.contains(first) && later.words.contains(last)
    }
}
