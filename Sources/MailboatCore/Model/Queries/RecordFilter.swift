/// A condition on a record's declared fields or its id, written with key paths.
///
///     Note.where(\.done == false && (\.due < Date.now || .field(\.title, hasPrefix: "Urgent")))
public struct RecordFilter<Record: OfflineRecord>: Hashable, Sendable {
    let condition: Selection.Condition

    /// Both conditions hold.
    public static func && (lhs: Self, rhs: Self) -> Self {
        // Chains stay flat, since SQLite's parser takes only about a hundred levels.
        guard case .all(let parts) = lhs.condition else {
            return Self(condition: .all([lhs.condition, rhs.condition]))
        }
        return Self(condition: .all(parts + [rhs.condition]))
    }

    /// Either condition holds.
    public static func || (lhs: Self, rhs: Self) -> Self {
        guard case .any(let parts) = lhs.condition else {
            return Self(condition: .any([lhs.condition, rhs.condition]))
        }
        return Self(condition: .any(parts + [rhs.condition]))
    }

    /// The condition does not hold.
    public static prefix func ! (filter: Self) -> Self { Self(condition: .not(filter.condition)) }

    /// The field equals one of the values.
    public static func field<Value: Encodable & Equatable>(
        _ field: KeyPath<Record, Value>, in values: some Sequence<Value>
    )
        -> Self
    {
        Self(field) { .oneOf($0, try values.map { try json(from: $0, in: field) }) }
    }

    /// The field's text starts with `prefix`. Ignoring case also ignores accents, and uses no index.
    public static func field(_ field: KeyPath<Record, String>, hasPrefix prefix: String, ignoringCase: Bool = false)
        -> Self
    {
        Self(field) { .prefix($0, prefix, ignoresCase: ignoringCase) }
    }

    /// The field is not nil, and its text starts with `prefix`.
    public static func field(_ field: KeyPath<Record, String?>, hasPrefix prefix: String, ignoringCase: Bool = false)
        -> Self
    {
        Self(field) { .prefix($0, prefix, ignoresCase: ignoringCase) }
    }

    /// The field, an array or a set of strings, numbers or ids, holds the value.
    public static func field<Values: Collection>(_ field: KeyPath<Record, Values>, contains value: Values.Element)
        -> Self
    where Values.Element: Encodable & Equatable {
        Self(field) { .holds($0, try json(from: value, in: field)) }
    }
}

extension RecordFilter {
    init(_ field: PartialKeyPath<Record>, _ comparison: Selection.Comparison, _ value: some Encodable) {
        self.init(field) { .compare($0, comparison, try Self.json(from: value, in: field)) }
    }

    private static func json(from value: some Encodable, in field: PartialKeyPath<Record>) throws -> JSONValue {
        guard case .path(let path) = Record.schema.type.field(field) else {
            return try Record.schema.type.json(from: value)
        }
        return try Record.schema.type.json(from: value, in: path)
    }

    private init(_ field: PartialKeyPath<Record>, _ make: (Selection.Field) throws -> Selection.Condition) {
        do { condition = try make(Record.schema.type.field(field)) } catch {
            condition = .invalid(MailboatError(wrapping: error))
        }
    }
}
