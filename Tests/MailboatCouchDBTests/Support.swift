import Foundation
import MailboatCore
import MailboatCouchDB
import MailboatHTTP
import TestSupport
import Testing

protocol Policy: Sendable {
    static var policy: ConflictPolicy<Item<Self>> { get }
}

enum LocalWins: Policy { static var policy: ConflictPolicy<Item<Self>> { .localWins } }
enum ServerWins: Policy { static var policy: ConflictPolicy<Item<Self>> { .serverWins } }
enum Ask: Policy { static var policy: ConflictPolicy<Item<Self>> { .ask } }

struct Item<Conflicts: Policy>: OfflineRecord, Equatable {
    var id = "a"
    var title = "Oats"
    var body = "one two three"
    var count = 10
    var tags: [String] = []
    var shelf: String?

    static var schema: RecordSchema<Self> {
        RecordSchema(
            "notes", conflicts: Conflicts.policy,
            fields: [
                .field(\.body, "body", merge: .text), .field(\.count, "count", merge: .counter),
                .field(\.tags, "tags", merge: .set), .field(\.shelf, "shelf"),
            ])
    }
}

typealias Note = Item<LocalWins>

/// Lets a test see the requests, and act between them.
final class Tap: HTTPTransport {
    typealias Hook = @Sendable (TransportRequest) async throws -> Void

    /// The last part of each request's path.
    let endpoints = Locked<[String]>([])
    private let before = Locked<Hook?>(nil)
    private let after = Locked<Hook?>(nil)
    private let transport: SessionTransport

    init(maxReplyBytes: Int = 64 << 20) {
        transport = SessionTransport(idleTimeout: .seconds(300), maxReplyBytes: maxReplyBytes)
    }

    /// Runs `action` once, around the request to an endpoint that comes after `skipping` others to it.
    func once(
        at endpoint: String, skipping: Int = 0, afterReply: Bool = false,
        _ action: @escaping @Sendable () async throws -> Void
    ) {
        let left = Locked(skipping)
        let hook: Hook = { request in
            guard request.url.lastPathComponent == endpoint else { return }
            left.withValue { $0 -= 1 }
            if left.current == -1 { try await action() }
        }
        (afterReply ? after : before).withValue { $0 = hook }
    }

    func send(_ request: TransportRequest) async throws -> TransportResponse {
        endpoints.withValue { $0.append(request.url.lastPathComponent) }
        try await before.current?(request)
        let response = try await transport.send(request)
        try await after.current?(request)
        return response
    }
}

let brokenConnection = BackendError.noAnswer("The connection broke.")

extension ScratchDatabase {
    func backend(_ tap: Tap = Tap()) throws -> CouchDBBackend { try CouchDBBackend(database: url(), transport: tap) }

    func device(_ record: any OfflineRecord.Type = Note.self, tap: Tap = Tap()) throws -> OfflineStore {
        try device([record], backend: backend(tap))
    }

    /// The winner of `notes:a`, with its history and conflicts.
    func document() async throws -> JSONObject {
        try await send("GET", "notes:a?revs=true&conflicts=true").objectValue ?? [:]
    }

    /// Adds a child to a revision whether or not it has one, as a node that lost a race does. Of two children, the one
    /// with the greater digit wins.
    @discardableResult
    func branch(_ parent: JSONObject, digit: Character, _ changes: JSONObject) async throws -> JSONObject {
        let digest = String(repeating: digit, count: 32)
        let start = (parent[path: "_revisions.start"]?.integerValue ?? 0) + 1
        let ids = [.string(digest)] + (parent[path: "_revisions.ids"]?.arrayValue ?? [])
        let child = parent.merging(changes).merging([
            "_rev": "\(start)-\(digest)", "_revisions": ["start": .integer(start), "ids": .array(ids)],
        ])
        try await send("POST", "_bulk_docs", ["new_edits": false, "docs": [.object(child)]])
        return child
    }

    /// Stores a default note, and returns its document.
    func seed() async throws -> JSONObject {
        let note: JSONValue = ["id": "a", "title": "Oats", "body": "one two three", "count": 10, "tags": []]
        try await send("PUT", "notes:a", note)
        return try await document()
    }

    /// Compacts until the revision's body is gone.
    func forget(_ revision: JSONObject) async throws {
        let request: JSONValue = ["docs": [["id": "notes:a", "rev": revision["_rev"] ?? .null]]]
        try await until(every: .milliseconds(100)) {
            if try await send("POST", "_bulk_get", request)[path: "results.0.docs.0.ok"] == nil { return true }
            try await send("POST", "_compact", [:])
            return false
        }
    }
}

func attachment(_ text: String) -> JSONValue {
    ["content_type": "text/plain", "data": .string(Data(text.utf8).base64EncodedString())]
}

func creation(_ id: JSONValue, _ fields: JSONObject = [:], in collection: String = "notes") -> OutgoingMutation {
    .create(id, fields.merging(["id": id]), in: collection)
}

extension SyncBackend {
    func fields(of ids: [JSONValue], in collection: String = "notes") async throws -> [JSONObject] {
        try await read(ReadRequest(collection: collection, ids: ids)).map { try JSONObject(parsing: $0.json) }
    }
}

extension PushOutcome {
    var label: String {
        switch answer {
        case .accepted: "accepted"
        case .conflict: "conflict"
        case .rejected: "rejected"
        default: "\(answer)"
        }
    }
}

extension OfflineStore {
    func note() async throws -> Note? { try await find(Note.self, id: "a") }

    func edit(_ change: @escaping @Sendable (inout Note) -> Void) async throws {
        try await update(Note.self, id: "a", change)
    }

    /// The kinds of its issues, and `pending` for each write that waits.
    func unsettled() async throws -> [String] {
        try await issues().map(\.kind.description) + pendingWrites().map { _ in "pending" }
    }

    /// A pass that may be cut short.
    func trySync() async { _ = try? await sync() }
}
