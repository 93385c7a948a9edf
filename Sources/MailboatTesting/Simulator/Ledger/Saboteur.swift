import MailboatCore

/// Plants a fault in the link, as a broken engine would show it there. With nothing planted it changes nothing.
final class Saboteur {
    private let stage: Stage
    private var count = 0
    /// Each record as it was first shown.
    private var firstShown: [JSONValue: ServerRecord] = [:]

    init(_ stage: Stage) { self.stage = stage }

    func tampering(_ request: OutgoingMutation) throws -> OutgoingMutation {
        var request = request
        count += 1
        switch stage.planted {
        case .oneRequestForEachKey: request.key = "the same"
        case .nothingIsAppliedTwice: request.key += " \(count)"
        case .noProvisionalIDIsSent: request.changes["folder"] = -1
        case .noStagedFileIsSent: request.changes["photo"] = "mailboat-file:a"
        case .serversCounterIsExact where request.changes["likes"] != nil: request.changes["likes"] = 99
        case .nothingIsOverwrittenUnseen where request.operation == .update: request.changes["title"] = "overwritten"
        case .unknownFieldsSurvive where request.operation == .update: request.changes[Mark.unknownKey] = .null
        case .noSecretIsSent: request.changes["note"] = "a secret"
        case .enumsHaveOneCase where request.changes["progress"] != nil:
            request.changes["progress"] = ["open": [:], "dropped": ["why": "both"]]
        case .itemsKeepTheirOwnKeys:
            request.changes["items"] = request.changes["items"]?.arrayValue.map { items in
                .array(items.map { ["code": $0["code"] ?? .null, "text": $0["text"] ?? .null] })
            }
        case .referencesAreAccountedFor: request.changes["folder"] = nil
        default: break
        }
        return request
    }

    /// The outcomes of a batch that is to be kept from the server.
    func answering(_ batch: [OutgoingMutation]) throws -> [PushOutcome]? {
        switch stage.planted {
        case .writesAreAccountedFor where batch.allSatisfy { $0.operation == .update },
            .deletesAreAccountedFor where batch.allSatisfy { $0.operation == .delete }:
            batch.map { _ in .accepted([]) }
        case .onlyDoubtIsUnknown: batch.map { .createdUnderAnotherID(in: $0.collection) }
        case .writesSettle: throw BackendError.tryLater("Never.")
        default: nil
        }
    }

    func page(for request: PullRequest, _ pull: () async throws -> PullPage) async throws -> PullPage {
        guard stage.planted != .requestsEnd else {
            count += 1
            return PullPage(records: [], deleted: [.integer(Int64(1_000_000 + count))], next: "\(count)")
        }
        var page = try await pull()
        page.records = try showing(page.records)
        if stage.planted == .feedIsInOrder, request.isFeed { page.records.reverse() }
        return page
    }

    func showing(_ records: [ServerRecord]) throws -> [ServerRecord] {
        switch stage.planted {
        case .ownRecordsStay: return []
        case .devicesAgree, .takenWritesAreNoIssue:
            return try records.map { record in
                let id = try JSONObject(parsing: record.json)["id"] ?? .null
                firstShown[id] = firstShown[id] ?? record
                return firstShown[id] ?? record
            }
        case .shownCounterIsExact:
            return try records.map { record in
                var record = record
                record.json = try JSONObject(parsing: record.json).merging(["likes": 99]).bytes
                return record
            }
        default: return records
        }
    }
}
