/// A key or a scalar in text that has been validated. A string's range leaves out its quotes.
struct JSONToken {
    enum Kind: UInt8 {
        case null, `true`, `false`
        /// A number with no fraction and no exponent, of any length.
        case integer
        case number
        case string
        /// A string with at least one backslash.
        case escapedString
        case array, object
    }

    let kind: Kind
    let start: Int
    var end: Int

    func slice(of bytes: UnsafeBufferPointer<UInt8>) -> UnsafeBufferPointer<UInt8> {
        UnsafeBufferPointer(start: bytes.baseAddress?.advanced(by: start), count: end &- start)
    }

    func scalar(in bytes: UnsafeBufferPointer<UInt8>) -> JSONValue {
        switch kind {
        case .true: .bool(true)
        case .false: .bool(false)
        case .integer, .number: integer(in: bytes).map(JSONValue.integer) ?? .number(JSONNumber(valid: text(in: bytes)))
        case .string, .escapedString: .string(text(in: bytes))
        case .null, .array, .object: .null
        }
    }

    /// The value of a plain integer that fits 64 bits. `-0` is left out, so that it is written back as it came.
    func integer(in bytes: UnsafeBufferPointer<UInt8>) -> Int64? {
        guard kind == .integer else { return nil }
        let isNegative = bytes[start] == .init(ascii: "-")
        var position = isNegative ? start &+ 1 : start
        guard end &- position <= 19 else { return nil }
        var magnitude: UInt64 = 0
        while position < end {
            magnitude = magnitude &* 10 &+ UInt64(bytes[position] &- 0x30)
            position &+= 1
        }
        guard isNegative else { return Int64(exactly: magnitude) }
        return magnitude > 0 && magnitude <= Int64.min.magnitude ? Int64(truncatingIfNeeded: 0 &- magnitude) : nil
    }

    /// The value of a short number with a fraction and no exponent. Its digits and its power of ten are each exact
    /// as a `Double`, so one division rounds correctly.
    func shortDouble(in bytes: UnsafeBufferPointer<UInt8>) -> Double? {
        guard kind == .number, end &- start <= 16 else { return nil }
        var digits: Int64 = 0
        var divisor: Int64 = 0
        var sign = 1.0
        for byte in slice(of: bytes) {
            switch Unicode.Scalar(byte) {
            case "-": sign = -1
            case ".": divisor = 1
            case "e", "E": return nil
            default:
                digits = digits &* 10 &+ Int64(byte &- 0x30)
                divisor &*= 10
            }
        }
        return sign * Double(digits) / Double(divisor)
    }

    func matches(_ key: String, in bytes: UnsafeBufferPointer<UInt8>) -> Bool {
        kind == .string ? ExactString(key).matches(slice(of: bytes)) : ExactString(key) == ExactString(text(in: bytes))
    }

    /// A string's contents or a number's digits.
    func text(in bytes: UnsafeBufferPointer<UInt8>) -> String {
        kind == .escapedString ? unescaped(bytes) : String(decoding: slice(of: bytes), as: UTF8.self)
    }

    private func unescaped(_ bytes: UnsafeBufferPointer<UInt8>) -> String {
        // No escape is shorter than what it stands for.
        String(unsafeUninitializedCapacity: end - start) { output in
            var position = start
            var count = 0
            func put(_ byte: UInt8) {
                output[count] = byte
                count += 1
            }
            while position < end {
                guard bytes[position] == .init(ascii: "\\") else {
                    put(bytes[position])
                    position += 1
                    continue
                }
                switch Unicode.Scalar(bytes[position + 1]) {
                case "b": put(0x08)
                case "f": put(0x0C)
                case "n": put(0x0A)
                case "r": put(0x0D)
                case "t": put(0x09)
                case "u":
                    UTF8.encode(scalar(at: &position, in: bytes), into: put)
                    continue
                default: put(bytes[position + 1])
                }
                position += 2
            }
            return count
        }
    }

    /// Reads a `\u` escape or a pair of them. Half a pair, which JavaScript writes when it cuts an emoji in two,
    /// cannot be held by a `String` and becomes U+FFFD.
    private func scalar(at position: inout Int, in bytes: UnsafeBufferPointer<UInt8>) -> Unicode.Scalar {
        func unit(at position: Int) -> UInt32? {
            guard position + 6 <= end, bytes[position] == .init(ascii: "\\"), bytes[position + 1] == .init(ascii: "u")
            else { return nil }
            return bytes[position + 2..<position + 6].reduce(0) { $0 << 4 | UInt32($1.hexDigitValue ?? 0) }
        }
        var value = unit(at: position) ?? 0xFFFD
        position += 6
        if (0xD800..<0xDC00).contains(value), let low = unit(at: position), (0xDC00..<0xE000).contains(low) {
            value = 0x10000 + (value - 0xD800) << 10 + (low - 0xDC00)
            position += 6
        }
        return Unicode.Scalar(value) ?? "\u{FFFD}"
    }
}

extension UInt8 {
    var isASCIIDigit: Bool { self &- 0x30 < 10 }

    var isJSONWhitespace: Bool { self <= 0x20 && (self == 0x20 || self == 0x0A || self == 0x0D || self == 0x09) }

    var hexDigitValue: UInt8? {
        // No branch asks whether it is a digit or a letter, which in a UUID cannot be predicted.
        let kinds: UInt8 = (isASCIIDigit ? 1 : 0) | ((self | 0x20) &- 0x61 < 6 ? 1 : 0)
        return kinds != 0 ? (self & 0xF) &+ (self >> 6) &* 9 : nil
    }
}
