import Foundation
import MailboatCore

/// How a scope's parameters go in a query. Servers differ over lists and null, and a wrong guess loads the wrong records,
/// so what a server has no way to say is refused.
public struct RESTFilters: Sendable {
    private var name: String
    private var list: String
    private var separator: String?
    private var null: (name: String, value: String)?
    private var isOData = false

    /// Describes a way. In each text, `{name}` is the parameter's name.
    ///
    /// - Parameters:
    ///   - name: The query item for one value.
    ///   - list: The query item for several.
    ///   - separator: What joins several values. With nil, the item is repeated.
    ///   - null: The query item and its value that ask for null. With nil, a scope with a null parameter fails.
    public init(
        name: String = "{name}", list: String = "{name}", separator: String? = nil,
        null: (name: String, value: String)? = nil
    ) {
        self.name = name
        self.list = list
        self.separator = separator
        self.null = null
    }

    /// `team=a&team=b`.
    public static let repeated = RESTFilters()
    /// `team[]=a&team[]=b`, as Rails and PHP read it.
    public static let brackets = RESTFilters(list: "{name}[]")
    /// `team=a,b`.
    public static let commas = RESTFilters(separator: ",")
    /// `team__in=a,b` and `team__isnull=true`, as django-filter reads them.
    public static let django = RESTFilters(list: "{name}__in", separator: ",", null: ("{name}__isnull", "true"))

    static let jsonAPI = RESTFilters(name: "filter[{name}]", list: "filter[{name}.in]", separator: ",")

    static var oData: RESTFilters {
        var filters = RESTFilters()
        filters.isOData = true
        return filters
    }

    /// What a form puts after the name of a list.
    var formListEnding: String { list.hasSuffix("[]") ? "[]" : "" }

    /// A route's own query, whose names are as the server wants them. An array repeats its item, and null leaves it out.
    func items(of query: JSONObject) -> [URLQueryItem] {
        query.flatMap { name, value -> [URLQueryItem] in
            guard !value.isNull else { return [] }
            return Self.values(of: value).map { URLQueryItem(name: name, value: $0) }
        }
    }

    /// A scope's parameters.
    func items(for parameters: JSONObject) throws -> [URLQueryItem] {
        guard !isOData else { return try Self.oDataItems(for: parameters) }
        return try parameters.flatMap { key, value -> [URLQueryItem] in
            func item(_ template: String, _ text: String) -> URLQueryItem {
                URLQueryItem(name: Template.fill(template, with: ["name": key]), value: text)
            }
            if value.isNull, let null { return [item(null.name, null.value)] }
            guard !value.isNull, value.arrayValue?.contains(.null) != true else { throw Self.refusal(key, "null") }
            let values = Self.values(of: value)
            guard value.arrayValue != nil, values.count > 1 || separator == nil else { return [item(name, values[0])] }
            guard let separator else { return values.map { item(list, $0) } }
            guard !values.contains(where: { $0.contains(separator) }) else {
                throw Self.refusal(key, "a value with '\(separator)' in it, among others")
            }
            return [item(list, values.joined(separator: separator))]
        }
    }

    /// An empty list is still a filter: with no item at all, a scope would be the whole collection.
    private static func values(of value: JSONValue) -> [String] {
        (value.arrayValue.map { $0.isEmpty ? [""] : $0 } ?? [value]).map(\.plainText)
    }

    private static func oDataItems(for parameters: JSONObject) throws -> [URLQueryItem] {
        let terms = try parameters.map { key, value -> String in
            let values = value.arrayValue ?? [value]
            guard key.allSatisfy({ $0.isLetter || $0.isNumber || "_/".contains($0) }),
                values.allSatisfy({ $0.objectValue == nil && $0.arrayValue == nil })
            else { throw refusal(key, "such a name or value") }
            let choices = values.map { "\(key) eq \(RecordFormat.oDataLiteral($0))" }
            return choices.count == 1
                ? choices[0] : "(\(choices.isEmpty ? "false" : choices.joined(separator: " or ")))"
        }
        return terms.isEmpty ? [] : [URLQueryItem(name: "$filter", value: terms.joined(separator: " and "))]
    }

    private static func refusal(_ key: String, _ what: String) -> MailboatError {
        MailboatError(
            .invalidConfiguration,
            "The scope's parameter '\(key)' cannot be sent, since this API's filters have no way to ask for \(what). Give "
                + "the style 'filters' that have.")
    }
}
