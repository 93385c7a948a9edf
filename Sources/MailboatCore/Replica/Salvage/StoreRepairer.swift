import Foundation
import MailboatSQLite

/// Rebuilds a damaged store: it copies every row that can be read into a new file, and works out again whatever follows
/// from those. The damaged file is kept beside the new one.
///
/// The point of no return is when the damaged file is renamed. Open handles refuse writes from then on, and if the process
/// is killed after it, the next open finishes the swap.
package struct StoreRepairer {
    private let folder: StoreFolder
    private var repaired: URL { folder.url.appendingPathComponent("repaired.sqlite") }

    package init(folder: StoreFolder) { self.folder = folder }

    package func repair() throws -> SalvageReport {
        guard [folder.database, repaired].contains(where: StoreFolder.exists) else {
            throw MailboatError(.notFound, "The folder has no store's file, so there is nothing to repair.")
        }
        return try MailboatError.translating {
            try folder.locked {
                try finishSwap()
                let old = try Connection(path: folder.database.path)
                let reader = SalvageReader(db: old)
                var objects: [SchemaObject] = []
                guard try reader.attempt({ objects = try SchemaObject.all(in: old) }), !objects.isEmpty else {
                    throw MailboatError(
                        .damagedStore,
                        "The store's list of tables is lost, so it cannot be repaired. 'export' may still find its writes."
                    )
                }
                // No other process may commit between the copy and the swap. Closing the connection ends the transaction.
                try old.execute("BEGIN IMMEDIATE")
                let report = try buildCopy(of: objects, from: reader)
                try POSIX.move(folder.database, to: keptFile(keptCount + 1))
                try finishSwap()
                return withExtendedLifetime(old) { report }
            }
        }
    }

    /// Puts the repaired file in place, if the damaged one has been taken away. Call it under the folder's lock.
    func finishSwap() throws {
        guard !StoreFolder.exists(folder.database), StoreFolder.exists(repaired) else { return }
        try POSIX.move(folder.log, to: URL(filePath: keptFile(keptCount).path + "-wal"))
        try POSIX.remove(file: folder.database.path + "-shm")
        try POSIX.move(repaired, to: folder.database)
        try POSIX.File(reading: folder.url).flush()
    }

    private struct SchemaObject {
        let type: String
        let name: String
        let sql: String

        /// Search indexes are left out, since they are made anew from the records.
        static func all(in db: Connection) throws -> [SchemaObject] {
            try db.all(
                """
                SELECT type, name, sql FROM sqlite_schema
                WHERE sql IS NOT NULL AND name NOT GLOB 'sqlite_*' AND name NOT GLOB 'records_*_search*' ORDER BY type != 'table'
                """
            ) { SchemaObject(type: $0.string(0), name: $0.string(1), sql: $0.string(2)) }
        }
    }

    private func keptFile(_ number: Int) -> URL { folder.url.appendingPathComponent("damaged-\(number).sqlite") }

    private var keptCount: Int { (1...).prefix { StoreFolder.exists(keptFile($0)) }.count { _ in true } }

    private func buildCopy(of objects: [SchemaObject], from reader: SalvageReader) throws -> SalvageReport {
        let version = try StoreFormat.version(of: reader.db)
        for file in [repaired.path, repaired.path + "-journal"] { try POSIX.remove(file: file) }
        _ = try POSIX.File(creating: repaired)
        let db = try Database.connect(to: repaired)
        try db.execute("PRAGMA fullfsync = ON")
        var report = SalvageReport()
        do {
            try db.writing {
                for object in objects where object.type != "trigger" { try db.execute(object.sql) }
                for table in objects where table.type == "table" {
                    if try !copy(table.name, from: reader, to: db) { report.foundDamage = true }
                }
                for object in objects where object.type == "trigger" { try db.execute(object.sql) }
                try StoreFormat.migrate(db, from: version)
                try rebuild(
                    StoreTransaction(db: db, catalog: Catalog(), declarations: [:], options: StoreOptions()), &report)
            }
        } catch {
            try POSIX.remove(file: repaired.path)
            throw error
        }
        return report
    }

    private func copy(_ table: String, from reader: SalvageReader, to db: Connection) throws -> Bool {
        let count = try db.int("SELECT count(*) FROM pragma_table_info(?)", [.text(table)])
        let insert =
            "INSERT OR IGNORE INTO \"\(table)\" VALUES (\(repeatElement("?", count: count).joined(separator: ", ")))"
        var isWhole = true
        return try reader.rows(of: table) { row in
            // A damaged row may hold a value of the wrong type, which the table refuses.
            if try !reader.attempt({ try db.run(insert, Array(row.values.prefix(count))) }) { isWhole = false }
        } && isWhole
    }

    private func rebuild(_ transaction: StoreTransaction, _ report: inout SalvageReport) throws {
        let db = transaction.db
        try transaction.reloadCatalog()
        var dropped =
            try dropRows(of: "receipts", "detail", in: db, as: Receipt.self)
            + dropRows(of: "scopes", "parameters", in: db, as: JSONObject.self)
        dropped += try dropRows(of: "action_notes", "value", in: db, as: JSONValue.self)
        dropped +=
            try db.run("DELETE FROM settings WHERE NOT json_valid(value)")
            + db.run("DELETE FROM files WHERE NOT json_valid(detail)")
        try db.run(
            "UPDATE scopes SET progress = ? WHERE NOT json_valid(progress)", [StoredJSON.encode(ScopeProgress())])
        try db.execute(
            """
            DELETE FROM replaced; DELETE FROM page_tags; DELETE FROM whole_copies; DELETE FROM missed_reads;
            DELETE FROM rereads WHERE NOT json_valid(id); DELETE FROM overwritten WHERE NOT json_valid(value);
            DELETE FROM members WHERE scope NOT IN (SELECT id FROM scopes);
            INSERT INTO outbox_totals SELECT 0, 0 WHERE NOT EXISTS (SELECT 1 FROM outbox_totals);
            UPDATE outbox_totals SET last_removed = max(
                last_removed, (SELECT coalesce(max(id), 0) FROM issues), (SELECT coalesce(max(mutation), 0) FROM touches));
            """)
        for collection in transaction.catalog.all {
            dropped += try dropRows(of: collection.table, "json", in: db, as: JSONObject.self)
            try db.execute(
                """
                UPDATE \(collection.table) SET server = NULL, version = NULL WHERE NOT json_valid(coalesce(server, '{}'));
                DELETE FROM members WHERE scope IN (SELECT id FROM scopes WHERE collection = \(collection.id))
                    AND row NOT IN (SELECT row FROM \(collection.table));
                """)
            try SearchIndex(db: db, collection: collection).rebuild()
        }
        // A write that the index knows and the table has lost is listed, with what its record still shows of it.
        transaction.damage.writes = Set(
            try db.all("SELECT mutation FROM touches WHERE role < 2 AND mutation NOT IN (SELECT id FROM mutations)") {
                $0.int64(0)
            })
        try transaction.writes.forEach { _ in }
        report.foundDamage = report.foundDamage || dropped > 0 || !transaction.damage.isEmpty
        try DamagedWrites(transaction: transaction).setAside()
        try db.run(
            "UPDATE outbox_totals SET removed = ? - (SELECT count(*) FROM mutations)",
            [.integer(transaction.outboxMark())])

        try transaction.outbox.reindex()
        try transaction.writes.forEach { try transaction.undelivered.refreshRecords(of: $0.body) }
        report.savedCount = try transaction.writes.count() + db.int("SELECT count(*) FROM issues")
        for collection in transaction.catalog.all {
            try SchemaInstaller(transaction: transaction).refreshAll(collection)
            try transaction.subscriptions.align(with: collection)
            if collection.schema.isLocalOnly {
                report.savedCount += try db.int("SELECT count(*) FROM \(collection.table)")
            }
        }
        try transaction.subscriptions.startOver()
    }

    /// Drops the rows whose JSON in a column does not read back, and returns how many there were.
    private func dropRows<Value: Decodable>(of table: String, _ column: String, in db: Connection, as type: Value.Type)
        throws -> Int
    {
        var bad: [Int64] = []
        try db.scan("SELECT rowid, \(column) FROM \(table)") { row in
            do { _ = try StoredJSON.decode(row, 1) as Value } catch { bad.append(row.int64(0)) }
            return true
        }
        for row in bad { try db.run("DELETE FROM \(table) WHERE rowid = ?", [.integer(row)]) }
        return bad.count
    }
}
