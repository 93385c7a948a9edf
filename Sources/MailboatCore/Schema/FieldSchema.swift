import Foundation
import MailboatSQLite

/// A field that is queried or has a rule.
package struct FieldSchema: Codable, Hashable, Sendable {
    package enum Kind: String, Codable, Sendable { case plain, date, uuid, decimal }
    package enum Rule: String, Codable, Sendable, CaseIterable { case max, min, counter, set, text, whole, custom }
    package enum Access: String, Codable, Sendable, CaseIterable {
        case readWrite, serverOnly, createOnly, localOnly, writeOnly
    }

    /// The JSON key, with dots into nested objects.
    package var path: String
    package var kind = Kind.plain
    package var indexed = false
    package var searchable = false
    package var rule: Rule?
    package var access = Access.readWrite
    /// The collection whose id, or array of ids, the field holds.
    package var references: String?
    package var defaultValue: JSONValue?

    package init(path: String) { self.path = path }

    var components: [String] { path.pathComponents }

    /// The field's value in the form that its column compares and sorts by.
    func column(for value: JSONValue?, coding: RecordCoding) -> SQLValue {
        guard let value = value.nonNull ?? defaultValue else { return .null }
        if kind == .date, let microseconds = coding.microseconds(ofDate: value, in: path) {
            return .integer(microseconds)
        }
        switch value {
        case .null: return .null
        case .bool(let flag): return SQLValue(flag)
        case .integer(let integer): return .integer(integer)
        case .number: return value.doubleValue.map(SQLValue.real) ?? .null
        case .array, .object: return .utf8(value.bytes)
        case .string(let text):
            if kind == .decimal, let number = Double(text) { return .real(number) }
            return (kind == .uuid || references != nil ? UUID(text: text) : nil).map(SQLValue.init) ?? .text(text)
        }
    }
}
