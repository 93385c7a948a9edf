import Foundation
import Mailboat
import MailboatTesting
import TestSupport
import Testing

@Suite(.serialized, .enabled(if: ProcessInfo.processInfo.environment["MAILBOAT_SOAK"] != nil))
struct SafetySoakTests {
    private static let list = JSONCensus.maxListLength
    /// The rows that hold the items are values too.
    private static let values = JSONCensus.maxValues - JSONCensus.maxValues / 100
    private static let largestShapes: [(name: String, count: Int)] = [
        ("emptyObjects", list), ("brackets", JSONCensus.maxValues), ("tinyRecords", list), ("wideRecords", list),
        ("nestedZeros", values), ("nestedObjects", values / 2), ("nestedTexts", min(values, 3_500_000)),
        ("arrayChains", values / 201), ("objectChains", values / 201), ("objectChains", 16_000), ("keys", list - 1),
        ("text", (16 << 20) - 100),
        ("text", (64 << 20) - 100),
    ]

    @Test(.needsServers, .needsLinux, arguments: largestShapes, [false, true])
    func noReplyWithinTheLimitsEndsTheProcess(shape: (name: String, count: Int), answersWrite: Bool) async throws {
        #expect(
            try await LargeReply(shape.name, shape.count, answersWrite: answersWrite).sync()["error"] != "limitExceeded"
        )
    }

    @Test(
        .needsServers, .needsLinux,
        arguments: [
            LargeReply("brackets", 60_000_000), LargeReply("tinyRecords", list + 1),
            LargeReply("emptyObjects", 20_000_000),
            LargeReply("nestedZeros", JSONCensus.maxValues), LargeReply("nestedObjects", 8_000_000),
            LargeReply("arrayChains", 160_000), LargeReply("text", 1 << 30),
        ])
    func aReplyPastTheLimitsIsRefused(reply: LargeReply) async throws {
        #expect(try await reply.sync()["error"] == "limitExceeded")
    }

    @Test(.needsLinux, arguments: EraseFlow.Variant.allCases, [false, true])
    func anEraseOfALargeCacheIsAllOrNothingAtEveryStep(variant: EraseFlow.Variant, opensStore: Bool) async throws {
        try await EraseFlow(variant, opensStore: opensStore, fileCount: 100).run()
    }

    @Test func everyReadableWriteOutlivesRandomDamage() async throws {
        for seed: UInt64 in 0..<600 { try await BusyAccount().surviveRandomDamage(seed: seed) }
    }
}
