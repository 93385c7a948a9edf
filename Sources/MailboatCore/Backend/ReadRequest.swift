/// A request for records by id.
public struct ReadRequest: Hashable, Sendable {
    /// The collection to fetch from.
    public var collection: String
    /// The field in which the collection's records hold their id.
    public var idKey: String
    /// The records' ids, each a string or an integer.
    public var ids: [JSONValue]
    /// Whether the read settles a write in doubt, which counts as delivered if the record holds it.
    package var settlesDoubt = false
    /// The values of ``RouteNeeds/pathFields`` for each id.
    package var pathValues: [JSONValue: JSONObject] = [:]

    /// Creates a request, to test a backend with.
    public init(collection: String, idKey: String = "id", ids: [JSONValue]) {
        self.collection = collection
        self.idKey = idKey
        self.ids = ids
    }
}
