import MailboatCore

/// How to ask for what has changed after a pull. Times are the server's, in seconds since 1970.
struct ChangePlace: Bookmark {
    /// A record's time, and how to ask for what is later.
    struct Mark: Codable {
        let stamp: Double
        let query: JSONObject
    }

    /// A server stamps a row before it commits, so a slow transaction lands behind the cursor. This often, changes are
    /// asked for from a cursor that is at least an hour old.
    private static let lookBackInterval = 900.0
    private static let lookBackAge = 3600.0

    var query = JSONObject()
    var etag: String?
    /// The time in the record that `query` names.
    var stamp: Double?
    var listedAt: Double
    /// Earlier cursors to look back from, one for each interval, oldest first.
    private var marks: [Mark]?
    private var lookedBackAt: Double?

    init(query: JSONObject = [:], etag: String? = nil, listedAt: Double) {
        self.query = query
        self.etag = etag
        self.listedAt = listedAt
    }

    /// Moves on to a record's time, if that is later, and remembers it for looking back.
    mutating func pass(_ mark: Mark, now: Double) {
        var marks = marks ?? stamp.map { [Mark(stamp: $0, query: query)] } ?? []
        if mark.stamp >= stamp ?? -.infinity {
            query = mark.query
            stamp = mark.stamp
        }
        marks.insert(mark, at: marks.firstIndex { $0.stamp > mark.stamp } ?? marks.endIndex)
        // Of the marks that would serve the same look back, only the newest is of use.
        let purposes = marks.map { purpose(of: $0, now: now) }
        self.marks = marks.indices.filter { $0 == marks.count - 1 || purposes[$0] != purposes[$0 + 1] }.map {
            marks[$0]
        }
    }

    /// If it is time to look back, notes that and returns the query to do it with. An empty one asks for everything.
    mutating func beginLookingBack(now: Double) -> JSONObject? {
        guard let stamp, abs(now - (lookedBackAt ?? listedAt)) >= Self.lookBackInterval else { return nil }
        let start = (marks ?? [Mark(stamp: stamp, query: query)]).last { $0.stamp <= horizon }
        lookedBackAt = now
        return start?.query ?? [:]
    }

    /// The next look back starts before this, however late it comes.
    private var horizon: Double { (lookedBackAt ?? listedAt) + Self.lookBackInterval - Self.lookBackAge }

    private func purpose(of mark: Mark, now: Double) -> Double {
        if mark.stamp <= horizon { return -.infinity }
        return (max(mark.stamp, now - Self.lookBackAge) / Self.lookBackInterval).rounded(.down)
    }
}

/// A run of pages that is under way. Times are the server's, in seconds since 1970.
struct ListRun: Bookmark {
    /// Nil before the first page is read.
    var place: PagePlace?
    var began: Double
    var listedAt: Double
    /// Where changes resume, as far as the pages so far say.
    var resume: ChangePlace?
    /// The query from which this run looks back, in place of the cursor's.
    var lookBack: JSONObject?
}
