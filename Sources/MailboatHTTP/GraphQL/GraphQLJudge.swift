import MailboatCore

/// Says what a reply means for one write or one read.
struct GraphQLJudge: Sendable {
    let errors: GraphQLErrors
    let versionField: String?
    let classify: @Sendable (TransportResponse) -> BackendError?

    /// The failure of a whole request. One that partly ran has none: it would be taken to have done nothing.
    func failure(of response: TransportResponse) -> BackendError? {
        // A page can be large, and most have no errors.
        guard response.slice(at: ["errors"]) != nil, let reply = GraphQLReply(response) else {
            return classify(response)
        }
        guard !reply.mayHaveApplied else { return nil }
        let wait = response.headers.retryAfter ?? response.headers.rateLimitReset
        return classify(response) ?? errors.failure(in: reply.faults, retryAfter: wait)
    }

    func outcome(of write: GraphQLWrite, in reply: GraphQLReply) -> PushOutcome {
        guard reply.hasData || reply.faults.contains(where: { $0.path.count > 1 }) else {
            return outcome(ofFailed: write, in: reply)
        }
        let complaints = reply.data?.values(at: "*.\(errors.payloadField).*") ?? []
        guard complaints.isEmpty else {
            return .rejected(GraphQLReply(faults: complaints.map(GraphQLFault.init)).refusal)
        }
        if let refusal = refusal(of: write, in: reply) { return .rejected(refusal) }
        let summary = reply.response.summary
        let result = write.route.resultPath.map { reply.data?[path: $0] ?? .null }
        if let (collection, idKey) = write.route.returned, let fields = result?.objectValue {
            let id = fields[idKey] ?? .null
            guard id.idText != nil, write.mutation.id.isNull || id.isSameID(as: write.mutation.id) else {
                if id.idText != nil, write.mutation.operation == .create {
                    return .createdUnderAnotherID(in: collection)
                }
                // It may be a union's other member, which says why nothing was written.
                return .unconfirmed
            }
            // A field that failed is null here, and not on the server. Only a new record's id is worth that.
            let isUsable = reply.faults.isEmpty || write.mutation.operation == .create
            return .answered(isUsable ? [record(fields, in: collection)] : [], summary: "A result with the record")
        }
        // The resolver returned, but what it said could not be delivered.
        guard reply.faults.isEmpty else { return .unconfirmed }
        let flags = result.map { [$0] } ?? reply.data?.values(at: "*") ?? []
        let isToggle = write.mutation.operation == .action && write.route.returned == nil
        return !isToggle && flags.contains { $0.isNull || $0 == false || $0 == 0 }
            ? .unconfirmed : .answered(summary: summary)
    }

    /// The outcomes of writes that shared a request. Nil is for one that did nothing, and should be tried alone.
    func outcomes(of writes: [GraphQLWrite], in reply: GraphQLReply) throws -> [PushOutcome?] {
        if reply.isRefusedRequest { return writes.map { _ in nil } }
        let parts = writes.enumerated().map { reply.part(at: $0, key: $1.route.document.field?.key ?? "") }
        guard reply.data?.objectValue == nil else {
            let hasStrayFaults = reply.faults.contains(where: \.path.isEmpty)
            return zip(writes, parts).map { write, part in
                // Which of the failed writes an error with no path is about shows only when each goes alone.
                hasStrayFaults && !part.hasData && part.faults.isEmpty ? nil : outcome(of: write, in: part)
            }
        }
        // A non-null field failed, and took all results with it. The fields before it ran; those after it may have.
        guard let last = parts.lastIndex(where: { !$0.faults.isEmpty }) else { throw Self.unexplained }
        return writes.indices.map { index in
            if !parts[index].faults.isEmpty { return outcome(of: writes[index], in: parts[index]) }
            if index < last, writes[index].canReadBack {
                return .answered(summary: "No result, since a later write failed")
            }
            return .failed(
                .strayReply("Another write in the request failed, and the server dropped this one's result."))
        }
    }

    /// Nil if the server does not have the record.
    func record(_ id: JSONValue, at path: String, in reply: GraphQLReply, for request: ReadRequest) throws
        -> ServerRecord?
    {
        guard reply.faults.isEmpty else {
            if reply.isLocated, errors.all(reply.faults, are: errors.gone) { return nil }
            // The server's message is left out: this is logged, and it may quote a record.
            throw failure(in: reply) ?? .tryLater("The server reported an error reading '\(request.collection)'.")
        }
        let found = reply.data?[path: path]
        if found == .null { return nil }
        guard let fields = found?.objectValue, fields[request.idKey]?.isSameID(as: id) == true else {
            throw BackendError.tryLater(
                "The reply lacks the record of '\(request.collection)' at '\(path)', or its '\(request.idKey)'.")
        }
        return record(fields, in: request.collection)
    }

    func version(_ value: JSONValue?) -> String? {
        value.flatMap { $0.isNull ? nil : $0.stringValue ?? $0.description }
    }

    private static let unexplained = BackendError.tryLater("The server failed, and did not say where.")

    /// What a payload such as `{ok: false, errors: […]}` says, unless the app has named the field that judges it.
    private func refusal(of write: GraphQLWrite, in reply: GraphQLReply) -> String? {
        guard errors.payloadField == GraphQLErrors().payloadField else { return nil }
        // A record may have a field such as `error` of its own.
        let isRecord = { (key: String, payload: JSONValue) in
            key == write.route.resultPath && write.route.returned.map { payload[$0.idKey]?.idText != nil } == true
        }
        return reply.data?.objectValue?.first { !isRecord($0.key, $0.value) && $0.value.saysNo }?.value.refusal
    }

    private func outcome(ofFailed write: GraphQLWrite, in reply: GraphQLReply) -> PushOutcome {
        let operation = write.mutation.operation
        guard !reply.faults.isEmpty else {
            return operation == .action && write.route.returned == nil
                ? .answered(summary: reply.response.summary) : .unconfirmed
        }
        if let failure = failure(in: reply) { return .failed(failure) }
        if operation != .action, errors.all(reply.faults, are: errors.conflict) { return .conflict() }
        if [.update, .delete].contains(operation), errors.all(reply.faults, are: errors.gone) {
            return reply.isLocated ? .gone : .failed(Self.unexplained)
        }
        return reply.isLocated || reply.isRefusedRequest ? .rejected(reply.refusal) : .failed(Self.unexplained)
    }

    private func failure(in reply: GraphQLReply) -> BackendError? {
        classify(reply.response) ?? errors.failure(in: reply.faults)
    }

    private func record(_ fields: JSONObject, in collection: String) -> ServerRecord {
        ServerRecord(
            collection: collection, fields: fields, version: version(versionField.flatMap { fields[path: $0] }))
    }
}
