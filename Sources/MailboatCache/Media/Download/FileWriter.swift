import Foundation
import MailboatCore
import MailboatHTTP

/// Streams one reply to disk, and publishes the file only once it is whole and is what it claims to be.
final class FileWriter: Sendable {
    /// The bytes that an earlier attempt left.
    struct Partial: Sendable {
        let file: String
        let validator: String
        let offset: Int64
        let total: Int64
    }

    /// The reply is a part of the file, and not the part that is missing.
    struct Mismatch: Error {}

    private struct State {
        var name: String?
        var file: POSIX.File?
        var offset: Int64 = 0
        var total: Int64?
        var failure: (any Error)?
        var isOver = false
    }

    static let vanished = MailboatError(.storageUnavailable, "The file was removed from the cache while it arrived.")
    private static let webPage = BackendError.noAnswer(
        "The reply is a web page, not a file. The network may want a log-in.")

    private let disk: DiskTier
    private let key: String
    private let partial: Partial?
    private let state: Locked<State>

    init(disk: DiskTier, key: String, resuming partial: Partial? = nil) {
        self.disk = disk
        self.key = key
        self.partial = partial
        state = Locked(State(name: partial?.file))
    }

    /// Why it refused the reply.
    var failure: (any Error)? { state.withValue { $0.failure } }

    @Sendable func receive(_ piece: TransportResponse) -> Bool {
        state.withValue { state in
            guard !state.isOver, state.failure == nil else { return false }
            do { try write(piece, &state) } catch { state.failure = error }
            return state.failure == nil
        }
    }

    /// `reply` has a body only if the transport did not stream it.
    func finish(_ reply: TransportResponse, isTrusted: Bool = false) async throws -> Downloaded {
        var download = try await disk.database.blocking { [self] in
            if !reply.body.isEmpty, !receive(reply), let failure { throw failure }
            let entry = try state.withValue { try checked(reply.headers, isTrusted: isTrusted, &$0) }
            return Downloaded(
                entry: entry, media: entry.bytes <= MediaCache.maxInlineBytes ? try disk.media(entry) : nil)
        }
        if let entry = try await disk.publish(download.entry, as: key) {
            return Downloaded(entry: entry, media: download.media)
        }
        download.isStored = false
        if download.media == nil {
            download.media = try await disk.database.blocking { [disk, entry = download.entry] in try disk.media(entry)
            }
        }
        guard download.media != nil else { throw Self.vanished }
        await abandon(keeping: false)
        return download
    }

    func store(_ data: Data, declaredType: String) async throws -> Downloaded {
        guard !data.isEmpty else { throw MailboatError(.invalidRecord, "An empty file cannot be cached.") }
        do {
            let reply = TransportResponse(status: 200, headers: ["Content-Type": declaredType], body: data)
            return try await finish(reply, isTrusted: true)
        } catch {
            await abandon(keeping: false)
            throw MailboatError(wrapping: error)
        }
    }

    /// With `keeping`, bytes that a later download can go on from stay.
    func abandon(keeping: Bool) async {
        let (name, isBad) = state.withValue { state in
            state.isOver = true
            state.file = nil
            return (state.name, state.total.map { state.offset >= $0 } ?? false)
        }
        guard let name else { return }
        await disk.database.reporting { try await disk.release(name, of: key, keeping: keeping && !isBad) }
    }

    private func write(_ piece: TransportResponse, _ state: inout State) throws {
        if state.file == nil { try begin(piece, &state) }
        try checkSize(state.offset + Int64(piece.body.count))
        // At a stated offset, so that another process which resumes the same file only writes the same bytes.
        try state.file?.write(piece.body, at: state.offset)
        state.offset += Int64(piece.body.count)
    }

    private func begin(_ head: TransportResponse, _ state: inout State) throws {
        let isEncoded = !["identity", ""].contains(head.headers["Content-Encoding"]?.lowercased() ?? "")
        if head.status == 206 {
            let range = (head.headers["Content-Range"] ?? "").split { !$0.isNumber }.map { Int64($0) }
            guard let partial, !isEncoded, range.count == 3, range[0] == partial.offset, range[2] == partial.total,
                Self.validator(in: head.headers) ?? partial.validator == partial.validator
            else { throw Mismatch() }
            state.offset = partial.offset
            state.total = partial.total
            state.file = try disk.open(partial.file)
            // The earlier bytes may have been evicted while the request was on its way.
            guard try POSIX.size(ofFile: disk.path(partial.file)) ?? 0 >= partial.offset else { throw Mismatch() }
            return
        }
        // Before it takes the place of bytes that can still resume.
        guard !ContentSniffer.isWebPage(head.body, declared: head.headers["Content-Type"]) else { throw Self.webPage }
        let total = isEncoded ? nil : head.headers["Content-Length"].flatMap { Int64($0) }.flatMap { $0 > 0 ? $0 : nil }
        try checkSize(total ?? 0)
        let name = try disk.database.writeNow {
            try disk.begin(key, size: total, validator: Self.validator(in: head.headers), $0)
        }
        state.name = name
        state.total = total
        state.file = try disk.open(name)
    }

    private func checked(_ headers: TransportHeaders, isTrusted: Bool, _ state: inout State) throws -> MediaEntry {
        state.isOver = true
        guard let name = state.name, let file = state.file else { throw BackendError.noAnswer("The reply is empty.") }
        let size = state.offset
        let path = disk.path(name)
        guard state.total ?? size == size else {
            throw BackendError.noAnswer("The reply has \(size) bytes, and should have \(state.total ?? 0).")
        }
        let sample = min(size, ContentSniffer.sampleBytes)
        guard let start = try POSIX.bytes(Int(sample), ofFile: path),
            let end = try POSIX.bytes(Int(sample), at: size - sample, ofFile: path)
        else { throw Self.vanished }
        let declared = headers["Content-Type"]
        if !isTrusted {
            guard !ContentSniffer.isWebPage(start, declared: declared) else { throw Self.webPage }
            guard !ContentSniffer.contradicts(start, declared: declared) else {
                throw BackendError.noAnswer("The reply is not the image that it claims to be.")
            }
            // With no length and no chunks, a broken connection looks like the end of the file.
            let hasEnd = state.total != nil || headers["Transfer-Encoding"]?.lowercased() == "chunked"
            guard hasEnd || !ContentSniffer.isCutShort(start: start, end: end, size: size) else {
                throw BackendError.noAnswer("The image was cut short.")
            }
        }
        try file.flush()
        return MediaEntry(
            file: name, bytes: size, type: ContentSniffer.type(of: start, declared: declared),
            freshUntil: disk.freshUntil(headers), etag: headers["ETag"], modified: headers["Last-Modified"])
    }

    private func checkSize(_ bytes: Int64) throws {
        guard bytes > disk.options.maxFileBytes else { return }
        throw MailboatError(
            .limitExceeded, "The file is larger than 'cache.media.maxFileBytes', which is \(disk.options.maxFileBytes)."
        )
    }

    /// A weak ETag does not promise the same bytes.
    private static func validator(in headers: TransportHeaders) -> String? {
        headers["ETag"] == nil ? headers["Last-Modified"] : headers.strongETag
    }
}
