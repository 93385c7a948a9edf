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
    ///   - paging: How to get the next page.
    ///   - changes: How to get only what has changed. Without it, every pull is a listing.
    public static func list<Record: OfflineRecord>(
        _ type: Record.Type, _ path: RESTPath, query: JSONObject = [:], items: String? = nil, limit: String? = nil,
        paging: RESTPaging = .automatic, changes: RESTChanges? = nil
    ) -> RESTRoute {
        let list = ListRoute(path: path, query: query, items: items, limit: limit, paging: paging, changes: changes)
        return listing(Record.schema.name, scope: nil) { try list.step(for: $0, envelope: $1, base: $2) }
    }

    /// Lists the scopes that have this one's name, each with its own parameters.
    public static func list<Record>(
        _ scope: SyncScope<Record>, _ path: RESTPath, query: JSONObject = [:], items: String? = nil,
        limit: String? = nil, paging: RESTPaging = .automatic, changes: RESTChanges? = nil
    ) -> RESTRoute {
        let list = ListRoute(path: path, query: query, items: items, limit: limit, paging: paging, changes: changes)
        return listing(Record.schema.name, scope: scope.name) { try list.step(for: $0, envelope: $1, base: $2) }
    }

    /// Lists a collection in a way of the app's own. `page` gets only a 2xx reply that is whole JSON.
    public static func list<Record: OfflineRecord>(
        _ type: Record.Type, call: @escaping @Sendable (PullRequest) throws -> RESTCall,
        page: @escaping @Sendable (TransportResponse) throws -> PullPage
    ) -> RESTRoute {
        listing(Record.schema.name, scope: nil, call: call, page: page)
    }

    /// Lists the scopes that have this one's name in a way of the app's own.
    public static func list<Record>(
        _ scope: SyncScope<Record>, call: @escaping @Sendable (PullRequest) throws -> RESTCall,
        page: @escaping @Sendable (TransportResponse) throws -> PullPage
    ) -> RESTRoute {
        listing(Record.schema.name, scope: scope.name, call: call, page: page)
    }

    /// Reads a record with a `GET`.
    ///
    /// With this route a write is merged with the server's latest copy, a lost reply is settled by looking, and a
    /// record that a listing lacks is looked up before it is removed.
    public static func read<Record: OfflineRecord>(_ type: Record.Type, _ path: RESTPath, at: String? = nil)
        -> RESTRoute
    {
        read(type, at: at) { _ in .get(path) }
    }

    /// Reads a record with the request that `call` makes of its id. Null at `at`, or `{}`, says that there is none.
    public static func read<Record: OfflineRecord>(
        _ type: Record.Type, at: String? = nil, call: @escaping @Sendable (_ id: JSONValue) throws -> RESTCall
    ) -> RESTRoute {
        let collection = Record.schema.name
        return RESTRoute { routes in
            routes.table.reads[collection] = { id, request, envelope in
                let call = try call(id)
                let reader = ReplyReader(route: call.route, envelope: envelope, recordPath: at)
                return try RESTStep(call: call.resolved(filledFrom: ["id": id, request.idKey: id])) {
                    try reader.record(id, in: $0, for: request)
                }
            }
        }
    }

    private static func listing(_ collection: String, scope: String?, step: @escaping RESTRoutes.List) -> RESTRoute {
        RESTRoute { $0.table[listing: collection, scope: scope] = step }
    }

    private static func listing(
        _ collection: String, scope: String?, call: @escaping @Sendable (PullRequest) throws -> RESTCall,
        page: @escaping @Sendable (TransportResponse) throws -> PullPage
    ) -> RESTRoute {
        listing(collection, scope: scope) { request, _, _ in
            let call = try call(request)
            return try RESTStep(call: call.resolved(filledFrom: request.parameters)) { response in
                // Without a cursor this is a listing, in which no records would mean that all are gone.
                if response.status == 304, request.cursor != nil { return PullPage(records: []) }
                try ReplyReader(route: call.route).requirePage(in: response, for: request)
                guard response.isJSON else { throw response.unrecognised(as: "a list of '\(collection)'") }
                return try page(response)
            }
        }
    }
}
