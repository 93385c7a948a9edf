/// A list's row that may be partial, laid over the stored copy of its record.
///
/// Some lists give summaries, and some servers leave out null fields. To come out right on both, a missing key is
/// cleared only if the list carries it, which means that some row of that list has had it. Any other is kept.
struct LaidRow {
    /// What to store.
    let copy: ServerCopy
    /// Whether the record has changed on the server. A key that only rows have does not count.
    let isChanged: Bool
    /// Whether the copy has keys of which the row says nothing, and which only a read can bring up to date.
    let hasKeptKeys: Bool

    /// - Parameter isFed: Whether a feed of changes sent the row, which shows a change even if no key does.
    init(_ row: ServerCopy, over stored: ServerCopy, carriedKeys: Set<String>, isFed: Bool) throws {
        let hasNewVersion = row.version != nil && row.version != stored.version
        let isAnnounced = hasNewVersion || (isFed && row.version == nil)
        guard row.json != stored.json else {
            copy = isAnnounced ? row : stored
            isChanged = isAnnounced
            hasKeptKeys = false
            return
        }
        let old = try stored.fields
        let new = try row.fields
        let shown = Self.shownKeys(of: new, version: row.version, carriedKeys: carriedKeys)
        let missing = old.filtered { key, _ in new[key] == nil }
        let cleared = missing.filtered { shown.contains($0) && !$1.isNull }
        let differs = new.contains { key, value in old[key] != nil && old[key] != value }
        isChanged = isAnnounced || differs || !cleared.isEmpty
        hasKeptKeys = missing.keys.contains { !shown.contains($0) }

        let laid = old.removing(cleared.keys).merging(new)
        let version = isChanged ? row.version : stored.version
        if laid == old {
            copy = ServerCopy(json: stored.json, version: version)
        } else {
            copy = ServerCopy(json: hasKeptKeys ? laid.bytes : row.json, version: version)
        }
    }

    /// The keys that a row speaks of, by having or lacking them. One with only its id and version speaks of no other.
    static func shownKeys(of row: JSONObject, version: String?, carriedKeys: Set<String>) -> Set<String> {
        let isBare = row.count <= (version == nil ? 1 : 2)
        return isBare ? Set(row.keys) : carriedKeys.union(row.keys)
    }
}
