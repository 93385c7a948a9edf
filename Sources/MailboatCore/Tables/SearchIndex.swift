import MailboatSQLite

/// A collection's full-text index. It reads the text from the table's own columns, and so follows the view.
///
/// It is kept up from here and not by triggers, since FTS5 writes a segment for each statement that fires one.
struct SearchIndex {
    /// Starts and ends a match in a snippet. No UTF-8 holds this byte.
    static let marker: UInt8 = 0xFF
    /// Pasted text must not make a search slow.
    private static let maxWords = 64

    let db: Connection
    let collection: StoredCollection

    var table: String { "\(collection.table)_search" }
    var rank: String { "bm25(\(table))" }
    var snippet: String { "snippet(\(table), -1, CAST(x'ff' AS TEXT), CAST(x'ff' AS TEXT), '…', 12)" }
    private var columns: String { collection.searchedFields.map { "f\($0)" }.joined(separator: ", ") }

    /// Each word as a quoted prefix, or nil if there is none.
    static func pattern(for text: String, in collection: StoredCollection) throws -> String? {
        guard !collection.searchedFields.isEmpty else { throw collection.schema.mistake("has no 'searchable' field") }
        let words = text.unicodeScalars.split { $0.properties.isWhitespace || $0.value < 0x20 || $0 == "\"" }
        return words.isEmpty ? nil : words.prefix(maxWords).map { "\"\(String($0))\"*" }.joined(separator: " ")
    }

    /// Makes the index anew from the columns as they are.
    func rebuild() throws {
        try db.execute("DROP TABLE IF EXISTS \(table)")
        guard !collection.searchedFields.isEmpty else { return }
        try db.execute(
            """
            CREATE VIRTUAL TABLE \(table) USING fts5(
                \(columns), content = \(collection.table), content_rowid = row,
                tokenize = 'unicode61 remove_diacritics 2');
            INSERT INTO \(table) (\(table)) VALUES ('rebuild');
            """)
    }

    func update(from old: RowImage?, to new: RowImage?) throws {
        guard !collection.searchedFields.isEmpty else { return }
        let before = old.map(entry)
        let after = new.map(entry)
        if let before, let after, zip(before, after).allSatisfy({ $0.order(against: $1) == 0 }) { return }
        if let before { try db.run(collection.sql.indexText, [.text("delete")] + before) }
        if let after { try db.run(collection.sql.indexText, [.null] + after) }
    }

    private func entry(for row: RowImage) -> [SQLValue] {
        [row.values[RowImage.firstField - 1]] + collection.searchedFields.map { row.values[RowImage.firstField + $0] }
    }
}
