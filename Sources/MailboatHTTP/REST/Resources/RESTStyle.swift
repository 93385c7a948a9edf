import MailboatCore

/// What a whole REST API does: how its paths end, how it wraps records, pages its lists and takes filters.
///
///     var style = RESTStyle(suffix: ".json", wrapper: "{singular}")
///     style.envelope = RESTEnvelope(record: "{singular}", items: "{collection}")
///
/// A preset is a named style. In the envelope and the wrapper, `{collection}` is a collection's name and `{singular}` its
/// name for one record.
public struct RESTStyle: Sendable {
    /// Which paths end in a slash.
    public struct Slashes: Hashable, Sendable {
        let onLists: Bool
        let onItems: Bool

        /// `notes` and `notes/1`.
        public static let never = Slashes(onLists: false, onItems: false)
        /// `notes/` and `notes/1/`.
        public static let always = Slashes(onLists: true, onItems: true)
        /// `notes/` and `notes/1`.
        public static let onLists = Slashes(onLists: true, onItems: false)
    }

    /// How a record is changed.
    public struct Update: Hashable, Sendable {
        let method: String
        let sendsWholeRecord: Bool

        /// A `PATCH` of the changed fields.
        public static let patch = Update(method: "PATCH", sendsWholeRecord: false)
        /// A `PUT` of the whole record, which is read first.
        public static let put = Update(method: "PUT", sendsWholeRecord: true)
        /// A `PUT` of the changed fields, for a server that keeps the others.
        public static let putChanges = Update(method: "PUT", sendsWholeRecord: false)
        /// A `POST` of the changed fields to the record's own path.
        public static let post = Update(method: "POST", sendsWholeRecord: false)
    }

    /// How a write's body is sent. One that holds a staged file is always multipart.
    public struct BodyEncoding: Hashable, Sendable {
        private let name: String

        /// As JSON.
        public static let json = BodyEncoding(name: "json")
        /// As `application/x-www-form-urlencoded`.
        public static let form = BodyEncoding(name: "form")
        /// As `multipart/form-data`.
        public static let multipart = BodyEncoding(name: "multipart")
    }

    /// Which paths end in a slash.
    public var slashes: Slashes
    /// What every path ends in, such as `.json`.
    public var suffix: String
    /// Where things are in replies.
    public var envelope: RESTEnvelope
    /// The dotted path under which a written body holds the record. The empty one is the whole body.
    public var wrapper: String
    /// How lists go on to their next page.
    public var paging: RESTPaging
    /// The query item that asks for a page size.
    public var limit: String?
    /// The largest page size that the server takes.
    public var maxPageSize: Int?
    /// What every request has, beside the credentials.
    public var headers: TransportHeaders
    /// How a record is changed.
    public var update: Update
    /// How a write's body is sent.
    public var body: BodyEncoding
    /// How a scope's parameters go in a query.
    public var filters: RESTFilters
    /// What the server guarantees for the writes of a resource.
    public var traits: PushTraits

    var format = RecordFormat.plain
    var isDjango = false
    /// Whether versions are used where the server has them, and not missed where it has none.
    var hasOptionalVersions = false
    /// Whether `idempotencyKeys` can apply.
    var canDeduplicate = true

    /// Creates a style. By default, records and lists come bare, and the server promises nothing.
    public init(
        slashes: Slashes = .never, suffix: String = "", envelope: RESTEnvelope = RESTEnvelope(), wrapper: String = "",
        paging: RESTPaging = .automatic, limit: String? = nil, maxPageSize: Int? = nil, headers: TransportHeaders = [:],
        update: Update = .patch, body: BodyEncoding = .json, filters: RESTFilters = .repeated,
        traits: PushTraits = PushTraits()
    ) {
        self.slashes = slashes
        self.suffix = suffix
        self.envelope = envelope
        self.wrapper = wrapper
        self.paging = paging
        self.limit = limit
        self.maxPageSize = maxPageSize
        self.headers = headers
        self.update = update
        self.body = body
        self.filters = filters
        self.traits = traits
    }
}

extension RESTStyle {
    /// `GET notes` answers an array, with `Link: rel="next"` for more; then `GET notes/ID`, `POST notes`,
    /// `PATCH notes/ID` and `DELETE notes/ID`.
    ///
    /// Writes carry `Idempotency-Key`, and `If-Match` once the record's `ETag` is known. They answer with the record,
    /// or with 204.
    public static var plain: RESTStyle {
        var style = RESTStyle(traits: PushTraits(checksVersions: true))
        style.hasOptionalVersions = true
        return style
    }

    /// Django REST Framework's stock viewsets, with any of its paginators or none.
    ///
    /// They check no versions and no idempotency keys, so a write whose reply was lost is settled by reading it back.
    public static var django: RESTStyle {
        var style = RESTStyle(slashes: .always, envelope: RESTEnvelope(items: "results"), filters: .django)
        style.isDjango = true
        style.canDeduplicate = false
        return style
    }

    /// Rails' scaffolded controllers, which take a record under its singular name.
    public static var rails: RESTStyle { RESTStyle(wrapper: "{singular}", filters: .brackets) }

    /// Laravel's API resources, with `paginate()` or without.
    ///
    /// Pages are asked for by number, since Laravel's own links drop a list's filters.
    public static var laravel: RESTStyle {
        var paging = RESTPaging.number("page", hasMore: "links.next")
        paging.mayBeIgnored = true
        return RESTStyle(envelope: RESTEnvelope(record: "data", items: "data"), paging: paging, filters: .brackets)
    }

    /// FastAPI as its tutorial writes it, with lists that take `skip`, or that have no pages.
    public static var fastAPI: RESTStyle {
        var paging = RESTPaging.offset("skip")
        paging.mayBeIgnored = true
        return RESTStyle(slashes: .onLists, paging: paging)
    }

    /// JSON:API. A record has its attributes, and each relationship's id or ids, as plain fields. Its own id is a string.
    ///
    /// A field that declares `references` is written as a relationship.
    public static var jsonAPI: RESTStyle {
        let type = "application/vnd.api+json"
        var style = RESTStyle(
            envelope: RESTEnvelope(record: "data", items: "data"), wrapper: "data",
            headers: ["Accept": type, "Content-Type": type], filters: .jsonAPI)
        style.format = .jsonAPI
        return style
    }

    /// Spring Data REST. A record that does not show its id gets the one that its own link ends in.
    public static var springData: RESTStyle {
        var style = RESTStyle(
            envelope: RESTEnvelope(items: "_embedded.{collection}"),
            paging: .number("page", first: 0, total: "page.totalElements"), limit: "size", maxPageSize: 1000,
            headers: ["Accept": "application/hal+json, application/json"], traits: PushTraits(checksVersions: true))
        style.format = .hal
        style.hasOptionalVersions = true
        return style
    }

    /// OData 4, with records at `Notes(1)` and versions in `@odata.etag`.
    public static var oData: RESTStyle {
        var style = RESTStyle(
            envelope: RESTEnvelope(items: "value", version: "@odata.etag"), paging: .link(at: "@odata.nextLink"),
            headers: ["OData-MaxVersion": "4.0", "Prefer": "return=representation"], filters: .oData,
            traits: PushTraits(checksVersions: true))
        style.format = .oData
        style.hasOptionalVersions = true
        return style
    }
}

extension HTTPCall {
    /// Adds a style's headers. They replace only those that every call has.
    mutating func dress(in style: RESTStyle) {
        for (name, value) in style.headers.fields {
            let isDefault = headers[name] == "application/json"
            if isDefault || (headers[name] == nil && name != "content-type") { headers[name] = value }
        }
    }
}

/// Text with `{name}` in it.
enum Template {
    /// A value is never searched for names itself. An unknown name stays as it is.
    static func fill(_ text: String, with values: [String: String]) -> String {
        guard text.contains("{") else { return text }
        return text.replacing(#/\{([^{}]+)\}/#) { values[String($0.1)] ?? String($0.0) }
    }

    static func names(in text: String) -> [String] {
        text.contains("{") ? text.matches(of: #/\{([^{}]+)\}/#).map { String($0.1) } : []
    }
}
