/// A sixteenth of the range of hashes by which CouchDB spreads documents over shards.
///
/// With 1, 2, 4, 8 or 16 shards, all the documents of one slice are in the same shard.
struct ShardSlice: Hashable, Comparable, Sendable {
    private let index: UInt32

    /// The hash is the CRC-32 of the id.
    init(of document: DocumentID) {
        var remainder = UInt32.max
        for byte in document.text.utf8 {
            remainder ^= UInt32(byte)
            for _ in 0..<8 {
                remainder = remainder & 1 == 0 ? remainder >> 1 : (remainder >> 1) ^ 0xEDB8_8320
            }
        }
        index = ~remainder >> 28
    }

    static func < (left: ShardSlice, right: ShardSlice) -> Bool { left.index < right.index }
}
