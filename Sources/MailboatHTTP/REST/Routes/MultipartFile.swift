import Foundation
import MailboatCore

/// A form with one file in it, written to disk: `URLSession` can repeat a body from a file, and not from a stream.
struct MultipartFile {
    private static let chunkBytes = 1 << 18

    /// It lies beside the staged file and starts with its name, so that if the app is killed, it goes with that file or
    /// with the account.
    let url: URL
    private let boundary = UUID().uuidString
    private let file: OutgoingFile
    private let field: String

    init(_ file: OutgoingFile, field: String) {
        url = file.url.appendingPathExtension("form-\(UUID().uuidString)")
        self.file = file
        self.field = field
    }

    var contentType: String { "multipart/form-data; boundary=\(boundary)" }

    func write() async throws(BackendError) {
        do {
            guard
                FileManager.default.createFile(atPath: url.path, contents: head, attributes: [.posixPermissions: 0o600])
            else { throw CocoaError(.fileWriteUnknown) }
            let source = try FileHandle(forReadingFrom: file.url)
            let form = try FileHandle(forWritingTo: url)
            try form.seekToEnd()
            while try copyChunk(from: source, to: form) {
                try Task.checkCancellation()
                await Task.yield()
            }
            try form.write(contentsOf: Data("\r\n--\(boundary)--\r\n".utf8))
            try form.close()
            try source.close()
        } catch {
            throw .tryLater("The file in '\(file.field)' could not be copied for its upload. The disk may be full.")
        }
    }

    func remove() { unlink(url.path) }

    private var head: Data {
        // Some servers tell a file's kind by its name's ending.
        let ending = file.contentType.drop { $0 != "/" }.dropFirst().prefix { $0.isLetter || $0.isNumber }
        let lines = [
            "--\(boundary)", #"Content-Disposition: form-data; name="\#(field)"; filename="upload.\#(ending)""#,
            "Content-Type: \(file.contentType)", "", "",
        ]
        return Data(lines.joined(separator: "\r\n").utf8)
    }

    /// Returns false at the end. It is synchronous so that on Apple's systems each chunk can be freed as it is done.
    private func copyChunk(from source: FileHandle, to form: FileHandle) throws -> Bool {
        func copy() throws -> Bool {
            guard let chunk = try source.read(upToCount: Self.chunkBytes), !chunk.isEmpty else { return false }
            try form.write(contentsOf: chunk)
            return true
        }
        #if canImport(ObjectiveC)
            return try autoreleasepool(invoking: copy)
        #else
            return try copy()
        #endif
    }
}
