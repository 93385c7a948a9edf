/// A record that a search found, with the passage that matched best.
public struct SearchMatch<Record: Sendable>: Sendable {
    /// The record.
    public let record: Record
    /// About a dozen words from one of its searchable fields, with "…" where it was cut.
    public let snippet: String
    /// Where the words that matched are in ``snippet``.
    public let highlights: [Range<String.Index>]

    init(record: Record, marked: UnsafeBufferPointer<UInt8>) {
        // The parts alternate between plain and matched text.
        let parts = marked.split(separator: SearchIndex.marker, omittingEmptySubsequences: false)
        let text = String(decoding: parts.joined(), as: UTF8.self)
        var end = text.startIndex
        var highlights: [Range<String.Index>] = []
        for (index, part) in parts.enumerated() {
            let start = end
            end = text.utf8.index(start, offsetBy: part.count, limitedBy: text.endIndex) ?? text.endIndex
            if !index.isMultiple(of: 2) { highlights.append(start..<end) }
        }
        self.record = record
        snippet = text
        self.highlights = highlights
    }
}

extension SearchMatch: Identifiable where Record: Identifiable {
    /// The record's id.
    public var id: Record.ID { record.id }
}
