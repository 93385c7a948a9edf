/// Streams the records of a JSON array or of JSON Lines, holding little more than one record at a time.
///
/// Input that starts with `[` is an array. Otherwise each record starts on a line of its own, and may run over several.
package struct JSONRecordReader {
    private enum Place { case start, firstElement, afterElement, afterArray, afterLine }

    private let maxRecordBytes: Int
    private let maxDepth: Int
    private let read: () throws -> [UInt8]

    private var place = Place.start
    private var buffer: [UInt8] = []
    /// How much of the buffer has been dealt with.
    private var consumed = 0
    private var location = TextLocation()
    private var isInputOver = false

    /// - Parameters:
    ///   - maxRecordBytes: The most text that one record may take.
    ///   - maxDepth: The deepest that one record may be. An array around the records does not count.
    ///   - read: Gives the next chunk, of any size, and an empty one at the end.
    package init(maxRecordBytes: Int, maxDepth: Int, read: @escaping () throws -> [UInt8]) {
        self.maxRecordBytes = max(maxRecordBytes, 0)
        self.maxDepth = min(maxDepth, JSONValue.maxTreeDepth)
        self.read = read
    }

    /// Whether the records so far came from inside an array.
    package var isInArray: Bool { place == .afterElement }

    /// The next record and the line that it starts on, or `nil` after the last.
    ///
    /// - Throws: ``MailboatError`` whose message begins "Line N: ", or what `read` threw.
    package mutating func next() throws -> (line: Int, value: JSONValue)? {
        if place == .start { try skipByteOrderMark() }
        let previousLine = location.line
        let byte = try skipWhitespace().map(Unicode.Scalar.init)
        switch (place, byte) {
        case (.start, nil), (.afterLine, nil), (.afterArray, nil):
            return nil
        case (.start, "["):
            consume(1)
            place = .firstElement
            return try next()
        case (.firstElement, "]"), (.afterElement, "]"):
            consume(1)
            place = .afterArray
            return try next()
        case (.firstElement, nil), (.afterElement, nil):
            throw invalid("the text ends before the array's closing ']'", at: location)
        case (.firstElement, _):
            place = .afterElement
        case (.afterElement, ","):
            consume(1)
            _ = try skipWhitespace()
        case (.afterElement, _):
            throw invalid("expected ',' or ']'", at: location)
        case (.afterArray, _):
            throw invalid("more text follows the array", at: location)
        case (.afterLine, _) where location.line == previousLine:
            throw invalid("more text follows the record", at: location)
        case (.start, _), (.afterLine, _):
            place = .afterLine
        }
        return (location.line, try readRecord())
    }

    private var available: Int { buffer.count - consumed }

    private mutating func readRecord() throws -> JSONValue {
        while true {
            // One byte past the limit is enough to refuse a record, whatever the size of the chunks.
            let window = buffer[consumed...].prefix(available > maxRecordBytes ? maxRecordBytes + 1 : available)
            let (length, fault) = window.withUnsafeBufferPointer(measureValue)
            guard length <= maxRecordBytes else {
                throw MailboatError(
                    .limitExceeded, "Line \(location.line): the record is past the limit of \(maxRecordBytes) bytes.")
            }
            if length < window.count || isInputOver {
                if let fault { throw error(for: fault, in: window) }
                defer { consume(length) }
                return try JSONValue(parsing: window.prefix(length), maxDepth: maxDepth)
            }
            // Doubling keeps the repeated attempts on a long record linear in all.
            try fill(toMoreThan: available + min(available, maxRecordBytes - available))
        }
    }

    /// How far the value at the start goes, to its end or to a fault.
    private func measureValue(in bytes: UnsafeBufferPointer<UInt8>) -> (length: Int, fault: JSONFault?) {
        var cursor = JSONCursor(bytes)
        do { try cursor.skipValue(depth: 0, maxDepth: maxDepth) } catch { return (error.offset, error) }
        return (cursor.position, nil)
    }

    private mutating func skipByteOrderMark() throws {
        try fill(toMoreThan: 2)
        guard !JSONFault.isWideEncoding(buffer) else {
            throw MailboatError(.invalidJSON, "Line 1: the file is not UTF-8: it looks like UTF-16. Save it as UTF-8.")
        }
        if buffer.starts(with: JSONCursor.byteOrderMark) { consumed = JSONCursor.byteOrderMark.count }
    }

    /// Returns the next byte that is not white space, without consuming it.
    private mutating func skipWhitespace() throws -> UInt8? {
        while true {
            try fill(toMoreThan: 0)
            guard available > 0 else { return nil }
            consume(buffer[consumed...].prefix { $0.isJSONWhitespace }.count)
            if available > 0 { return buffer[consumed] }
        }
    }

    private mutating func fill(toMoreThan count: Int) throws {
        while available <= count, !isInputOver {
            let chunk = try read()
            isInputOver = chunk.isEmpty
            buffer.removeFirst(consumed)
            consumed = 0
            buffer += chunk
        }
    }

    private mutating func consume(_ count: Int) {
        location.advance(over: buffer[consumed..<consumed + count])
        consumed += count
    }

    private func error(for fault: JSONFault, in window: ArraySlice<UInt8>) -> MailboatError {
        var found = location
        found.advance(over: window.prefix(fault.offset))
        let meetsNextRecord = window.dropFirst(fault.offset).first.map { $0 == UInt8(ascii: "{") } ?? true
        switch fault.kind {
        case .tooDeep(let limit):
            return MailboatError(
                .limitExceeded, "Line \(location.line): the record is past the limit of \(limit) levels of nesting.")
        case .syntax(let problem) where place == .afterLine && found.line > location.line && meetsNextRecord:
            // A line that was cut short is noticed only on a later one, but it is the one to mend.
            let detail =
                fault.offset < window.count ? " (\(problem) at line \(found.line), column \(found.column))" : ""
            return MailboatError(
                .invalidJSON,
                "Line \(location.line): not valid JSON: the record that starts here is unfinished\(detail).")
        case .syntax(let problem):
            return invalid(problem, at: found)
        }
    }

    private func invalid(_ problem: String, at location: TextLocation) -> MailboatError {
        MailboatError(.invalidJSON, "Line \(location.line): not valid JSON: \(problem) at column \(location.column).")
    }
}
