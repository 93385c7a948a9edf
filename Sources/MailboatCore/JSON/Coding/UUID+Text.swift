import Foundation

// Nearly every record holds a UUID, and Foundation's conversions cost more than the rest of the record.
extension UUID {
    static let textLength = 36
    private static let ones: UInt64 = 0x0101_0101_0101_0101

    init(high: UInt64, low: UInt64) { self.init(uuid: unsafeBitCast((high.bigEndian, low.bigEndian), to: uuid_t.self)) }

    init?(text: String) {
        var text = text
        guard text.utf8.count == Self.textLength, let uuid = text.withUTF8(UUID.init(utf8:)) else { return nil }
        self = uuid
    }

    init?(utf8 text: UnsafeBufferPointer<UInt8>) {
        let hyphen = UInt8(ascii: "-")
        guard text.count == Self.textLength, text[8] == hyphen, text[13] == hyphen, text[18] == hyphen,
            text[23] == hyphen,
            let start = UnsafeRawPointer(text.baseAddress)
        else { return nil }
        func word(_ first: Int, _ second: Int) -> UInt64? {
            Self.value(
                ofHex: UInt64(start.loadUnaligned(fromByteOffset: first, as: UInt32.self).bigEndian) << 32
                    | UInt64(start.loadUnaligned(fromByteOffset: second, as: UInt32.self).bigEndian))
        }
        guard let a = word(0, 4), let b = word(9, 14), let c = word(19, 24), let d = word(28, 32) else { return nil }
        self.init(high: a << 32 | b, low: c << 32 | d)
    }

    var halves: (high: UInt64, low: UInt64) {
        let (high, low) = unsafeBitCast(uuid, to: (UInt64, UInt64).self)
        return (high.bigEndian, low.bigEndian)
    }

    var lowercaseText: String {
        String(unsafeUninitializedCapacity: Self.textLength, initializingUTF8With: writeLowercase)
    }

    /// Returns the length of the text.
    func writeLowercase(to text: UnsafeMutableBufferPointer<UInt8>) -> Int {
        let bytes = UnsafeMutableRawBufferPointer(text)
        func put(_ value: UInt64, _ first: Int, _ second: Int) {
            let digits = Self.hex(of: value & 0xFFFF_FFFF)
            bytes.storeBytes(
                of: UInt32(truncatingIfNeeded: digits >> 32).bigEndian, toByteOffset: first, as: UInt32.self)
            bytes.storeBytes(
                of: UInt32(truncatingIfNeeded: digits).bigEndian, toByteOffset: second, as: UInt32.self)
        }
        let (high, low) = halves
        put(high >> 32, 0, 4)
        put(high, 9, 14)
        put(low >> 32, 19, 24)
        put(low, 28, 32)
        text[8] = 0x2D
        text[13] = 0x2D
        text[18] = 0x2D
        text[23] = 0x2D
        return Self.textLength
    }

    /// Reads eight hexadecimal digits at once.
    private static func value(ofHex digits: UInt64) -> UInt64? {
        // In each byte, the top bit of the sum says whether that byte has reached a bound.
        func isBetween(_ bytes: UInt64, _ low: UInt64, _ high: UInt64) -> UInt64 {
            (bytes &+ ones &* (0x80 - low)) & ~(bytes &+ ones &* (0x7F - high)) & (ones &* 0x80)
        }
        let isLetter = isBetween(digits | (ones &* 0x20), 0x61, 0x66)
        guard digits & (ones &* 0x80) == 0, isBetween(digits, 0x30, 0x39) | isLetter == ones &* 0x80 else { return nil }
        var value = (digits & (ones &* 0x0F)) &+ (isLetter >> 7) &* 9
        value = (value | value >> 4) & 0x00FF_00FF_00FF_00FF
        value = (value | value >> 8) & 0x0000_FFFF_0000_FFFF
        return (value | value >> 16) & 0xFFFF_FFFF
    }

    private static func hex(of value: UInt64) -> UInt64 {
        var nibbles = (value | value << 16) & 0x0000_FFFF_0000_FFFF
        nibbles = (nibbles | nibbles << 8) & 0x00FF_00FF_00FF_00FF
        nibbles = (nibbles | nibbles << 4) & (ones &* 0x0F)
        return nibbles &+ ones &* 0x30 &+ ((nibbles &+ ones &* 6) >> 4 & ones) &* 0x27
    }
}
