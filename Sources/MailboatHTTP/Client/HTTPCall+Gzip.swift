import Foundation

#if os(Linux)
    import MailboatCZlib
#else
    import zlib
#endif

extension HTTPCall {
    /// A body that fits one packet gains nothing.
    private static let minGzipBytes = 1024

    /// The call with its body compressed, if that is in memory and gets smaller. Only for servers that take gzip.
    package func gzipped() -> HTTPCall {
        guard let data = body?.data, data.count >= Self.minGzipBytes, headers["Content-Encoding"] == nil,
            let compressed = Self.gzip(Array(data))
        else { return self }
        var call = self
        call.body = .data(Data(compressed))
        call.headers["Content-Encoding"] = "gzip"
        return call
    }

    /// Nil if the result would be larger.
    private static func gzip(_ input: [UInt8]) -> [UInt8]? {
        var stream = z_stream()
        let gzipWindowBits: Int32 = 15 + 16
        guard let count = uInt(exactly: input.count) else { return nil }
        return withUnsafeMutablePointer(to: &stream) { stream in
            let status = deflateInit2_(
                stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, gzipWindowBits, 8, Z_DEFAULT_STRATEGY, zlibVersion(),
                Int32(MemoryLayout<z_stream>.size))
            guard status == Z_OK else { return nil }
            defer { deflateEnd(stream) }
            let output = [UInt8](unsafeUninitializedCapacity: input.count) { output, written in
                input.withUnsafeBufferPointer { input in
                    stream.pointee.next_in = UnsafeMutablePointer(mutating: input.baseAddress)
                    stream.pointee.next_out = output.baseAddress
                    stream.pointee.avail_in = count
                    stream.pointee.avail_out = count
                    written = deflate(stream, Z_FINISH) == Z_STREAM_END ? Int(stream.pointee.total_out) : 0
                }
            }
            return output.isEmpty ? nil : output
        }
    }
}
