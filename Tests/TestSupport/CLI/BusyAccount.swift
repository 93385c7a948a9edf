import Foundation
import Mailboat
import MailboatTesting
import Testing

/// Ada's closed account, with some of every kind of work that is only on the device.
package struct BusyAccount: Sendable {
    package struct Entry: OfflineRecord {
        package var id: Int
        package var title: String
        package var shelfID: Int?
        package var photo: OfflineFile?
        package var remark: String?

        package static let schema = RecordSchema<Entry>(
            "entries",
            fields: [
                .field(\.title, "title", indexed: true, searchable: true),
                .field(\.shelfID, "shelfID", references: "shelves"),
                .field(\.remark, "remark", access: .localOnly),
            ])

        package init(id: Int, title: String) {
            self.id = id
            self.title = title
        }
    }

    package struct Shelf: OfflineRecord {
        package var id: Int
        var title: String

        package static let schema = RecordSchema<Shelf>("shelves", ids: .server)
    }

    /// The entries 1 to 30 came from the server, and the first has an unsent edit and a local-only remark.
    package static let pulledCount = 30
    /// The entries from 101 on are unsent. The first of them has a photo, and is on a shelf that is unsent too.
    package static let newIDs = 101...180

    package let world: World
    package let file: StoreFile

    package var folder: URL { world.folder.appending(path: "a") }

    package init() async throws {
        world = try World()
        file = StoreFile(StoreFolder(in: world.folder.appending(path: "a"), account: "ada").database)
        try world.server.write { server in
            for id in 1...Int64(Self.pulledCount) {
                _ = try server.put(["id": .integer(id), "title": "pulled"], in: "entries")
            }
        }
        let store = try open()
        try await store.sync()
        let photo = try await store.stage(Data("a photo".utf8), contentType: "image/jpeg")
        try await store.write { writer in
            try writer.update(Entry.self, id: 1) {
                $0.title = "edited"
                $0.remark = "for my eyes"
            }
            let shelf = try writer.create { Shelf(id: $0, title: "new shelf") }
            for id in Self.newIDs {
                var entry = Entry(id: id, title: Self.title(id))
                if id == Self.newIDs.lowerBound {
                    entry.shelfID = shelf.id
                    entry.photo = photo
                }
                try writer.save(entry)
            }
        }
        try await store.drafts(String.self, named: "letters").save("Dear Bob", key: "bob")
        try await store.close()
    }

    package static func title(_ id: Int) -> String { "unsent \(id) " + String(repeating: ".", count: 200) }

    package func open(configure: (inout StoreOptions) -> Void = { _ in }) throws -> OfflineStore {
        try world.store("a", [Entry.self, Shelf.self], backend: world.server, configure: configure)
    }

    @discardableResult
    package func repair() async throws -> SalvageReport {
        try await OfflineStore.repair(account: "ada", at: folder)
    }

    package func export() async throws -> (report: SalvageReport, lines: [JSONObject]) {
        let output = world.folder.appending(path: "export.jsonl")
        let report = try await OfflineStore.export(account: "ada", at: folder, to: output)
        return (
            report,
            try Array(Data(contentsOf: output)).split(separator: UInt8(ascii: "\n")).map { try JSONObject(parsing: $0) }
        )
    }

    /// The ids of the new entries that the server has, each with the title that it was given.
    package func deliveredIDs() throws -> Set<Int> {
        Self.newIDs(in: try world.server.records(in: "entries"))
    }

    /// The ids of the new entries among some records that have the title which they were given.
    package static func newIDs(in records: [JSONObject]) -> Set<Int> {
        Set(
            records.compactMap { record in
                record["id"]?.integerValue.map(Int.init).flatMap {
                    record["title"]?.stringValue == title($0) ? $0 : nil
                }
            })
    }

    /// The ids of the new entries whose values some issues hold.
    package static func newIDs(in issues: [SyncIssue]) -> Set<Int> {
        newIDs(
            in: issues.flatMap {
                [$0.fields] + JSONValue.object($0.fields).values(at: "records.*.fields").compactMap(\.objectValue)
            })
    }
}

extension BusyAccount {
    private enum Harm: CaseIterable { case zeros, noise, flips }

    /// Damages a few pages at random, and checks that `export` and `repair` save every write that is still readable.
    package func surviveRandomDamage(seed: UInt64) async throws {
        var random = SeededRandom(seed: seed)
        let harm = Harm.allCases[Int(seed % 3)]
        let pageCount = try file.bytes.count / StoreFile.pageBytes
        let pages = Set(
            (0..<Int.random(in: 1...6, using: &random)).map { _ in Int.random(in: 1...pageCount, using: &random) })
        let readable = try idsOfWrites(outside: pages)
        let isRepairable = try pages.isDisjoint(with: file.pages(of: "sqlite_schema") + file.pages(of: "collections"))
        let hasRoot = !pages.contains(try file.pages(of: "mutations")[0])
        for page in pages.sorted() { try damage(page, by: harm, using: &random) }
        let note: Comment = "Seed \(seed): \(harm) in pages \(pages.sorted())"

        let writes = try await export().lines.filter { $0["type"] == "write" || $0["type"] == "fragment" }
        #expect(readable.subtracting(Self.newIDs(in: writes.compactMap { $0["fields"]?.objectValue })) == [], note)
        let before = try file.bytes
        if let error = await failure(of: repair) {
            #expect(!isRepairable && error.code == .damagedStore, "\(note): \(error)")
            #expect(try file.bytes == before, note)
            return
        }
        #expect(try file.isSound(), note)
        // Flipped bytes can leave rules that read well and mean something else.
        guard isRepairable else { return }
        let store = try open()
        #expect(try await store.sync().failures == [], note)
        let issues = try await store.issues()
        let delivered = try deliveredIDs()
        // The first entry waits for its shelf, whose write may be lost.
        if hasRoot {
            #expect(
                readable.subtracting(delivered).subtracting(Self.newIDs(in: issues).intersection([101])) == [], note)
        }
        if harm != .flips, delivered.count < Self.newIDs.count {
            #expect(issues.contains { $0.kind == .damaged }, note)
        }
        #expect(try await store.status().pendingCount == 0, note)
        try await store.close()
    }

    private func idsOfWrites(outside pages: Set<Int>) throws -> Set<Int> {
        let bytes = try file.bytes
        let hit = pages.map { bytes[($0 - 1) * StoreFile.pageBytes..<$0 * StoreFile.pageBytes] }
        return Set(
            Self.newIDs.filter { id in
                let start = Data(#""collection":"entries","id":\#(id),"#.utf8)
                return hit.allSatisfy { $0.range(of: start) == nil }
            })
    }

    private func damage(_ page: Int, by harm: Harm, using random: inout SeededRandom) throws {
        let start = (page - 1) * StoreFile.pageBytes
        switch harm {
        case .zeros:
            try file.zero(pages: [page])
        case .noise:
            try file.write(
                Data((0..<StoreFile.pageBytes).map { _ in UInt8.random(in: 0...255, using: &random) }), at: start)
        case .flips:
            // A page's rows lie at its end, and what points to them at its start.
            for place in [0..<40, 0..<StoreFile.pageBytes, 3_600..<StoreFile.pageBytes]
            where Bool.random(using: &random) {
                try file.write(
                    Data([.random(in: 0...255, using: &random)]), at: start + .random(in: place, using: &random))
            }
        }
    }
}
