import Foundation
import MailboatSQLite
import Testing

/// A closed store's file, to be damaged as a disk would damage it.
package struct StoreFile: Sendable {
    package static let pageBytes = 4096

    package let url: URL

    package init(_ url: URL) {
        self.url = url
    }

    package var bytes: Data { get throws { try Data(contentsOf: url) } }

    /// The numbers of a table's or an index's pages, its root first. The file's first page is 1.
    package func pages(of name: String, leavesOnly: Bool = false) throws -> [Int] {
        let pages = try Connection(path: url.path).all(
            "SELECT pageno FROM dbstat WHERE name = ? AND (pagetype = 'leaf' OR NOT ?) ORDER BY path",
            [.text(name), SQLValue(leavesOnly)]
        ) { $0.int(0) }
        try #require(!pages.isEmpty, "The file has no '\(name)'.")
        return pages
    }

    /// The name of a collection's table.
    package func table(of collection: String) throws -> String {
        "records_\(try Connection(path: url.path).int("SELECT id FROM collections WHERE name = ?", [.text(collection)]))"
    }

    package func zero(pages: some Sequence<Int>) throws {
        for page in pages { try write(Data(count: Self.pageBytes), at: (page - 1) * Self.pageBytes) }
    }

    package func write(_ data: Data, at offset: Int) throws {
        let file = try FileHandle(forWritingTo: url)
        try file.seek(toOffset: UInt64(offset))
        try file.write(contentsOf: data)
        try file.close()
    }

    /// Puts a bad byte into the queued write that holds a text, at the start of that text.
    package func spoilWrite(holding text: String, with byte: UInt8 = 0xFF) throws {
        let body = try #require(try writeBodies().first { $0.range(of: Data(text.utf8)) != nil })
        let inside = try #require(body.range(of: Data(text.utf8))).lowerBound
        for offset in try offsets(of: body) { try write(Data([byte]), at: offset + inside) }
    }

    /// The stored text of each queued write, in order.
    package func writeBodies() throws -> [Data] {
        try Connection(path: url.path).all("SELECT body FROM mutations ORDER BY id") { Data($0.bytes(0)) }
    }

    /// Where some bytes are. A page that was split may still hold a stale copy of them.
    package func offsets(of part: Data) throws -> [Int] {
        let bytes = try bytes
        var offsets: [Int] = []
        while let found = bytes.range(of: part, in: (offsets.last.map { $0 + 1 } ?? 0)..<bytes.count) {
            offsets.append(found.lowerBound)
        }
        return offsets
    }

    package func isSound() throws -> Bool {
        try Connection(path: url.path).all("PRAGMA integrity_check") { $0.string(0) } == ["ok"]
    }
}
