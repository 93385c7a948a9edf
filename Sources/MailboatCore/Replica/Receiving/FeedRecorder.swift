/// Commits a page of a feed: its records, their places, and any gap that it opens or closes.
struct FeedRecorder {
    /// For this long after older pages were loaded, the user is taken to be reading them, and nothing is cut.
    private static let readingSeconds = 1800.0

    private let transaction: StoreTransaction
    private let members: FeedMembers
    private var feed: FeedProgress
    private var removed = 0

    /// Returns nil, storing nothing, if the scope or the server is no longer the one that was asked.
    static func store(_ page: PullPage, for step: FeedStep, in asked: Scope, _ transaction: StoreTransaction) throws
        -> (scope: Scope, counts: PullCounts)?
    {
        let pages = PageRecorder(transaction: transaction)
        guard var scope = try pages.current(asked, on: page), let feed = scope.progress.feed else { return nil }
        var (counts, keys) = try pages.storeRecords(of: page, in: scope, holdingUnfamiliar: false)
        var recorder = FeedRecorder(
            transaction: transaction, members: FeedMembers(transaction: transaction, scope: scope), feed: feed)
        var listed = Set<RecordKey>()
        let found = try keys.filter { listed.insert($0).inserted }.compactMap(recorder.members.member)
        // With an item missing, or none at all, as for a guest, the page says nothing of what it lacks.
        let isWhole = counts.skipped == 0 && !found.isEmpty
        switch step {
        case .newest:
            try recorder.place(found, under: nil, older: page.older, isWhole: isWhole)
            scope.progress.cursor = page.cursor
        case .newer:
            try recorder.placeOnTop(found, older: page.older)
            scope.progress.cursor = page.cursor ?? scope.progress.cursor
        case .older(let mark):
            try recorder.place(found, under: mark.floor, older: page.older, isWhole: isWhole)
            recorder.feed.lastReadBack = Timestamp(transaction.options.clock)
        }
        if try !recorder.trim() { scope.progress.cursor = nil }
        counts.removed += recorder.removed
        scope.progress.feed = recorder.feed
        scope.progress.hasGaps = false
        scope.progress.loadedAt = scope.progress.loadedAt ?? transaction.options.clock.now
        scope.progress.listedAt = scope.progress.listedAt ?? Timestamp(transaction.options.clock)
        try transaction.scopes.save(scope)
        return (scope, counts)
    }

    private mutating func placeOnTop(_ page: [FeedMembers.Member], older: String?) throws {
        let top = try members.top()
        try members.place(page, from: top + Int64(page.count))
        if older != nil, !page.isEmpty { try addIfDue(FeedProgress.Mark(floor: top + 1, older: older)) }
    }

    /// Places the page that comes just under a position, or the newest, and joins it to the older records that it meets.
    private mutating func place(_ found: [FeedMembers.Member], under floor: Int64?, older: String?, isWhole: Bool)
        throws
    {
        let ceiling = try floor ?? members.top() + FeedMembers.spacing
        let page = found.filter { !$0.isPlaced || $0.position < ceiling }
        guard !page.isEmpty else { return continueAfterEmptyPage(at: ceiling, older: older) }
        let overlap = try overlap(of: page, under: ceiling)
        let met = overlap.last?.position
        let isLast = !feed.marks.contains { $0.floor < ceiling }
        if isWhole, let lowest = older == nil ? 0 : met ?? (isLast ? 0 : nil) {
            try remove(in: lowest..<ceiling, except: page)
        }
        let end = try position(page, keeping: overlap, under: ceiling, isNewest: floor == nil)
        let isBottom = try older == nil || members.count(in: 0..<end) == 0
        let covered = (isBottom ? 0 : met ?? ceiling)..<ceiling
        let endsAtGap = feed.marks.contains { $0.floor == met && $0.isGap }
        feed.marks.removeAll { covered.contains($0.floor) }
        if let used = feed.marks.firstIndex(where: { $0.floor == ceiling }) { feed.marks[used].isGap = false }
        let isGap = (met == nil || endsAtGap) && feed.marks.contains { $0.floor < end }
        try addIfDue(FeedProgress.Mark(floor: end, older: older, isGap: isGap))
    }

    /// The run of known records, still in their order, that the page ends with. It is empty unless it shows that the page
    /// has reached them: an old record that was bumped up says nothing of those that it has passed.
    private func overlap(of page: [FeedMembers.Member], under ceiling: Int64) throws -> ArraySlice<FeedMembers.Member> {
        var start = page.endIndex
        while start > 0, page[start - 1].isPlaced,
            start == page.endIndex || page[start - 1].position > page[start].position
        {
            start -= 1
        }
        guard let end = page[start...].last?.position else { return [] }
        let passed = try members.count(in: end..<ceiling) - page.count { $0.isPlaced && $0.position >= end }
        return passed <= page.endIndex - start ? page[start...] : []
    }

    /// Returns the page's lowest position. The overlap stays where it is if it can, so that page keys hold.
    private func position(
        _ page: [FeedMembers.Member], keeping overlap: ArraySlice<FeedMembers.Member>, under ceiling: Int64,
        isNewest: Bool
    ) throws -> Int64 {
        let moved = page.dropLast(overlap.count)
        guard let highest = overlap.first?.position, let end = overlap.last?.position,
            highest + Int64(moved.count) < ceiling
        else {
            try members.place(page, from: ceiling - 1)
            return ceiling - Int64(page.count)
        }
        try members.place(moved, from: isNewest ? highest + Int64(moved.count) : ceiling - 1)
        return end
    }

    private mutating func continueAfterEmptyPage(at floor: Int64, older: String?) {
        guard !feed.marks.isEmpty else { return feed.marks = [FeedProgress.Mark(floor: floor, older: older)] }
        guard let index = feed.marks.firstIndex(where: { $0.floor == floor }) else { return }
        if older == nil, index < feed.marks.count - 1 {
            feed.marks[index].isGap = false
        } else {
            feed.marks[index].older = older
        }
    }

    /// A gap and the oldest end always get a mark. Elsewhere one a page is enough.
    private mutating func addIfDue(_ mark: FeedProgress.Mark) throws {
        let below = feed.marks.firstIndex { $0.floor < mark.floor }
        if let below, !mark.isGap,
            try members.count(in: feed.marks[below].floor..<mark.floor) < feed.options.requestSize / 2
        {
            return
        }
        feed.marks.insert(mark, at: below ?? feed.marks.endIndex)
    }

    /// Takes members out of the feed, and counts those that leave the device.
    private mutating func remove(in positions: Range<Int64>, except kept: [FeedMembers.Member] = []) throws {
        let kept = Set(kept.map(\.row))
        for member in try members.members(in: positions) where !kept.contains(member.row) {
            if try transaction.subscriptions.leave(members.scope, key: member.key) { removed += 1 }
        }
    }

    /// Cuts the feed to its bound. Returns false if it needs a fresh newest page to be continued from.
    private mutating func trim() throws -> Bool {
        guard let keep = feed.options.keep,
            feed.lastReadBack?.mostElapsed(transaction.options.clock) ?? .infinity >= Self.readingSeconds,
            try members.position(atRank: keep) != nil, let wanted = try members.position(atRank: keep - 1),
            let newest = feed.marks.first
        else { return true }
        var cut = min(wanted, newest.floor)
        feed.marks.removeAll { $0.floor < cut }
        if let last = feed.marks.last, last.isGap {
            (cut, feed.marks[feed.marks.count - 1].isGap) = (last.floor, false)
        }
        try remove(in: 0..<cut)
        return cut >= wanted
    }
}
