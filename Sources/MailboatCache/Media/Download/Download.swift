import Foundation
import MailboatCore
import MailboatHTTP
import MailboatSQLite

/// What those who wait for a download want of it.
struct MediaNeed: Sendable {
    /// Whether to ask the server although the file is cached.
    var revalidates = false
    /// Whether the bytes are wanted in memory.
    var readsBytes = false
    /// Whether the app asked for a file on disk, which it then gets although the server says `no-store`.
    var keepsFile = false
    /// The room that a plan has left. A larger file is dropped with ``OverBudget``.
    var maxBytes = Int64.max

    /// What serves both.
    func joined(with other: MediaNeed) -> MediaNeed {
        MediaNeed(
            revalidates: revalidates || other.revalidates, readsBytes: readsBytes || other.readsBytes,
            keepsFile: keepsFile || other.keepsFile, maxBytes: max(maxBytes, other.maxBytes))
    }
}

/// How a download ended well.
struct Downloaded: Sendable {
    enum Place {
        case disk
        /// The server said `no-store`.
        case memoryOnly
        /// Pinned files leave no room for it.
        case noRoom
    }

    let entry: MediaEntry
    /// Set if the bytes were wanted when the download began, or never went to disk.
    var media: CachedMedia?
    var place = Place.disk
    var isNew = true

    func storedEntry() throws -> MediaEntry {
        guard place == .disk else {
            throw MailboatError(
                .limitExceeded,
                "The file does not fit beside the pinned ones within 'cache.media.maxDiskBytes' and 'maxDiskCount'.")
        }
        return entry
    }
}

/// Gets one file: afresh, from where an earlier attempt stopped, or only if it changed.
struct Download: Sendable {
    private static let maxRedirects = 5

    let disk: DiskTier
    let transport: any HTTPTransport
    let key: String
    let url: URL
    let need: MediaNeed

    func run() async throws -> Downloaded {
        let download = try await FileWriter.persisting(fetch)
        if download.place == .memoryOnly, try disk.presentEntry(key) != nil {
            // The version on disk is outdated, and its successor must not take its place.
            try await disk.database.write { [disk, key] in
                try disk.table($0).remove(where: "key = ? AND complete AND NOT pinned", [.text(key)])
            }
        }
        return download
    }

    private func fetch() async throws -> Downloaded {
        let cached = try disk.presentEntry(key)
        // Another download may have finished since the caller missed.
        if let cached, !need.revalidates {
            return Downloaded(entry: cached, media: try await wantedBytes(of: cached), isNew: false)
        }
        if let resumed = try await attempt(cached: cached, resuming: resumable()) { return resumed }
        guard let whole = try await attempt(cached: cached, resuming: nil) else {
            throw BackendError.tryLater("The server sent a part of the file, although all of it was asked for.")
        }
        return whole
    }

    private func wantedBytes(of entry: MediaEntry) async throws -> CachedMedia? {
        guard need.readsBytes else { return nil }
        guard let media = try await disk.database.blocking({ [disk] in try disk.media(entry) }) else {
            throw FileWriter.vanished
        }
        return media
    }

    private func resumable() throws -> FileWriter.Partial? {
        guard let entry = try disk.database.readNow({ try disk.table($0).entry(key, complete: false) }),
            let validator = entry.etag, let size = try POSIX.size(ofFile: disk.path(entry.file)), 0 < size,
            size < entry.bytes
        else { return nil }
        return FileWriter.Partial(file: entry.file, validator: validator, offset: size, total: entry.bytes)
    }

    /// Nil if the server's answer does not go on from the bytes that are here.
    private func attempt(cached: MediaEntry?, resuming partial: FileWriter.Partial?) async throws -> Downloaded? {
        let writer = try FileWriter(disk: disk, key: key, need: need, resuming: partial)
        // Lengths and ranges count the bytes on the wire, so those must be the file's own.
        var headers: TransportHeaders = ["Accept-Encoding": "identity"]
        if let partial {
            headers["Range"] = "bytes=\(partial.offset)-"
            headers["If-Range"] = partial.validator
        } else if let etag = cached?.etag {
            headers["If-None-Match"] = etag
        } else if let modified = cached?.modified {
            headers["If-Modified-Since"] = modified
        }
        do {
            let reply = try await follow(headers, sink: ReplySink(writer.receive))
            if reply.status == 304, partial == nil, let cached { return try await renew(cached, by: reply.headers) }
            if reply.status == 416, partial != nil { throw FileWriter.Mismatch() }
            guard ReplySink.takes(status: reply.status) else { throw Self.failure(status: reply.status) }
            return try await writer.finish(reply)
        } catch {
            let error = writer.failure ?? error
            if error is OverBudget || (error as? MailboatError)?.code == .limitExceeded {
                try writer.discard()
            } else {
                await writer.abandon(keeping: !(error is FileWriter.Mismatch))
            }
            guard error is FileWriter.Mismatch else { throw error }
            return nil
        }
    }

    /// Follows redirects by hand, so that each address gets only its own credentials.
    private func follow(_ headers: TransportHeaders, sink: ReplySink) async throws -> TransportResponse {
        var request = TransportRequest(url: url, headers: headers)
        request.sink = sink
        for _ in 0...Self.maxRedirects {
            let reply = try await send(request)
            guard [301, 302, 303, 307, 308].contains(reply.status), let location = reply.headers["Location"],
                let next = URL(string: location, relativeTo: request.url)?.absoluteURL
            else { return reply }
            guard request.url.scheme?.lowercased() != "https" || next.scheme?.lowercased() == "https" else {
                throw BackendError.noAnswer("The file's address redirects from HTTPS to an unprotected one.")
            }
            request.url = next
        }
        throw BackendError.tryLater("The file's address redirects more than \(Self.maxRedirects) times.")
    }

    private func send(_ request: TransportRequest) async throws -> TransportResponse {
        guard let origin = Origin(request.url) else {
            throw MailboatError(.invalidConfiguration, "A file's URL must start with http:// or https:// and a host.")
        }
        guard let credentials = disk.options.credentials(for: request.url) else { return try await carry(request) }
        return try await credentials.authorize(for: origin) { headers in
            var request = request
            for (name, value) in headers.fields { request.headers[name] = value }
            let reply = try await carry(request)
            guard reply.status != 401 else { throw BackendError.needsSignIn }
            return reply
        }
    }

    private func carry(_ request: TransportRequest) async throws -> TransportResponse {
        do {
            return try await transport.send(request)
        } catch let error as URLError {
            // An app's own transport may pass on the system's error, which holds the whole URL.
            throw BackendError.noAnswer("The request for a file failed (URLError \(error.code.rawValue)).")
        }
    }

    private func renew(_ cached: MediaEntry, by headers: TransportHeaders) async throws -> Downloaded {
        var entry = cached
        entry.freshUntil = disk.freshUntil(headers)
        try await disk.database.write { [freshUntil = entry.freshUntil] transaction in
            try transaction.db.run(
                "UPDATE cache_media SET fresh_until = ? WHERE key = ? AND file = ?",
                [.integer(freshUntil), .text(key), .text(cached.file)])
        }
        return Downloaded(entry: entry, media: try await wantedBytes(of: entry))
    }

    private static func failure(status: Int) -> any Error {
        switch status {
        case 401: BackendError.needsSignIn
        case 404, 410: MailboatError(.notFound, "The server has no such file (HTTP \(status)).")
        default: BackendError.tryLater("The server answered the request for a file with HTTP \(status).")
        }
    }
}

extension DiskTier {
    func freshUntil(_ headers: TransportHeaders) -> Int64 {
        let directives = headers.cacheDirectives
        let maxAge = directives.first { $0.hasPrefix("max-age=") }.flatMap { Int64($0.dropFirst("max-age=".count)) }
        let seconds = directives.contains("no-cache") || directives.contains("no-store") ? 0 : maxAge
        return database.now + (seconds.map { Duration.seconds($0) } ?? options.revalidatesAfter).microseconds
    }
}

extension TransportHeaders {
    var cacheDirectives: [Substring] {
        (self["Cache-Control"] ?? "").lowercased().split { $0 == "," || $0.isWhitespace }
    }
}
