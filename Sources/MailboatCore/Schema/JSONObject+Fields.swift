extension String {
    var pathComponents: [String] { split(separator: ".", omittingEmptySubsequences: false).map(String.init) }
}

extension JSONValue? {
    /// The value, unless it is absent or null, which mean the same in a record.
    var nonNull: JSONValue? { self?.isNull == false ? self : nil }
}

extension JSONValue {
    /// Whether it is what a property has before anyone has set it.
    var isBlank: Bool { [.null, "", 0, false, []].contains(self) }

    /// The value with each string in it, at any depth, replaced by what `transform` gives for it and its dotted path.
    func replacingStrings(at path: String = "", _ transform: (String, String) throws -> JSONValue?) rethrows
        -> JSONValue
    {
        switch self {
        case .string(let text): try transform(text, path) ?? self
        case .array(let items): .array(try items.map { try $0.replacingStrings(at: path, transform) })
        case .object(let object): .object(try object.replacingStrings(at: path, transform))
        default: self
        }
    }
}

extension JSONObject {
    func replacingStrings(at path: String = "", _ transform: (String, String) throws -> JSONValue?) rethrows
        -> JSONObject
    {
        var result = self
        for (key, value) in self {
            result[key] = try value.replacingStrings(at: path.isEmpty ? key : "\(path).\(key)", transform)
        }
        return result
    }

    func value(at path: some Collection<String>) -> JSONValue? {
        guard let key = path.first else { return nil }
        guard path.count > 1 else { return self[key] }
        return self[path.joined(separator: ".")] ?? self[key]?.objectValue?.value(at: Array(path.dropFirst()))
    }

    /// Sets or removes a nested value. Nothing happens if an object on the way is missing.
    mutating func set(_ value: JSONValue?, at path: some Collection<String>) {
        guard let key = path.first else { return }
        guard path.count > 1, self[path.joined(separator: ".")] == nil else {
            self[path.joined(separator: ".")] = value
            return
        }
        guard var inner = self[key]?.objectValue else { return }
        inner.set(value, at: Array(path.dropFirst()))
        self[key] = .object(inner)
    }

    /// Like ``set(_:at:)``, but makes the objects on the way that are missing.
    package mutating func insert(_ value: JSONValue?, at path: some Collection<String>) {
        guard let key = path.first else { return }
        guard path.count > 1, self[path.joined(separator: ".")] == nil else {
            self[path.joined(separator: ".")] = value
            return
        }
        var inner = self[key]?.objectValue ?? [:]
        inner.insert(value, at: Array(path.dropFirst()))
        self[key] = .object(inner)
    }

    package func removing(_ keys: [String]) -> JSONObject {
        guard !keys.isEmpty else { return self }
        // A set costs more than it saves for a few keys.
        guard keys.count > 8 else { return filtered { key, _ in !keys.contains(key) } }
        let removed = Set(keys)
        return filtered { key, _ in !removed.contains(key) }
    }

    package func keeping(_ keys: [String]) -> JSONObject {
        var kept = JSONObject()
        for key in keys { kept[key] = self[key] }
        return kept
    }
}
