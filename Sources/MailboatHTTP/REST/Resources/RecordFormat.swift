import Foundation
import MailboatCore

/// A standard that lays records out in a way of its own. The store always gets a flat record with an id.
enum RecordFormat: Sendable {
    case plain, jsonAPI, hal, oData

    /// Whether a record is stored as it came.
    var keepsRecords: Bool { self == .plain || self == .oData }

    func reading(_ raw: JSONObject, idKey: String) -> JSONObject {
        switch self {
        case .plain, .oData:
            return raw
        case .jsonAPI:
            var fields = raw["attributes"]?.objectValue ?? [:]
            for (name, relationship) in raw["relationships"]?.objectValue ?? [:] {
                guard let data = relationship["data"] else { continue }
                fields[name] = data.arrayValue == nil ? data["id"] ?? .null : .array(data.values(at: "*.id"))
            }
            fields[idKey] = raw["id"]
            return fields
        case .hal:
            // A link may end in a template, such as `{?projection}`.
            let link = raw[path: "_links.self.href"]?.stringValue?.prefix { !"{?".contains($0) }
            guard raw[idKey] == nil, let text = link?.split(separator: "/").last?.removingPercentEncoding else {
                return raw
            }
            return raw.merging([idKey: Int64(text).map(JSONValue.integer) ?? .string(text)])
        }
    }

    func writing(_ fields: JSONObject, of write: OutgoingMutation) -> JSONObject {
        switch self {
        case .plain:
            return fields
        case .hal:
            return fields.removing(["_links", "_embedded"])
        case .oData:
            return fields.filtered { key, _ in !key.hasPrefix("@odata.") }
        case .jsonAPI:
            var resource: JSONObject = ["type": .string(write.collection)]
            resource["id"] = write.id.idText.map(JSONValue.string)
            resource["attributes"] = .object(fields.removing(Array(write.references.keys) + [write.idKey]))
            let relationships = fields.compactMap { key, value in
                write.references[key].map { (key, JSONValue.object(["data": Self.linkage(value, to: $0)])) }
            }
            if !relationships.isEmpty { resource["relationships"] = .object(JSONObject(relationships)) }
            return resource
        }
    }

    /// The items of a page that leaves its list out when that is empty.
    func emptyList(in response: TransportResponse) -> [ReplyItem]? {
        let isEmptyPage =
            self == .hal && response.slice(at: ["_embedded"]) == nil && response.slice(at: ["page"]) != nil
        return isEmptyPage ? [] : nil
    }

    /// A value as OData writes it in a path or a filter. A GUID goes without quotes.
    static func oDataLiteral(_ value: JSONValue) -> String {
        guard let text = value.stringValue, UUID(uuidString: text) == nil else { return value.plainText }
        return "'\(text.replacing("'", with: "''"))'"
    }

    private static func linkage(_ value: JSONValue, to type: String) -> JSONValue {
        if let ids = value.arrayValue { return .array(ids.map { linkage($0, to: type) }) }
        return value.idText.map { ["type": .string(type), "id": .string($0)] } ?? .null
    }
}
