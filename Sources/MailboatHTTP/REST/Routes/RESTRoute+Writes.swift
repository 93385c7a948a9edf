import MailboatCore

extension RESTRoute {
    /// Creates a record with a `POST` of its fields.
    public static func create<Record: OfflineRecord>(
        _ type: Record.Type, _ path: RESTPath, at: String? = nil, traits: PushTraits = PushTraits()
    ) -> RESTRoute {
        create(type, at: at, traits: traits) { .post(path, body: .object($0.newRecord)) }
    }

    /// Changes a record with a `PATCH` of the changed fields.
    public static func update<Record: OfflineRecord>(
        _ type: Record.Type, _ path: RESTPath, at: String? = nil, traits: PushTraits = PushTraits()
    ) -> RESTRoute {
        write([.update], in: Record.schema.name, at: at, traits: traits, sendsOnlyChanges: true) {
            .patch(path, body: .object($0.changes))
        }
    }

    /// Removes a record with a `DELETE`.
    public static func delete<Record: OfflineRecord>(
        _ type: Record.Type, _ path: RESTPath, traits: PushTraits = PushTraits()
    ) -> RESTRoute {
        delete(type, traits: traits) { _ in .delete(path) }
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
    public static func action<Action: OfflineAction, Record: OfflineRecord>(
        _ type: Action.Type, returns: Record.Type, at: String? = nil, traits: PushTraits = PushTraits(),
        call: @escaping @Sendable (Action) throws -> RESTCall
    ) -> RESTRoute {
        write([.action], in: Action.name, at: at, traits: traits, returned: (Record.schema.name, Record.schema.idKey)) {
            try call(Action(arguments: $0.changes))
        }
    }

    private static func write(
        _ operations: [PushOperation], in collection: String, at: String?, traits: PushTraits,
        sendsOnlyChanges: Bool = false, returned: (name: String, idKey: String)? = nil,
        call: @escaping @Sendable (OutgoingMutation) throws -> RESTCall
    ) -> RESTRoute {
        let write = RESTRoutes.Write(traits: traits, sendsOnlyChanges: sendsOnlyChanges) { mutation, envelope in
            let call = try call(mutation)
            let values = mutation.changes.merging(mutation.server ?? [:])
            var request = try call.resolved(
                filledFrom: mutation.id.isNull ? values : values.merging(["id": mutation.id]))
            request.identify(mutation, checkingVersion: traits.checksVersions)
            let isSave = [.create, .update].contains(mutation.operation)
            let reader = ReplyReader(
                route: call.route, envelope: envelope, recordPath: at,
                requiresRecord: at != nil || returned != nil || isSave && !envelope.record.isEmpty)
            return RESTStep(call: request) { try reader.outcome(of: mutation, in: $0, returned: returned) }
        }
        return RESTRoute { routes in
            for operation in operations { routes.table[operation, in: collection] = write }
        }
    }
}
