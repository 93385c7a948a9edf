/// A change that cannot be merged with the server's record by rules alone.
package struct Conflict: Hashable, Sendable {
    /// Nil when both sides created the record.
    package var base: JSONObject?
    /// The record if this device wins every field, or nil if it deleted the record.
    package var mine: JSONObject?
    package var theirs: JSONObject
    package var fields: [FieldConflict]
}

package enum Resolution: Sendable {
    case mine, theirs, both, ask
    case record(JSONObject)
}

/// A field that this device and the server changed in different ways. An absent value is nil.
public struct FieldConflict: Codable, Hashable, Sendable {
    /// The field's JSON key, with dots into nested objects.
    public let field: String
    /// The value that this device saw before its change.
    public let base: JSONValue?
    /// This device's value.
    public let mine: JSONValue?
    /// The server's value.
    public let theirs: JSONValue?
}
