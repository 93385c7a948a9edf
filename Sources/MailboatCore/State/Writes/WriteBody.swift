import Foundation

/// What the user asked for: a change or an action.
struct WriteBody: Codable, Hashable, Sendable {
    var change: Change?
    var action: ActionCall?
    var madeAt: Date

    init(_ change: Change, at date: Date) {
        self.change = change
        madeAt = date
    }

    init(_ action: ActionCall, at date: Date) {
        self.action = action
        madeAt = date
    }

    /// The stored form of a plain create, around a record that is already JSON.
    static func bytes(creating json: [UInt8], id: JSONValue, in collection: String, at date: Date) throws -> [UInt8] {
        var writer = JSONWriter(capacity: json.count + 192)
        writer.put(text: #"{"change":{"kind":"create","collection":"#)
        writer.write(string: collection)
        writer.put(text: #","id":"#)
        writer.write(id)
        writer.put(text: #","seen":{},"fields":"#)
        writer.put(utf8: json)
        writer.put(text: #"},"madeAt":"#)
        writer.put(utf8: try RecordCoding.standard.encode(date))
        writer.put("}")
        return writer.bytes
    }

    /// Everything that it does to the view.
    var changes: [Change] { change.map { [$0] } ?? action?.effects ?? [] }
    /// The collection's name, or the action's.
    var name: String { change?.collection ?? action?.name ?? "" }
    /// What goes to the server.
    var payload: JSONObject { change?.fields ?? action?.arguments ?? [:] }

    var operation: PushOperation {
        switch change?.kind {
        case .create: .create
        case .patch: .update
        case .delete: .delete
        case nil: .action
        }
    }

    func mappingChanges(_ transform: (inout Change) throws -> Void) rethrows -> WriteBody {
        var body = self
        if var change {
            try transform(&change)
            body.change = change
        }
        if var action {
            for index in action.effects.indices { try transform(&action.effects[index]) }
            body.action = action
        }
        return body
    }
}
