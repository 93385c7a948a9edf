import Foundation
import MailboatSQLite

/// Gives everything that is only on this device as JSON objects, without opening the store as one.
///
/// It trusts as little of the file as it can: no index, no setting and no format number. If not even the list of tables can
/// be read, it searches the file's bytes for writes.
package struct StoreExporter {
    private let folder: StoreFolder
    private let emit: (JSONObject) throws -> Void
    private var report = SalvageReport()

    package static func export(_ folder: StoreFolder, to emit: (JSONObject) throws -> Void) throws -> SalvageReport {
        guard StoreFolder.exists(folder.database) else {
            throw MailboatError(.notFound, "The folder has no store's file.")
        }
        return try withoutActuallyEscaping(emit) { emit in
            var exporter = StoreExporter(folder: folder, emit: emit)
            try MailboatError.translating { try exporter.run() }
            return exporter.report
        }
    }

    private mutating func run() throws {
        let reader = SalvageReader(db: try Connection(path: folder.database.path))
        if try reader.attempt({ _ = try reader.db.exists("SELECT id FROM mutations WHERE 0") }) {
            // One snapshot, so that a write which becomes an issue meanwhile is not missed. Closing the file ends it.
            try reader.db.execute("BEGIN")
            try exportTables(reader)
        } else {
            report.foundDamage = true
            for file in [folder.database, folder.log] where StoreFolder.exists(file) { try carve(file) }
        }
        guard StoreFolder.exists(folder.files) else { return }
        for name in try StoreFolder.names(in: folder.files) where name.isUUID {
            try emit(["type": "file", "key": .string(name), "path": .string(folder.file(name).path)])
        }
    }

    private mutating func exportTables(_ reader: SalvageReader) throws {
        try export("mutations", "id, body, frozen IS NOT NULL", by: reader) { row in
            Self.write(
                row.bytes(1), as: ["type": "write", "mutation": .integer(row.int64(0)), "inDoubt": .bool(row.bool(2))])
        }
        try export("issues", "id, body, kind, reason, snapshot", by: reader) { row in
            let snapshot = row.optionalBytes(4).flatMap(Self.object)
            return Self.write(
                row.bytes(1),
                as: [
                    "type": "issue", "mutation": .integer(row.int64(0)), "state": .string(row.string(2)),
                    "reason": .string(row.string(3)), "record": snapshot.map(JSONValue.object) ?? .null,
                ])
        }
        // The first format has no such table.
        _ = try reader.attempt {
            guard try reader.db.exists("SELECT 1 FROM receipts WHERE standing = 2") else { return }
            try export("receipts", "mutation, detail, standing = 2", by: reader) { row in
                row.bool(2)
                    ? Self.write(
                        row.bytes(1), as: ["type": "write", "mutation": .integer(row.int64(0)), "inDoubt": true]) : nil
            }
        }
        var collections: [StoredCollection] = []
        try export("collections", "id, schema", by: reader) { row in
            guard case .success(let schema) = Result(catching: { try StoredJSON.decode(row, 1) as CollectionSchema })
            else {
                return Self.damaged(row.bytes(1))
            }
            collections.append(StoredCollection(id: row.int64(0), schema: schema, declared: nil))
            return nil
        }
        for collection in collections
        where collection.schema.isLocalOnly || collection.schema.holdsDrafts || !collection.localKeys.isEmpty {
            try export(collection.table, "json, visibility = 1", by: reader) {
                $0.bool(1) ? nil : Self.record($0.bytes(0), in: collection)
            }
        }
    }

    private mutating func export(
        _ table: String, _ columns: String, by reader: SalvageReader, line: (Row) -> JSONObject?
    ) throws {
        let isWhole = try reader.rows(of: table, columns: columns) { row in
            if let line = line(row) { try add(line) }
        }
        if !isWhole { report.foundDamage = true }
    }

    private mutating func add(_ line: JSONObject) throws {
        try emit(line)
        if line["type"] == "damaged" { report.foundDamage = true } else { report.savedCount += 1 }
    }

    /// Free pages keep their bytes, so some of what this finds may have been delivered or discarded long ago.
    private mutating func carve(_ file: URL) throws {
        let data = try StoreFolder.storing("read the store's file") {
            try Data(contentsOf: file, options: .alwaysMapped)
        }
        var seen = Set<JSONObject>()
        for start in [#"{"change":{"#, #"{"action":{"#] {
            var rest = data.startIndex..<data.endIndex
            while let found = data.range(of: Data(start.utf8), in: rest) {
                rest = found.upperBound..<data.endIndex
                // What is longer than a page is not in one piece in the file.
                let window = Array(data[found.lowerBound...].prefix(1 << 16))
                let length = window.withUnsafeBufferPointer { bytes -> Int in
                    var cursor = JSONCursor(bytes)
                    do throws(JSONFault) { try cursor.skipValue(depth: 0, maxDepth: StoredJSON.maxDepth) } catch {
                        return error.offset
                    }
                    return cursor.position
                }
                let line = Self.write(Array(window.prefix(length)), as: ["type": "fragment"])
                if seen.insert(line).inserted { try add(line) }
            }
        }
    }

    private static func write(_ json: [UInt8], as head: JSONObject) -> JSONObject {
        guard
            case .success(let body) = Result(catching: { try RecordCoding.standard.decode(WriteBody.self, from: json) }),
            body.change != nil || body.action != nil
        else { return head.merging(damaged(json)) }
        return head.merging([
            "collection": .string(body.name), "id": body.change?.id ?? .null,
            "operation": .string(body.operation.description),
            "fields": .object(body.payload), "date": object(json)?["madeAt"] ?? .null,
        ])
    }

    private static func record(_ json: [UInt8], in collection: StoredCollection) -> JSONObject? {
        guard let fields = object(json) else { return damaged(json) }
        let isDraft = collection.schema.holdsDrafts
        let values = isDraft ? fields : collection.localValues(in: fields)
        guard !values.isEmpty else { return nil }
        return [
            "type": isDraft ? "draft" : "local", "collection": .string(collection.name),
            "id": fields[collection.schema.idKey] ?? .null, "fields": .object(values),
        ]
    }

    private static func damaged(_ bytes: [UInt8]) -> JSONObject {
        ["type": "damaged", "text": .string(String(decoding: bytes, as: UTF8.self))]
    }

    /// Nil for damaged text, which the caller gives as it is.
    private static func object(_ json: [UInt8]) -> JSONObject? {
        do { return try StoredJSON.object(json) } catch { return nil }
    }
}
