import MailboatSQLite

/// Which records are in which scopes. A mirror stamps each member with the number of the last listing that had it, and
/// ``FeedMembers`` keeps a position in the same column.
struct MemberTable {
    /// The stamp of a member of a mirror that has never been listed.
    private static let neverListed: Int64 = 0
    private static let ofRow = "WHERE scope IN (SELECT id FROM scopes WHERE collection = ?) AND row = ?"

    let transaction: StoreTransaction

    private var db: Connection { transaction.db }

    /// A record that the server has yet to place, in a feed or because it is unsent, is never absent from a listing.
    func join(_ scope: Scope, row: Int64, isUnsent: Bool = false) throws {
        let isPlaced = !scope.isFeed && !isUnsent
        try db.run(
            isPlaced
                ? "INSERT OR REPLACE INTO members VALUES (?, ?, ?)" : "INSERT OR IGNORE INTO members VALUES (?, ?, ?)",
            [.integer(scope.id), .integer(row), .integer(isPlaced ? scope.progress.listing : FeedMembers.unplaced)])
        transaction.changes.members.insert(scope.collection.id)
    }

    /// Returns whether the record was a member.
    func remove(row: Int64, from scope: Scope) throws -> Bool {
        let count = try db.run("DELETE FROM members WHERE scope = ? AND row = ?", [.integer(scope.id), .integer(row)])
        if count > 0 { transaction.changes.members.insert(scope.collection.id) }
        return count > 0
    }

    func leaveAll(row: Int64, of collection: StoredCollection) throws {
        try db.run("DELETE FROM members \(Self.ofRow)", [.integer(collection.id), .integer(row)])
        transaction.changes.members.insert(collection.id)
    }

    /// Whether a scope holds a record. A mirror that has never been listed, as when the backend cannot, holds nothing.
    func isHeld(row: Int64, of collection: StoredCollection) throws -> Bool {
        try db.exists(
            "SELECT 1 FROM members \(Self.ofRow) AND listing != ?",
            [.integer(collection.id), .integer(row), .integer(Self.neverListed)])
    }

    func size(of scope: Scope) throws -> Int {
        try db.int("SELECT count(*) FROM members WHERE scope = ?", [.integer(scope.id)])
    }

    /// Visits the keys of a scope's members. `visit` may remove them.
    func forEachKey(in scope: Scope, visit: (RecordKey) throws -> Void) throws {
        try transaction.records(scope.collection).forEachKey(
            where: "row IN (SELECT row FROM members WHERE scope = ?)", [.integer(scope.id)], visit: visit)
    }

    func absentCount(in scope: Scope) throws -> Int {
        try db.int(
            "SELECT count(*) FROM members WHERE scope = ? AND listing < ?",
            [.integer(scope.id), .integer(scope.progress.listing)])
    }

    /// Members that the current listing did not have, with their ids as the server spells them.
    func absent(from scope: Scope, afterRow last: Int64, limit: Int) throws -> [(row: Int64, id: JSONValue)] {
        try db.all(
            """
            SELECT row, id, json FROM members JOIN \(scope.collection.table) USING (row)
            WHERE scope = ? AND listing < ? AND row > ? ORDER BY row LIMIT ?
            """, [.integer(scope.id), .integer(scope.progress.listing), .integer(last), SQLValue(limit)]
        ) { row in
            let id = try StoredJSON.object(row.bytes(2))[scope.collection.schema.idKey]
            return (row.int64(0), id ?? JSONValue(stored: row.value(1)))
        }
    }
}
