import MailboatCore

extension RESTRoute {
    /// Creates a record with a `POST` of its fields.
    public static func create<Record: OfflineRecord>(
        _ type: Record.Type, _ path: RESTPath, at: String? = nil, traits: PushTraits = PushTraits()
    ) -> RESTRoute {
        write([.create], in: Record.schema.name, path: path, at: at, traits: traits) {
            .post(path, body: .object($0.newRecord))
        }
    }

    /// Changes a record with a `PATCH` of the changed fields.
    public static func update<Record: OfflineRecord>(
        _ type: Record.Type, _ path: RESTPath, at: String? = nil, traits: PushTraits = PushTraits()
    ) -> RESTRoute {
        write([.update], in: Record.schema.name, path: path, at: at, traits: traits, sendsOnlyChanges: true) {
            .patch(path, body: .object($0.changes))
        }
    }

    /// Removes a record with a `DELETE`.
    public static func delete<Record: OfflineRecord>(
        _ type: Record.Type, _ path: RESTPath, traits: PushTraits = PushTraits()
    ) -> RESTRoute {
        write([.delete], in: Record.schema.name, path: path, at: nil, traits: traits) { _ in .delete(path) }
    }

    /// Creates a record with the request that `call` makes.
    public static func create<Record: OfflineRecord>(
        _ type: Record.Type, at: String? = nil, traits: PushTraits = PushTraits(),
        call: @escaping @Sendable (OutgoingMutation) throws -> RESTCall
    ) -> RESTRoute {
        write([.create], in: Record.schema.name, at: at, traits: traits, call: call)
    }

    /// Changes a record with the request that `call` makes. It gets `If-Match` if `traits` say that versions are checked.
    public static func update<Record: OfflineRecord>(
        _ type: Record.Type, at: String? = nil, traits: PushTraits = PushTraits(),
        call: @escaping @Sendable (OutgoingMutation) throws -> RESTCall
    ) -> RESTRoute {
        write([.update], in: Record.schema.name, at: at, traits: traits, call: call)
    }

    /// Creates or changes a record with the request that `call` makes.
    public static func save<Record: OfflineRecord>(
        _ type: Record.Type, at: String? = nil, traits: PushTraits = PushTraits(),
        call: @escaping @Sendable (OutgoingMutation) throws -> RESTCall
    ) -> RESTRoute {
        write([.create, .update], in: Record.schema.name, at: at, traits: traits, call: call)
    }

    /// Removes a record with the request that `call` makes.
    public static func delete<Record: OfflineRecord>(
        _ type: Record.Type, traits: PushTraits = PushTraits(),
        call: @escaping @Sendable (OutgoingMutation) throws -> RESTCall
    ) -> RESTRoute {
        write([.delete], in: Record.schema.name, at: nil, traits: traits, call: call)
    }

    /// Sends an action whose reply holds no record.
    public static func action<Action: OfflineAction>(
        _ type: Action.Type, traits: PushTraits = PushTraits(), call: @escaping @Sendable (Action) throws -> RESTCall
    ) -> RESTRoute {
        write([.action], in: Action.name, at: nil, traits: traits) { try call(Action(arguments: $0.changes)) }
    }

    /// Sends an action, and stores the record in its reply.
    ///
    /// If that record is one that the action makes, a `twin` finds it after a lost reply. Its placeholders are the action's
    /// arguments.
    public static func action<Action: OfflineAction, Record: OfflineRecord>(
        _ type: Action.Type, returns: Record.Type, at: String? = nil, traits: PushTraits = PushTraits(),
        twin: RESTTwin? = nil, call: @escaping @Sendable (Action) throws -> RESTCall
    ) -> RESTRoute {
        let collection = Record.schema.name
        let route = write(
            [.action], in: Action.name, at: at, traits: traits, returned: (collection, Record.schema.idKey)
        ) {
            try call(Action(arguments: $0.changes))
        }
        return RESTRoute { routes in
            route.install(&routes)
            guard let twin else { return }
            let resource = routes.resources[collection] ?? ResourceRoutes(.named(collection), in: routes.style)
            routes.searches[Action.name] = { try resource.step(searchingFor: twin, of: $0, $1, base: $2) }
            routes.need(twin.path ?? resource.list.path, in: Action.name)
            routes.needs[Action.name]?.twin = twin.rule(in: collection)
        }
    }

    /// Sends an action, and has `outcome` read its reply, which may be of any kind. It gets successes, redirects, and the
    /// refusals that are about this very request.
    public static func action<Action: OfflineAction>(
        _ type: Action.Type, traits: PushTraits = PushTraits(), call: @escaping @Sendable (Action) throws -> RESTCall,
        outcome: @escaping @Sendable (TransportResponse) throws -> PushOutcome
    ) -> RESTRoute {
        write(
            .action, in: Action.name, traits: traits, call: { try call(Action(arguments: $0.changes)) },
            outcome: outcome)
    }

    /// Sends one kind of write to a record, and has `outcome` read its reply, as it does for an action.
    public static func write<Record: OfflineRecord>(
        _ type: Record.Type, _ operation: PushOperation, traits: PushTraits = PushTraits(),
        call: @escaping @Sendable (OutgoingMutation) throws -> RESTCall,
        outcome: @escaping @Sendable (TransportResponse) throws -> PushOutcome
    ) -> RESTRoute {
        write(operation, in: Record.schema.name, traits: traits, call: call, outcome: outcome)
    }

    private static func write(
        _ operation: PushOperation, in name: String, traits: PushTraits,
        call: @escaping @Sendable (OutgoingMutation) throws -> RESTCall,
        outcome: @escaping @Sendable (TransportResponse) throws -> PushOutcome
    ) -> RESTRoute {
        RESTRoute { routes in
            routes.table[operation, in: name] = RESTRoutes.Write(traits: traits) { [style = routes.style] mutation in
                var request = try call(mutation).resolved(
                    filledFrom: mutation.placeValues, files: mutation.files, style: style)
                request.identify(mutation, checkingVersion: traits.checksVersions)
                // A web site answers a form with a redirect.
                request.takes = { (300...399).contains($0.status) }
                return RESTStep(call: request) { response in
                    do { return try outcome(response) } catch { throw BackendError(wrapping: error) }
                }
            }
        }
    }

    private static func write(
        _ operations: [PushOperation], in collection: String, path: RESTPath? = nil, at: String?, traits: PushTraits,
        sendsOnlyChanges: Bool = false, returned: (name: String, idKey: String)? = nil,
        call: @escaping @Sendable (OutgoingMutation) throws -> RESTCall
    ) -> RESTRoute {
        RESTRoute { routes in
            let style = routes.style
            let name = returned?.name ?? collection
            let shape = routes.shape(of: name)
            let write = RESTRoutes.Write(traits: traits, sendsOnlyChanges: sendsOnlyChanges) { mutation in
                let call = try call(mutation)
                var request = try call.resolved(filledFrom: mutation.placeValues, files: mutation.files, style: style)
                request.identify(mutation, checkingVersion: traits.checksVersions)
                let isSave = [.create, .update].contains(mutation.operation)
                let reader = ReplyReader(
                    route: call.route, shape: shape, recordPath: at, placeValues: mutation.placeValues,
                    requiresRecord: at != nil || returned != nil || isSave && !shape.envelope.record.isEmpty,
                    returnedIDKey: returned?.idKey)
                return reader.step(request, for: mutation, traits: traits)
            }
            for operation in operations { routes.table[operation, in: collection] = write }
            if let path { routes.need(path, in: collection) }
        }
    }
}
