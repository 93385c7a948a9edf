import MailboatCore
import MailboatSQLite

/// Something that is kept from eviction. It can be pinned before it is on the device.
struct Pin: Hashable, Sendable {
    enum Kind: Int64 { case query, media, scope }

    let kind: Kind
    let key: String

    fileprivate var sql: [SQLValue] { [.integer(kind.rawValue), .text(key)] }
}

extension Pin {
    init(_ scope: ScopeName) throws {
        self.init(kind: .scope, key: String(decoding: try RecordCoding.standard.encode(scope), as: UTF8.self))
    }

    var scope: ScopeName { get throws { try RecordCoding.standard.decode(ScopeName.self, from: Array(key.utf8)) } }
}

/// Who keeps what. An owner is a step of the planner's, or the app.
struct PinTable {
    static let app: Int64 = 0

    private let transaction: StoreTransaction
    private var db: Connection { transaction.db }

    init(_ transaction: StoreTransaction) { self.transaction = transaction }

    func isPinned(_ pin: Pin) throws -> Bool {
        try db.exists("SELECT 1 FROM cache_pins WHERE kind = ? AND key = ?", pin.sql)
    }

    func pins(of owner: Int64) throws -> [(pin: Pin, isRequired: Bool)] {
        try db.all("SELECT kind, key, required FROM cache_pins WHERE owner = ?", [.integer(owner)]) { row in
            Pin.Kind(rawValue: row.int64(0)).map { (Pin(kind: $0, key: row.string(1)), row.bool(2)) }
        }.compactMap { $0 }
    }

    func add(_ pin: Pin, owner: Int64, isRequired: Bool = true) throws {
        try db.run(
            "INSERT OR REPLACE INTO cache_pins (kind, key, owner, required) VALUES (?, ?, ?, ?)",
            pin.sql + [.integer(owner), SQLValue(isRequired)])
        try mark(pin, pinned: true)
    }

    func remove(_ pin: Pin, owner: Int64) throws {
        try db.run("DELETE FROM cache_pins WHERE kind = ? AND key = ? AND owner = ?", pin.sql + [.integer(owner)])
        guard try !isPinned(pin) else { return }
        try pin.kind == .scope ? KeptScopes(transaction).release(pin.scope) : mark(pin, pinned: false)
    }

    /// Removes the app's own pins.
    func removeAll() throws {
        for (pin, _) in try pins(of: Self.app) { try remove(pin, owner: Self.app) }
    }

    /// The entry has a flag of its own, so that eviction walks an index of only what it may remove.
    private func mark(_ pin: Pin, pinned: Bool) throws {
        let arguments = [SQLValue(pinned), .text(pin.key)]
        switch pin.kind {
        case .query: try db.run("UPDATE cache_queries SET pinned = ? WHERE key = ?", arguments)
        case .media: try db.run("UPDATE cache_media SET pinned = ? WHERE key = ? AND complete = 1", arguments)
        case .scope: break
        }
    }
}
