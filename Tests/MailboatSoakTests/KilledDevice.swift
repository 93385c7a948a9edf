import Foundation
import MailboatCore
import MailboatTesting
import TestSupport
import Testing

/// A device whose processes are killed at random moments, with its own account of the writes that were committed.
struct KilledDevice: Sendable {
    struct Note: Equatable {
        var folder: String
        var revision: Int64 = 0
    }

    let store: CLIStore
    /// Folders and notes go by their provisional ids, which they also carry in `name` through the change of id.
    private(set) var folders: [String] = []
    private(set) var notes: [String: Note] = [:]
    private(set) var increments: Int64 = 0
    private(set) var writes = 0
    private(set) var kills = 0
    /// The kills that fell between a write's mark on disk and its answer.
    private(set) var killsInFlight = 0

    private var random: SeededRandom
    /// About how long each command runs, so that kills fall all over its run on any machine. A first run is only timed.
    private var runTimes: [String: Duration] = [:]

    init(store: CLIStore, seed: UInt64) {
        self.store = store
        random = SeededRandom(seed: seed)
    }

    mutating func run(kills goal: Int) async throws {
        while kills < goal {
            for _ in 0..<3 { try await write(mayKill: kills < goal && Int.random(in: 0..<8, using: &random) == 0) }
            if kills < goal { try await sync() }
        }
    }

    private mutating func write(mayKill: Bool) async throws {
        let (choice, name) = (Int.random(in: 0..<10, using: &random), UUID().uuidString.lowercased())
        let old = notes.keys.sorted().randomElement(using: &random)
        if choice < 4 {
            let likes = try #require(try await store.get("counters", "shared")["likes"]?.integerValue)
            if try await put("counters", "shared", ["likes": .integer(likes + 1)], mayKill) { increments += 1 }
        } else if choice == 4, let old, let revision = notes[old]?.revision {
            if try await put("notes", old, ["revision": .integer(revision + 1)], mayKill) { notes[old]?.revision += 1 }
        } else if choice == 5, let old {
            if try await commit(["delete", store.path, "notes", old], mayKill, isDone: { $0 == nil }, "notes", old) {
                notes[old] = nil
            }
        } else if choice > 6, let folder = folders.suffix(2).randomElement(using: &random) {
            let fields: JSONObject = ["name": .string(name), "folderID": .string(folder), "revision": 0]
            if try await put("notes", name, fields, mayKill) { notes[name] = Note(folder: folder) }
        } else if try await put("folders", name, ["name": .string(name)], mayKill) {
            folders.append(name)
        }
    }

    private mutating func put(_ collection: String, _ id: String, _ fields: JSONObject, _ mayKill: Bool) async throws
        -> Bool
    {
        let text = JSONValue.object(fields.merging(["id": .string(id)])).description
        let key = fields.keys[0]
        return try await commit(
            ["put", store.path, collection, text], mayKill, isDone: { $0?[key] == fields[key] }, collection, id)
    }

    /// Whether a write was committed. One that returned counts unchecked; the store is asked about one that was killed.
    private mutating func commit(
        _ arguments: [String], _ mayKill: Bool, isDone: (JSONObject?) -> Bool, _ collection: String, _ id: String
    ) async throws -> Bool {
        let result = try await launch(arguments, mayKill: mayKill)
        if result.status == -SIGKILL {
            let found = try await store.run("get", collection, id)
            try #require(found.status == 0 || found.errors.contains("has no record"), "\(found)")
            guard isDone(try found.lines().first) else { return false }
        } else {
            try result.exiting(0)
        }
        writes += 1
        return true
    }

    private mutating func sync() async throws {
        let before = try await unansweredWrites()
        let result = try await launch(["sync", store.path], mayKill: true)
        try #require([0, 3, -SIGKILL].contains(result.status), "\(result)")
        if result.status == -SIGKILL, try await !unansweredWrites().isSubset(of: before) { killsInFlight += 1 }
    }

    /// A lost reply leaves a reason, and a kill leaves none.
    private func unansweredWrites() async throws -> Set<JSONValue?> {
        Set(
            try await store.outbox().filter { $0["state"] == "inDoubt" && $0["reason"] == .null }.map { $0["mutation"] }
        )
    }

    /// SQLite removes its log when the last process closes the store.
    private var hasWrittenLog: Bool {
        let attributes = try? FileManager.default.attributesOfItem(atPath: store.database.path + "-wal")
        return (attributes?[.size] as? NSNumber)?.intValue ?? 0 > 0
    }

    private mutating func launch(_ arguments: [String], mayKill: Bool) async throws -> CLIResult {
        let (start, usual) = (ContinuousClock.now, runTimes[arguments[0]])
        let process = try store.cli.start(arguments)
        if mayKill, let usual {
            // Starting up takes much of a run, so most kills are timed from the first commit.
            let isAimed = Int.random(in: 0..<4, using: &random) > 0
            try await until(every: .microseconds(300)) { !isAimed || !process.isRunning || hasWrittenLog }
            let deadline = ContinuousClock.now + usual * Double.random(in: 0...(isAimed ? 0.6 : 1.2), using: &random)
            while process.isRunning, .now < deadline { try await Task.sleep(for: .microseconds(300)) }
            process.send(SIGKILL)
        }
        let result = try await process.result()
        let wasKilled = result.status == -SIGKILL
        runTimes[arguments[0]] = wasKilled ? usual.map { $0 * 1.1 } : .now - start
        kills += wasKilled ? 1 : 0
        return result
    }
}
