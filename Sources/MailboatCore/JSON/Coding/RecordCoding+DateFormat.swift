import Foundation

extension RecordCoding {
    /// How a `Date` is written. Text in ISO 8601 is read under every format.
    public struct DateFormat: Hashable, Sendable {
        private enum Style: String, Codable {
            case iso8601, unixSeconds, unixMilliseconds, day, custom
        }

        private final class Conversion: Sendable {
            let read: @Sendable (JSONValue) -> Date?
            let write: @Sendable (Date) -> JSONValue

            init(read: @escaping @Sendable (JSONValue) -> Date?, write: @escaping @Sendable (Date) -> JSONValue) {
                self.read = read
                self.write = write
            }
        }

        private let style: Style
        /// It is code, so a format that was read from the store's file lacks it.
        private var conversion: Conversion?

        /// Text in UTC, to the microsecond. Any fraction and offset are read.
        public static let iso8601 = DateFormat(style: .iso8601)
        /// Seconds since 1970, with a fraction to the microsecond if the date has one.
        public static let unixSeconds = DateFormat(style: .unixSeconds)
        /// The nearest whole millisecond since 1970, as in JavaScript and Java.
        public static let unixMilliseconds = DateFormat(style: .unixMilliseconds)

        /// A day such as `2024-03-05`, which is read as midnight in UTC. Any other time is written as its day in the
        /// device's time zone.
        public static let day = DateFormat(style: .day)

        /// A format of your own. `read` gets a string or a number, and gives nil if that is not a date.
        public static func custom(
            read: @escaping @Sendable (JSONValue) -> Date?, write: @escaping @Sendable (Date) -> JSONValue
        ) -> DateFormat {
            DateFormat(style: .custom, conversion: Conversion(read: read, write: write))
        }

        /// Compares formats by their kind, so all custom ones are equal.
        public static func == (lhs: DateFormat, rhs: DateFormat) -> Bool { lhs.style == rhs.style }

        /// Hashes what `==` compares.
        public func hash(into hasher: inout Hasher) { hasher.combine(style) }

        var isUnixTime: Bool { style == .unixSeconds || style == .unixMilliseconds }

        func microseconds(of value: JSONValue) -> Int64? {
            if let date = conversion?.read(value) { return date.codedMicroseconds }
            if case .string(let text) = value { return ISO8601.microseconds(text) }
            guard isUnixTime else { return nil }
            guard case .integer(let count) = value else {
                return value.digits?.integer(scaledBy: style == .unixSeconds ? 6 : 3)
            }
            let (product, overflow) = count.multipliedReportingOverflow(by: style == .unixSeconds ? 1_000_000 : 1000)
            return overflow ? nil : product
        }

        func value(microseconds: Int64) -> JSONValue {
            switch style {
            case .iso8601:
                .string(ISO8601.text(microseconds: microseconds))
            case .day:
                .string(ISO8601.day(microseconds: microseconds))
            case .custom:
                conversion?.write(Date(codedMicroseconds: microseconds))
                    ?? .string(ISO8601.text(microseconds: microseconds))
            case .unixSeconds:
                JSONValue(validNumber: DecimalDigits(JSONNumber(valid: "\(microseconds)e-6")).text)
            case .unixMilliseconds:
                .integer(microseconds / 1000 + microseconds % 1000 / 500)
            }
        }
    }
}

extension RecordCoding.DateFormat: Codable {
    /// Decodes a format from its name.
    public init(from decoder: any Decoder) throws { style = try Style(from: decoder) }

    /// Encodes the format as its name.
    public func encode(to encoder: any Encoder) throws { try style.encode(to: encoder) }
}

// Seconds and their fraction are converted apart, and from `Date`'s own epoch, so that only one rounding happens
// and a date that was decoded encodes as it came.
extension Date {
    private static let referenceSeconds = Int64(timeIntervalBetween1970AndReferenceDate)

    package init(unixMicroseconds: Int64) {
        let (seconds, fraction) = unixMicroseconds.quotientAndRemainder(dividingBy: 1_000_000)
        self.init(timeIntervalSinceReferenceDate: Double(seconds - Self.referenceSeconds) + Double(fraction) / 1e6)
    }

    /// The nearest microsecond since 1970. `nil` if the date is not finite, or over 285,000 years away.
    package var unixMicroseconds: Int64? {
        let interval = timeIntervalSinceReferenceDate
        guard abs(interval) < 9e12 else { return nil }
        let seconds = interval.rounded(.down)
        return (Int64(seconds) + Self.referenceSeconds) * 1_000_000 + Int64(((interval - seconds) * 1e6).rounded())
    }

    /// 0001-01-01T00:00:00Z. `distantPast` is that day in the Julian calendar, which ISO 8601 puts in a year 0 that most
    /// servers refuse. So the coder lets each stand for the other.
    private static let firstDay: Int64 = -62_135_596_800_000_000

    init(codedMicroseconds: Int64) {
        self = codedMicroseconds == Self.firstDay ? .distantPast : Date(unixMicroseconds: codedMicroseconds)
    }

    var codedMicroseconds: Int64? { self == .distantPast ? Self.firstDay : unixMicroseconds }
}
