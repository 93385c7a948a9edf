/// Something that SQL can compare or sort by.
struct QueryColumn: Sendable {

    static let id = QueryColumn(sql: "r.id", position: 0)
    static let state = QueryColumn(sql: "r.state", position: 1)
    static let row = QueryColumn(sql: "r.row", position: 2)

    let sql: String
    /// Its place in a ``RowImage``, or nil if only SQLite can work it out.
    var position: Int?
    var field: FieldSchema?

    static func declared(_ field: FieldSchema, at index: Int) -> QueryColumn {
        QueryColumn(sql: "r.f\(index)", position: RowImage.firstField + index, field: field)
    }

    /// The path goes in as hexadecimal, since a column's SQL is used in several places and binds nothing.
    static func inJSON(_ path: String) -> QueryColumn {
        let steps = path.pathComponents.map { JSONValue.arrayIndex($0).map { "[\($0)]" } ?? ".\"\($0)\"" }
        let hex = "$\(steps.joined())".utf8.map { String(format: "%02x", $0) }.joined()
        return QueryColumn(sql: "json_extract(r.json, CAST(x'\(hex)' AS TEXT))", field: FieldSchema(path: path))
    }

    /// The number that a text spells, or null. Comparing with a cast converts a text only if all of it is a number.
    var asNumber: QueryColumn {
        QueryColumn(sql: "iif(CAST(\(sql) AS NUMERIC) = \(sql), CAST(\(sql) AS NUMERIC), NULL)")
    }

    var folded: QueryColumn { QueryColumn(sql: "\(Database.foldFunction)(\(sql))") }

}
