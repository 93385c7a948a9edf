/// Turns a coding key into a JSON key. Decoding converts the same way and then compares, because the reverse is
/// ambiguous: `folder_id` may be `folderId` or `folderID`.
enum SnakeCase {
    /// Past this many words, a key's spellings are too many to try.
    private static let maxGuessedWords = 6

    static func key(for name: String) -> String {
        withKey(for: name) { String(decoding: $0, as: UTF8.self) }
    }

    /// Lends the converted key's bytes, which spares an allocation for every field of every record.
    @inline(__always) static func withKey<Result>(
        for name: String, _ body: (UnsafeBufferPointer<UInt8>) -> Result
    ) -> Result {
        var name = name
        return name.withUTF8 { name in
            withUnsafeTemporaryAllocation(of: UInt8.self, capacity: name.count * 2) { key in
                body(UnsafeBufferPointer(start: key.baseAddress, count: convert(name, into: key)))
            }
        }
    }

    /// The coding key that converts to a JSON key. An enum with payloads needs this to learn its case.
    static func codingKey<Key: CodingKey>(for key: String) -> Key? {
        let words = key.split(separator: "_").map(String.init)
        guard let first = words.first else { return nil }
        let underscores = String(key.prefix { $0 == "_" })
        var names = spellings(of: first).map { underscores + $0 } + [underscores + first]
        for word in words.dropFirst() {
            let endings = spellings(of: word).prefix(words.count > maxGuessedWords ? 1 : .max)
            names = names.flatMap { name in endings.map { name + $0 } }
        }
        return names.lazy.compactMap(Key.init(stringValue:)).first { areAlike(self.key(for: $0.stringValue), key) }
    }

    static func hasNumber(_ key: some Sequence<UInt8>) -> Bool { key.contains(where: \.isASCIIDigit) }

    /// Whether two keys differ at most in underscores before their numbers.
    static func areAlike(_ one: String, _ other: String) -> Bool {
        func joined(_ key: String) -> [UInt8] {
            zip(key.utf8, Array(key.utf8.dropFirst()) + [0]).filter { $0 != .init(ascii: "_") || !$1.isASCIIDigit }.map(
                \.0)
        }
        return joined(one) == joined(other)
    }

    private static func spellings(of word: String) -> [String] {
        let plural = word.hasSuffix("s") ? [word.dropLast().uppercased() + "s"] : []
        return [word.prefix(1).uppercased() + word.dropFirst(), word.uppercased()] + plural
    }

    private static func convert(_ name: UnsafeBufferPointer<UInt8>, into key: UnsafeMutableBufferPointer<UInt8>) -> Int
    {
        var count = 0
        for position in name.indices {
            let isCapital = name[position].isCapital
            if isCapital, position > 0, startsWord(at: position, in: name) {
                key[count] = .init(ascii: "_")
                count &+= 1
            }
            key[count] = isCapital ? name[position] | 0x20 : name[position]
            count &+= 1
        }
        return count
    }

    private static func startsWord(at position: Int, in name: UnsafeBufferPointer<UInt8>) -> Bool {
        guard name[position - 1].isCapital else { return name[position - 1] != .init(ascii: "_") }
        // In a run of capitals the last starts a word (`URLPath`), unless only a plural's "s" follows (`IDs`).
        func isSmall(_ position: Int) -> Bool { position < name.count && name[position] &- 0x61 < 26 }
        return isSmall(position + 1) && (name[position + 1] != .init(ascii: "s") || isSmall(position + 2))
    }
}

extension UInt8 {
    fileprivate var isCapital: Bool { self &- 0x41 < 26 }
}
