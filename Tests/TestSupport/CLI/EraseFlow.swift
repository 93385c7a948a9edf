import Foundation
import Mailboat
import MailboatTesting
import Testing

/// Stops another process at each step of `erase` in turn. This process meanwhile saves to the account, through a handle
/// that was open before and through a new one. The eraser is then killed, or goes on.
package struct EraseFlow: Sendable, CustomStringConvertible {
    /// The record that `Tests/AccountApp` has too.
    package struct Memo: OfflineRecord {
        package var id: String
        package var photo: OfflineFile?

        package static let schema = RecordSchema<Memo>("memos")

        package init(id: String, photo: OfflineFile? = nil) {
            self.id = id
            self.photo = photo
        }
    }

    package enum Variant: CaseIterable, Sendable {
        case killed, killedWithForce
        /// Only without force, since a forced erase may rightly take a save that came before it.
        case resumed
        /// Nothing is saved meanwhile, and the next account to open is another.
        case killedBeforeBobSignsIn
    }

    /// Every record and file of the account holds this.
    private static let secret = "Ada's secret"

    private let variant: Variant
    private let opensStore: Bool
    private let fileCount: Int

    /// - Parameter opensStore: Whether the eraser calls `erase` on an open store, and not by the account's name.
    package init(_ variant: Variant, opensStore: Bool, fileCount: Int = 2) {
        self.variant = variant
        self.opensStore = opensStore
        self.fileCount = fileCount
    }

    package var description: String { "\(variant), \(opensStore ? "open" : "by name")" }

    package func run() async throws {
        let cli = try CLI()
        let faults = try await cli.diskFaults()
        let original = cli.folder.appending(path: "original")
        let photo = try await fill(original)
        var wholeCount = 0
        var erasedCount = 0
        for step in 1... {
            let folder = cli.folder.appending(path: "step-\(step)")
            try FileManager.default.copyItem(at: original, to: folder)
            guard let saved = try await interrupt(at: step, in: folder, cli: cli, faults: faults) else { break }
            if try await isWhole(folder, photo: photo, saved: saved, step: step) {
                wholeCount += 1
            } else {
                erasedCount += 1
            }
            try FileManager.default.removeItem(at: folder)
        }
        #expect(
            wholeCount > 0 && erasedCount > fileCount, "The steps must lie on both sides of the point of no return.")
    }

    /// The paths under a folder of the files that hold a text.
    package static func files(holding text: String, in folder: URL) throws -> [String] {
        try FileManager.default.subpathsOfDirectory(atPath: folder.path).filter { path in
            FileManager.default.contents(atPath: folder.appending(path: path).path)?.range(of: Data(text.utf8)) != nil
        }
    }

    /// Opens Ada's account in a folder.
    package static func open(_ folder: URL, backend: (any SyncBackend)? = nil) throws -> OfflineStore {
        var options = StoreOptions()
        options.syncsAutomatically = false
        options.durability = .off
        return try OfflineStore(
            at: folder, account: "ada", records: [Memo.self], backend: backend ?? EmbeddedBackend.inMemory(),
            syncs: backend != nil, options: options)
    }

    private var oldIDs: Set<String> {
        Set((0..<20).map { "\(Self.secret) \($0)" })
    }

    private var pictures: [MediaRequest] {
        (0..<fileCount).compactMap { URL(string: "http://127.0.0.1/pictures/\($0)") }.map { MediaRequest($0) }
    }

    /// Returns a staged file. Only for a forced erase is any of the work unsent.
    private func fill(_ folder: URL) async throws -> OfflineFile {
        let store = try Self.open(folder, backend: EmbeddedBackend.inMemory())
        let bytes = Data(String(repeating: Self.secret, count: 20_000).utf8)
        try await store.write { [oldIDs] in for id in oldIDs { try $0.save(Memo(id: id)) } }
        if variant != .killedWithForce { try await store.sync() }
        for picture in pictures { try await store.media.store(bytes, contentType: "image/png", for: picture) }
        let photo = try await store.stage(bytes, contentType: "image/jpeg")
        try await store.close()
        return photo
    }

    /// Returns the ids whose saves returned, or nil if the erase has fewer steps.
    private func interrupt(at step: Int, in folder: URL, cli: CLI, faults: [String: String]) async throws -> Set<
        String
    >? {
        let earlier = try Self.open(folder)
        let note = cli.path("stopped-\(step)")
        let eraser = try cli.startApp(
            [opensStore ? "close-and-erase" : "erase", folder.path] + (variant == .killedWithForce ? ["force"] : []),
            environment: faults.merging(["STOP_AT_STEP": "\(step)", "STOP_NOTE": note]) { $1 })
        try await until { FileManager.default.fileExists(atPath: note) || !eraser.isRunning }
        guard eraser.isRunning else {
            try await eraser.result().exiting(0)
            #expect(try FileManager.default.contentsOfDirectory(atPath: folder.path) == [])
            #expect(await failure { try await earlier.save(Memo(id: "late")) }?.code == .closed)
            return nil
        }
        guard variant != .killedBeforeBobSignsIn else {
            eraser.send(SIGKILL)
            try await eraser.result().exiting(-SIGKILL)
            try await earlier.close()
            return []
        }
        let ended = Locked(0)
        async let first = save("earlier", counting: ended) { earlier }
        async let second = save("later", counting: ended) { try Self.open(folder) }
        // A save may be waiting for a lock that the eraser holds. The checks hold whichever of them comes first.
        for _ in 0..<25 where ended.current < 2 { try await Task.sleep(for: .milliseconds(2)) }
        // The note is made just before the process stops, so one signal to go on could come too early.
        try await until {
            eraser.send(variant == .resumed ? SIGCONT : SIGKILL)
            return !eraser.isRunning
        }
        let result = try await eraser.result()
        #expect(
            variant == .resumed ? result.status == 0 || result.output == "unsentWork\n" : result.status == -SIGKILL,
            "\(result)")
        return Set(try await [first, second].compactMap(\.self))
    }

    /// Returns the id if its save returned, and nil if the store had been erased.
    private func save(_ id: String, counting ended: Locked<Int>, in open: @escaping @Sendable () throws -> OfflineStore)
        async throws -> String?
    {
        defer { ended.withValue { $0 += 1 } }
        // Opening may wait for a lock, which a thread of the cooperative pool must not.
        let store = try await QueueExecutor().runFileWork(open)
        let error = await failure { try await store.save(Memo(id: id)) }
        #expect(error == nil || error?.code == .closed, "\(id): \(String(describing: error))")
        try await store.close()
        return error == nil ? id : nil
    }

    /// Checks that the next open finds all of the account or none, and every save that returned.
    private func isWhole(_ folder: URL, photo: OfflineFile, saved: Set<String>, step: Int) async throws -> Bool {
        var wasLeft: Bool?
        if variant == .killedBeforeBobSignsIn {
            try await OfflineStore(at: folder, account: "bob", backend: EmbeddedBackend.inMemory(), syncs: false)
                .close()
            try FileManager.default.removeItem(at: StoreFolder(in: folder, account: "bob").url)
            wasLeft = try !Self.files(holding: Self.secret, in: folder).isEmpty
        }
        let store = try Self.open(folder)
        let ids = Set(try await store.fetch(Memo.all).map(\.id))
        let isWhole = !ids.isDisjoint(with: oldIDs)
        #expect(wasLeft == nil || wasLeft == isWhole, "Step \(step)")
        #expect(ids == (isWhole ? oldIDs.union(saved) : saved), "Step \(step)")
        #expect(
            saved.isSubset(of: try await store.pendingWrites().compactMap { $0.recordID?.stringValue }), "Step \(step)")
        #expect((store.url(of: photo) != nil) == isWhole, "Step \(step)")
        #expect(try pictures.allSatisfy { try (store.media.cached($0) != nil) == isWhole }, "Step \(step)")
        try await store.close()
        #expect(try FileManager.default.contentsOfDirectory(atPath: folder.path).count == 1, "Step \(step)")
        #expect(try Self.files(holding: Self.secret, in: folder).isEmpty != isWhole, "Step \(step)")
        return isWhole
    }
}
