/// A part of a collection that this device keeps.
struct Scope: Sendable {
    let id: Int64
    let collection: StoredCollection
    let name: String
    let parameters: JSONObject
    var progress: ScopeProgress

    var isFeed: Bool { progress.feed != nil }

    /// Whether a record belongs here, or nil if only the server can tell. A parameter that is a declared field filters.
    func holds(_ json: [UInt8]) throws -> Bool? {
        guard !name.isEmpty else { return true }
        let filters = parameters.filter { collection.schema.field($0.key) != nil }
        guard !filters.isEmpty else { return nil }
        let values = try JSONScanner.values(
            at: filters.map(\.key.pathComponents), in: json, maxDepth: StoredJSON.maxDepth)
        let matches = zip(filters, values).allSatisfy { filter, value in
            let held = value?.arrayValue ?? [value ?? .null]
            return value.isEquivalent(to: filter.value)
                || (filter.value.arrayValue ?? [filter.value]).contains { wanted in
                    held.contains { Optional($0).isEquivalent(to: wanted) }
                }
        }
        return matches && filters.count < parameters.count ? nil : matches
    }
}

extension Scope {
    var isListing: Bool { progress.sizeBeforeListing != nil }

    func request(limit: Int) -> PullRequest {
        PullRequest(
            collection: collection.name, idKey: collection.schema.idKey, scope: name.isEmpty ? nil : name,
            parameters: parameters, cursor: isListing ? nil : progress.cursor, page: progress.page, limit: limit,
            isFeed: isFeed)
    }
}
