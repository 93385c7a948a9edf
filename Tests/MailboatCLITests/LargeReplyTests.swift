import Foundation
import Mailboat
import MailboatTesting
import TestSupport
import Testing

@Suite(.needsServers, .needsLinux, .serialized) struct LargeReplyTests {
    @Test(arguments: [
        LargeReply("zeros", 30_000_000), LargeReply("zeros", JSONCensus.maxListLength + 1, answersWrite: true),
        LargeReply("emptyObjects", JSONCensus.maxListLength + 1), LargeReply("keys", JSONCensus.maxListLength),
        LargeReply("text", 64 << 20),
    ])
    func aReplyPastALimitIsTheServersTrouble(reply: LargeReply) async throws {
        #expect(try await reply.sync()["error"] == "limitExceeded")
    }

    @Test(arguments: [LargeReply("zeros", JSONCensus.maxListLength), LargeReply("brackets", 1_000_000)])
    func aReplyOfJunkWithinTheLimitsStoresNothing(reply: LargeReply) async throws {
        let summary = try await reply.sync()
        #expect(summary["pulled"] == 0 && summary["error"] != "limitExceeded")
    }
}
