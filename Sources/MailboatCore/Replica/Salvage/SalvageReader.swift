import Foundation
import MailboatSQLite

/// Reads whatever rows can still be read from a damaged file, through no index.
///
/// A scan stops at the first bad page. So it goes on by seeking ever further ahead, and once it finds good rows again, reads
/// backward from there to the damage.
struct SalvageReader {
    let db: Connection

    /// Visits a table's rows, in no set order. Returns false if some could not be read.
    func rows(of table: String, columns: String = "*", visit: (Row) throws -> Void) throws -> Bool {
        let name = "\"\(table.replacing("\"", with: "\"\""))\" NOT INDEXED"
        guard try attempt({ _ = try db.exists("SELECT rowid FROM \(name) WHERE 0") }) else {
            // A table without row numbers is small, and can only be read from its start.
            return try attempt { try scan("SELECT \(columns) FROM \(name)", [], visit: visit) }
        }
        var last = Int64.min
        var isWhole = true
        var stride: Int64 = 1
        var from = last
        while true {
            var first: Int64?
            let hasEnded = try attempt {
                try scan("SELECT \(columns), rowid FROM \(name) WHERE rowid > ? ORDER BY rowid", [.integer(from)]) {
                    row in
                    try visit(row)
                    first = first ?? row.lastInteger
                    from = row.lastInteger
                }
            }
            if !isWhole, first != nil || hasEnded {
                let gap: [SQLValue] = [.integer(last), .integer(first ?? .max)]
                _ = try attempt {
                    try scan(
                        "SELECT \(columns), rowid FROM \(name) WHERE rowid > ? AND rowid < ? ORDER BY rowid DESC", gap,
                        visit: visit)
                }
            }
            if hasEnded || stride > 1 << 40 { return isWhole && hasEnded }
            isWhole = false
            if first != nil {
                last = from
                stride = 1
            }
            from = max(from, 0) + stride
            stride += stride / 4 + 1
        }
    }

    /// Returns false if SQLite failed at reading. A failure of the disk, or of the visitor, is thrown.
    func attempt(_ read: () throws -> Void) throws -> Bool {
        do {
            try read()
            return true
        } catch let error as SQLiteError where error.cause == .damaged || error.cause == .other {
            return false
        }
    }

    private func scan(_ sql: String, _ arguments: [SQLValue], visit: (Row) throws -> Void) throws {
        try db.scan(sql, arguments) { row in
            try visit(row)
            return true
        }
    }
}

/// What `repair` or `export` did.
public struct SalvageReport: Hashable, Sendable {
    /// The unsent writes, issues, drafts and local-only records that were saved.
    public internal(set) var savedCount = 0
    /// Whether some part of the file could not be read. Records that the server has are pulled again in any case.
    public internal(set) var foundDamage = false
}
