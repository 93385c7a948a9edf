import Foundation
import MailboatCore
import MailboatSQLite

/// How often and how lately the user has opened an item.
public struct Visits: Hashable, Sendable {
    /// How many visits there were.
    public let count: Int
    /// When the last one was.
    public let last: Date
    /// Frequency and recency in one number: each visit is worth 1, and half as much with every week since.
    public let score: Double
}

/// The most recently visited items.
struct VisitTable {
    private static let maxItems = 10_000
    private static let halfLife = Duration.seconds(7 * 86_400)

    let transaction: StoreTransaction
    let now: Int64

    func record(_ item: String) throws {
        let before = try transaction.db.first(
            "SELECT item, count, last, weight FROM cache_visits WHERE item = ?", [.text(item)], as: visits)
        try transaction.db.run(
            "INSERT OR REPLACE INTO cache_visits VALUES (?, ?, ?, ?)",
            [.text(item), SQLValue((before?.count ?? 0) + 1), .integer(now), .real((before?.score ?? 0) + 1)])
        guard before == nil else { return }
        try transaction.db.run(
            """
            DELETE FROM cache_visits WHERE item IN
            (SELECT item FROM cache_visits ORDER BY last DESC LIMIT -1 OFFSET \(Self.maxItems))
            """)
    }

    func all() throws -> [String: Visits] {
        let rows = try transaction.db.all("SELECT item, count, last, weight FROM cache_visits") {
            ($0.string(0), visits($0))
        }
        return Dictionary(rows) { first, _ in first }
    }

    private func visits(_ row: Row) -> Visits {
        let weight = if case .real(let weight) = row.value(3) { weight } else { 0.0 }
        let halvings = Double(max(now - row.int64(2), 0)) / Double(Self.halfLife.microseconds)
        return Visits(count: row.int(1), last: Date(microseconds: row.int64(2)), score: weight * exp2(-halvings))
    }
}
