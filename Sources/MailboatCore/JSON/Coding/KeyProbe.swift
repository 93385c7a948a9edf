/// Finds out whether a type has a key, without a value of it. The type names its keys when it asks for its container.
struct KeyProbe: Decoder {
    private struct Answer: Error {
        let mayHaveKey: Bool
    }

    private let key: String
    private let usesSnakeCase: Bool

    var codingPath: [any CodingKey] { [] }
    var userInfo: [CodingUserInfoKey: Any] { [:] }

    /// False only if the type surely lacks the key.
    static func type(_ type: (some Decodable).Type, mayHave key: String, usesSnakeCase: Bool) -> Bool {
        do {
            _ = try type.init(from: KeyProbe(key: key, usesSnakeCase: usesSnakeCase))
            return true
        } catch {
            return (error as? Answer)?.mayHaveKey ?? true
        }
    }

    func container<Key: CodingKey>(keyedBy type: Key.Type) throws -> KeyedDecodingContainer<Key> {
        let found: Key? = usesSnakeCase ? SnakeCase.codingKey(for: key) : Key(stringValue: key)
        throw Answer(mayHaveKey: found != nil)
    }

    func unkeyedContainer() throws -> any UnkeyedDecodingContainer { throw Answer(mayHaveKey: true) }
    func singleValueContainer() throws -> any SingleValueDecodingContainer { throw Answer(mayHaveKey: true) }
}
