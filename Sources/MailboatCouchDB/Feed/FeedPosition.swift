import MailboatCore

/// A place in `_changes`, with what shows later that the database still has the history which led there. The store
/// keeps it as a cursor or a page.
struct FeedPosition: Sendable {
    /// A document that has been in many conflicts has many leaves, and the oldest say nothing new.
    private static let maxAnchorsPerDocument = 4

    var sequence: UpdateSequence
    /// The revisions that changed last in each ``ShardSlice``. The feed is in the order of writing only within a shard,
    /// so its very last row may be older than a backup that lacks other rows.
    var anchors: [RevisionAddress] = []
    /// The lowest count of updates that the database has shown while it had the anchors.
    var lowestCount: Int64
    /// How many purges there had been when the anchors were last found.
    var purgeCount: Int64 = 0
    /// Nil in the first release's cursors, which were a bare sequence.
    var shardCount: Int64?

    init(sequence: UpdateSequence) {
        self.sequence = sequence
        lowestCount = sequence.count
    }

    /// Throws ``BackendError/cursorExpired`` for text that some other backend gave.
    init(text: String) throws(BackendError) {
        guard text.hasPrefix("{") else {
            self.init(sequence: UpdateSequence(text: text))
            return
        }
        let json: JSONValue
        do { json = try JSONValue(parsing: text) } catch { throw .cursorExpired }
        guard let since = json["since"]?.stringValue else { throw .cursorExpired }
        self.init(sequence: UpdateSequence(text: since))
        anchors = json.values(at: "anchors.*").compactMap { anchor in
            guard let document = anchor["id"]?.stringValue, let id = RevisionID(anchor["rev"]) else { return nil }
            return RevisionAddress(document: DocumentID(text: document), id: id)
        }
        lowestCount = json["lowest"]?.integerValue ?? lowestCount
        purgeCount = json["purges"]?.integerValue ?? 0
        shardCount = json["shards"]?.integerValue
    }

    var text: String {
        var json: JSONObject = [
            "since": .string(sequence.text), "lowest": .integer(lowestCount), "purges": .integer(purgeCount),
            "anchors": .array(anchors.map { ["id": .string($0.document.text), "rev": $0.id.json] }),
        ]
        json["shards"] = shardCount.map(JSONValue.integer)
        return JSONValue.object(json).description
    }

    /// Whether the feed has gone on from here, if only past other collections' documents.
    func isPassed(by changes: ChangesPage) -> Bool {
        !changes.rows.isEmpty || changes.sequence.count != sequence.count
    }

    func advanced(by changes: ChangesPage) -> FeedPosition {
        var next = self
        next.sequence = changes.sequence
        guard isPassed(by: changes) else { return next }
        next.lowestCount = changes.sequence.count
        var latest = Dictionary(grouping: anchors) { ShardSlice(of: $0.document) }
        for row in changes.rows {
            latest[ShardSlice(of: row.id)] = row.leaves.sorted().suffix(Self.maxAnchorsPerDocument).map {
                RevisionAddress(document: row.id, id: $0)
            }
        }
        next.anchors = latest.sorted { $0.key < $1.key }.flatMap(\.value)
        return next
    }
}

/// One of CouchDB's sequences.
struct UpdateSequence: Sendable {
    static let start = UpdateSequence(text: "0")

    let text: String

    /// The number in front, which adds up the updates of one copy of each shard. The rest is opaque.
    var count: Int64 { Int64(text.prefix { $0 != "-" }) ?? 0 }
}
