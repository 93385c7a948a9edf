import Foundation
import MailboatCore
import MailboatHTTP

/// A document's `_id`: the collection, a colon, and the record's id.
struct DocumentID: Hashable, Sendable {
    /// Nothing here has a meaning in a regular expression.
    private static let plain = CharacterSet(
        charactersIn: "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_")

    let text: String

    init(text: String) { self.text = text }

    /// Fails unless the id is a string or a number.
    init?(_ id: JSONValue, in collection: String) {
        guard let name = id.idText ?? id.doubleValue.map({ _ in id.description }) else { return nil }
        text = Self.prefix(of: collection) + name
    }

    /// CouchDB tells apart the spellings of an accented letter that Swift's strings take to be equal.
    static func == (left: DocumentID, right: DocumentID) -> Bool { left.text.utf8.elementsEqual(right.text.utf8) }

    /// The record's id, as a string.
    var recordID: JSONValue {
        .string(String(decoding: text.utf8.drop { $0 != UInt8(ascii: ":") }.dropFirst(), as: UTF8.self))
    }

    /// Whether this is the document of a record whose id is spelled so.
    func names(_ id: JSONValue, in collection: String) -> Bool {
        DocumentID(id, in: collection) == self
    }

    static func prefix(of collection: String) -> String {
        let name = collection.addingPercentEncoding(withAllowedCharacters: plain) ?? ""
        // Ids that begin with an underscore are CouchDB's own.
        return (name.hasPrefix("_") ? "%5F" + name.dropFirst() : name) + ":"
    }
}
