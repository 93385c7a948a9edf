import MailboatCore
import MailboatHTTP

/// What the set-up's functions say about one row or one write. The row is sliced, not parsed.
struct RowAnswer {
    private static let keys = ["version", "gone", "status", "code", "message"].map { [$0] }

    /// The id of a row that does not exist for this user.
    let gone: JSONValue?
    private let row: ArraySlice<UInt8>?
    private let version: String?
    private let status: String?
    private let code: String?
    private let message: String

    /// Throws unless the reply has a fitting number of items, each of which says something.
    static func all(at key: String, in reply: TransportResponse, count: ClosedRange<Int>) throws -> [RowAnswer] {
        guard let items = try reply.elements(at: [key])?.map(RowAnswer.init), count.contains(items.count),
            items.allSatisfy({ $0.row != nil || $0.gone != nil || $0.status != nil })
        else { throw reply.stray(insteadOf: "an answer from Mailboat's set-up") }
        return items
    }

    private init(_ json: ArraySlice<UInt8>) throws {
        // The store applies its own depth limit to each record, so that one deep row does not fail its page.
        let bytes = Array(json)
        let values = try JSONScanner.values(at: Self.keys, in: bytes, maxDepth: .max)
        row = try JSONScanner.range(at: ["row"], in: bytes, maxDepth: .max).map { bytes[$0] }
        version = values[0]?.stringValue
        gone = values[1]
        status = values[2]?.stringValue
        code = values[3]?.stringValue
        message = values[4]?.stringValue?.shortened ?? "The server gave no reason."
    }

    func record(in table: String) -> ServerRecord? {
        row.map { ServerRecord(collection: table, json: $0, version: version) }
    }

    func outcome(in table: String) -> PushOutcome {
        switch status {
        case "accepted", "unchanged": .accepted(record(in: table).map { [$0] } ?? [])
        case "conflict": .conflict(record(in: table))
        case "gone": .gone
        case "rejected": .rejected(message)
        default:
            .failed(
                .tryLater(code == DatabaseFunctions.untrackedCode ? DatabaseFunctions.missingSetUp(of: table) : message)
            )
        }
    }
}
