import MailboatCore

/// How a list gives only what has changed since the last pull.
public struct RESTChanges: Sendable {
    /// Where a reply says how far it goes.
    public struct Cursor: Sendable {
        enum Source: Sendable {
            case etag
            case reply(@Sendable (TransportResponse) -> JSONValue?)
            case stamp(field: String, overlap: Duration, unit: Duration)
        }

        let source: Source
        /// Where it is in the body, if it is there.
        var bodyPath: [String]?

        /// The list's `ETag`. It is sent in `If-None-Match` too, so the server may answer 304.
        public static let etag = Cursor(source: .etag)

        /// A header's value.
        public static func header(_ name: String) -> Cursor {
            Cursor(source: .reply { $0.headers[name].map(JSONValue.string) })
        }

        /// The value at a dotted path in the body.
        public static func body(_ path: String) -> Cursor {
            Cursor(source: .reply { $0.value(at: path.steps) }, bodyPath: path.steps)
        }

        /// The latest time in a field of the records, sent back exactly as it came.
        ///
        /// A server stamps a record before it commits, so one can appear behind a later one. The cursor therefore
        /// passes a record only once it is `overlap` old by the server's clock. A slower commit is found within a quarter
        /// of an hour, when changes are asked for from an hour back. The field holds ISO 8601 text, or a Unix time that counts in `unit`.
        public static func newest(_ field: String, overlap: Duration = .seconds(10), unit: Duration = .seconds(1))
            -> Cursor
        {
            Cursor(source: .stamp(field: field, overlap: overlap, unit: unit))
        }
    }

    /// How a reply says that a record was deleted.
    public struct Tombstones: Sendable {
        var flag: String?
        var path: String?

        /// An item is a tombstone when this field is there and is not null, false or 0.
        public static func flag(_ field: String) -> Tombstones { Tombstones(flag: field) }
        /// The ids are in an array at a dotted path in the body.
        public static func ids(at path: String) -> Tombstones { Tombstones(path: path) }
    }

    /// Nil if the server can only say whether anything has changed.
    var parameter: String?
    var cursor = Cursor.etag
    var deleted: Tombstones?
    var sendsFilters: Bool?
    var format: String?
    var relistAfter: Duration?

    /// Sends the list's `ETag` in `If-None-Match`, and lists afresh unless the answer is 304. A longer list is asked for page
    /// by page, as it is without this.
    public static let etag = RESTChanges()

    /// Sends a cursor from the last pull as a query item. Status 410 says that the server has forgotten it.
    ///
    /// - Parameters:
    ///   - parameter: The query item.
    ///   - cursor: Where its value comes from.
    ///   - deleted: How deletions are told. With nil, they show only when the scope is next listed.
    ///   - format: How the cursor is written, if not as it came. In it `{cursor}` is the cursor as it came, and `{time}` is
    ///     its time in UTC, in whole seconds and with no zone: `">={time}Z"`.
    ///   - sendsFilters: Whether changes are asked for with the scope's parameters. Without them the store filters, and so
    ///     sees a record leave the scope, but each must be a declared field. By default, a cursor that is a time goes
    ///     without those that the store can filter by. Pass false if a filter hides tombstones.
    ///   - relistAfter: How often to list afresh all the same, which finds whatever the changes missed.
    public static func since(
        _ parameter: String, cursor: Cursor, deleted: Tombstones?, format: String? = nil, sendsFilters: Bool? = nil,
        relistAfter: Duration? = .seconds(86_400)
    ) -> RESTChanges {
        RESTChanges(
            parameter: parameter, cursor: cursor, deleted: deleted, sendsFilters: sendsFilters, format: format,
            relistAfter: relistAfter)
    }
}

extension RESTChanges {
    /// Where changes resume if the run of pages ends with this one.
    ///
    /// Of the cursors in a run's replies the first is kept, since a later one would skip what changed in the pages that
    /// were already read.
    func place(
        after items: [ReplyItem], in response: TransportResponse, run: ListRun, paging: RESTPaging
    ) -> ChangePlace? {
        switch cursor.source {
        case .etag:
            guard run.place == nil, let etag = response.headers["ETag"] else { return run.resume }
            guard let parameter else { return ChangePlace(etag: etag, listedAt: run.listedAt) }
            // A proxy that compresses replies marks their ETags as weak.
            let strong = String(etag.trimmingPrefix("W/"))
            return ChangePlace(query: [parameter: .string(strong)], etag: strong, listedAt: run.listedAt)
        case .reply(let find):
            var alsoPages = false
            if case .token(let name, _, _) = paging.style { alsoPages = name == parameter }
            guard run.resume == nil || alsoPages, let parameter, let value = find(response), !value.isNull else {
                return run.resume
            }
            return ChangePlace(query: [parameter: value], listedAt: run.listedAt)
        case .stamp(let field, let overlap, let unit):
            let horizon = run.began - overlap / .seconds(1)
            var place = run.resume
            for item in items {
                guard let parameter, let value = item[field], let stamp = Self.time(value, unit: unit), stamp <= horizon
                else { continue }
                let keyset = paging.keyset(of: item).flatMap { $0[parameter] == value ? $0 : nil }
                place = place ?? ChangePlace(listedAt: run.listedAt)
                place?.pass(ChangePlace.Mark(stamp: stamp, query: keyset ?? [parameter: value]), now: run.began)
            }
            return place
        }
    }

    /// A place's query items as the server takes them.
    func written(_ query: JSONObject) -> JSONObject {
        guard let format, let parameter, let value = query[parameter] else { return query }
        var unit = Duration.seconds(1)
        if case .stamp(_, _, let own) = cursor.source { unit = own }
        let seconds = Self.time(value, unit: unit).flatMap { Int64(exactly: $0.rounded(.down) * 1e6) }
        let time = seconds.map { String(ISO8601.text(microseconds: $0).dropLast()) } ?? value.plainText
        return query.merging([
            parameter: .string(Template.fill(format, with: ["cursor": value.plainText, "time": time]))
        ])
    }

    /// The scope's parameters that a request for changes goes without.
    func omittedParameters(of request: PullRequest) -> [String] {
        guard let sendsFilters else { return goesByTimestamps ? request.judgedParameters : [] }
        return sendsFilters ? [] : request.parameters.keys
    }

    var goesByTimestamps: Bool {
        if case .stamp = cursor.source { true } else { false }
    }

    func isTombstone(_ item: ReplyItem) -> Bool {
        deleted?.flag.flatMap { item[$0] }.map { $0 != false && $0 != 0 } ?? false
    }

    func deletedIDs(in response: TransportResponse) -> [JSONValue] {
        deleted?.path.flatMap { response.value(at: $0.steps)?.arrayValue } ?? []
    }

    static func time(_ value: JSONValue, unit: Duration) -> Double? {
        let time =
            value.stringValue.flatMap(ISO8601.microseconds).map { Double($0) / 1e6 }
            ?? value.doubleValue.map { $0 * (unit / .seconds(1)) }
        return time?.isFinite == true ? time : nil
    }
}
