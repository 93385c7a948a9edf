import MailboatSQLite

/// A feed's members. Where a mirror stamps a member with its listing, a feed keeps its position: higher is newer.
struct FeedMembers {
    struct Member {
        let key: RecordKey
        let row: Int64
        let position: Int64

        var isPlaced: Bool { position != FeedMembers.unplaced }
    }

    /// The position of a record that this device made, which shows first until a page places it.
    static let unplaced = Int64.max
    /// The room left under a page that has no neighbour yet.
    static let spacing: Int64 = 1 << 32
    /// Every position is above this, and every number of a mirror's listing below. The file's index on positions has it too.
    private static let highestListingNumber = 1_000_000_000
    /// The condition of that index, which leaves mirrors out.
    static let hasPosition = "listing > \(highestListingNumber)"

    let transaction: StoreTransaction
    let scope: Scope

    private var table: String { scope.collection.table }
    private var id: SQLValue { .integer(scope.id) }
    private static let range = "scope = ? AND \(hasPosition) AND listing >= ? AND listing < ?"

    func member(_ key: RecordKey) throws -> Member? {
        try transaction.db.first(
            "SELECT row, listing FROM \(table) CROSS JOIN members USING (row) WHERE scope = ? AND id = ?",
            [id, key.sql]
        ) { Member(key: key, row: $0.int64(0), position: $0.int64(1)) }
    }

    /// The position of the member that has `rank` newer ones.
    func position(atRank rank: Int) throws -> Int64? {
        try transaction.db.first(
            "SELECT listing FROM members WHERE \(Self.range) ORDER BY listing DESC LIMIT 1 OFFSET ?",
            bounds(0..<Self.unplaced) + [SQLValue(rank)]
        ) { $0.int64(0) }
    }

    func top() throws -> Int64 {
        max(try position(atRank: 0) ?? 0, scope.progress.feed?.marks.first?.floor ?? Self.spacing)
    }

    func count(in positions: Range<Int64>) throws -> Int {
        try transaction.db.int("SELECT count(*) FROM members WHERE \(Self.range)", bounds(positions))
    }

    /// The id of the oldest member at or above a position.
    func oldestID(from floor: Int64) throws -> JSONValue? {
        try transaction.db.first(
            "SELECT id FROM members CROSS JOIN \(table) USING (row) WHERE \(Self.range) AND visibility = 0 ORDER BY listing",
            bounds(floor..<Self.unplaced)
        ) { JSONValue(stored: $0.value(0)) }
    }

    /// Gives members, newest first, the positions from `first` down.
    func place(_ members: some Sequence<Member>, from first: Int64) throws {
        for (offset, member) in zip(Int64(0)..., members) {
            try transaction.db.run(
                "UPDATE members SET listing = ? WHERE scope = ? AND row = ?",
                [.integer(first - offset), id, .integer(member.row)])
        }
    }

    /// A record of this device's that the server has, but left out of the feed, must not stay first for ever.
    func placeLeftovers() throws {
        let count = try transaction.db.run(
            "UPDATE members SET listing = ? WHERE scope = ? AND \(Self.hasPosition) AND listing = ? "
                + "AND (SELECT state FROM \(table) r WHERE r.row = members.row) = 0",
            [.integer(top() + 1), id, .integer(Self.unplaced)])
        if count > 0 { transaction.changes.members.insert(scope.collection.id) }
    }

    /// The members at some positions.
    func members(in positions: Range<Int64>) throws -> [(row: Int64, key: RecordKey)] {
        try transaction.db.all(
            "SELECT row, id FROM members CROSS JOIN \(table) USING (row) WHERE \(Self.range)", bounds(positions)
        ) { (row: $0.int64(0), key: RecordKey(stored: $0.value(1))) }
    }

    private func bounds(_ positions: Range<Int64>) -> [SQLValue] {
        [id, .integer(positions.lowerBound), .integer(positions.upperBound)]
    }
}
