/// The arguments that a command was given.
struct Invocation: Sendable {
    private struct Word {
        let text: String
        let looksLikeFlag: Bool
    }

    static let helpFlags = ["--help", "-h"]

    private let command: Command
    private var operands: [Operand: String] = [:]
    private var flags: [Flag: [String]] = [:]

    /// Nil if the words ask for help.
    init?(_ words: ArraySlice<String>, for command: Command) throws {
        guard !words.prefix(while: { $0 != "--" }).contains(where: Self.helpFlags.contains) else { return nil }
        self.command = command
        try assignOperands(takeFlags(from: words))
        if let missing = command.flags.first(where: { $0.isRequired && !has($0) }) {
            throw mistake("'\(missing.usage)' is missing.")
        }
    }

    subscript(operand: Operand) -> String { operands[operand] ?? "" }
    subscript(flag: Flag) -> String? { flags[flag]?.last }

    func values(_ flag: Flag) -> [String] { flags[flag] ?? [] }

    func has(_ flag: Flag) -> Bool { flags[flag] != nil }

    func number<Number: FixedWidthInteger>(_ flag: Flag, in range: ClosedRange<Number>) throws -> Number? {
        guard let text = self[flag] else { return nil }
        guard let number = Number(text), range.contains(number) else {
            throw mistake(
                "'\(flag.name)' takes a whole number from \(range.lowerBound) to \(range.upperBound), not '\(text)'.")
        }
        return number
    }

    func mistake(_ message: String) -> UsageError { UsageError(message, in: command) }

    /// Returns the words that are not this command's flags.
    private mutating func takeFlags(from words: ArraySlice<String>) throws -> [Word] {
        var words = words
        var rest: [Word] = []
        while let word = words.popFirst() {
            if word == "--" { return rest + words.map { Word(text: $0, looksLikeFlag: false) } }
            let parts = word.split(separator: "=", maxSplits: 1, omittingEmptySubsequences: false).map(String.init)
            guard let flag = command.flags.first(where: { $0.name == parts.first }) else {
                rest.append(Word(text: word, looksLikeFlag: word.hasPrefix("-") && word != "-"))
                continue
            }
            guard flag.mayRepeat || !has(flag) else { throw mistake("'\(flag.name)' is given twice.") }
            guard flag.value != nil || parts.count == 1 else { throw mistake("'\(flag.name)' takes no value.") }
            guard let value = flag.value == nil ? "" : parts.dropFirst().first ?? words.popFirst() else {
                throw mistake("'\(flag.name)' needs a value.")
            }
            flags[flag, default: []].append(value)
        }
        return rest
    }

    private mutating func assignOperands(_ words: [Word]) throws {
        let expected = command.operands
        // A word with a dash is an id only where an id belongs, and only if that leaves no word over.
        let strays = words.indices.filter { words[$0].looksLikeFlag }
        let misplaced = strays.first { $0 >= expected.count || !expected[$0].mayStartWithDash }
        if let index = misplaced ?? (words.count > expected.count ? strays.first : nil) {
            throw mistake("Unknown flag '\(words[index].text)'.")
        }
        if words.count > expected.count { throw mistake("Unexpected argument '\(words[expected.count].text)'.") }
        if words.count < expected.count { throw mistake("\(expected[words.count].name) is missing.") }
        for (operand, word) in zip(expected, words) { operands[operand] = word.text }
    }
}
