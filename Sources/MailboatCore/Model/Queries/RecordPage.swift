/// One page of a query with a limit.
///
///     let query = Note.all.order(by: \.title).limit(50)
///     let first = try await store.page(query)
///     if let key = first.next { let second = try await store.page(query.after(key)) }
public struct RecordPage<Record: Sendable>: Sendable {
    /// The page's records.
    public let records: [Record]
    /// Where the following page starts, or nil if this one was not full.
    public let next: PageKey?
}
