import Foundation

/// Timestamps as microseconds since 1970, read and written by arithmetic, so that no locale or calendar setting matters.
package enum ISO8601 {
    static let maxLength = 32
    private static let microsecondsPerDay: Int64 = 86_400_000_000

    /// Reads a date, or a date and a time after `T` or a space, with any fraction and offset. No offset means UTC.
    /// Digits past the sixth of a fraction are dropped.
    package static func microseconds(_ text: String) -> Int64? {
        var text = text
        return text.withUTF8(microseconds(utf8:))
    }

    static func microseconds(utf8 bytes: UnsafeBufferPointer<UInt8>) -> Int64? {
        var cursor = JSONCursor(bytes)
        guard let days = cursor.scanDays() else { return nil }
        var time: Int64 = 0
        if !cursor.isAtEnd {
            guard cursor.take("T") || cursor.take("t") || cursor.take(" "),
                let local = cursor.scanTimeOfDay(), let offset = cursor.scanOffsetSeconds(), cursor.isAtEnd
            else { return nil }
            time = local - offset * 1_000_000
        }
        // The earliest day starts before `Int64.min`, so days before 1970 are counted from their end.
        let borrowed: Int64 = days < 0 ? 1 : 0
        let (midnight, isTooFar) = (days + borrowed).multipliedReportingOverflow(by: microsecondsPerDay)
        let (total, overflow) = midnight.addingReportingOverflow(time - borrowed * microsecondsPerDay)
        return isTooFar || overflow ? nil : total
    }

    /// Writes a time in UTC, with a fraction of no, three or six digits. Years outside 0 to 9999 get a sign.
    package static func text(microseconds: Int64) -> String {
        String(unsafeUninitializedCapacity: maxLength) { write(microseconds: microseconds, to: $0) }
    }

    /// Writes the day that the app means by a time. A day is read as midnight in UTC, and adding days to that in a calendar
    /// with summer time can move it by an hour. Any other time came from the device's own clock or from its user.
    static func day(microseconds: Int64) -> String {
        let hour: Int64 = 3_600_000_000
        let isMidnight = (-1...1).contains { (microseconds % microsecondsPerDay + $0 * hour) % microsecondsPerDay == 0 }
        let offset = Int64(TimeZone.current.secondsFromGMT(for: Date(unixMicroseconds: microseconds))) * 1_000_000
        return String(text(microseconds: microseconds + (isMidnight ? hour : offset)).prefix { $0 != "T" })
    }

    /// Writes a time in the form that `example` has: as a day, or with its separator and its offset, if it has one.
    /// Nil if the example is no date.
    static func text(microseconds: Int64, like example: String) -> String? {
        guard let instant = self.microseconds(example) else { return nil }
        guard let separator = example.firstIndex(where: "Tt ".contains) else { return day(microseconds: microseconds) }
        let time = example[separator...].dropFirst()
        let offset = time.drop { $0.isNumber || ":.,".contains($0) }
        guard let local = self.microseconds(String(example[..<offset.startIndex])) else { return nil }
        let shifted = text(microseconds: microseconds + (local - instant)).dropLast()
        return String(shifted).replacing("T", with: String(example[separator])) + String(offset)
    }

    /// Returns the length of the text.
    static func write(microseconds: Int64, to output: UnsafeMutableBufferPointer<UInt8>) -> Int {
        var (days, time) = microseconds.quotientAndRemainder(dividingBy: microsecondsPerDay)
        if time < 0 {
            days -= 1
            time += microsecondsPerDay
        }
        let (year, month, day) = date(days: days)
        let (seconds, fraction) = time.quotientAndRemainder(dividingBy: 1_000_000)
        var count = 0
        func put(_ prefix: Unicode.Scalar?, _ value: Int64, width: Int) {
            if let prefix {
                output[count] = UInt8(ascii: prefix)
                count += 1
            }
            var rest = value
            for place in (count..<count + width).reversed() {
                output[place] = 0x30 + UInt8(rest % 10)
                rest /= 10
            }
            count += width
        }
        if (0...9999).contains(year) {
            put(nil, year, width: 4)
        } else {
            put(year < 0 ? "-" : "+", abs(year), width: 6)
        }
        put("-", month, width: 2)
        put("-", day, width: 2)
        put("T", seconds / 3600, width: 2)
        put(":", seconds / 60 % 60, width: 2)
        put(":", seconds % 60, width: 2)
        if fraction % 1000 != 0 {
            put(".", fraction, width: 6)
        } else if fraction != 0 {
            put(".", fraction / 1000, width: 3)
        }
        put("Z", 0, width: 0)
        return count
    }

    // Both conversions count years from March, which puts the leap day last, in cycles of 400 years or 146,097 days.
    // 719,468 days lie between 1 March of year 0 and 1970.

    fileprivate static func days(year: Int64, month: Int64, day: Int64) -> Int64 {
        let marchYear = month <= 2 ? year - 1 : year
        let cycle = (marchYear >= 0 ? marchYear : marchYear - 399) / 400
        let years = marchYear - cycle * 400
        let dayOfYear = (153 * ((month + 9) % 12) + 2) / 5 + day - 1
        return cycle * 146_097 + years * 365 + years / 4 - years / 100 + dayOfYear - 719_468
    }

    private static func date(days: Int64) -> (year: Int64, month: Int64, day: Int64) {
        let shifted = days + 719_468
        let cycle = (shifted >= 0 ? shifted : shifted - 146_096) / 146_097
        let dayOfCycle = shifted - cycle * 146_097
        let leapDays = dayOfCycle / 1460 - dayOfCycle / 36_524 + dayOfCycle / 146_096
        let years = (dayOfCycle - leapDays) / 365
        let dayOfYear = dayOfCycle - (years * 365 + years / 4 - years / 100)
        let marchMonth = (5 * dayOfYear + 2) / 153
        let month = (marchMonth + 2) % 12 + 1
        return (cycle * 400 + years + (month <= 2 ? 1 : 0), month, dayOfYear - (153 * marchMonth + 2) / 5 + 1)
    }
}

extension JSONCursor {
    fileprivate mutating func scanDays() -> Int64? {
        let isNegative = take("-")
        guard let magnitude = scanDigits(isNegative || take("+") ? 6 : 4, atMost: 999_999),
            take("-"), let month = scanDigits(2, atMost: 12), take("-"), let day = scanDigits(2, atMost: 31),
            month > 0, day > 0
        else { return nil }
        let year = isNegative ? -magnitude : magnitude
        let days = ISO8601.days(year: year, month: month, day: day)
        return day <= 28 || days < ISO8601.days(year: year + month / 12, month: month % 12 + 1, day: 1) ? days : nil
    }

    fileprivate mutating func scanTimeOfDay() -> Int64? {
        guard let hour = scanDigits(2, atMost: 23), take(":"), let minute = scanDigits(2, atMost: 59) else {
            return nil
        }
        var time = (hour * 60 + minute) * 60_000_000
        guard take(":") else { return time }
        // A leap second counts as the first of the next minute.
        guard let second = scanDigits(2, atMost: 60) else { return nil }
        time += second * 1_000_000
        guard take(".") || take(",") else { return time }
        guard current.isASCIIDigit else { return nil }
        var unit: Int64 = 100_000
        while let digit = scanDigits(1, atMost: 9) {
            time += digit * unit
            unit /= 10
        }
        return time
    }

    fileprivate mutating func scanOffsetSeconds() -> Int64? {
        if isAtEnd || take("Z") || take("z") { return 0 }
        _ = take(" ")
        let isNegative = take("-")
        guard isNegative || take("+"), let hours = scanDigits(2, atMost: 23) else { return nil }
        var seconds = hours * 3600
        // PostgreSQL gives seconds too, for times before a zone was standardised.
        for unit: Int64 in [60, 1] where !isAtEnd {
            _ = take(":")
            guard let count = scanDigits(2, atMost: 59) else { return nil }
            seconds += count * unit
        }
        return isNegative ? -seconds : seconds
    }

    @inline(__always) private mutating func scanDigits(_ count: Int, atMost limit: Int64) -> Int64? {
        var value: Int64 = 0
        for _ in 0..<count {
            guard current.isASCIIDigit else { return nil }
            value = value &* 10 &+ Int64(current &- 0x30)
            position &+= 1
        }
        return value <= limit ? value : nil
    }
}
