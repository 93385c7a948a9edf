import MailboatCore

extension RESTRoute {
    /// Lists a collection, and those of its scopes that have no route of their own.
    ///
    /// - Parameters:
    ///   - type: The records' type.
    ///   - path: The list's path. A scope's parameters that it does not name become query items.
    ///   - query: Query items that every request has.
    ///   - items: Where the array is in the reply, if not where the envelope says.
    ///   - limit: The query item that asks for a page size.
    ///   - maxPageSize: The largest page size that the server takes.
    ///   - paging: How to get the next page. By default, as the backend's style says, or else automatically.
    ///   - changes: How to get only what has changed. Without it, every pull is a listing.
    public static func list<Record: OfflineRecord>(
        _ type: Record.Type, _ path: RESTPath, query: JSONObject = [:], items: String? = nil, limit: String? = nil,
        maxPageSize: Int? = nil, paging: RESTPaging? = nil, changes: RESTChanges? = nil
    ) -> RESTRoute {
        listing(
            Record.schema.name, scope: nil, path, query: query, items: items, limit: limit, maxPageSize: maxPageSize,
            paging: paging, changes: changes)
    }

    /// Lists the scopes that have this one's name, each with its own parameters.
    public static func list<Record>(
        _ scope: SyncScope<Record>, _ path: RESTPath, query: JSONObject = [:], items: String? = nil,
        limit: String? = nil, maxPageSize: Int? = nil, paging: RESTPaging? = nil, changes: RESTChanges? = nil
    ) -> RESTRoute {
        listing(
            Record.schema.name, scope: scope.name, path, query: query, items: items, limit: limit,
            maxPageSize: maxPageSize, paging: paging, changes: changes)
    }

    /// Lists a collection in a way of the app's own. `page` gets only a 2xx reply that is whole JSON, or that has
    /// the media type which it is `accepting`. It must then throw for a page that is not the server's, such as a log-in.
    public static func list<Record: OfflineRecord>(
        _ type: Record.Type, accepting mediaType: String? = nil,
        call: @escaping @Sendable (PullRequest) throws -> RESTCall,
        page: @escaping @Sendable (TransportResponse) throws -> PullPage
    ) -> RESTRoute {
        listing(Record.schema.name, scope: nil, accepting: mediaType, call: call, page: page)
    }

    /// Lists the scopes that have this one's name in a way of the app's own.
    public static func list<Record>(
        _ scope: SyncScope<Record>, accepting mediaType: String? = nil,
        call: @escaping @Sendable (PullRequest) throws -> RESTCall,
        page: @escaping @Sendable (TransportResponse) throws -> PullPage
    ) -> RESTRoute {
        listing(Record.schema.name, scope: scope.name, accepting: mediaType, call: call, page: page)
    }

    /// Reads a record with a `GET`.
    ///
    /// With this route a write is merged with the server's latest copy, a lost reply is settled by looking, and a
    /// record that a listing lacks is looked up before it is removed.
    public static func read<Record: OfflineRecord>(_ type: Record.Type, _ path: RESTPath, at: String? = nil)
        -> RESTRoute
    {
        let route = read(type, at: at) { _ in .get(path) }
        return RESTRoute { routes in
            route.install(&routes)
            routes.need(path, in: Record.schema.name, toRead: true)
        }
    }

    /// Reads a record with the request that `call` makes of its id. Null at `at`, or `{}`, says that there is none.
    public static func read<Record: OfflineRecord>(
        _ type: Record.Type, at: String? = nil, call: @escaping @Sendable (_ id: JSONValue) throws -> RESTCall
    ) -> RESTRoute {
        let collection = Record.schema.name
        return RESTRoute { routes in
            routes.table.reads[collection] = {
                [shape = routes.shape(of: collection), style = routes.style] id, request in
                let call = try call(id)
                let values = (request.pathValues[id] ?? [:]).merging(["id": id, request.idKey: id])
                let reader = ReplyReader(route: call.route, shape: shape, recordPath: at, placeValues: values)
                return try RESTStep(call: call.resolved(filledFrom: values, style: style)) {
                    try reader.record(id, in: $0, for: request)
                }
            }
        }
    }

    /// Reads a record from a reply of any kind, such as a web page. `record` gets only a 2xx reply.
    public static func read<Record: OfflineRecord>(
        _ type: Record.Type, call: @escaping @Sendable (_ id: JSONValue) throws -> RESTCall,
        record: @escaping @Sendable (TransportResponse) throws -> JSONObject
    ) -> RESTRoute {
        let collection = Record.schema.name
        return RESTRoute { routes in
            routes.table.reads[collection] = { [style = routes.style] id, request in
                try RESTStep(call: call(id).resolved(filledFrom: ["id": id, request.idKey: id], style: style)) {
                    response in
                    if response.isNotFound { return nil }
                    guard response.isSuccess else { throw response.refusal(toRead: collection) }
                    return ServerRecord(collection: collection, id: id, fields: try record(response))
                }
            }
        }
    }

    private static func listing(
        _ collection: String, scope: String?, _ path: RESTPath, query: JSONObject, items: String?, limit: String?,
        maxPageSize: Int?, paging: RESTPaging?, changes: RESTChanges?
    ) -> RESTRoute {
        RESTRoute { routes in
            let style = routes.style
            let shape = routes.shape(of: collection)
            let list = ListRoute(
                path: path, query: query, items: items ?? shape.envelope.items, limit: limit ?? style.limit,
                maxPageSize: maxPageSize ?? style.maxPageSize, paging: paging ?? style.paging, changes: changes,
                shape: shape, style: style)
            routes.table[listing: collection, scope: scope] = list.step(for:base:)
            routes.need(path, in: collection)
            if scope == nil { routes.nested.remove(collection) }
        }
    }

    private static func listing(
        _ collection: String, scope: String?, accepting mediaType: String?,
        call: @escaping @Sendable (PullRequest) throws -> RESTCall,
        page: @escaping @Sendable (TransportResponse) throws -> PullPage
    ) -> RESTRoute {
        RESTRoute { routes in
            routes.table[listing: collection, scope: scope] = { [style = routes.style] request, _ in
                let call = try call(request)
                var sent = try call.resolved(filledFrom: request.placeValues, style: style)
                sent.headers["Accept"] = mediaType ?? sent.headers["Accept"]
                return RESTStep(call: sent) { response in
                    // Without a cursor this is a listing, in which no records would mean that all are gone.
                    if response.status == 304, request.cursor != nil { return PullPage(records: []) }
                    try ReplyReader(route: call.route, shape: RecordShape(collection: collection))
                        .requirePage(in: response, for: request)
                    let isExpected = mediaType.map {
                        response.headers["Content-Type"]?.lowercased().hasPrefix($0) == true
                    }
                    guard isExpected ?? response.isJSON else {
                        throw response.unrecognised(as: "a list of '\(collection)'")
                    }
                    return try page(response)
                }
            }
        }
    }
}
