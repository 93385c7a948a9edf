/// One page to ask of a feed.
enum FeedStep: Sendable {
    case newest
    case newer(than: String?, page: String?)
    case older(FeedProgress.Mark)

    func request(of scope: Scope) -> PullRequest {
        var request = scope.request(limit: scope.progress.feed?.options.requestSize ?? 1)
        switch self {
        case .newest:
            request.cursor = nil
        case .newer(let cursor, let page):
            request.cursor = cursor
            request.page = page
        case .older(let mark):
            request.cursor = nil
            request.older = mark.older
        }
        return request
    }
}

/// Commits a page of a feed: its records, their places, and any gap that it opens or closes.
///
/// Members have positions, of which the higher is the newer. A page is placed under a *ceiling*, which is the position of
/// the record before it, or far above all others for the newest page. If it reaches records that the feed already has,
/// it joins up with them, and what it lacks on the way has been deleted. If not, a gap stays under it. A *mark* at the
/// end of a page says how to ask for what is older.
struct FeedRecorder {
    private typealias Member = FeedMembers.Member

    /// Where a page meets the records that the feed already has.
    private struct Meeting {
        /// The page covers the positions from here up to its ceiling.
        let floor: Int64
        /// The known records that the page ends with, which keep their positions if they can.
        var overlap: ArraySlice<Member> = []
    }

    /// For this long after older pages were loaded, the user is taken to be reading them, and nothing is cut.
    private static let readingSeconds = 1800.0

    private let receiver: RecordReceiver
    private let members: FeedMembers
    private var feed: FeedProgress

    /// Returns the scope as it now is, or nil, placing nothing, if the page must be asked for again: the scope or the server
    /// is no longer the one that was asked, or another reply kept one of its new records from being stored.
    static func store(_ page: PullPage, for step: FeedStep, in asked: Scope, receiver: RecordReceiver) throws -> Scope?
    {
        let transaction = receiver.transaction
        guard try transaction.scopes.scope(asked.id)?.progress == asked.progress, let feed = asked.progress.feed,
            try transaction.serverWatch.isSameServer(page.serverIdentity)
        else { return nil }
        var rows = PageRows(page, of: asked, receiver: receiver)
        try rows.receive(as: RecordReceiver.RowSource())
        let stored = Set(rows.members.map(\.key))
        for case (let key, let record?) in rows.held where !stored.contains(key) && receiver.isOvertaken(record.address)
        {
            return nil
        }
        var scope = rows.scope
        var recorder = FeedRecorder(
            receiver: receiver, members: FeedMembers(transaction: transaction, scope: scope), feed: feed)
        var listed = Set<RecordKey>()
        var found: [Member] = []
        // The records join the whole collection's mirror too, whose next listing can then show that they were deleted.
        let mirror = try receiver.sources.scopes(of: scope.collection).first(where: \.isWhole)
        for member in rows.members where listed.insert(member.key).inserted {
            if let mirror { try transaction.members.join(mirror, row: member.rowID) }
            try transaction.members.join(scope, row: member.rowID)
            found += try recorder.members.member(member.key).map { [$0] } ?? []
        }
        // With an item missing, or none at all, as for a guest, the page says nothing of what it lacks.
        let isWhole = rows.skipped == 0 && !found.isEmpty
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
        scope.progress.feed = recorder.feed
        scope.progress.hasGaps = false
        scope.progress.loadedAt = scope.progress.loadedAt ?? transaction.options.clock.now
        scope.progress.listedAt = scope.progress.listedAt ?? Timestamp(transaction.options.clock)
        if scope.progress != asked.progress { try transaction.scopes.save(scope) }
        return scope
    }

    private mutating func placeOnTop(_ page: [Member], older: String?) throws {
        let top = try members.top()
        try members.place(page, from: top + Int64(page.count))
        if older != nil, !page.isEmpty { try addIfDue(FeedProgress.Mark(floor: top + 1, older: older)) }
    }

    /// Places the page that comes just under a position, or the newest, and joins it to the older records that it meets.
    private mutating func place(_ found: [Member], under floor: Int64?, older: String?, isWhole: Bool) throws {
        let ceiling = try floor ?? members.top() + FeedMembers.spacing
        let page = try part(of: found, under: ceiling)
        guard !page.isEmpty else { return continueAfterEmptyPage(at: ceiling, older: older) }
        let meeting = try meeting(of: page, under: ceiling)
        if isWhole, let lowest = lowestVouchedPosition(meeting, under: ceiling, hasOlder: older != nil) {
            try remove(in: lowest..<ceiling, except: page)
        }
        let end = try position(page, keeping: meeting?.overlap ?? [], under: ceiling, isNewest: floor == nil)
        let isBottom = try older == nil || members.count(in: 0..<end) == 0
        let covered = (isBottom ? 0 : meeting?.floor ?? ceiling)..<ceiling
        let endsAtGap = feed.marks.contains { $0.floor == meeting?.floor && $0.isGap }
        feed.marks.removeAll { covered.contains($0.floor) }
        if let used = feed.marks.firstIndex(where: { $0.floor == ceiling }) { feed.marks[used].isGap = false }
        let isGap = (meeting == nil || endsAtGap) && feed.marks.contains { $0.floor < end }
        try addIfDue(FeedProgress.Mark(floor: end, older: older, isGap: isGap))
    }

    /// The part of a page that belongs under a ceiling.
    ///
    /// New records push a numbered page toward the newer end. An unknown record that comes ahead of one above the ceiling is
    /// newer still, so it is left for the page that has its place.
    private func part(of found: [Member], under ceiling: Int64) throws -> [Member] {
        let lastAbove = found.lastIndex { $0.isPlaced && $0.position >= ceiling } ?? 0
        var page: [Member] = []
        for (index, member) in found.enumerated() {
            if !member.isPlaced, index < lastAbove {
                try receiver.leave(members.scope, key: member.key)
            } else if !member.isPlaced || member.position < ceiling {
                page.append(member)
            }
        }
        return page
    }

    /// Down to where a page shows that the members which it lacks are gone, or nil if it shows nothing of the kind.
    private func lowestVouchedPosition(_ meeting: Meeting?, under ceiling: Int64, hasOlder: Bool) -> Int64? {
        guard hasOlder else { return 0 }
        if let meeting { return meeting.floor }
        // Members with no mark under them could never be continued from.
        return feed.marks.contains { $0.floor < ceiling } ? nil : 0
    }

    /// Finds the last run of known records in the page that are still in their order. It counts only if it shows that the
    /// page has reached them, since an old record that was bumped up says nothing of those that it has passed.
    private func meeting(of page: [Member], under ceiling: Int64) throws -> Meeting? {
        guard let last = page.lastIndex(where: \.isPlaced) else { return nil }
        var start = last
        while start > 0, page[start - 1].isPlaced, page[start - 1].position > page[start].position { start -= 1 }
        let run = page[start...last]
        let end = page[last].position
        let passed = try members.count(in: end..<ceiling) - page.count { $0.isPlaced && $0.position >= end }
        guard passed <= run.count else { return nil }
        let tail = page.count - 1 - last
        guard tail > 0 else { return Meeting(floor: end, overlap: run) }
        // When a record is deleted, a page by number pulls up older ones that the feed did not have. Such a page runs
        // past the end of what was loaded, unlike one that only starts with a pinned record.
        let bottom = feed.marks.first { $0.floor <= end && $0.isGap }?.floor ?? feed.marks.last?.floor ?? 0
        guard bottom <= end, try members.count(in: bottom..<end) <= min(tail, run.count) else { return nil }
        return Meeting(floor: bottom)
    }

    /// Returns the page's lowest position. The overlap stays where it is if it can, so that page keys hold.
    private func position(_ page: [Member], keeping overlap: ArraySlice<Member>, under ceiling: Int64, isNewest: Bool)
        throws -> Int64
    {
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
        guard !feed.marks.isEmpty else {
            feed.marks = [FeedProgress.Mark(floor: floor, older: older)]
            return
        }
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

    private func remove(in positions: Range<Int64>, except kept: [Member] = []) throws {
        let kept = Set(kept.map(\.row))
        for member in try members.members(in: positions) where !kept.contains(member.row) {
            try receiver.leave(members.scope, key: member.key)
        }
    }

    /// Cuts the feed to its bound. Returns false if it needs a fresh newest page to be continued from.
    private mutating func trim() throws -> Bool {
        let secondsSinceReadBack = feed.lastReadBack?.mostElapsed(receiver.transaction.options.clock) ?? .infinity
        guard let keep = feed.options.keep, secondsSinceReadBack >= Self.readingSeconds,
            try members.position(atRank: keep) != nil, let wanted = try members.position(atRank: keep - 1),
            let newest = feed.marks.first
        else { return true }
        var cut = min(wanted, newest.floor)
        feed.marks.removeAll { $0.floor < cut }
        if let last = feed.marks.last, last.isGap {
            cut = last.floor
            feed.marks[feed.marks.count - 1].isGap = false
        }
        try remove(in: 0..<cut)
        return cut >= wanted
    }
}
