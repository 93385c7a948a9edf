import MailboatCore

/// Whether listings and changes bring everything.
struct PullChecks {
    /// Small pages show faults in paging, but a large collection must not take thousands of requests.
    private static let pageCount = 5

    let probe: Probe

    var all: [PlannedCheck] {
        let unlisted = probe.canList ? nil : "The collection cannot be listed whole."
        return [
            PlannedCheck(name: "listing", skip: unlisted, body: listing),
            PlannedCheck(name: "changes", skip: unlisted, body: changes),
            PlannedCheck(name: "changes during a listing", skip: unlisted, body: changesDuringListing),
            PlannedCheck(
                name: "announcement", skip: probe.backend.announcesChanges ? nil : "Not claimed.", body: announcement),
        ]
    }

    private func listing() async throws {
        let live = try await probe.create()
        let deleted = try await probe.create()
        try await probe.delete(deleted)
        let whole = try await probe.pull()
        let paged = try await probe.pull(limit: limit(for: whole))
        for id in probe.createdIDs {
            // A backend that cannot read has only its listing to be compared with.
            let key = id.canonicalID
            let expected = try await probe.canRead ? probe.current(id) : whole.records[key]
            for listing in [whole, paged] {
                let listed = listing.records[key]
                try require(listed != nil || expected == nil, "A listing lacks a record.")
                try require(listed.map(probe.text) == expected.map(probe.text), "A listing holds an outdated record.")
            }
        }
        try require(whole.identities.union(paged.identities).count <= 1, "The server's identity changed.")
        guard let listed = paged.records[live.key], listed.version != nil else { return }
        try await probe.apply(probe.update(of: listed))
    }

    private func changes() async throws {
        let edited = try await probe.create()
        let deleted = try await probe.create()
        let listing = try await probe.pull()
        guard let start = listing.cursor else { throw Self.noFeed }
        let written = try await [probe.apply(probe.update(of: edited)), probe.create(), probe.create()]
        try await probe.delete(deleted)
        let delta = try await probe.pull(since: start, limit: 2)
        for record in written { try requireChange(record, in: delta) }
        try require(delta.deleted.contains(deleted.key), "The changes lack a delete.")
        try require(listing.identities.union(delta.identities).count <= 1, "The server's identity changed.")

        let later = try await probe.apply(probe.update(of: written[0]))
        try requireChange(later, in: try await probe.pull(since: delta.cursor ?? start))
    }

    /// A cursor taken at a listing's end would skip what changed behind the listing while it ran.
    private func changesDuringListing() async throws {
        let whole = try await probe.pull()
        guard whole.cursor != nil else { throw Self.noFeed }
        var edited: [ScratchRecord] = []
        let listing = try await probe.pull(limit: limit(for: whole)) { firstPage in
            edited = [try await probe.create()]
            guard let id = firstPage.records.values.first?.id, let listed = try await probe.current(id) else { return }
            edited.append(try await probe.apply(probe.update(of: listed)))
        }
        guard let cursor = listing.cursor else { throw ProbeFailure("One listing gave a cursor, and another none.") }
        let delta = try await probe.pull(since: cursor)
        for record in edited where listing.records[record.key].map(probe.text) != probe.text(of: record) {
            try requireChange(record, in: delta)
        }
    }

    private func announcement() async throws {
        let probe = probe
        let record = try await probe.create()
        let clock = probe.suite.clock
        let deadline = probe.suite.clock.uptime + probe.suite.timeout
        try await withThrowingTaskGroup(of: Void.self) { group in
            // A first wait may end at once, for whatever changed before anyone listened.
            group.addTask { for _ in 0..<2 { try await probe.backend.waitForChanges() } }
            defer { group.cancelAll() }
            // The wait may begin after a write, so there are several. None is cancelled, which would leave it in doubt.
            let hasEnded = Locked(false)
            group.addTask {
                var record = record
                while !hasEnded.current {
                    try require(clock.uptime < deadline, "A record kept changing, and nothing was announced.")
                    record = try await probe.apply(probe.update(of: record))
                    try await clock.sleep(until: clock.uptime + .milliseconds(250))
                }
            }
            try await group.next()
            hasEnded.withValue { $0 = true }
            try await group.next()
        }
    }

    private static var noFeed: ProbeSkip { ProbeSkip("Listings give no cursor, so every pull is a listing.") }

    private func limit(for listing: Pulled) -> Int { max(2, listing.count / Self.pageCount) }

    private func requireChange(_ record: ScratchRecord, in delta: Pulled) throws {
        try require(delta.records[record.key].map(probe.text) == probe.text(of: record), "The changes lack a write.")
    }
}
