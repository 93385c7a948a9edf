import Foundation
import MailboatCore

// The app that the simulated users run. It is written against the public API, as any app is.

/// Has a field for each way of merging. The server's notes also have keys that this type lacks.
struct SimulatedNote: OfflineRecord {
    enum Team: String, OfflineValue { case red, blue }

    struct Item: OfflineValue {
        var id: Int
        var text: String
    }

    var id: String
    /// The mark of the write that made it.
    var birth: String
    var title: String
    var colour: String?
    /// A like raises the counter and joins the set in one write, so the two must always agree.
    var likes = 0
    var likers: [String] = []
    /// Nil until it has been read, where lists give summaries.
    var body: String? = "a b c d e"
    var team = Team.red
    var items: [Item] = []
    var photo: OfflineFile?
    var folder: Int?
    var pin: String?
    var edited: Int64?

    static var schema: RecordSchema<SimulatedNote> { AppSchemas.current.note }
    static let redTeam = SyncScope<SimulatedNote>("team", parameters: ["team": "red"])

    mutating func like(as mark: String) {
        likes += 1
        if !likers.contains(mark) { likers.append(mark) }
    }
}

/// Gets its id from the server, and may refer to another folder.
struct SimulatedFolder: OfflineRecord {
    var id: Int
    var birth: String
    var title: String?
    var folder: Int?
    var edited: Int64?

    static var schema: RecordSchema<SimulatedFolder> { AppSchemas.current.folder }
    static let newest = SyncScope<SimulatedFolder>("newest", kind: .feed(pageSize: Scenario.pageSize))
}

struct LikeNote: OfflineAction {
    static let name = "like"
    var note: String
    var mark: String

    var options: ActionOptions { ActionOptions(references: ["note": "notes"]) }

    func apply(to effects: inout OptimisticEffects) throws {
        try effects.update(SimulatedNote.self, id: note) { $0.like(as: mark) }
    }
}

struct PinNote: OfflineAction {
    static let name = "pin"
    var note: String
    var mark: String

    var options: ActionOptions {
        ActionOptions(replacing: "pin \(note)", safeToRepeat: true, references: ["note": "notes"])
    }

    func apply(to effects: inout OptimisticEffects) throws {
        try effects.update(SimulatedNote.self, id: note) { $0.pin = mark }
    }
}

struct MakeFolder: OfflineAction {
    static let name = "makeFolder"
    var mark: String
    var folder: Int?

    var options: ActionOptions { ActionOptions(references: ["folder": "folders"]) }

    func apply(to effects: inout OptimisticEffects) throws {
        try effects.insert { SimulatedFolder(id: $0, birth: mark, folder: folder) }
    }
}

struct DraftText: OfflineValue {
    var text: String
}

/// A type's schema is static, but each seed has rules of its own. A run is one task, so they can be that task's.
struct AppSchemas: Sendable {
    @TaskLocal static var current = AppSchemas(
        policy: .localWins, naturalIDs: false, declaresFilter: false, isFiltered: false)

    let note: RecordSchema<SimulatedNote>
    let folder: RecordSchema<SimulatedFolder>

    init(policy: CollectionSchema.Policy, naturalIDs: Bool, declaresFilter: Bool, isFiltered: Bool) {
        let fields: [RecordField<SimulatedNote>] = [
            .field(\.likes, "likes", merge: .counter), .field(\.likers, "likers", merge: .set),
            .field(\.body, "body", merge: .text),
            .field(\.folder, "folder", references: "folders"),
        ]
        note = RecordSchema(
            "notes", ids: naturalIDs ? .natural("id") : .client, conflicts: Self.conflicts(policy),
            sync: isFiltered ? .scopes : .mirror,
            fields: fields + (declaresFilter ? [.field(\.team, "team")] : []))
        folder = RecordSchema(
            "folders", ids: .server, conflicts: Self.conflicts(policy),
            fields: [.field(\.folder, "folder", references: "folders")])
    }

    private static func conflicts<Record>(_ policy: CollectionSchema.Policy) -> ConflictPolicy<Record> {
        switch policy {
        case .automatic: .automatic
        case .localWins: .localWins
        case .serverWins: .serverWins
        case .latestWins: .latestWins(by: "edited")
        case .ask, .custom: .ask
        }
    }
}

extension OfflineRecord {
    var json: JSONObject { get throws { try Self.schema.coding.json(from: self).objectValue ?? [:] } }
}
