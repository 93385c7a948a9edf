import Foundation
import Mailboat
import MailboatTesting
import Testing

/// The four kinds of server that the guarantees are stated for.
struct ServerKind: Sendable, CustomStringConvertible {
    let keys: Bool
    let versions: Bool

    static let all = [true, false].flatMap { keys in [true, false].map { ServerKind(keys: keys, versions: $0) } }
    var description: String { "keys: \(keys), versions: \(versions)" }

    func world(_ configure: (inout EmbeddedBackend.Options) -> Void = { _ in }) throws -> World {
        try World {
            ($0.deduplicates, $0.checksVersions) = (keys ? .always : .never, versions)
            configure(&$0)
        }
    }
}

/// A backend with some of its answers changed.
struct Altered: SyncBackend {
    let base: any SyncBackend
    var onPush: (@Sendable ([OutgoingMutation]) async throws -> [PushOutcome]?)?
    var onPage: (@Sendable (PullRequest, inout PullPage) throws -> Void)?
    var maxBatchCount = 1
    var endpoint: String?

    func push(_ batch: [OutgoingMutation]) async throws -> [PushOutcome] {
        if let outcomes = try await onPush?(batch) { return outcomes }
        return try await base.push(batch)
    }

    func pull(_ request: PullRequest) async throws -> PullPage {
        var page = try await base.pull(request)
        try onPage?(request, &page)
        return page
    }

    func read(_ request: ReadRequest) async throws -> [ServerRecord] { try await base.read(request) }
    func upload(_ file: OutgoingFile) async throws -> UploadOutcome { try await base.upload(file) }
    func canRead(_ collection: String) -> Bool { base.canRead(collection) }
    func traits(of operation: PushOperation, in collection: String) -> PushTraits {
        base.traits(of: operation, in: collection)
    }
}

extension World {
    func titles(in collection: String = "notes") throws -> [String] {
        try server.records(in: collection).compactMap { $0["title"]?.stringValue }.sorted()
    }

    /// Puts notes with the titles "0", "1" and so on straight on the server.
    @discardableResult
    func seed(_ count: Int) throws -> [Note] {
        // In order of id, which is how the server lists them.
        let notes = (0..<count).map { _ in UUID() }.sorted().enumerated().map { Note(id: $1, title: "\($0)") }
        try server.write { for note in notes { _ = try $0.put(note.json, in: "notes") } }
        return notes
    }

    func edit(_ id: some RecordIdentifier, in collection: String = "notes", _ fields: JSONObject) throws {
        let record = try server.record(in: collection, id: id.recordID) ?? ["id": id.recordID]
        try server.put(record.merging(fields), in: collection)
    }
}

extension Device {
    var sent: [OutgoingMutation] { network.pushes.flatMap(\.self) }

    func titles() async throws -> [String] { try await store.fetch(Note.all.order(by: \.title)).map(\.title) }
    func issueKinds() async throws -> [SyncIssue.Kind] { try await store.issues().map(\.kind) }

    /// Saves a record and syncs it.
    @discardableResult
    func synced<Record: OfflineRecord>(_ record: Record) async throws -> Record {
        try await store.save(record)
        try await store.sync()
        network.clearLog()
        return record
    }

    /// Syncs once, and the answer to the first push is lost along with the connection.
    func syncLosingReply(sourceLocation: SourceLocation = #_sourceLocation) async {
        let hold = network.holdNextReply(.push)
        let pass = Task { try await store.sync() }
        do {
            try await hold.untilHeld(sourceLocation: sourceLocation)
        } catch {
            Issue.record(error, sourceLocation: sourceLocation)
        }
        network.isOnline = false
        try? await store.close()
        _ = await pass.result
    }

    /// Waits for a status that meets the condition. A wait in vain fails the test and returns nil.
    func status(sourceLocation: SourceLocation = #_sourceLocation, where condition: (SyncStatus) -> Bool) async
        -> SyncStatus?
    {
        do {
            return try await store.statusUpdates.firstInTime(sourceLocation: sourceLocation, where: condition)
        } catch {
            Issue.record(error, sourceLocation: sourceLocation)
            return nil
        }
    }
}

extension OfflineRecord {
    var json: JSONObject { get throws { try JSONObject(parsing: Self.schema.coding.encode(self)) } }
}

/// A record with a field for each merge rule, whose conflicts go to the user.
struct Page: OfflineRecord, Equatable {
    var id = UUID()
    var title = ""
    var body = ""
    var likes = 0
    var furthest = 0
    var cheapest = 100
    var tags: Set<String> = []
    var longest = ""

    static let schema = RecordSchema<Page>(
        "pages", conflicts: .ask,
        fields: [
            .field(\.body, "body", merge: .text), .field(\.likes, "likes", merge: .counter),
            .field(\.furthest, "furthest", merge: .max), .field(\.cheapest, "cheapest", merge: .min),
            .field(\.tags, "tags", merge: .set),
            .field(
                \.longest, "longest", merge: .custom { _, mine, theirs in mine.count > theirs.count ? mine : theirs }),
        ])
}

/// A record whose id the server assigns.
struct Folder: OfflineRecord, Equatable {
    var id: Int
    var title: String
    var parentID: Int?
    var related: [Int] = []

    static let schema = RecordSchema<Folder>(
        "folders", ids: .server,
        fields: [
            .field(\.title, "title"), .field(\.parentID, "parentID", references: "folders"),
            .field(\.related, "related", references: "folders", default: []),
        ])
}
