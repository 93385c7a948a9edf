extension Sequence<UInt8> {
    /// The FNV-1a hash, which every launch computes alike.
    package var stableHash: UInt64 { reduce(0xCBF2_9CE4_8422_2325) { ($0 ^ UInt64($1)) &* 0x100_0000_01B3 } }

    /// Text that tells a secret from others without holding it. It is too short to give back a token, but is no defence
    /// against guessing a weak one.
    package var fingerprint: String { String(stableHash, radix: 16) + "-" + String(reversed().stableHash, radix: 16) }
}
