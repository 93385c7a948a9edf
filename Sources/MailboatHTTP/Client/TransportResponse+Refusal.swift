import Foundation
import MailboatCore

extension TransportResponse {
    private static let maxMessageScalars = 500
    private static let maxMessageBodyBytes = 1 << 20
    /// The keys under which servers put a sentence that needs no label, or the messages for each field.
    private static let unlabelledKeys = ["detail", "message", "error", "errors", "non_field_errors"]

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

    /// The server's message is left out: unlike a rejection's reason this is logged, and it may quote a record.
    func refusal(toRead collection: String) -> BackendError {
        .tryLater("The server refused to read '\(collection)' with HTTP \(status).")
    }

    private var messages: [String] {
        guard body.count <= Self.maxMessageBodyBytes else { return [] }
        guard let json = value(at: []) else {
            let isText = headers["Content-Type"]?.lowercased().hasPrefix("text/plain") == true
            return isText ? [String(decoding: body, as: UTF8.self)] : []
        }
        return Self.messages(in: json, field: [], levelsLeft: 8)
    }

    private static func messages(in json: JSONValue, field: [String], levelsLeft: Int) -> [String] {
        guard levelsLeft > 0 else { return [] }
        switch json {
        case .string(let text):
            return [field.isEmpty ? text : "\(field.joined(separator: ".")): \(text)"]
        case .array(let items):
            return items.flatMap { messages(in: $0, field: field, levelsLeft: levelsLeft - 1) }
        case .object(let object):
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
