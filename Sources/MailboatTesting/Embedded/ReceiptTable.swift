import Foundation
import MailboatCore
import MailboatSQLite

/// The first definite answer to each idempotency key.
struct ReceiptTable {
    let connection: Connection
    let now: Date

    func removeOlder(than window: Duration) throws {
        let oldest = now.timeIntervalSince1970 - window / .seconds(1)
        try connection.run("DELETE FROM receipts WHERE date < ?", [.real(oldest)])
    }

    func answer(for key: String) throws -> PushOutcome? {
        try connection.first("SELECT answer FROM receipts WHERE key = ?", [.text(key)]) {
            try Self.outcome(JSONObject(parsing: $0.bytes(0)))
        }
    }

    func keep(_ outcome: PushOutcome, for key: String) throws {
        guard let receipt = Self.receipt(outcome) else { return }
        try connection.run(
            "INSERT INTO receipts VALUES (?, ?, ?)",
            [.text(key), .utf8(receipt.bytes), .real(now.timeIntervalSince1970)])
    }

    private static func receipt(_ outcome: PushOutcome) -> JSONObject? {
        switch outcome.answer {
        case .accepted(let records, let version), .answered(let records, let version, _):
            [
                "answer": "accepted", "records": .array(records.map(json)),
                "version": version.map(JSONValue.string) ?? .null,
            ]
        case .conflict(let current): ["answer": "conflict", "records": .array(current.map { [json($0)] } ?? [])]
        case .gone, .notFound: ["answer": "gone"]
        case .rejected(let reason): ["answer": "rejected", "reason": .string(reason)]
        case .unconfirmed, .unknown: ["answer": "unconfirmed"]
        case .failed, .notAttempted: nil
        }
    }

    private static func outcome(_ receipt: JSONObject) throws -> PushOutcome {
        let records = (receipt["records"]?.arrayValue ?? []).map(record)
        switch receipt["answer"]?.stringValue {
        case "accepted":
            return records.isEmpty ? .accepted(version: receipt["version"]?.stringValue) : .accepted(records)
        case "conflict": return .conflict(records.first)
        case "gone": return .gone
        case "rejected": return .rejected(receipt["reason"]?.stringValue ?? "")
        case "unconfirmed": return .unconfirmed
        default: throw ServerFile.damaged("a receipt has no answer")
        }
    }

    /// The record goes in as a string, so that it comes back byte for byte.
    private static func json(_ record: ServerRecord) -> JSONValue {
        var object: JSONObject = [
            "collection": .string(record.collection), "json": .string(String(decoding: record.json, as: UTF8.self)),
        ]
        object["id"] = record.id
        object["version"] = record.version.map(JSONValue.string)
        return .object(object)
    }

    private static func record(_ json: JSONValue) -> ServerRecord {
        ServerRecord(
            collection: json["collection"]?.stringValue ?? "", id: json["id"],
            json: (json["json"]?.stringValue ?? "").utf8, version: json["version"]?.stringValue)
    }
}
