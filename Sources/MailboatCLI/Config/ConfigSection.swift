import Foundation
import MailboatCore
import MailboatHTTP

/// An object in the config file. Its errors name the key at fault by its whole path.
struct ConfigSection: Sendable {
    let object: JSONObject
    private let path: [String]

    init(_ object: JSONObject, at path: [String] = []) {
        self.object = object
        self.path = path
    }

    /// A misspelt key that was passed over would silently change how data is merged.
    func allowOnly(_ keys: [String]) throws {
        guard let unknown = object.keys.first(where: { !keys.contains($0) }) else { return }
        throw mistake(unknown, "is an unknown key. The keys here are: \(keys.joined(separator: ", "))")
    }

    func section(_ key: String) throws -> ConfigSection? {
        try value(key, being: "an object", \.objectValue).map { ConfigSection($0, at: path + [key]) }
    }

    /// Every member, as a section under its key.
    func sections() throws -> [(name: String, section: ConfigSection)] {
        try object.keys.map { ($0, try section($0) ?? ConfigSection([:], at: path + [$0])) }
    }

    func string(_ key: String) throws -> String? {
        try value(key, being: "a string that is not empty") { $0.stringValue.flatMap { $0.isEmpty ? nil : $0 } }
    }

    func requiredString(_ key: String) throws -> String {
        guard let text = try string(key) else { throw missing(key) }
        return text
    }

    func strings(_ key: String) throws -> [String]? {
        try value(key, being: "a list of strings") { json in
            json.arrayValue.flatMap { $0.allSatisfy { $0.stringValue != nil } ? $0.compactMap(\.stringValue) : nil }
        }
    }

    /// An object of strings, which is empty if the key is missing.
    func texts(_ key: String) throws -> [String: String] {
        guard let section = try section(key) else { return [:] }
        return try section.object.keys.reduce(into: [:]) { $0[$1] = try section.requiredString($1) }
    }

    /// A list of objects, which is empty if the key is missing.
    func objects(_ key: String) throws -> [ConfigSection] {
        try (value(key, being: "a list of objects", \.arrayValue) ?? []).map { item in
            guard let object = item.objectValue else { throw mistake(key, "must be a list of objects") }
            return ConfigSection(object, at: path + [key])
        }
    }

    /// A required web address. An error does not quote it, since it may hold a password.
    func webAddress(_ key: String) throws -> URL {
        try webAddress(requiredString(key), under: key)
    }

    func webAddresses(_ key: String) throws -> [URL] {
        let items = try value(key, being: "a list of web addresses", \.arrayValue) ?? []
        return try items.map { try webAddress($0.stringValue ?? "", under: key) }
    }

    private func webAddress(_ text: String, under key: String) throws -> URL {
        guard let url = URL(string: text), Origin(url) != nil else {
            throw mistake(key, "must start with http:// or https:// and a host")
        }
        return url
    }

    func bool(_ key: String) throws -> Bool? { try value(key, being: "true or false", \.boolValue) }

    func count(_ key: String) throws -> Int? {
        try value(key, being: "a whole number from 1 to \(Int32.max)") {
            $0.integerValue.flatMap { (1...Int64(Int32.max)).contains($0) ? Int($0) : nil }
        }
    }

    func choice<Value>(_ key: String, among choices: [(name: String, value: Value)]) throws -> Value? {
        guard let name = try string(key) else { return nil }
        guard let choice = choices.first(where: { $0.name == name }) else {
            let names = choices.map(\.name).joined(separator: ", ")
            throw mistake(key, "has the unknown value '\(name)'. It can be: \(names)")
        }
        return choice.value
    }

    func choice<Value: RawRepresentable<String>>(_ key: String, of values: [Value]) throws -> Value? {
        try choice(key, among: values.map { ($0.rawValue, $0) })
    }

    func missing(_ key: String) -> MailboatError { mistake(key, "is missing") }

    func mistake(_ key: String, _ problem: String) -> MailboatError {
        MailboatError(.invalidConfiguration, "'\((path + [key]).joined(separator: "."))' \(problem).")
    }

    private func value<Value>(_ key: String, being kind: String, _ read: (JSONValue) -> Value?) throws -> Value? {
        guard let json = object[key], !json.isNull else { return nil }
        guard let value = read(json) else { throw mistake(key, "must be \(kind)") }
        return value
    }
}
