import Foundation
import MailboatCore

/// A path below a backend's base URL, such as `"statuses/\(id)/favourite"` or `"teams/{team}/notes/{id}"`.
///
/// Only the slashes that are written out divide it. Whatever is interpolated, or fills a `{name}`, is percent-encoded,
/// so no id can reach another route.
public struct RESTPath: Sendable, ExpressibleByStringInterpolation {
    fileprivate enum Piece: Sendable {
        case slash
        case text(String)
        case value(JSONValue)
        /// A collection's name. It is encoded as a value is, and may be shown.
        case name(String)
        case placeholder(String)
    }

    /// Collects a path's pieces.
    public struct StringInterpolation: StringInterpolationProtocol {
        fileprivate var pieces: [Piece] = []

        /// Starts an empty path.
        public init(literalCapacity: Int, interpolationCount: Int) {}

        /// Adds text in which slashes and placeholders count.
        public mutating func appendLiteral(_ literal: String) {
            pieces += literal.matches(of: #/(/)|\{([^{}/]+)\}|[^/{]+|\{/#).map { match in
                match.1 != nil ? .slash : match.2.map { .placeholder(String($0)) } ?? .text(String(match.0))
            }
        }

        /// Adds a string, a number or a UUID.
        public mutating func appendInterpolation(_ id: some RecordIdentifier) { pieces.append(.value(id.recordID)) }

        /// Adds a JSON string or integer, such as a write's id.
        @_disfavoredOverload
        public mutating func appendInterpolation(_ id: JSONValue) { pieces.append(.value(id)) }

        /// Adds a case's raw value.
        @_disfavoredOverload
        public mutating func appendInterpolation<Value: RawRepresentable>(_ value: Value)
        where Value.RawValue: RecordIdentifier {
            appendInterpolation(value.rawValue)
        }

        /// Adds another path, with its slashes.
        @_disfavoredOverload
        public mutating func appendInterpolation(_ path: RESTPath) { pieces += path.pieces }
    }

    fileprivate let pieces: [Piece]

    /// Creates a path from a literal.
    public init(stringLiteral text: String) {
        var interpolation = StringInterpolation(literalCapacity: 0, interpolationCount: 0)
        interpolation.appendLiteral(text)
        pieces = interpolation.pieces
    }

    /// Creates a path from a literal with values in it.
    public init(stringInterpolation: StringInterpolation) { pieces = stringInterpolation.pieces }

    var placeholders: [String] { pieces.compactMap { if case .placeholder(let name) = $0 { name } else { nil } } }

    /// The record's fields that the placeholders start at: `issue` for `{issue.number}`.
    var fields: [String] { placeholders.map { String($0.prefix { $0 != "." }) } }

    /// Whether it is written from the base URL on, and not from the place of its resource.
    var isAbsolute: Bool { if case .slash = pieces.first { true } else { false } }

    /// What is wrong with it, whatever values it is given.
    var mistake: String? {
        for case .text(let text) in pieces {
            if text.contains("?") { return "has a '?' in the path \(template). Give its query as 'query'" }
            if text.contains(where: "{}".contains) { return "has a brace without its partner in the path \(template)" }
        }
        return nil
    }

    /// This path with another below it, unless that is absolute.
    func appending(_ other: RESTPath) -> RESTPath {
        other.isAbsolute ? other : RESTPath(pieces: pieces + [.slash] + other.pieces)
    }

    /// This path with a suffix such as `.json` or a slash, unless it has an ending of its own.
    func ending(in suffix: String, slash: Bool) -> RESTPath {
        if case .slash = pieces.last { return self }
        if case .text(let text) = pieces.last, !suffix.isEmpty, text.hasSuffix(suffix) { return self }
        return RESTPath(pieces: pieces + (suffix.isEmpty ? [] : [.text(suffix)]) + (slash ? [.slash] : []))
    }

    init(collection name: String) { pieces = [.name(name)] }

    private init(pieces: [Piece]) { self.pieces = pieces }

    /// The path for messages, without the values in it.
    var template: String {
        let texts = pieces.map { piece in
            switch piece {
            case .slash: "/"
            case .text(let text), .name(let text): text
            case .value: "…"
            case .placeholder(let name): "{\(name)}"
            }
        }
        return "'\(texts.joined())'"
    }

    func target(filledFrom values: JSONObject, query: [URLQueryItem] = []) throws -> HTTPCall.Target {
        var segments: [String?] = [nil]
        for piece in pieces {
            guard let text = try text(of: piece, values: values) else {
                segments.append(nil)
                continue
            }

            segments[segments.count - 1] = (segments[segments.count - 1] ?? "") + text
        }
        let written = segments.compactMap(\.self)
        guard written.allSatisfy(BaseURL.isSegment) else { throw emptyPart }
        let endsInSlash = !written.isEmpty && segments[segments.count - 1] == nil
        return .path(written, trailingSlash: endsInSlash, query: query)
    }

    private var emptyPart: MailboatError {
        MailboatError(.invalidRecord, "A part of the path \(template) cannot be empty, '.' or '..'.")
    }

    /// Nil for a slash.
    private func text(of piece: Piece, values: JSONObject) throws -> String? {
        let value: JSONValue?
        switch piece {
        case .slash: return nil
        case .text(let text):
            guard text.contains("?") else { return text }
            throw MailboatError(.invalidConfiguration, "A route's path cannot hold a '?'. Give its query as 'query:'.")
        case .value(let given): value = given
        case .placeholder(let name):
            guard let text = values[path: name]?.idText else {
                throw MailboatError(
                    .invalidRecord, "The path \(template) needs a string or an integer for '{\(name)}', and has none.")
            }
            // With a suffix after it, an empty value would still name another route.
            guard !text.isEmpty else { throw emptyPart }
            return text
        case .name(let name): return name
        }
        guard let text = value?.idText else {
            throw MailboatError(.invalidRecord, "The path \(template) needs a string or an integer where it has none.")
        }
        return text
    }
}
