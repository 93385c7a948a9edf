import Foundation
import MailboatCore

/// A device whose store is open twice, as in two processes. Either writes, and either sends while the other does not.
final class SimulatedDevice {
    struct Process {
        let store: UntypedStore
        let executor: MortalExecutor
    }

    let number: Int
    let clock: StageClock
    /// It keeps only the red team's notes.
    let isFiltered: Bool
    var isOnline = true
    var isSyncing = false
    /// The folders that its user has seen, by provisional id too.
    var folderBirths: [JSONValue: Mark] = [:]
    private(set) var processes: [Process] = []
    private let stage: Stage
    private let folder: StoreFolder
    private let backup: StoreFolder

    init(_ number: Int, on stage: Stage, in root: URL) {
        self.number = number
        self.stage = stage
        clock = StageClock(stage)
        clock.skew = stage.pick([0, 86_400, -86_400]) ?? 0
        isFiltered = number == 2 && stage.chance(0.6)
        folder = StoreFolder(exactly: root.appendingPathComponent("\(number)"))
        backup = StoreFolder(exactly: root.appendingPathComponent("\(number)-backup"))
    }

    func open(backend: any SyncBackend) async throws {
        processes = try (0..<2).map { _ in try launch(backend: backend) }
        guard isFiltered else { return }
        try await processes[0].store.subscribe(
            ScopeName(collection: "notes", name: "team", parameters: ["team": "red"]), priority: 0)
    }

    /// Starts a process again. The one that died keeps nothing but what it committed.
    func relaunch(_ index: Int, backend: any SyncBackend) throws { processes[index] = try launch(backend: backend) }

    func close() async throws {
        for process in processes { try await process.store.close() }
        processes = []
    }

    /// Copies the closed store as a backup would, without the marker.
    func backUp() throws {
        try replace(backup, with: folder)
        try FileManager.default.removeItem(at: backup.marker)
    }

    func restore() throws { try replace(folder, with: backup) }

    func read<Value>(_ body: (UntypedTransaction) throws -> Value) throws -> Value { try processes[0].store.read(body) }

    func write<Value>(_ body: (UntypedTransaction) throws -> Value) throws -> Value {
        try processes[stage.number(in: 0..<processes.count)].store.write(body)
    }

    func records(in collection: String) throws -> [JSONObject] {
        var records: [JSONObject] = []
        try read { transaction in
            try transaction.forEachRecord(Selection(collection: collection)) {
                records.append(try JSONObject(parsing: Array($0)))
            }
        }
        for record in records where collection == "folders" { folderBirths[record["id"] ?? .null] = record.birth }
        return records
    }

    func pendingWrites() throws -> [PendingWrite] {
        var writes: [PendingWrite] = []
        try read { try $0.forEachPendingWrite { writes.append($0) } }
        return writes
    }

    func issues() throws -> [SyncIssue] {
        var issues: [SyncIssue] = []
        try read { try $0.forEachIssue { issues.append($0) } }
        return issues
    }

    private func launch(backend: any SyncBackend) throws -> Process {
        var options = StoreOptions()
        let executor = MortalExecutor()
        (options.clock, options.executor, options.durability) = (clock, executor, .off)
        (options.startsScheduler, options.requestTimeout, options.pageSize) = (false, nil, 3)
        options.random = RandomSource(SeededRandom(seed: stage.random.next()))
        let store = try UntypedStore(
            folder: folder, account: "simulated", declarations: stage.scenario.declarations(isFiltered: isFiltered),
            backend: backend, options: options)
        return Process(store: store, executor: executor)
    }

    private func replace(_ destination: StoreFolder, with source: StoreFolder) throws {
        if StoreFolder.exists(destination.url) { try FileManager.default.removeItem(at: destination.url) }
        try FileManager.default.copyItem(at: source.url, to: destination.url)
    }
}
