/// A record from the server that the app's type cannot decode. It is kept, and shows once the type can.
public struct UnreadableRecord: Hashable, Sendable {
    /// The record's collection.
    public let collection: String
    /// The record as it came.
    public let fields: JSONObject
    /// Why it does not decode.
    public let reason: String
}
