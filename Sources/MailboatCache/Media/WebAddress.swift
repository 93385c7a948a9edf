import Foundation

/// Reads an address as browsers do, for HTML and for a redirect's `Location`.
///
/// When a path or a query has one character that is not allowed, `URL(string:)` escapes all of it, and so turns an
/// existing `%20` into `%2520`. The server then knows no such file, or the signature no longer fits.
enum WebAddress {
    private static let allowedMarks = Set("-._~!$&'()*+,;=:@/?".utf8)
    private static let hexDigits = Array("0123456789ABCDEF".utf8)

    static func url(_ text: String, relativeTo base: URL?) -> URL? {
        let trimmed = text.trimmingCharacters(in: .whitespacesAndNewlines)
        var bytes = Array(trimmed.utf8.filter { !$0.isOne(of: "\t\r\n") })
        guard !bytes.isEmpty else { return nil }
        for index in bytes.prefix(while: { !$0.isOne(of: "?#") }).indices where bytes[index].isOne(of: "\\") {
            bytes[index] = UInt8(ascii: "/")
        }
        // The host is left to Foundation, since it may be in brackets or in another script.
        let pathStart = endOfAuthority(in: bytes)
        let fragmentMark = bytes[pathStart...].firstIndex(of: UInt8(ascii: "#"))
        var escaped = Array(bytes[..<pathStart])
        for index in pathStart..<bytes.count {
            let byte = bytes[index]
            if isAllowed(byte) || index == fragmentMark || startsWithEscape(bytes[index...]) {
                escaped.append(byte)
            } else {
                escaped += [UInt8(ascii: "%"), hexDigits[Int(byte >> 4)], hexDigits[Int(byte & 0xF)]]
            }
        }
        return URL(string: String(decoding: escaped, as: UTF8.self), relativeTo: base)?.absoluteURL
    }

    /// Zero if the address names no host.
    private static func endOfAuthority(in bytes: [UInt8]) -> Int {
        let scheme = bytes.prefix { !$0.isOne(of: "/?#") }
        guard scheme.last?.isOne(of: ":") != false, bytes[scheme.endIndex...].starts(with: "//".utf8) else { return 0 }
        return bytes[(scheme.endIndex + 2)...].prefix { !$0.isOne(of: "/?#") }.endIndex
    }

    private static func isAllowed(_ byte: UInt8) -> Bool {
        byte.isLetter || (0x30...0x39).contains(byte) || allowedMarks.contains(byte)
    }

    private static func startsWithEscape(_ bytes: ArraySlice<UInt8>) -> Bool {
        bytes.first == UInt8(ascii: "%") && bytes.dropFirst().prefix(2).count(where: { $0.hexValue != nil }) == 2
    }
}

extension UInt8 {
    var isLetter: Bool { (0x61...0x7A).contains(self | 0x20) }
    var hexValue: UInt8? { Character(Unicode.Scalar(self)).hexDigitValue.map { UInt8($0) } }
    func isOne(of characters: String) -> Bool { characters.utf8.contains(self) }
}
