import Mailboat

struct Note: OfflineRecord, Equatable {
    var id: Int
    var title: String
    var body: String?
    var due: String?
    var likes: Int?
    var labels: [String: String]?
    var folder: Int?
    var photo: OfflineFile?
    var password: String?
    var isStarred: Bool?

    static let schema = RecordSchema<Note>(
        "notes",
        fields: [
            .field(\.likes, "likes", merge: .counter), .field(\.password, "password", access: .writeOnly),
            .field(\.isStarred, "isStarred", access: .localOnly),
        ])
}

/// Gets its id from the server, and may be inside another folder.
struct Folder: OfflineRecord, Equatable {
    var id: Int
    var title: String
    var parent: Int?

    static let schema = RecordSchema<Folder>(
        "folders", ids: .server, fields: [.field(\.parent, "parent", references: "folders")])
}

struct Topic: OfflineRecord, Equatable {
    var id: Int
    var title: String
    var postCount: Int?

    static let schema = RecordSchema<Topic>("topics")
}

/// Is kept only through scopes. Its topic is not a declared field, so only the server can filter by it.
struct Post: OfflineRecord, Equatable {
    var id: Int
    var title: String
    var topic: Int?

    static let schema = RecordSchema<Post>("posts", sync: .scopes)

    static func scope(topic: Int, priority: Int = 0, freshness: ScopeFreshness? = nil) -> SyncScope<Post> {
        SyncScope("topic", parameters: ["topic": topic.recordID], priority: priority, freshness: freshness)
    }
}

struct Order: OfflineRecord, Equatable {
    var id: Int
    var state: String

    static let schema = RecordSchema<Order>("orders")
}

struct Line: OfflineRecord, Equatable {
    var id: Int
    var order: Int

    static let schema = RecordSchema<Line>("lines", fields: [.field(\.order, "order", references: "orders")])
}

/// An action with no effects to show.
struct Ping: OfflineAction {
    static let name = "ping"
    var number = 1

    static let route = RESTRoute.action(Ping.self) { .post("actions/ping", body: ["number": $0.number.recordID]) }
}

extension RESTRoute {
    enum Verb: CaseIterable { case list, read, create, update, delete }

    /// The usual routes of a collection. A route that follows them in a backend's list replaces the one of its kind.
    static func usual<Record: OfflineRecord>(
        _ type: Record.Type, without missing: Verb..., traits: PushTraits = PushTraits()
    ) -> [RESTRoute] {
        let all = RESTPath(stringLiteral: Record.schema.name)
        let one = RESTPath(stringLiteral: Record.schema.name + "/{id}")
        return Verb.allCases.filter { !missing.contains($0) }.map { verb in
            switch verb {
            case .list: .list(type, all)
            case .read: .read(type, one)
            case .create: .create(type, all, traits: traits)
            case .update: .update(type, one, traits: traits)
            case .delete: .delete(type, one, traits: traits)
            }
        }
    }

    /// Lists the notes once, and from then on asks only for changes and tombstones.
    static let noteChanges = RESTRoute.list(
        Note.self, "notes", query: ["wrapped": 1], items: "items",
        changes: .since("since", cursor: .body("cursor"), deleted: .ids(at: "deleted")))

    /// Replaces a note with the stored copy and the changes, as the manual's example does.
    static func notePut(traits: PushTraits = PushTraits()) -> RESTRoute {
        .update(Note.self, traits: traits) { .put("notes/{id}", body: .object(($0.server ?? [:]).merging($0.changes))) }
    }
}

extension PushTraits {
    static let versioned = PushTraits(checksVersions: true)
    static let keyed = PushTraits(deduplicates: .always)
}
