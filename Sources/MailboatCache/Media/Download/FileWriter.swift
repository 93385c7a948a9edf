import Foundation
import MailboatCore
import MailboatHTTP

/// Streams one reply to disk, and publishes the file only once it is whole and is what it claims to be. A reply that
/// must not be stored is gathered in memory instead.
///
/// The transport goes on receiving and inflating while ``receive(_:)`` runs, and holds all of that in memory. So that
/// call never waits for the database: the file's row is made by a task of its own.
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
        /// Nil until the reply begins, and for one that stays in memory.
        var name: String?
        var file: POSIX.File?
        /// The bytes of a reply that stays in memory.
        var held: Data?
        /// Gives a new file its row.
        var registration: Task<Void, any Error>?
        var offset: Int64 = 0
        var total: Int64?
        var failure: (any Error)?
        var isOver = false
    }

    static let vanished = MailboatError(.storageUnavailable, "The file was removed from the cache while it arrived.")
    private static let webPage = BackendError.noAnswer(
        "The reply is a web page, not a file. The network may want a log-in.")
    private static let maxAttempts = 5

    private let disk: DiskTier
    private let key: String
    private let need: MediaNeed
    private let isPinned: Bool
    private let partial: Partial?
    private let state: Locked<State>

    init(disk: DiskTier, key: String, need: MediaNeed, resuming partial: Partial? = nil) throws {
        self.disk = disk
        self.key = key
        self.need = need
        self.partial = partial
        isPinned = try !need.keepsFile && disk.isPinned(key)
        state = Locked(State(name: partial?.file))
    }

    /// Why it refused the reply.
    var failure: (any Error)? { state.withValue { $0.failure } }

    /// Runs `work` again if its file is removed under it, as when the cache is cleared.
    static func persisting<Value>(_ work: () async throws -> Value) async throws -> Value {
        for _ in 1..<maxAttempts {
            do { return try await work() } catch let error as MailboatError where error == vanished { continue }
        }
        return try await work()
    }

    /// Stores bytes that are already here. With `onlyWhilePinned` they count as a reply that said `no-store`.
    static func store(_ media: CachedMedia, as key: String, on disk: DiskTier, onlyWhilePinned: Bool = false)
        async throws -> Downloaded
    {
        guard !media.data.isEmpty else { throw MailboatError(.invalidRecord, "An empty file cannot be cached.") }
        var reply = TransportResponse(status: 200, headers: ["Content-Type": media.contentType], body: media.data)
        if onlyWhilePinned { reply.headers["Cache-Control"] = "no-store" }
        return try await persisting {
            let writer = try FileWriter(disk: disk, key: key, need: MediaNeed(keepsFile: !onlyWhilePinned))
            do {
                return try await writer.finish(reply, isTrusted: true)
            } catch {
                await writer.abandon(keeping: false)
                throw MailboatError(wrapping: error)
            }
        }
    }

    @Sendable func receive(_ piece: TransportResponse) -> Bool {
        state.withValue { state in
            guard !state.isOver, state.failure == nil else { return false }
            do { try write(piece, &state) } catch { state.failure = error }
            return state.failure == nil
        }
    }

    /// `reply` has a body only if the transport did not stream it.
    func finish(_ reply: TransportResponse, isTrusted: Bool = false) async throws -> Downloaded {
        if !reply.body.isEmpty, try await !disk.database.blocking({ [self] in receive(reply) }), let failure {
            throw failure
        }
        try await state.withValue { $0.registration }?.value
        var download = try await disk.database.blocking { [self] in
            try state.withValue { try checked(reply.headers, isTrusted: isTrusted, &$0) }
        }
        guard download.place == .disk else { return download }

        if let entry = try await disk.publish(download.entry, as: key) {
            state.withValue { $0.file.take() }?.unlock()
            return Downloaded(entry: entry, media: download.media)
        }
        download.place = download.entry.needsPin ? .memoryOnly : .noRoom
        await abandon(keeping: false)
        return download
    }

    /// With `keeping`, bytes that a later download can go on from stay.
    func abandon(keeping: Bool) async {
        let state = state.withValue { state in
            defer { state.file = nil }
            state.isOver = true
            return state
        }
        guard let name = state.name else { return }
        let isBad = state.total.map { state.offset >= $0 } ?? false
        // Its failure is the download's, which has failed already.
        _ = await state.registration?.result
        state.file?.unlock()
        await disk.database.reporting { try await disk.release(name, of: key, keeping: keeping && !isBad) }
    }

    /// Drops the bytes now, and the row once the database is free.
    func discard() throws {
        Task { await abandon(keeping: false) }
        if let name = state.withValue({ $0.name }) { try disk.discardBytes(of: name) }
    }

    private func write(_ piece: TransportResponse, _ state: inout State) throws {
        if state.file == nil, state.held == nil { try begin(piece, &state) }
        try checkSize(state.offset + Int64(piece.body.count))
        // At a stated offset, so that another process which resumes the same file only writes the same bytes.
        try state.file?.write(piece.body, at: state.offset)
        state.held?.append(piece.body)
        state.offset += Int64(piece.body.count)
    }

    private func begin(_ head: TransportResponse, _ state: inout State) throws {
        let isEncoded = !["identity", ""].contains(head.headers["Content-Encoding"]?.lowercased() ?? "")
        let needsPin = needsPin(head.headers)
        if head.status == 206 {
            let range = (head.headers["Content-Range"] ?? "").split { !$0.isNumber }.map { Int64($0) }
            guard let partial, !isEncoded, !needsPin, range.count == 3, range[0] == partial.offset,
                range[2] == partial.total, Self.validator(in: head.headers) ?? partial.validator == partial.validator
            else { throw Mismatch() }
            try checkSize(partial.total)
            state.offset = partial.offset
            state.total = partial.total
            state.file = try disk.reopen(partial.file)
            // The earlier bytes may have been evicted while the request was on its way.
            guard try POSIX.size(ofFile: disk.path(partial.file)) ?? 0 >= partial.offset else { throw Mismatch() }
            return
        }
        // Before it takes the place of bytes that can still resume.
        guard !ContentSniffer.isWebPage(head.body, declared: head.headers["Content-Type"]) else { throw Self.webPage }
        let total = isEncoded ? nil : head.headers["Content-Length"].flatMap { Int64($0) }.flatMap { $0 > 0 ? $0 : nil }
        try checkSize(total ?? Int64(head.body.count))
        state.total = total
        guard isPinned || !needsPin else {
            state.held = Data()
            return
        }
        let name = disk.database.storeOptions.random.key()
        state.name = name
        state.file = try disk.create(name)
        // A part of a `no-store` file would outlast the pin that allowed it, so such a download does not resume.
        let validator = needsPin ? nil : Self.validator(in: head.headers)
        state.registration = Task { [disk, key] in
            try await disk.register(name, as: key, size: total, validator: validator)
        }
    }

    private func needsPin(_ headers: TransportHeaders) -> Bool {
        !need.keepsFile && headers.cacheDirectives.contains("no-store")
    }

    private func checked(_ headers: TransportHeaders, isTrusted: Bool, _ state: inout State) throws -> Downloaded {
        state.isOver = true
        let size = state.offset
        guard size > 0 else { throw BackendError.noAnswer("The reply is empty.") }
        guard state.total ?? size == size else {
            throw BackendError.noAnswer("The reply has \(size) bytes, and should have \(state.total ?? 0).")
        }
        let sample = min(size, ContentSniffer.sampleBytes)
        let start = try bytes(sample, at: 0, state)
        let declared = headers["Content-Type"]
        if !isTrusted {
            guard !ContentSniffer.isWebPage(start, declared: declared) else { throw Self.webPage }
            guard !ContentSniffer.contradicts(start, declared: declared) else {
                throw BackendError.noAnswer("The reply is not the image that it claims to be.")
            }
            // With no length and no chunks, a broken connection looks like the end of the file.
            let hasEnd = state.total != nil || headers["Transfer-Encoding"]?.lowercased() == "chunked"
            let end = try bytes(sample, at: size - sample, state)
            guard hasEnd || !ContentSniffer.isCutShort(start: start, end: end, size: size) else {
                throw BackendError.noAnswer("The image was cut short.")
            }
        }
        try state.file?.flush()
        let entry = MediaEntry(
            file: state.name ?? "", bytes: size, type: ContentSniffer.type(of: start, declared: declared),
            freshUntil: disk.freshUntil(headers), etag: headers["ETag"], modified: headers["Last-Modified"],
            needsPin: needsPin(headers))
        // Once the file is published, the next download may evict it before anyone has read it.
        let data = try state.held ?? (need.readsBytes ? bytes(size, at: 0, state) : nil)
        return Downloaded(
            entry: entry, media: data.map { CachedMedia(data: $0, contentType: entry.type) },
            place: state.held == nil ? .disk : .memoryOnly)
    }

    private func bytes(_ count: Int64, at offset: Int64, _ state: State) throws -> Data {
        if let held = state.held { return Data(held.dropFirst(Int(offset)).prefix(Int(count))) }
        guard let name = state.name, let data = try POSIX.bytes(Int(count), at: offset, ofFile: disk.path(name)) else {
            throw Self.vanished
        }
        return data
    }

    private func checkSize(_ bytes: Int64) throws {
        guard bytes <= disk.options.maxFileBytes else {
            throw MailboatError(
                .limitExceeded,
                "The file is larger than 'cache.media.maxFileBytes', which is \(disk.options.maxFileBytes).")
        }
        guard bytes <= need.maxBytes else { throw OverBudget(bytes: bytes) }
    }

    /// A weak ETag does not promise the same bytes.
    private static func validator(in headers: TransportHeaders) -> String? {
        headers["ETag"] == nil ? headers["Last-Modified"] : headers.strongETag
    }
}
