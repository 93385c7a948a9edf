import MailboatCore
import MailboatHTTP

/// The server of one run, and the backend through which devices reach it.
struct SimulatedServer {
    private enum Kind {
        case embedded(EmbeddedBackend)
        case ordinary(OrdinaryServer)
    }

    let backend: any SyncBackend
    private let kind: Kind

    init(on stage: Stage, telling ledger: Ledger) throws {
        if let rest = stage.scenario.rest {
            let server = Self.ordinary(rest, on: stage, telling: ledger)
            kind = .ordinary(server)
            backend = Self.backend(for: server, rest, stage.scenario)
        } else {
            let server = try Self.embedded(on: stage, telling: ledger)
            kind = .embedded(server)
            backend = server
        }
    }

    func records(in collection: String) throws -> [JSONObject] {
        switch kind {
        case .embedded(let server): try server.records(in: collection)
        case .ordinary(let server): server.records(in: collection)
        }
    }

    func put(_ record: JSONObject, in collection: String) throws {
        switch kind {
        case .embedded(let server): try server.put(record, in: collection)
        case .ordinary(let server): server.put(record, in: collection)
        }
    }

    /// The embedded server's, which alone has offsets that overlap and cursors that expire.
    var embedded: EmbeddedBackend? {
        if case .embedded(let server) = kind { server } else { nil }
    }

    // MARK: What both servers do

    private static func result(of action: String, _ arguments: JSONObject, note: JSONObject?) -> (
        collection: String, record: JSONObject
    )? {
        let mark = arguments["mark"] ?? .null
        if action == MakeFolder.name { return ("folders", ["birth": mark, "folder": arguments["folder"] ?? .null]) }
        guard let note else { return nil }
        if action == PinNote.name { return ("notes", note.merging(["pin": mark])) }
        let likers = note["likers"]?.arrayValue ?? []
        let likes = JSONValue.integer((note["likes"]?.integerValue ?? 0) + 1)
        return (
            "notes", note.merging(["likes": likes, "likers": .array(likers.contains(mark) ? likers : likers + [mark])])
        )
    }

    private static let actionNames = [LikeNote.name, PinNote.name, MakeFolder.name]

    // MARK: The embedded server

    private static func embedded(on stage: Stage, telling ledger: Ledger) throws -> EmbeddedBackend {
        let scenario = stage.scenario
        var options = EmbeddedBackend.Options()
        options.deduplicates = scenario.keys
        options.checksVersions = scenario.versions
        options.canRead = scenario.canRead
        options.hasChangeFeed = scenario.hasChangeFeed
        options.pagesByOffset = scenario.pagesByOffset
        options.maxBatchCount = scenario.batchCount
        options.maxConcurrentCalls = scenario.callCount
        options.writeConcurrency = scenario.writeConcurrency
        options.acceptanceCarriesRecord = scenario.answersCarryRecords
        options.conflictCarriesRecord = scenario.answersCarryRecords
        options.clock = StageClock(stage)
        options.seed = 0
        options.syncsToDisk = false
        options.validate = { _, record in
            stage.hasFaults && Mark.all(in: record["title"]).contains { $0.number % 7 == 0 } ? "A bad title." : nil
        }
        options.onApplied = { write in
            for change in write.changes { ledger.noteApplied(change, key: write.mutation?.key) }
        }
        for name in actionNames {
            options.actions[name] = { [returnsRecord = scenario.answersCarryRecords] arguments, server in
                let note = try server.record(in: "notes", id: arguments["note"] ?? .null)
                guard let (collection, record) = result(of: name, arguments, note: note) else { return .gone }
                guard record["id"] != nil else { return .accepted([try server.insert(record, in: collection)]) }
                let saved = try server.put(record, in: collection)
                return .accepted(returnsRecord ? [saved] : [])
            }
        }
        return try EmbeddedBackend.inMemory(options: options)
    }

    // MARK: The ordinary server

    private static func ordinary(_ rest: Scenario.REST, on stage: Stage, telling ledger: Ledger) -> OrdinaryServer {
        let server = OrdinaryServer(rest.habits, clock: StageClock(stage))
        server.exchanges = nil
        server.onApplied = { ledger.noteApplied($1, key: $0) }
        for name in actionNames {
            server.actions[name] = { result(of: name, $0, note: $1.record($0["note"] ?? .null, in: "notes")) }
        }
        server.refuses = { key, _ in
            guard stage.hasFaults, let request = ledger.request(withKey: key) else { return nil }
            if rest.saysNo, stage.chance(0.2) { return .saysNo }
            // Where there is nothing to look at, a success counts.
            guard rest.dropsWrites, !request.id.isNull, stage.chance(0.2) else { return nil }
            ledger.noteDropped(key)
            return .silently
        }
        var outage: Int?
        server.intercept = { _ in
            if rest.hasGateway, stage.hasFaults, outage == nil, stage.chance(0.02) { outage = stage.number(in: 1..<5) }
            guard stage.hasFaults, let left = outage, left > 0 else { return nil }
            outage = left - 1
            stage.log("    gateway: 404")
            return .notFound
        }
        return server
    }

    private static func backend(for server: OrdinaryServer, _ rest: Scenario.REST, _ scenario: Scenario) -> RESTBackend
    {
        let keys = PushTraits(deduplicates: scenario.keys)
        let returns = scenario.answersCarryRecords
        var routes: [RESTRoute] = [
            .upload("files", result: "name", safeToRepeat: true),
            .list(SimulatedFolder.newest, "folders", query: ["order": "newest"], paging: .number("page")),
            route(LikeNote.self, "actions/like", returns ? SimulatedNote.self : nil, keys),
            route(PinNote.self, "actions/pin", returns ? SimulatedNote.self : nil, keys),
            route(MakeFolder.self, "actions/makeFolder", returns ? SimulatedFolder.self : nil, keys),
        ]
        if !rest.usesPreset {
            routes += self.routes(SimulatedNote.self, "notes", "notes/{id}", rest, scenario)
            routes += self.routes(SimulatedFolder.self, "folders", "folders/{id}", rest, scenario)
        }
        // The preset serves the drafts too. With it, every collection can be read.
        return RESTBackend(
            baseURL: OrdinaryServer.url, preset: scenario.canRead ? .plain : nil,
            idempotencyKeys: scenario.keys != .never, routes: routes,
            envelope: RESTEnvelope(version: rest.habits.showsVersions ? "rev" : nil),
            writeConcurrency: scenario.writeConcurrency, transport: server)
    }

    private static func route<Action: OfflineAction, Record: OfflineRecord>(
        _ type: Action.Type, _ path: RESTPath, _ returned: Record.Type?, _ traits: PushTraits
    ) -> RESTRoute {
        let call: @Sendable (Action) throws -> RESTCall = {
            .post(path, body: try RecordCoding.standard.json(from: $0))
        }
        return returned.map { .action(type, returns: $0, traits: traits, call: call) }
            ?? .action(type, traits: traits, call: call)
    }

    private static func routes<Record: OfflineRecord>(
        _ type: Record.Type, _ list: RESTPath, _ item: RESTPath, _ rest: Scenario.REST, _ scenario: Scenario
    ) -> [RESTRoute] {
        let traits = PushTraits(checksVersions: scenario.versions, deduplicates: scenario.keys)
        let paging: RESTPaging = scenario.pagesByOffset ? .number("page") : .linkHeader()
        let changes = RESTChanges.since("since", cursor: .body("cursor"), deleted: .ids(at: "deleted"))
        let put = RESTRoute.update(type, traits: traits) {
            .put(item, body: .object(($0.server ?? [:]).merging($0.changes)))
        }
        return [
            scenario.hasChangeFeed
                ? .list(type, list, query: ["wrapped": 1], items: "items", paging: paging, changes: changes)
                : .list(type, list, paging: paging),
            .create(type, list, traits: traits), rest.putsWholeRecords ? put : .update(type, item, traits: traits),
            .delete(type, item, traits: traits),
        ] + (scenario.canRead ? [.read(type, item)] : [])
    }
}
