import Foundation
import MailboatCore

extension OutgoingMutation {
    /// Makes a write with a new key, for a test that calls a backend without a store.
    package init(
        _ operation: PushOperation, _ id: JSONValue, _ changes: JSONObject = [:], version: String? = nil,
        in collection: String = "notes"
    ) {
        self.init(
            key: UUID().uuidString, operation: operation, collection: collection, id: id, changes: changes,
            version: version)
    }

    package static func create(_ id: JSONValue, _ fields: JSONObject = [:], in collection: String = "notes") -> Self {
        Self(.create, id, fields, in: collection)
    }

    package static func update(
        _ id: JSONValue, _ fields: JSONObject = ["title": "Rye"], in collection: String = "notes",
        version: String? = nil
    ) -> Self {
        Self(.update, id, fields, version: version, in: collection)
    }

    package static func delete(_ id: JSONValue, in collection: String = "notes", version: String? = nil) -> Self {
        Self(.delete, id, version: version, in: collection)
    }

    package static func action(_ name: String, _ arguments: JSONObject = [:]) -> Self {
        Self(.action, .null, arguments, in: name)
    }
}

extension PushOutcome {
    /// The record that came with a success, whether or not that is still to be checked.
    package var acceptedRecord: ServerRecord? { success?.records.first }

    /// Whether it is a success that has no record, and is still to be checked.
    package var isBareAnswer: Bool {
        if case .answered([], _, _) = answer { true } else { false }
    }

    /// What is said of a 404, if it is one.
    package var missingRoute: String? {
        if case .notFound(let reason) = answer { reason } else { nil }
    }

    package var rejection: String? {
        if case .rejected(let reason) = answer { reason } else { nil }
    }

    package var isRejected: Bool { rejection != nil }
}
