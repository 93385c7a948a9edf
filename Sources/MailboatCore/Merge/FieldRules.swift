/// The built-in ways to combine two changes to one field. Each gives nil when it does not fit the values.
enum FieldRules {
    static func merge(_ rule: FieldSchema.Rule, base: JSONValue?, mine: JSONValue?, theirs: JSONValue?)
        -> JSONValue?
    {
        guard let mine = mine.nonNull else { return nil }
        switch rule {
        case .counter: return count(base: base.nonNull ?? 0, mine: mine, theirs: theirs.nonNull ?? 0)
        case .set: return unite(base: base.nonNull ?? [], mine: mine, theirs: theirs.nonNull ?? [])
        case .max, .min:
            guard let theirs = theirs.nonNull, let order = mine.compare(to: theirs) else { return nil }
            return order == (rule == .max ? .orderedDescending : .orderedAscending) ? mine : theirs
        case .text:
            guard let base = (base.nonNull ?? "").stringValue, let mine = mine.stringValue,
                let theirs = theirs?.stringValue
            else { return nil }
            return TextMerge.merge(base: base, mine: mine, theirs: theirs).map(JSONValue.string)
        case .whole, .custom: return nil
        }
    }

    /// Two texts joined, or two lists. Other values cannot be joined, so the user's own stands.
    static func join(mine: JSONValue?, theirs: JSONValue?, identityKey: String?) -> JSONValue? {
        switch (mine.nonNull, theirs.nonNull) {
        case (.string(let a), .string(let b)): .string([a, b].filter { !$0.isEmpty }.joined(separator: "\n\n"))
        case (.array(let a), .array(let b)): .array(join(a, b, identityKey: identityKey))
        case (let mine, let theirs): mine ?? theirs
        }
    }

    /// An item that both lists have is taken from the first.
    private static func join(_ first: [JSONValue], _ second: [JSONValue], identityKey: String?) -> [JSONValue] {
        let matcher = ListMatcher(for: [first, second], known: identityKey.map { [$0] } ?? [])
        var listed = Set<JSONValue>()
        return (first + second).filter { listed.insert(matcher.identity(of: $0)).inserted }
    }

    static func haveSameMembers(_ a: JSONValue?, _ b: JSONValue?) -> Bool {
        guard let a = a?.arrayValue, let b = b?.arrayValue else { return false }
        return Set(a.map(member)) == Set(b.map(member))
    }

    private static func count(base: JSONValue, mine: JSONValue, theirs: JSONValue) -> JSONValue? {
        guard let base = base.asNumber, let change = mine.asNumber?.subtracting(base) else { return nil }
        return theirs.asNumber?.adding(change)
    }

    private static func unite(base: JSONValue, mine: JSONValue, theirs: JSONValue) -> JSONValue? {
        guard let base = base.arrayValue, let mine = mine.arrayValue, let theirs = theirs.arrayValue else { return nil }
        let before = Set(base.map(member))
        let after = Set(mine.map(member))
        let kept = theirs.filter { after.contains(member($0)) || !before.contains(member($0)) }
        var listed = Set<JSONValue>()
        return .array(
            (kept + mine.filter { !before.contains(member($0)) }).filter { listed.insert(member($0)).inserted })
    }

    private static func member(_ value: JSONValue) -> JSONValue { ListMatcher.canonical(value) }
}
