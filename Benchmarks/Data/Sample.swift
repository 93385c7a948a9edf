import Mailboat

/// A local-only record of a data set, with its hand-written counterpart: a table `items` of typed columns.
protocol Sample: OfflineRecord, Equatable {
    /// The same collection, synced.
    static var syncedSchema: RecordSchema<Synced<Self>> { get }
    /// The columns, the id first.
    static var columns: [String] { get }
    static var indexedColumn: String { get }

    init(_ row: RawStatement)
    func bind(to statement: RawStatement)
    func bindID(to statement: RawStatement)
    func bindIndexedValue(to statement: RawStatement)
    /// The records that share this one's indexed value.
    var neighbours: RecordQuery<Self> { get }
}

/// A sample as a record that syncs. Its JSON is the sample's.
struct Synced<Base: Sample>: OfflineRecord, Equatable {
    static var schema: RecordSchema<Self> { Base.syncedSchema }

    var base: Base
    var id: Base.ID { base.id }

    init(_ base: Base) { self.base = base }
    init(from decoder: any Decoder) throws { base = try Base(from: decoder) }
    func encode(to encoder: any Encoder) throws { try base.encode(to: encoder) }
}
