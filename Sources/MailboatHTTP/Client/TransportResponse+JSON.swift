import Foundation
import MailboatCore

extension TransportResponse {
    /// The store applies its own limit to each record, so that one deep record does not fail its page.
    private static let anyDepth = Int.max

    /// The body as JSON, or null if it is not JSON. It is parsed on each use.
    public var json: JSONValue { value(at: []) ?? .null }

    package var isSuccess: Bool { (200...299).contains(status) }
    package var isNotFound: Bool { status == 404 || status == 410 }
    var isJSON: Bool { slice(at: []) != nil }
    var isHTML: Bool { headers["Content-Type"]?.lowercased().contains("html") == true }

    /// Whether the body is a web page. An API's refusal can have that content type too, but then it has no body.
    var isPage: Bool { !body.isEmpty && !isJSON && (isHTML || body.first { $0 > 0x20 } == UInt8(ascii: "<")) }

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

    /// The body with an empty list in place of the one at a path, which is nearly all of a page.
    func json(withoutListAt path: [String]) -> JSONValue {
        let value = scan { bytes in
            var bytes = bytes
            if let list = try JSONScanner.range(at: path, in: bytes, maxDepth: Self.anyDepth) {
                bytes.replaceSubrange(list, with: "[]".utf8)
            }
            return try JSONValue(parsing: bytes)
        }
        return value ?? .null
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
        var failure = BackendError.strayReply(
            "The reply (HTTP \(status)) is not \(expected). \(diagnosis ?? Self.guess)")
        // The server itself has answered, so the device is not offline.
        if diagnosis != nil { failure.ownCode = .serverUnavailable }
        return failure
    }

    private static let guess = "It may have been cut short, or come from a captive portal."

    /// What is wrong with a body that is evidently an API's. It names places and keys, and no value.
    private var diagnosis: String? {
        guard let first = body.first(where: { $0 > 0x20 }), "[{".utf8.contains(first) else { return nil }
        do {
            _ = try JSONScanner.range(at: [], in: Array(body), maxDepth: Self.anyDepth)
        } catch {
            let message = MailboatError(wrapping: error).message
            return message.contains("ends too early") ? nil : message
        }
        let holders = json.objectValue?.filter { $0.value.arrayValue != nil || $0.value["id"] != nil }.prefix(3)
        guard let keys = holders?.map({ "'\($0.key.prefix(40))'" }), !keys.isEmpty else { return nil }
        return
            "It has something under \(keys.joined(separator: ", ")). The backend may be set up for another shape."
    }

    /// Why a body is not JSON is worked out only for a failure.
    private func scan<Value>(_ read: ([UInt8]) throws -> Value?) -> Value? {
        do { return try read(Array(body)) } catch { return nil }
    }
}

extension String {
    /// The steps of a dotted path. The empty path has none.
    var steps: [String] { split(separator: ".").map(String.init) }
}
