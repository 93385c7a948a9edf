import Foundation

/// All of a store's randomness, so that a seed replays a run.
package struct RandomSource: Sendable {
    private let generator: Locked<any RandomNumberGenerator>

    package init(_ generator: some RandomNumberGenerator = SystemRandomNumberGenerator()) {
        self.generator = Locked(generator)
    }

    func fraction(in range: ClosedRange<Double>) -> Double {
        generator.withValue { Double.random(in: range, using: &$0) }
    }

    func integer(in range: ClosedRange<Int64>) -> Int64 {
        generator.withValue { Int64.random(in: range, using: &$0) }
    }

    /// A version 4 UUID in lower case.
    package func key() -> String { uuid(high: next(), version: 4) }

    /// A version 7 UUID in lower case. Ids in time order keep an index's writes together.
    func timeOrderedID(at date: Date) -> String {
        let milliseconds = UInt64(min(max(date.timeIntervalSince1970 * 1000, 0), 0x1p47))
        return uuid(high: milliseconds << 16 | next() & 0xFFFF, version: 7)
    }

    private func next() -> UInt64 { generator.withValue { $0.next() } }

    private func uuid(high: UInt64, version: UInt64) -> String {
        UUID(high: high & ~0xF000 | version << 12, low: next() >> 2 | 1 << 63).lowercaseText
    }
}
