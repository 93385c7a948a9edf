import Foundation
import MailboatCore
import MailboatCouchDB
import MailboatTesting
import TestSupport
import Testing

@Suite(.needsCouchDB, .timeLimit(.minutes(10))) struct DocumentTests {
    @Test(arguments: [ConformanceSuite.IDSource.uuid, .integer, .server])
    func theBackendPassesTheConformanceSuite(ids: ConformanceSuite.IDSource) async throws {
        let database = try await ScratchDatabase()
        var suite = ConformanceSuite(collection: "notes", otherFields: ["_kept": 1], ids: ids)
        suite.timeout = .seconds(300)
        let report = try await suite.run(on: database.backend())
        #expect(report.passed, "\(report)")
        #expect(report.singleApplication == (ids == .server ? .full : .exceptCreates))
        #expect(report.exactMerging == .full)
        #expect(try await database.send("GET")["doc_count"] == 0)
    }

    @Test func anyNameAndValueRoundTrips() async throws {
        let database = try await ScratchDatabase()
        let names = [
            "_id", "_rev", "_deleted", "_attachments", "_", "__x", "~_x", "~~_x", "~", "~x", "", "mailboat",
            "~mailboat",
            "~~mailboat", "_\u{301}", "é", "e\u{301}",
        ]
        var fields = JSONObject(names.enumerated().map { ($1, .integer(Int64($0))) })
        fields["nested"] = ["_inner": [.null, true]]
        fields["text"] = "\u{0}\u{2028}\u{FFFF}🛶\"\\"
        fields["numbers"] = try JSONValue(
            parsing: "[9007199254740993,-9223372036854775808,123456789012345678901234,0.1]")
        let backend = try database.backend()
        #expect(try await backend.push([creation("a", fields)]).map(\.label) == ["accepted"])
        #expect(try await backend.fields(of: ["a"]) == [fields.merging(["id": "a"])])
        #expect(try await database.document()["~x"] == 9)
    }

    @Test func decimalsBecomeDoubles() async throws {
        let backend = try await ScratchDatabase().backend()
        _ = try await backend.push([creation("a", JSONObject(parsing: #"{"n":0.1000000000000000000001}"#))])
        #expect(try await backend.fields(of: ["a"]).first?["n"] == 0.1)
    }

    @Test func idsAndCollectionsNeverMix() async throws {
        let database = try await ScratchDatabase()
        try await database.send("PUT", "_design/notes:x", [:])
        let backend = try database.backend()
        let ids: [JSONValue] = ["b:c", "c", "_design/x", "a/b?c#d", "é", "e\u{301}", "\u{301}", 7]
        let collections = ["a", "a:b", "A", "a.", "ab", "_design/notes", "%5Fa", "_a", "é("]
        for name in collections {
            _ = try await backend.push(ids.map { creation($0, ["in": .string(name)], in: name) })
        }
        for name in collections {
            let expected = Set<JSONObject>(ids.map { ["id": $0, "in": .string(name)] })
            let page = try await backend.pull(PullRequest(collection: name))
            #expect(try Set(page.records.map { try JSONObject(parsing: $0.json) }) == expected, "\(name)")
        }
        #expect(try await backend.pull(PullRequest(collection: "notes")).records.isEmpty)
    }

    @Test func anotherClientsDocumentIsKnownByItsID() async throws {
        let database = try await ScratchDatabase()
        try await database.send("PUT", "notes:a", ["title": "Oats"])
        try await database.send("PUT", "notes:b", ["id": "a"])
        #expect(try await database.backend().fields(of: ["a", "b"]) == [["id": "a", "title": "Oats"], ["id": "b"]])
    }

    @Test func oneBadRecordDoesNotFailItsBatch() async throws {
        let database = try await ScratchDatabase()
        let large = JSONValue.string(String(repeating: "x", count: 8_000_001))
        let batch = try [
            creation("a"), creation("large", ["text": large]), creation("b"),
            creation("infinite", JSONObject(parsing: #"{"n":1e999}"#)), creation("c"),
        ]
        let outcomes = try await database.backend().push(batch)
        #expect(outcomes.map(\.label) == ["accepted", "rejected", "accepted", "rejected", "accepted"])
        #expect("\(outcomes[1])".contains("max_document_size"))
        #expect(try await database.send("GET")["doc_count"] == 3)
    }

    @Test func recordsTooLargeForOneReplyComeInSeveral() async throws {
        let database = try await ScratchDatabase()
        let notes = (0..<9).map { Note(id: "n\($0)", body: String(repeating: "x", count: 40_000)) }
        let (a, b) = (try database.device(), try database.device(tap: Tap(maxReplyBytes: 100_000)))
        for note in notes { try await a.save(note) }
        for device in [a, b] { try await device.sync() }
        #expect(try await b.fetch(Note.all).sorted { $0.id < $1.id } == notes)
        let found = try await database.backend(Tap(maxReplyBytes: 100_000)).fields(of: notes.map(\.id.recordID))
        #expect(found.count == 9)
    }

    @Test func aDocumentTooDeepToReadStopsNoOther() async throws {
        let database = try await ScratchDatabase()
        _ = try await database.seed()
        let deep = try JSONValue(
            parsing: String(repeating: "[", count: 1022) + String(repeating: "]", count: 1022), maxDepth: 1024)
        try await database.send("PUT", "notes:deep", ["deep": deep])
        let device = try database.device()
        #expect(try await device.sync().skipped == 1)
        #expect(try await device.fetch(Note.all) == [Note()])
    }

    @Test func attachmentsSurviveEdits() async throws {
        let database = try await ScratchDatabase()
        let seed = try await database.seed()
        let device = try database.device()
        try await device.sync()
        // Added behind the device's back, so that its first edit is merged anew.
        try await database.branch(seed, digit: "a", ["_attachments": ["a/b.txt": attachment("kept")]])
        for title in ["Rye", "Spelt"] {
            try await device.edit { $0.title = title }
            try await device.sync()
        }
        let document = try await database.send("GET", "notes:a?attachments=true")
        #expect(document["title"] == "Spelt")
        #expect(document["_attachments"]?["a/b.txt"]?["data"] == attachment("kept")["data"])
    }

    @Test func aValidationFunctionsRefusalIsAnIssueWithItsReason() async throws {
        let database = try await ScratchDatabase()
        let rule = "function (doc) { if (doc.title === '') throw({forbidden: 'A note needs a title.'}); }"
        try await database.send("PUT", "_design/rules", ["validate_doc_update": .string(rule)])
        let device = try database.device()
        for note in [Note(id: "b", title: ""), Note()] { try await device.save(note) }
        #expect(try await device.sync().pushed == 1)
        #expect(try await device.issues().map(\.reason) == ["A note needs a title."])
    }
}
