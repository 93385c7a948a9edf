/// A record as the server has it.
public struct ServerRecord: Hashable, Sendable {
    /// The record's collection.
    public var collection: String
    /// The record's JSON, in UTF-8. It is stored as it came.
    public var json: [UInt8]
    /// The record's id, when its JSON does not hold it.
    public var id: JSONValue?
    /// Opaque text that changes whenever the record does, such as an ETag.
    public var version: String?
    /// Whether the record may lack keys that the server has, as a list's summary or a short reply to a write does. It is
    /// then laid over the stored copy, and does not replace it.
    package var isPartial = false
    package var rival: RivalRecord?
    /// The key of the write that made this version, if the server keeps it. It settles a doubt about that write.
    package var writeKey: String?
    /// The version that each of some other delivered writes made, by the write's key: earlier writes, and those on a
    /// losing branch. Only a read that settles a doubt gives them.
    package var otherWrites: [String: String] = [:]
    /// Records of other collections that came inside this one.
    package var embedded: [ServerRecord] = []
    /// Whether the server is said to check versions, and gave this record without a usable one.
    package var lacksClaimedVersion = false

    /// Creates a record from a slice of a reply, which saves parsing and writing it again.
    public init(collection: String, id: JSONValue? = nil, json: some Sequence<UInt8>, version: String? = nil) {
        self.collection = collection
        self.json = Array(json)
        self.id = id
        self.version = version
    }

    /// The record, marked as one that may lack keys.
    package var asPartial: ServerRecord {
        var record = self
        record.isPartial = true
        return record
    }

    /// Creates a record from its fields.
    public init(collection: String, id: JSONValue? = nil, fields: JSONObject, version: String? = nil) {
        self.init(collection: collection, id: id, json: fields.bytes, version: version)
    }
}

/// A second version of a record that the server keeps beside the first, as CouchDB does after a race.
package struct RivalRecord: Hashable, Sendable {
    /// Opaque text that changes whenever the rival or its base does. The write that merges the rival carries it.
    package var token: String
    package var fields: JSONObject
    /// What both versions came from: empty if each was created, and nil if the server has forgotten it.
    package var base: JSONObject?

    package init(token: String, fields: JSONObject, base: JSONObject?) {
        self.token = token
        self.fields = fields
        self.base = base
    }
}
