import MailboatSQLite

/// The pages of each scope's last listing, so that the next can ask for each only if it has changed. An unchanged page
/// comes with no ids and no link, so both are kept here.
struct PageTagTable {
    struct Page: Equatable {
        let tag: String
        let next: String?
        /// The row numbers of its records.
        let members: [Int64]
    }

    let transaction: StoreTransaction

    private var db: Connection { transaction.db }

    /// `token` is what asks for the page, or nil for the first.
    func tag(of token: String?, in scope: Scope) throws -> String? {
        guard try transaction.mayHaveRows(in: .pageTags) else { return nil }
        return try db.first("SELECT tag FROM page_tags WHERE scope = ? AND page = ?", sql(token, scope)) {
            $0.string(0)
        }
    }

    func page(_ token: String?, in scope: Scope) throws -> Page? {
        try db.first("SELECT tag, next, members FROM page_tags WHERE scope = ? AND page = ?", sql(token, scope)) {
            Page(tag: $0.string(0), next: $0.optionalString(1), members: try StoredJSON.decode($0, 2))
        }
    }

    func set(_ page: Page?, for token: String?, in scope: Scope) throws {
        if let page {
            // A server may give a tag and then ignore it.
            guard try page != self.page(token, in: scope) else { return }
            try db.run(
                "INSERT OR REPLACE INTO page_tags VALUES (?, ?, ?, ?, ?)",
                sql(token, scope) + [.text(page.tag), SQLValue(page.next), StoredJSON.encode(page.members)])
            transaction.noteRow(in: .pageTags)
        } else if try transaction.mayHaveRows(in: .pageTags) {
            try db.run("DELETE FROM page_tags WHERE scope = ? AND page = ?", sql(token, scope))
        }
    }

    /// Removes the pages after the first that a listing did not come by.
    func removeAll(in scope: Scope, but tokens: Set<String>) throws {
        guard try transaction.mayHaveRows(in: .pageTags) else { return }
        let stored = try db.all("SELECT page FROM page_tags WHERE scope = ? AND page != ''", [.integer(scope.id)]) {
            $0.string(0)
        }
        for token in stored where !tokens.contains(token) { try set(nil, for: token, in: scope) }
    }

    func removeAll(in collection: StoredCollection) throws {
        guard try transaction.mayHaveRows(in: .pageTags) else { return }
        try db.run(
            "DELETE FROM page_tags WHERE scope IN (SELECT id FROM scopes WHERE collection = ?)",
            [.integer(collection.id)])
    }

    /// Removes the pages of the scopes that hold a record, other than the one that has just brought it.
    func removeAll(holding row: Int64, of collection: StoredCollection, but scope: Scope?) throws {
        guard try transaction.mayHaveRows(in: .pageTags) else { return }
        try db.run(
            """
            DELETE FROM page_tags WHERE scope IN (
                SELECT scope FROM members
                WHERE (SELECT collection FROM scopes WHERE id = scope) = ? AND scope IS NOT ? AND row = ?)
            """, [.integer(collection.id), SQLValue(scope?.id), .integer(row)])
    }

    private func sql(_ token: String?, _ scope: Scope) -> [SQLValue] { [.integer(scope.id), .text(token ?? "")] }
}
