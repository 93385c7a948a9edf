/// Walks through the outbox in order, and passes cheaply over the writes that cannot go in this pass.
struct OutboxCursor: Sendable {
    /// After this many writes had to be decoded only to find them blocked, the whole index is surveyed instead.
    private static let blockedBeforeSurvey = 16

    /// Writes that failed in this pass, or are backing off.
    var restingWrites: Set<Int64> = []
    /// Collections and actions that take no more writes in this pass.
    var restingNames: Set<String> = []
    /// Later writes are left to the next pass, so that this one ends although the user goes on typing.
    var horizon: Int64 = 0
    /// Writes up to here have begun or been passed over.
    private var position: Int64 = 0
    private var passedOver: Set<Int64> = []
    /// For each write that others were passed over for, the first of those.
    private var firstBlocked: [Int64: Int64] = [:]
    private var survey: [Int64: Int64]?
    private var blockedCount = 0

    /// The next write that has not begun, and is not known to be stuck.
    mutating func peek(_ transaction: StoreTransaction, isBegun: (Int64) -> Bool) throws -> Int64? {
        let found = try transaction.writes.firstID(after: position, withNames: !restingNames.isEmpty) { head in
            guard head.id <= horizon else { return true }
            if !isBegun(head.id) {
                guard isStuck(head) else { return true }
                passedOver.insert(head.id)
            }
            position = head.id
            return false
        }
        return found.flatMap { $0 <= horizon ? $0 : nil }
    }

    mutating func advance(to id: Int64) { position = id }

    mutating func passOver(_ id: Int64, blockedBy blocker: Int64, _ transaction: StoreTransaction) throws {
        passedOver.insert(id)
        firstBlocked[blocker] = min(firstBlocked[blocker] ?? id, id)
        blockedCount += 1
        if blockedCount == Self.blockedBeforeSurvey { survey = try transaction.writeIndex.earlierBlockers() }
    }

    /// Goes back to the writes that were passed over for one that has now left the outbox.
    mutating func noteSettled(_ id: Int64) {
        if let first = firstBlocked.removeValue(forKey: id) { rewind(to: first - 1) }
    }

    mutating func rewind(to id: Int64 = 0) {
        position = min(position, id)
        passedOver = passedOver.filter { $0 <= id }
    }

    private func isStuck(_ head: WriteTable.Head) -> Bool {
        if head.waitsForApp || restingWrites.contains(head.id) || head.name.map(restingNames.contains) == true {
            return true
        }
        // A write in doubt goes ahead of those before it.
        guard !head.isInDoubt, let blocker = survey?[head.id] else { return false }
        return passedOver.contains(blocker) || restingWrites.contains(blocker)
    }
}
