/// Aligned columns for people. The first rows fix the widths, so that a long table streams.
struct Table {
    private static let measuredRows = 1_000
    private static let maxCellLength = 60

    private var held: [[String]]
    private var widths: [Int]?

    init(headings: [String]) { held = [headings] }

    /// Only the last cell is never cut short.
    mutating func add(_ cells: [String], to output: inout Output) throws {
        held.append(cells.dropLast().map(Self.shortened) + cells.suffix(1))
        if widths != nil || held.count > Self.measuredRows { try flush(to: &output) }
    }

    /// Prints the rows that are still held, or `placeholder` if there never were any.
    mutating func finish(to output: inout Output, ifEmpty placeholder: String) throws {
        if widths == nil, held.count == 1 { try output.line(text: placeholder) } else { try flush(to: &output) }
    }

    private mutating func flush(to output: inout Output) throws {
        let widths = widths ?? held[0].indices.map { column in held.map { $0[column].count }.max() ?? 0 }
        for row in held {
            var line = zip(row, widths).map { $0.padded(to: $1) }.joined(separator: "  ")
            while line.last == " " { line.removeLast() }
            try output.line(text: line)
        }
        self.widths = widths
        held = []
    }

    private static func shortened(_ cell: String) -> String {
        let text = String(cell.unicodeScalars.prefix(maxCellLength + 1)).escaped
        return text.unicodeScalars.count > maxCellLength
            ? String(text.unicodeScalars.prefix(maxCellLength - 1)) + "…" : text
    }
}
