/// A position in JSON text, which reads and validates one token at a time. It must not outlive the bytes.
struct JSONCursor {
    static let byteOrderMark: [UInt8] = [0xEF, 0xBB, 0xBF]

    let bytes: UnsafeBufferPointer<UInt8>
    var position = 0

    init(_ bytes: UnsafeBufferPointer<UInt8>) { self.bytes = bytes }

    /// Has `body` read the one value of a whole text, and words any fault.
    static func readDocument<Result>(
        _ bytes: UnsafeBufferPointer<UInt8>, body: (inout JSONCursor) throws(JSONFault) -> Result
    ) throws -> Result {
        var cursor = JSONCursor(bytes)
        if cursor.current == 0xEF, bytes.starts(with: byteOrderMark) { cursor.position = byteOrderMark.count }
        do {
            let result = try body(&cursor)
            try cursor.expectEnd()
            return result
        } catch {
            throw error.error(in: bytes)
        }
    }

    var isAtEnd: Bool { position >= bytes.count }

    /// The next byte. At the end it is zero, which is valid nowhere.
    @inline(__always) var current: UInt8 { position < bytes.count ? bytes[position] : 0 }

    @inline(__always) mutating func skipWhitespace() {
        while current.isJSONWhitespace { position &+= 1 }
    }

    /// Steps over a character if it is next.
    @inline(__always) mutating func take(_ character: Unicode.Scalar) -> Bool {
        guard UInt32(current) == character.value else { return false }
        position &+= 1
        return true
    }

    mutating func expectEnd() throws(JSONFault) {
        skipWhitespace()
        guard isAtEnd else { throw fault("more text follows the value") }
    }

    func fault(_ problem: String) -> JSONFault {
        JSONFault(kind: .syntax(isAtEnd ? "the text ends too early" : problem), offset: position)
    }

    /// Adds the likely cause where the text is what people or other programs often take for JSON.
    private func fault(expecting expected: String, closer: Unicode.Scalar? = nil) -> JSONFault {
        let hint =
            switch Unicode.Scalar(current) {
            case "/", "#": " (JSON has no comments)"
            case "N", "I": " (JSON has no NaN, None or Infinity)"
            case "`": " (a Markdown fence is not JSON)"
            case closer: " (JSON allows no comma after the last item)"
            default: ""
            }
        return fault("expected \(expected)\(hint)")
    }

    /// Reads a key and its colon.
    @inline(__always) mutating func scanKey() throws(JSONFault) -> JSONToken {
        skipWhitespace()
        guard take("\"") else { throw fault(expecting: "a key in double quotes", closer: "}") }
        let key = try scanRestOfString()
        skipWhitespace()
        guard take(":") else { throw fault("expected ':'") }
        return key
    }

    /// Reads what follows a member or element, and says whether another comes.
    @inline(__always) mutating func scanSeparator(inObject: Bool) throws(JSONFault) -> Bool {
        skipWhitespace()
        if take(",") { return true }
        if take(inObject ? "}" : "]") { return false }
        throw fault(expecting: inObject ? "',' or '}'" : "',' or ']'")
    }

    @inline(__always) mutating func scanScalar() throws(JSONFault) -> JSONToken {
        if take("\"") { return try scanRestOfString() }
        switch Unicode.Scalar(current) {
        case "t": return try scanWord("true", .true)
        case "f": return try scanWord("false", .false)
        case "n": return try scanWord("null", .null)
        default:
            let start = position
            if let number = scanNumber() { return number }
            throw position == start ? fault(expecting: "a value", closer: "]") : fault(expecting: "a digit")
        }
    }

    mutating func scanNumber() -> JSONToken? {
        let start = position
        var kind = JSONToken.Kind.integer
        _ = take("-")
        guard take("0") || takeDigits() else { return nil }
        if take(".") {
            kind = .number
            guard takeDigits() else { return nil }
        }
        if take("e") || take("E") {
            kind = .number
            _ = take("+") || take("-")
            guard takeDigits() else { return nil }
        }
        return JSONToken(kind: kind, start: start, end: position)
    }

    @inline(__always) private mutating func takeDigits() -> Bool {
        let start = position
        while current.isASCIIDigit { position &+= 1 }
        return position > start
    }

    private mutating func scanWord(_ word: StaticString, _ kind: JSONToken.Kind) throws(JSONFault) -> JSONToken {
        let start = position
        while position &- start < word.utf8CodeUnitCount {
            guard current == word.utf8Start[position &- start] else { throw fault("expected a value") }
            position &+= 1
        }
        return JSONToken(kind: kind, start: start, end: position)
    }

    @inline(__always) private mutating func scanRestOfString() throws(JSONFault) -> JSONToken {
        let start = position
        position = Self.endOfPlainText(in: bytes, from: start)
        return take("\"") ? JSONToken(kind: .string, start: start, end: position &- 1) : try scanString(from: start)
    }

    /// Reads on from the first character that is not plain.
    private mutating func scanString(from start: Int) throws(JSONFault) -> JSONToken {
        var kind = JSONToken.Kind.string
        while true {
            position = Self.endOfPlainText(in: bytes, from: position)
            if take("\"") { return JSONToken(kind: kind, start: start, end: position &- 1) }
            if take("\\") {
                kind = .escapedString
                try scanEscape()
            } else if current >= 0x80 {
                try scanMultibyteCharacter()
            } else {
                throw fault("a string holds a line break or control character that is not escaped")
            }
        }
    }

    /// The position of the next quote, backslash, control character or non-ASCII byte, found eight bytes at a time.
    @inline(__always) static func endOfPlainText(in bytes: UnsafeBufferPointer<UInt8>, from start: Int) -> Int {
        let ones: UInt64 = 0x0101_0101_0101_0101
        var position = start
        while position &+ 8 <= bytes.count {
            let word = UnsafeRawBufferPointer(bytes).loadUnaligned(fromByteOffset: position, as: UInt64.self)
                .littleEndian
            // Subtraction sets the top bit of a byte that was too small. A borrow only disturbs later bytes.
            let quotes = (word ^ (ones &* 0x22)) &- ones
            let backslashes = (word ^ (ones &* 0x5C)) &- ones
            let marks = (quotes | backslashes | (word &- ones &* 0x20) | word) & (ones &* 0x80)
            if marks != 0 { return position &+ marks.trailingZeroBitCount / 8 }
            position &+= 8
        }
        while position < bytes.count {
            let byte = bytes[position]
            if byte < 0x20 || byte >= 0x80 || byte == 0x22 || byte == 0x5C { break }
            position &+= 1
        }
        return position
    }

    private mutating func scanEscape() throws(JSONFault) {
        switch Unicode.Scalar(current) {
        case "\"", "\\", "/", "b", "f", "n", "r", "t":
            position += 1
        case "u":
            position += 1
            for _ in 0..<4 {
                guard current.hexDigitValue != nil else { throw fault("expected four hexadecimal digits") }
                position += 1
            }
        default:
            throw fault("a string holds an unknown escape")
        }
    }

    /// Refuses overlong forms, surrogates and anything past U+10FFFF, by narrowing the second byte's range.
    private mutating func scanMultibyteCharacter() throws(JSONFault) {
        let lead = current
        guard lead >= 0xC2, lead <= 0xF4 else { throw fault("a string is not UTF-8") }
        var lowest: UInt8 = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80
        var highest: UInt8 = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF
        let end = position &+ (lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4)
        position &+= 1
        while position < end {
            guard current >= lowest, current <= highest else { throw fault("a string is not UTF-8") }
            lowest = 0x80
            highest = 0xBF
            position &+= 1
        }
    }
}
