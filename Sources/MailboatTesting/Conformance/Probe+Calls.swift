import MailboatCore

/// The probe's calls to the backend, each under a deadline, and repeated when the server asks for a pause.
extension Probe {
    private static let maxPauses = 3
    private static let maxPause = Duration.seconds(120)

    func push(_ mutation: OutgoingMutation) async throws -> PushOutcome {
        try await call { [backend] in
            let outcomes = try await backend.push([mutation])
            try require(outcomes.count == 1, "One write got \(outcomes.count) outcomes.")
            if case .failed(let error) = outcomes[0].answer { throw error }
            return outcomes[0]
        }
    }

    func read(_ ids: [JSONValue]) async throws -> [ScratchRecord] {
        var request = ReadRequest(collection: suite.collection, idKey: suite.idKey, ids: ids)
        for id in ids where traits(of: .update).needs?.pathFields.isEmpty == false {
            request.pathValues[id] = (seen.current[id.canonicalID] ?? [:]).merging(pathValues)
        }
        return try await call { [backend, request] in try await backend.read(request) }.map(scratch)
    }

    /// Pulls a listing or a delta to its end, as the engine would. Only this run's records are kept.
    func pull(since cursor: String? = nil, limit: Int = 500, afterFirstPage: (Pulled) async throws -> Void = { _ in })
        async throws -> Pulled
    {
        var request = PullRequest(collection: suite.collection, idKey: suite.idKey, cursor: cursor, limit: limit)
        request.pathValues = pathValues
        var pulled = Pulled()
        var visited = Set<String>()
        repeat {
            let page = try await call { [backend, request] in try await backend.pull(request) }
            for record in page.records where record.collection == suite.collection {
                pulled.count += 1
                // Other people's records need not even be objects: the store reports such ones as gaps.
                guard case .success(let record) = Result(catching: { try scratch(record) }), isOurs(record) else {
                    continue
                }
                pulled.records[record.key] = record
            }
            for key in page.deleted.compactMap(CanonicalID.init) {
                pulled.records[key.json] = nil
                pulled.deleted.insert(key.json)
            }
            pulled.cursor = cursor == nil ? pulled.cursor ?? page.cursor : page.cursor ?? pulled.cursor
            if let identity = page.serverIdentity { pulled.identities.insert(identity) }
            if request.page == nil { try await afterFirstPage(pulled) }
            try require(page.next.map { visited.insert($0).inserted } ?? true, "The pages go round in a circle.")
            request.page = page.next
        } while request.page != nil
        return pulled
    }

    func call<Value: Sendable>(_ body: @escaping @Sendable () async throws -> Value) async throws -> Value {
        for _ in 0..<Self.maxPauses {
            do {
                return try await suite.clock.answer(within: suite.timeout, body)
            } catch let error as BackendError where error.kind == .throttled {
                let pause = error.retryAfter ?? .seconds(1)
                guard pause <= Self.maxPause else { throw error }
                try await suite.clock.sleep(until: suite.clock.uptime + pause)
            }
        }
        return try await suite.clock.answer(within: suite.timeout, body)
    }
}
