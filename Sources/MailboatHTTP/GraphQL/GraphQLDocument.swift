import MailboatCore

/// An app's document, understood just far enough to share a request with others.
struct GraphQLDocument: Sendable {
    /// An operation that selects a single field.
    struct Field: Sendable {
        /// The field's name in a reply.
        let key: String
        fileprivate let keyword: String
        fileprivate let definitions: [String]
        fileprivate let selection: [String]
        fileprivate let fragments: [String]
    }

    let text: String
    let variables: Set<String>
    /// Nil if the document is more than that, and so is always sent as it is.
    let field: Field?

    init(_ text: String) {
        let tokens = Self.tokens(in: text)
        self.text = text
        variables = Set(zip(tokens, tokens.dropFirst()).filter { $0.0 == "$" }.map(\.1))
        field = Self.field(in: tokens)
    }

    /// The name in a shared request's reply of the field at an index.
    static func alias(_ index: Int) -> String { "mailboat\(index)" }

    /// One request that runs the fields in order. Their variables and fragments are renamed apart.
    static func request(sharedBy calls: [(field: Field, variables: JSONObject)]) -> JSONValue {
        var definitions: [String] = []
        var selections: [String] = []
        var fragments: [String] = []
        var variables = JSONObject()
        for (index, call) in calls.enumerated() {
            let prefix = alias(index) + "_"
            definitions += renaming(call.field.definitions, with: prefix)
            selections += [alias(index), ":"] + renaming(call.field.selection, with: prefix)
            fragments += renaming(call.field.fragments, with: prefix)
            for (name, value) in call.variables { variables[prefix + name] = value }
        }
        let head = [calls.first?.field.keyword ?? ""] + (definitions.isEmpty ? [] : ["("] + definitions + [")"])
        let tokens = head + ["{"] + selections + ["}"] + fragments
        let text = tokens.map { $0 == "$" ? $0 : $0 + " " }.joined()
        return ["query": .string(text), "variables": .object(variables)]
    }

    private static func tokens(in text: String) -> [String] {
        let token = #/(?s)"""(?:\\"""|.)*?"""|"(?:[^"\\]|\\.)*"|#[^\r\n]*|\.\.\.|[-\d][-+.\w]*|\w+|[^\s,\u{FEFF}]/#
        return text.matches(of: token.matchingSemantics(.unicodeScalar)).map { String($0.0) }
            .filter { $0.utf8.first != UInt8(ascii: "#") }
    }

    private static func renaming(_ tokens: [String], with prefix: String) -> [String] {
        let depths = depths(of: tokens)
        return tokens.indices.map { index in
            guard index > 0 else { return tokens[index] }
            let before = tokens[index - 1]
            let token = tokens[index]
            let isSpread = before == "..." && !["on", "@", "{"].contains(token)
            let isFragment = before == "fragment" && depths[index] == 0 && tokens.dropFirst(index + 1).first == "on"
            return before == "$" || isSpread || isFragment ? prefix + token : token
        }
    }

    /// How many brackets are around each token. A bracket is not around itself.
    private static func depths(of tokens: some Sequence<String>) -> [Int] {
        var depth = 0
        return tokens.map { token in
            if token == "}" || token == ")" { depth -= 1 }
            defer { if token == "{" || token == "(" { depth += 1 } }
            return depth
        }
    }

    private static func field(in tokens: [String]) -> Field? {
        var definitions: [[String]] = []
        var current: [String] = []
        for (token, depth) in zip(tokens, depths(of: tokens)) {
            current.append(token)
            guard token == "}", depth == 0 else { continue }
            definitions.append(current)
            current = []
        }
        let operations = definitions.filter { $0.first != "fragment" }
        guard current.isEmpty, operations.count == 1, let operation = operations.first,
            let open = zip(operation, depths(of: operation)).map({ $0 == "{" && $1 == 0 }).firstIndex(of: true)
        else { return nil }
        let head = operation[..<open]
        let keyword = head.first ?? "query"
        guard ["query", "mutation"].contains(keyword), !outermost(head).contains("@") else { return nil }

        let body = operation[(open + 1)...].dropLast()
        let selection = body.dropFirst().first == ":" ? body.dropFirst(2) : body
        // A directive could skip the field, and anything else here is a second selection.
        guard let key = body.first, key != "...", outermost(selection).count == 1 else { return nil }
        return Field(
            key: key, keyword: keyword, definitions: Array(head.drop { $0 != "(" }.dropFirst().dropLast()),
            selection: Array(selection), fragments: definitions.filter { $0.first == "fragment" }.flatMap(\.self))
    }

    private static func outermost(_ tokens: ArraySlice<String>) -> [String] {
        zip(tokens, depths(of: tokens)).filter { $1 == 0 && !["(", ")", "{", "}"].contains($0) }.map(\.0)
    }
}
