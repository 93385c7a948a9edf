import MailboatCore

/// An app's routes, by what they serve. Of two for the same thing the later stands.
struct RouteTable<List: Sendable, Read: Sendable, Write: Sendable>: Sendable {
    private struct Key: Hashable {
        let collection: String
        let detail: String?
    }

    var reads: [String: Read] = [:]
    private var lists: [Key: List] = [:]
    private var writes: [Key: Write] = [:]

    /// A scope with no route of its own uses its collection's.
    subscript(listing collection: String, scope scope: String?) -> List? {
        get { lists[Key(collection: collection, detail: scope)] ?? lists[Key(collection: collection, detail: nil)] }
        set { lists[Key(collection: collection, detail: scope)] = newValue }
    }

    /// Whether any route lists the collection or a scope of it.
    func hasList(of collection: String) -> Bool { lists.keys.contains { $0.collection == collection } }

    subscript(operation: PushOperation, in collection: String) -> Write? {
        get { writes[Key(collection: collection, detail: operation.description)] }
        set { writes[Key(collection: collection, detail: operation.description)] = newValue }
    }
}
