/// Merges two edits of one text, word by word.
package enum TextMerge {
    /// Returns the base with both sides' changes, of which identical ones count once.
    ///
    /// Returns nil when the sides changed the same words differently or inserted different text at one place. A side
    /// with thousands of changed words counts as having changed everything from its first change to its last.
    /// Texts are compared by their bytes, without normalisation.
    package static func merge(base: String, mine: String, theirs: String) -> String? {
        if theirs.utf8.elementsEqual(base.utf8) || theirs.utf8.elementsEqual(mine.utf8) { return mine }
        if mine.utf8.elementsEqual(base.utf8) { return theirs }

        var vocabulary = TokenizedText.Vocabulary()
        let original = TokenizedText(base, vocabulary: &vocabulary)
        let myEdits = TextEdit.edits(from: original, to: TokenizedText(mine, vocabulary: &vocabulary))
        let theirEdits = TextEdit.edits(from: original, to: TokenizedText(theirs, vocabulary: &vocabulary))
        return interleave(myEdits[...], theirEdits[...], in: original).flatMap { apply($0, to: original) }
    }

    private static func interleave(_ mine: ArraySlice<TextEdit>, _ theirs: ArraySlice<TextEdit>, in base: TokenizedText)
        -> [TextEdit]?
    {
        var earlier = mine
        var later = theirs
        var edits: [TextEdit] = []
        while let one = earlier.first, let other = later.first {
            if (other.range.lowerBound, other.range.upperBound) < (one.range.lowerBound, one.range.upperBound) {
                swap(&earlier, &later)
                continue
            }
            earlier.removeFirst()
            if one == other {
                later.removeFirst()
            } else if one.collides(with: other, in: base) {
                return nil
            }
            edits.append(one)
        }
        return edits + earlier + later
    }

    private static func apply(_ edits: [TextEdit], to base: TokenizedText) -> String? {
        var bytes: [UInt8] = []
        var seams: [Int] = []
        var position = 0
        for edit in edits {
            bytes += base.bytes(of: position..<edit.range.lowerBound)
            seams.append(bytes.count)
            bytes += edit.bytes
            seams.append(bytes.count)
            position = edit.range.upperBound
        }
        bytes += base.bytes(of: position..<base.tokens.count)
        let merged = String(decoding: bytes, as: UTF8.self)
        return seams.contains { fuses(merged, at: $0) } ? nil : merged
    }

    /// Whether two pieces ran together into a character or a word that neither side wrote.
    private static func fuses(_ text: String, at offset: Int) -> Bool {
        guard offset > 0, offset < text.utf8.count else { return false }
        guard let seam = text.utf8.index(text.startIndex, offsetBy: offset).samePosition(in: text) else { return true }
        return [text[text.index(before: seam)], text[seam]].allSatisfy { TokenizedText.Kind($0) == .word }
    }
}
