import Foundation
import MailboatCore

// The app that the simulated users run. It is written against the public API, as any app is.

/// Has a field for each way of merging. The server's notes also have keys that this type lacks.
struct SimulatedNote: OfflineRecord {
    enum Team: String, OfflineValue { case red, blue }

    enum Progress: OfflineValue {
        case open
        case started(by: String)
        case dropped(why: String)
    }

    struct Item: OfflineValue, Identifiable {
        /// Only the type says that this key holds the id.
        enum CodingKeys: String, CodingKey {
            case id = "code"
            case text
        }

        var id: String
        var text: String
    }

    enum CodingKeys: CodingKey {
        case id, birth, title, colour, likes, likers, body, team, progress, items, photo, folder, pin, edited
        case secret, label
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
    var progress = Progress.open
    var items: [Item] = []
    var photo: OfflineFile?
    var folder: Int?
    var pin: String?
    var edited: Int64?
    /// Local-only, in the versions of the app that have it.
    var secret: String?
    /// Required, in the versions of the app that have it.
    var label = "none"

    static var schema: RecordSchema<SimulatedNote> { AppSchemas.current.note }
    static let redTeam = SyncScope<SimulatedNote>("team", parameters: ["team": "red"])

    mutating func like(as mark: String) {
        likes += 1
        if !likers.contains(mark) { likers.append(mark) }
    }
}

/// Codes as the type would in the version of the app that is running, which may lack a property.
extension SimulatedNote {
    init(from decoder: any Decoder) throws {
        let version = AppSchemas.current.version
        let values = try decoder.container(keyedBy: CodingKeys.self)
        id = try values.decode(String.self, forKey: .id)
        birth = try values.decode(String.self, forKey: .birth)
        title = try values.decode(String.self, forKey: .title)
        colour = try values.decodeIfPresent(String.self, forKey: .colour)
        likes = try values.decode(Int.self, forKey: .likes)
        likers = try values.decode([String].self, forKey: .likers)
        body = try values.decodeIfPresent(String.self, forKey: .body)
        team = try values.decode(Team.self, forKey: .team)
        progress = try values.decode(Progress.self, forKey: .progress)
        items = try values.decode([Item].self, forKey: .items)
        photo = try values.decodeIfPresent(OfflineFile.self, forKey: .photo)
        folder = try values.decodeIfPresent(Int.self, forKey: .folder)
        pin = try values.decodeIfPresent(String.self, forKey: .pin)
        edited = try values.decodeIfPresent(Int64.self, forKey: .edited)
        if version.hasSecret { secret = try values.decodeIfPresent(String.self, forKey: .secret) }
        if version.hasLabel { label = try values.decode(String.self, forKey: .label) }
    }

    func encode(to encoder: any Encoder) throws {
        let version = AppSchemas.current.version
        var values = encoder.container(keyedBy: CodingKeys.self)
        try values.encode(id, forKey: .id)
        try values.encode(birth, forKey: .birth)
        try values.encode(title, forKey: .title)
        try values.encodeIfPresent(colour, forKey: .colour)
        try values.encode(likes, forKey: .likes)
        try values.encode(likers, forKey: .likers)
        try values.encodeIfPresent(body, forKey: .body)
        try values.encode(team, forKey: .team)
        try values.encode(progress, forKey: .progress)
        try values.encode(items, forKey: .items)
        try values.encodeIfPresent(photo, forKey: .photo)
        try values.encodeIfPresent(folder, forKey: .folder)
        try values.encodeIfPresent(pin, forKey: .pin)
        try values.encodeIfPresent(edited, forKey: .edited)
        if version.hasSecret { try values.encodeIfPresent(secret, forKey: .secret) }
        if version.hasLabel { try values.encode(label, forKey: .label) }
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

/// What can differ from one launch of the app to the next.
struct AppVersion {
    static let policies: [CollectionSchema.Policy] = [
        .automatic, .automatic, .automatic, .localWins, .serverWins, .latestWins, .ask, .ask,
    ]

    var policy = CollectionSchema.Policy.automatic
    var hasSecret = true
    var hasLabel = false
    var writesColour = true
    var indexesTitle = false

    /// The keys of a note that hold other users' work, and that this version cannot write.
    var unwritableKeys: [String] { (hasLabel ? [] : ["label"]) + (writesColour ? [] : ["colour"]) }

    mutating func change(using random: inout SeededRandom) {
        if random.chance(0.4) { policy = random.pick(Self.policies) }
        if random.chance(0.4) { hasSecret.toggle() }
        if random.chance(hasLabel ? 0.15 : 0.6) { hasLabel.toggle() }
        if random.chance(0.3) { writesColour = false }
        if random.chance(0.4) { indexesTitle.toggle() }
    }
}

/// A type's schema is static, but each device has rules of its own. A run is one task, so they can be that task's while
/// the device's code runs.
struct AppSchemas: Sendable {
    @TaskLocal static var current = AppSchemas(
        AppVersion(), naturalIDs: false, declaresFilter: false, isFiltered: false)

    let version: AppVersion
    let note: RecordSchema<SimulatedNote>
    let folder: RecordSchema<SimulatedFolder>

    init(_ version: AppVersion, naturalIDs: Bool, declaresFilter: Bool, isFiltered: Bool, declaresDefault: Bool = true)
    {
        var fields: [RecordField<SimulatedNote>] = [
            .field(\.likes, "likes", merge: .counter), .field(\.likers, "likers", merge: .set),
            .field(\.body, "body", merge: .text),
            .field(\.folder, "folder", references: "folders"),
        ]
        if declaresFilter { fields.append(.field(\.team, "team")) }
        if version.hasSecret { fields.append(.field(\.secret, "secret", access: .localOnly)) }
        if version.hasLabel, declaresDefault { fields.append(.field(\.label, "label", default: "none")) }
        if !version.writesColour { fields.append(.field(\.colour, "colour", access: .serverOnly)) }
        if version.indexesTitle { fields.append(.field(\.title, "title", indexed: true, searchable: true)) }
        self.version = version
        note = RecordSchema(
            "notes", ids: naturalIDs ? .natural("id") : .client, conflicts: Self.conflicts(version.policy),
            sync: isFiltered ? .scopes : .mirror, fields: fields,
            indexes: version.indexesTitle ? [["folder", "title"]] : [])
        folder = RecordSchema(
            "folders", ids: .server, conflicts: Self.conflicts(version.policy),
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
