/// What is wrong with some JSON text, and where. It never holds the text.
struct JSONFault: Error {
    enum Kind {
        case syntax(String)
        case tooDeep(limit: Int)
    }

    let kind: Kind
    let offset: Int

    /// The error to throw for this fault in `bytes`.
    func error(in bytes: UnsafeBufferPointer<UInt8>) -> MailboatError {
        var location = TextLocation()
        location.advance(over: bytes.prefix(offset).dropFirst(bytes.starts(with: JSONCursor.byteOrderMark) ? 3 : 0))
        let line = location.line
        let column = location.column
        switch kind {
        case .syntax where Self.isWideEncoding(bytes):
            return MailboatError(.invalidJSON, "The text is not UTF-8: it looks like UTF-16. Save it as UTF-8.")
        case .syntax(let problem):
            return MailboatError(.invalidJSON, "Not valid JSON: \(problem) at line \(line), column \(column).")
        case .tooDeep(let limit):
            return MailboatError(
                .limitExceeded,
                "The JSON is past the limit of \(limit) levels of nesting at line \(line), column \(column).")
        }
    }

    /// Whether text starts as UTF-16 does: with its byte-order mark, or with an ASCII character beside a zero.
    static func isWideEncoding(_ bytes: some Collection<UInt8>) -> Bool {
        let start = Array(bytes.prefix(2))
        return start == [0xFF, 0xFE] || start == [0xFE, 0xFF] || (start.count == 2 && start.count { $0 == 0 } == 1)
    }
}

/// A place in text, counted from 1, the column in Unicode scalars. A line ends in LF, CRLF or CR.
struct TextLocation {
    private(set) var line = 1
    private(set) var column = 1
    private var isAfterReturn = false

    mutating func advance(over bytes: some Sequence<UInt8>) {
        // Wrapping, because a stream can be longer than a 32-bit `Int` counts.
        for byte in bytes {
            if byte == .init(ascii: "\r") || byte == .init(ascii: "\n") {
                if !isAfterReturn || byte == .init(ascii: "\r") {
                    line &+= 1
                    column = 1
                }
            } else if !UTF8.isContinuation(byte) {
                column &+= 1
            }
            isAfterReturn = byte == .init(ascii: "\r")
        }
    }
}
