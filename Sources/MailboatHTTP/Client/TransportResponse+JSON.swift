import Foundation
import MailboatCore

extension TransportResponse {
    /// The store applies its own limit to each record, so that one deep record does not fail its page.
    private static let anyDepth = Int.max

    /// The body as JSON, or null if it is not JSON. It is parsed on each use.
    public var json: JSONValue { value(at: []) ?? .null }

    package var isSuccess: Bool { (200...299).contains(status) }
    var isNotFound: Bool { status == 404 || status == 410 }
    var isJSON: Bool { slice(at: []) != nil }
    var isHTML: Bool { headers["Content-Type"]?.lowercased().contains("html") == true }

    /// The text of each element of the array at a path, or nil if the body is not whole JSON with an array there.
    package func elements(at path: [String]) -> [ArraySlice<UInt8>]? {
        scan { try JSONScanner.elements(at: path, in: $0, maxDepth: Self.anyDepth) }
    }

    /// The text at a path, or nil if the body is not whole JSON with something there.
    package func slice(at path: [String]) -> ArraySlice<UInt8>? {
        scan { bytes in try JSONScanner.range(at: path, in: bytes, maxDepth: Self.anyDepth).map { bytes[$0] } }
    }

    /// The value at a path, or nil if there is none of an ordinary depth.
    package func value(at path: [String]) -> JSONValue? {
        scan { bytes in
            try JSONScanner.range(at: path, in: bytes, maxDepth: Self.anyDepth).map {
                try JSONValue(parsing: bytes[$0])
            }
        }
    }

    /// The record at a path, if an object is there that has an id, and if one is expected, that id.
    package func record(
        at path: [String] = [], in collection: String, idKey: String, expecting expected: JSONValue, version: String?
    ) -> ServerRecord? {
        guard let id = value(at: path + [idKey])?.idText, let json = slice(at: path), json.first == UInt8(ascii: "{")
        else { return nil }
        guard expected.isNull || expected.isSameID(as: .string(id)) else { return nil }
        return ServerRecord(collection: collection, json: json, version: version)
    }

    /// The failure for a success that does not hold what was asked for.
    package func unrecognised(as expected: String) -> BackendError {
        .strayReply(
            "The reply (HTTP \(status)) is not \(expected). It may have been cut short, or come from a captive portal.")
    }

    /// Why a body is not JSON is of no use to anyone, and the parser's message could quote it.
    private func scan<Value>(_ read: ([UInt8]) throws -> Value?) -> Value? {
        do { return try read(Array(body)) } catch { return nil }
    }
}

extension String {
    /// The steps of a dotted path. The empty path has none.
    var steps: [String] { split(separator: ".").map(String.init) }
}
