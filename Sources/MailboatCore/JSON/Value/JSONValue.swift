/// Any JSON value, with exact numbers.
///
///     let reply: JSONValue = ["data": ["ids": [7, 8]]]
///     reply[path: "data.ids.0"]?.integerValue    // 7
///
/// Numbers are equal when their values are (`1`, `1.0` and `1e0`), strings and keys when their bytes are, and objects
/// whatever the order of their keys.
public enum JSONValue: Sendable {
    case null
    case bool(Bool)
    /// A whole number that fits 64 bits.
    case integer(Int64)
    /// Any other number, with the digits it was written with.
    case number(JSONNumber)
    case string(String)
    case array([JSONValue])
    case object(JSONObject)
}

extension JSONValue {
    /// Whether this is `null`.
    public var isNull: Bool {
        if case .null = self { true } else { false }
    }

    /// The Boolean, if this is one.
    public var boolValue: Bool? {
        if case .bool(let value) = self { value } else { nil }
    }

    /// The number, if it is whole and fits 64 bits, however it was written.
    public var integerValue: Int64? {
        switch self {
        case .integer(let value): value
        case .number(let number): DecimalDigits(number).wholeText.flatMap { Int64($0) }
        default: nil
        }
    }

    /// The nearest `Double`, if this is a number. One too large for a `Double` gives infinity.
    public var doubleValue: Double? {
        switch self {
        case .integer(let value): Double(value)
        case .number(let number): Double(number.description)
        default: nil
        }
    }

    /// The string, if this is one.
    public var stringValue: String? {
        if case .string(let value) = self { value } else { nil }
    }

    /// The elements, if this is an array.
    public var arrayValue: [JSONValue]? {
        if case .array(let elements) = self { elements } else { nil }
    }

    /// The object, if this is one.
    public var objectValue: JSONObject? {
        if case .object(let object) = self { object } else { nil }
    }

    /// The value for a key, if this is an object that has it.
    public subscript(key: String) -> JSONValue? { objectValue?[key] }

    /// The value at a dotted path such as `errors.0.message`, in which digits index arrays.
    /// The empty path is the value itself. A key may hold dots, as `@odata.etag` does.
    public subscript(path path: String) -> JSONValue? {
        var steps = Self.steps(of: path)[...]
        var value: JSONValue? = self
        while let current = value, !steps.isEmpty { value = current.child(taking: &steps) }
        return value
    }

    /// The values at a dotted path such as `data.*.node`, in which `*` stands for every element of an array or every
    /// value of an object. The empty path is the value itself.
    public func values(at path: String) -> [JSONValue] { values(at: Self.steps(of: path)[...]) }

    /// How many arrays and objects lie one inside another: 0 for a scalar, 1 for a flat object.
    package var deepestNesting: Int {
        var deepest = 0
        var pending = [(value: self, depth: 1)]
        while let (value, depth) = pending.popLast() {
            guard let children = value.children else { continue }
            deepest = max(deepest, depth)
            for child in children where child.isContainer { pending.append((child, depth + 1)) }
        }
        return deepest
    }

    var isContainer: Bool {
        switch self {
        case .array, .object: true
        default: false
        }
    }

    private var children: [JSONValue]? { arrayValue ?? objectValue?.map(\.value) }

    private func values(at steps: ArraySlice<String>) -> [JSONValue] {
        guard let step = steps.first else { return [self] }
        if step == "*" { return children?.flatMap { $0.values(at: steps.dropFirst()) } ?? [] }
        var rest = steps
        return child(taking: &rest)?.values(at: rest) ?? []
    }

    /// Takes the first step, or as many as spell a key that has dots in it.
    private func child(taking steps: inout ArraySlice<String>) -> JSONValue? {
        for count in stride(from: steps.count, to: 1, by: -1) {
            guard let value = self[steps.prefix(count).joined(separator: ".")] else { continue }
            steps = steps.dropFirst(count)
            return value
        }
        return steps.popFirst().flatMap(child)
    }

    private func child(_ step: String) -> JSONValue? {
        guard case .array(let elements) = self else { return self[step] }
        guard let index = Self.arrayIndex(step), index < elements.count else { return nil }
        return elements[index]
    }

    static func arrayIndex(_ step: String) -> Int? {
        step.utf8.allSatisfy(\.isASCIIDigit) ? Int(step) : nil
    }

    private static func steps(of path: String) -> [String] {
        guard !path.isEmpty else { return [] }
        return path.utf8.split(separator: .init(ascii: "."), omittingEmptySubsequences: false)
            .map { String(decoding: $0, as: UTF8.self) }
    }
}

extension JSONValue: ExpressibleByBooleanLiteral, ExpressibleByIntegerLiteral, ExpressibleByFloatLiteral,
    ExpressibleByStringInterpolation, ExpressibleByArrayLiteral, ExpressibleByDictionaryLiteral
{
    /// Creates a Boolean.
    public init(booleanLiteral value: Bool) { self = .bool(value) }

    /// Creates a whole number.
    public init(integerLiteral value: Int64) { self = .integer(value) }

    /// Creates a number. JSON has no infinity or NaN, which become `null`.
    public init(floatLiteral value: Double) {
        self = value.isFinite ? .number(JSONNumber(valid: value.description)) : .null
    }

    /// Creates a string.
    public init(stringLiteral value: String) { self = .string(value) }

    /// Creates an array.
    public init(arrayLiteral elements: JSONValue...) { self = .array(elements) }

    /// Creates an object. Of duplicate keys the last wins.
    public init(dictionaryLiteral members: (String, JSONValue)...) { self = .object(JSONObject(members)) }
}
