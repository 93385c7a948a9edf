import Foundation

extension JSONValue? {
    /// Whether two values are the same, where absent and null are.
    func isSame(as other: JSONValue?) -> Bool { nonNull == other.nonNull }

    /// Whether two values differ only in what servers change in any text: its line endings, and the white space at its ends.
    func isTidiedForm(of other: JSONValue?) -> Bool { tidied.isEquivalent(to: other.tidied) }

    private var tidied: JSONValue? {
        self?.replacingStrings { text, _ in
            let lines = text.split(omittingEmptySubsequences: false, whereSeparator: \.isNewline)
            return .string(lines.joined(separator: "\n").trimmingCharacters(in: .whitespacesAndNewlines))
        }
    }

    /// Whether two values differ only as servers respell them: the same instant, a UUID's case, a decimal as a string,
    /// null for an absent key. Otherwise a device would conflict with the echo of its own write.
    func isEquivalent(to other: JSONValue?) -> Bool {
        guard let left = nonNull, let right = other.nonNull else { return nonNull == other.nonNull }
        switch (left, right) {
        case (.object(let left), .object(let right)):
            return left.isEquivalent(to: right)
        case (.array(let left), .array(let right)):
            return left.count == right.count && zip(left, right).allSatisfy { Optional($0).isEquivalent(to: $1) }
        case (.string(let a), .string(let b)):
            if left == right { return true }
            if a.isUUID { return a.lowercased() == b.lowercased() }
            return ISO8601.microseconds(a).map { $0 == ISO8601.microseconds(b) } ?? false
        case (.string, _), (_, .string):
            return left.asNumber.map { $0 == right.asNumber } ?? false
        default:
            return left == right
        }
    }
}

extension JSONObject {
    func isEquivalent(to other: JSONObject) -> Bool {
        allSatisfy { other[$0.key].isEquivalent(to: $0.value) }
            && other.allSatisfy { self[$0.key] != nil || $0.value.isNull }
    }
}

extension JSONValue {
    /// The value as a number, if it is one or is a string that spells one.
    var asNumber: JSONValue? {
        switch self {
        case .integer, .number: self
        case .string(let text): JSONNumber(text).map { JSONValue(validNumber: $0.description) }
        default: nil
        }
    }

    /// Orders numbers by value, dates by instant, other strings by their bytes, and false before true.
    func compare(to other: JSONValue) -> ComparisonResult? {
        func order<Value: Comparable>(_ a: Value, _ b: Value) -> ComparisonResult {
            a == b ? .orderedSame : a < b ? .orderedAscending : .orderedDescending
        }
        if let a = asNumber, let b = other.asNumber { return JSONValue.compareNumbers(a, b) }
        if let a = boolValue, let b = other.boolValue { return order(a ? 1 : 0, b ? 1 : 0) }
        guard let a = stringValue, let b = other.stringValue else { return nil }
        if let a = ISO8601.microseconds(a), let b = ISO8601.microseconds(b) { return order(a, b) }
        return self == other
            ? .orderedSame : a.utf8.lexicographicallyPrecedes(b.utf8) ? .orderedAscending : .orderedDescending
    }
}
