/// Merges two changes to a list whose items have identities: their edits, additions, removals and moves.
struct ListMerge {
    /// Who wins where the two changes contradict each other.
    enum Side { case mine, theirs }

    private struct List {
        let order: [JSONValue]
        let items: [JSONValue: JSONValue]

        init(_ list: [JSONValue], _ matcher: ListMatcher) {
            order = list.map(matcher.identity)
            items = Dictionary(zip(order, list)) { first, _ in first }
        }
    }

    private let base: List
    private let mine: List
    private let theirs: List

    /// Fails if the items have no identity.
    init?(base: [JSONValue], mine: [JSONValue], theirs: [JSONValue], knownKey: String?) {
        let matcher = ListMatcher(for: [base, mine, theirs], known: knownKey.map { [$0] } ?? [])
        guard matcher.key != nil else { return nil }
        self.base = List(base, matcher)
        self.mine = List(mine, matcher)
        self.theirs = List(theirs, matcher)
    }

    var haveBothMoved: Bool { hasMoves(mine) && hasMoves(theirs) }

    /// - Parameter mergeItem: Merges one item's three versions, of which any may be missing.
    func merged(
        preferring side: Side, mergeItem: (_ base: JSONValue?, _ mine: JSONValue?, _ theirs: JSONValue?) -> JSONValue?
    ) -> [JSONValue] {
        let followsMyOrder = hasMoves(mine) && (side == .mine || !hasMoves(theirs))
        let order = followsMyOrder ? interleave(theirs, into: mine) : interleave(mine, into: theirs)
        return order.compactMap { mergeItem(base.items[$0], mine.items[$0], theirs.items[$0]).nonNull }
    }

    private func hasMoves(_ list: List) -> Bool {
        list.order.filter { base.items[$0] != nil } != base.order.filter { list.items[$0] != nil }
    }

    /// The order of `main`, with each item that only `other` has behind the shared item that it follows there.
    private func interleave(_ other: List, into main: List) -> [JSONValue] {
        var followers: [JSONValue?: [JSONValue]] = [:]
        var anchor: JSONValue?
        for id in other.order {
            if main.items[id] == nil { followers[anchor, default: []].append(id) } else { anchor = id }
        }
        var order: [JSONValue] = []
        var waiting = followers[nil] ?? []
        for id in main.order {
            if other.items[id] != nil {
                order += waiting
                waiting = followers[id] ?? []
            }
            order.append(id)
        }
        return order + waiting
    }
}
