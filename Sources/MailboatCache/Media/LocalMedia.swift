import Foundation
import MailboatCore

/// A picture that needs no network: one at a `file:` URL, or inside a `data:` URL.
///
/// Only the calls of ``MediaCache`` make one, from the URL that the app passed. ``Download`` and the planner never do,
/// so that no address from a server can have a file of the device's read.
struct LocalMedia: Sendable {
    private static let missing = MailboatError(.notFound, "There is no readable file at that 'file:' URL.")
    private static let malformed = MailboatError(.invalidRecord, "The 'data:' URL is empty or malformed.")

    private let url: URL
    private let options: MediaOptions

    /// Nil for any other scheme.
    init?(_ url: URL, options: MediaOptions) {
        guard Self.isLocal(url) else { return nil }
        self.url = url
        self.options = options
    }

    static func isLocal(_ url: URL) -> Bool { ["file", "data"].contains(url.scheme?.lowercased()) }

    /// Whether the bytes are in the URL itself.
    var isInline: Bool { url.scheme?.lowercased() == "data" }

    /// Whether it is an ordinary file that can be read. Reading a pipe or a device might never end.
    var isOnDisk: Bool {
        guard !isInline, ["", "localhost"].contains(url.host()?.lowercased() ?? "") else { return false }
        guard FileManager.default.isReadableFile(atPath: url.path) else { return false }
        do {
            let attributes = try FileManager.default.attributesOfItem(atPath: url.resolvingSymlinksInPath().path)
            return attributes[.type] as? FileAttributeType == .typeRegular
        } catch {
            // It was removed just now.
            return false
        }
    }

    func media() throws -> CachedMedia {
        if isInline { return try decoded() }
        let file = try file()
        try options.checkSize(file.byteCount)
        guard let data = try POSIX.bytes(Int(clamping: file.byteCount), ofFile: url.path) else { throw Self.missing }
        return CachedMedia(data: data, contentType: file.contentType)
    }

    /// The file where it is. It takes none of the cache's room, so it may have any size.
    func file() throws -> MediaFile {
        guard isOnDisk, let size = try POSIX.size(ofFile: url.path),
            let start = try POSIX.bytes(Int(min(size, ContentSniffer.sampleBytes)), ofFile: url.path)
        else { throw Self.missing }
        let type = ContentSniffer.type(of: start, declared: MediaEnding.type(ofName: url.lastPathComponent))
        return MediaFile(url: url, contentType: type, byteCount: size)
    }

    /// Reads `data:[type][;base64],bytes`.
    private func decoded() throws -> CachedMedia {
        let text = Array(url.absoluteString.utf8).prefix { $0 != UInt8(ascii: "#") }.dropFirst("data:".count)
        guard let comma = text.firstIndex(of: UInt8(ascii: ",")) else { throw Self.malformed }
        let head = String(decoding: Self.unescaped(text[..<comma]), as: UTF8.self).lowercased()
        let payload = Self.unescaped(text[comma...].dropFirst())
        let isBase64 = head.replacing(" ", with: "").hasSuffix(";base64")
        guard let data = isBase64 ? Self.base64(payload) : Data(payload), !data.isEmpty else { throw Self.malformed }
        try options.checkSize(Int64(data.count))
        let declared = head.prefix { $0 != ";" }
        let type = ContentSniffer.type(of: data, declared: declared.isEmpty ? "text/plain" : String(declared))
        return CachedMedia(data: data, contentType: type)
    }

    /// As in browsers, spaces are passed over and the padding may be left out.
    private static func base64(_ text: [UInt8]) -> Data? {
        let letters = text.filter { $0 > 0x20 }
        return Data(base64Encoded: Data(letters + repeatElement(UInt8(ascii: "="), count: (4 - letters.count % 4) % 4)))
    }

    /// `removingPercentEncoding` fails on bytes that are not UTF-8.
    private static func unescaped(_ text: ArraySlice<UInt8>) -> [UInt8] {
        var rest = text
        var bytes: [UInt8] = []
        while let byte = rest.popFirst() {
            if byte == UInt8(ascii: "%"), let high = rest.first?.hexValue, let low = rest.dropFirst().first?.hexValue {
                bytes.append(high << 4 | low)
                rest.removeFirst(2)
            } else {
                bytes.append(byte)
            }
        }
        return bytes
    }
}
