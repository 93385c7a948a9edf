import Foundation
import MailboatCore

extension JSONValue {
    /// An id as it is written in a URL. Servers differ in whether they quote numbers.
    package var idText: String? { stringValue ?? integerValue.map(String.init) }

    /// A value as a query or a form has it.
    var plainText: String { stringValue ?? description }

    /// Swift prints UUIDs in capitals, and most servers do not.
    func isSameID(as other: JSONValue) -> Bool {
        guard let text = idText, let otherText = other.idText else { return false }
        return text == otherText || UUID(uuidString: text).map { $0 == UUID(uuidString: otherText) } == true
    }

    /// A version field's value as `If-Match` wants it.
    var entityTag: String? {
        guard !isNull else { return nil }
        let text = stringValue ?? description
        return text.hasPrefix("\"") || text.hasPrefix("W/\"") ? text : "\"\(text)\""
    }
}

extension JSONValue {
    /// Whether this, as the value of a key such as `errors`, reports anything.
    var isComplaint: Bool { ![.null, false, 0, "", [], [:]].contains(self) }

    /// Whether a body that came with a success, and is not the record, says that the write was refused all the same.
    var saysNo: Bool {
        self["ok"] == false || self["success"] == false || self["error"]?.isComplaint == true
            || self["errors"]?.isComplaint == true
    }

    /// The server's words in such a body, or else the body itself.
    var refusal: String {
        let response = TransportResponse(status: 200, body: Data(bytes))
        let hasWords = ["error", "errors", "message", "detail"].contains {
            self[$0]?.isComplaint == true && self[$0] != true
        }
        return hasWords ? response.refusal : "The server refused the write: \(response.summary)"
    }
}
