/// A named command, and what it is expected to do to records.
package struct ActionCall: Codable, Hashable, Sendable {
    package var name: String
    package var arguments: JSONObject
    package var options: ActionOptions
    package var effects: [Change] = []
    var notes: [ActionNote]?

    package init(name: String, arguments: JSONObject, options: ActionOptions) {
        self.name = name
        self.arguments = arguments
        self.options = options
    }
}

/// How an action is queued.
public struct ActionOptions: Codable, Hashable, Sendable {
    /// Actions that share this key go in order, and a new one withdraws those that were never sent.
    public var replacing: String?
    /// Whether doing it twice does no harm. If not, a lost answer makes it an issue, unless the server deduplicates.
    public var safeToRepeat: Bool
    /// The properties that hold ids, each with the ids' collection. The action waits for those records' creates.
    /// A provisional id needs no mention, since it is found anywhere.
    public var references: [String: String]

    /// Creates options.
    public init(replacing: String? = nil, safeToRepeat: Bool = false, references: [String: String] = [:]) {
        self.replacing = replacing
        self.safeToRepeat = safeToRepeat
        self.references = references
    }
}

/// What an action is expected to do to something that the cache holds. The engine does not look inside.
package struct ActionNote: Codable, Hashable, Sendable {
    /// Nil while the subject's name holds an id that the server may replace.
    package var subject: String?
    package var value: JSONValue

    package init(subject: String?, value: JSONValue) {
        self.subject = subject
        self.value = value
    }
}
