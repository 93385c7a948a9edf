import Foundation
import MailboatCore

extension TransportResponse {
    private static let maxMessageScalars = 500
    private static let maxMessageBodyBytes = 1 << 20
    /// The keys under which servers put a sentence that needs no label, or the messages for each field.
    private static let unlabelledKeys = ["detail", "message", "error", "errors", "non_field_errors"]

    private static let headlinePaths = [
        "detail", "message", "error", "error.message", "title", "errors.0.detail", "errors.0",
    ]

    /// The server's reason for a refusal as one short line for a user, such as "title: This field is required."
    package var refusal: String {
        let scalars = messages.joined(separator: " ").unicodeScalars
        let words = String(String.UnicodeScalarView(scalars.prefix(Self.maxMessageScalars))).unicodeScalars
            .split { $0.properties.isWhitespace || $0.properties.generalCategory == .control }
        guard !words.isEmpty else { return "The server refused the request with HTTP \(status)." }
        return words.map(String.init).joined(separator: " ") + (scalars.count > Self.maxMessageScalars ? "…" : "")
    }

    /// A success in short, for the issue that it becomes if the write turns out not to have been taken.
    var summary: String {
        let words = String(decoding: body.prefix(Self.maxMessageScalars), as: UTF8.self).unicodeScalars
            .split { $0.properties.isWhitespace || $0.properties.generalCategory == .control }
        return (["HTTP \(status)"] + words.map(String.init)).joined(separator: " ")
            + (body.count > Self.maxMessageScalars ? "…" : "")
    }

    /// The server's headline for a failure, to end a message with. What it says of single fields is left out: unlike a
    /// rejection's reason this is logged, and that may quote a record.
    var quotedHeadline: String {
        guard body.count <= Self.maxMessageBodyBytes else { return "" }
        let json = json
        guard
            let text = Self.headlinePaths.lazy.compactMap({ json[path: $0]?.stringValue }).first(where: { !$0.isEmpty })
        else { return "" }
        return " It said: " + TransportResponse(status: status, body: Data(JSONValue.string(text).bytes)).refusal
    }

    func refusal(toRead collection: String) -> BackendError {
        .tryLater("The server refused to read '\(collection)' with HTTP \(status).\(quotedHeadline)")
    }

    private var messages: [String] {
        guard body.count <= Self.maxMessageBodyBytes else { return [] }
        guard let json = value(at: []) else {
            let isText = headers["Content-Type"]?.lowercased().hasPrefix("text/plain") == true
            return isText ? [String(decoding: body, as: UTF8.self)] : []
        }
        return Self.messages(in: json, field: [], levelsLeft: 8)
    }

    /// The one message of an error in a standard form: FastAPI's, JSON:API's, or problem details with no list of errors.
    private static func entry(_ object: JSONObject) -> String? {
        func labelled(_ text: String, _ steps: some Sequence<String>) -> String {
            let field = steps.joined(separator: ".")
            return field.isEmpty ? text : "\(field): \(text)"
        }
        if let text = object["msg"]?.stringValue, let place = object["loc"]?.arrayValue {
            // The first step only says whether it is in the body, the query or the path.
            return labelled(text, place.dropFirst().compactMap(\.idText))
        }
        guard let text = object["detail"]?.stringValue ?? object["title"]?.stringValue, object["errors"] == nil else {
            return nil
        }
        if let pointer = object[path: "source.pointer"]?.stringValue {
            let steps = pointer.split(separator: "/").drop { ["data", "attributes", "relationships"].contains($0) }
            return labelled(text, steps.map(String.init))
        }
        return object["title"]?.stringValue != nil && object["type"] ?? object["status"] != nil ? text : nil
    }

    private static func messages(in json: JSONValue, field: [String], levelsLeft: Int) -> [String] {
        guard levelsLeft > 0 else { return [] }
        switch json {
        case .string(let text):
            return [field.isEmpty ? text : "\(field.joined(separator: ".")): \(text)"]
        case .array(let items):
            return items.flatMap { messages(in: $0, field: field, levelsLeft: levelsLeft - 1) }
        case .object(let object):
            if let entry = entry(object) { return [entry] }
            // Beside a headline, lone strings are codes, trace ids and the like. A field's messages come in lists.
            let hasHeadline = unlabelledKeys.contains { object[$0]?.stringValue != nil }
            return object.flatMap { key, value -> [String] in
                // A record may itself have a field named "message" or "detail".
                let isUnlabelled = unlabelledKeys.contains(key) && (value.arrayValue == nil || key.hasSuffix("errors"))
                if hasHeadline, !isUnlabelled, value.stringValue != nil { return [] }
                return messages(in: value, field: isUnlabelled ? field : field + [key], levelsLeft: levelsLeft - 1)
            }
        case .null, .bool, .integer, .number:
            return []
        }
    }
}
