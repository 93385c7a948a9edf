import Foundation
import Mailboat
import MailboatTesting
import Testing

private struct Toot: OfflineRecord, Equatable {
    var id: Int
    var text = ""

    static let schema = RecordSchema<Toot>("posts", ids: .server, sync: .scopes)
    static let home = SyncScope<Toot>("home", kind: .feed(pageSize: 4))
    static let short = SyncScope<Toot>("short", kind: .feed(keep: 6, pageSize: 4))
}

private struct Publish: OfflineAction {
    static let name = "compose"
    var text: String

    func apply(to effects: inout OptimisticEffects) throws {
        try effects.insert(into: Toot.home) { Toot(id: $0, text: text) }
    }
}

extension World {
    fileprivate func post(_ count: Int) throws {
        try server.write { for _ in 0..<count { try $0.insert(["text": ""], in: "posts") } }
    }
}

extension Device {
    fileprivate func feed(_ scope: SyncScope<Toot> = Toot.home) async throws -> [Int] {
        try await store.fetch(Toot.in(scope)).map(\.id)
    }
}

@Suite(.timeLimit(.minutes(5))) struct FeedTests {
    @Test func neverLoadedIsNotEmptyAndBothSurviveARestart() async throws {
        let world = try World()
        let before = try world.device("a", [Toot.self, Note.self])
        #expect(try await !before.store.status(of: Note.self).isLoaded)
        try await before.store.load(Toot.home)
        #expect(before.network.pulls.map(\.scope) == ["home"])
        try await before.store.sync()
        try await before.store.subscribe(Toot.short)
        try await before.store.close()

        let a = try world.device("a", [Toot.self, Note.self])
        a.network.isOnline = false
        let (empty, unknown) = try a.store.read { (try $0.status(of: Toot.home), try $0.status(of: Toot.short)) }
        #expect(empty.isLoaded && !empty.hasOlder)
        #expect(unknown.isSubscribed && !unknown.isLoaded)
        #expect(try await a.store.status(of: Note.self).isLoaded)
        #expect(await failure { try await a.store.loadOlder(Toot.short) }?.code == .offline)
    }

    @Test func olderPagesLoadToTheEnd() async throws {
        let world = try World()
        try world.post(10)
        let a = try world.device("a", [Toot.self])
        var live = a.store.observe(Toot.in(Toot.home)).makeTimedIterator()
        #expect(try await live.next() == [])
        #expect(try await a.store.loadOlder(Toot.home).hasOlder)
        #expect(try await live.next()?.map(\.id) == [10, 9, 8, 7])
        #expect(try await a.store.loadOlder(Toot.home).hasOlder)
        #expect(try await !a.store.loadOlder(Toot.home).hasOlder)
        #expect(try await a.feed() == Array((1...10).reversed()))
    }

    @Test(arguments: [true, false])
    func fallingFarBehindLeavesAGapThatCanBeFilled(hasCursors: Bool) async throws {
        let world = try World { $0.hasChangeFeed = hasCursors }
        try world.post(6)
        let a = try world.device("a", [Toot.self])
        try await a.store.load(Toot.home)
        try world.post(24)
        try await a.store.sync()
        #expect(try await a.feed().prefix(4) == [30, 29, 28, 27])
        var status = try await a.store.status(of: Toot.home)
        #expect(status.gaps.map(\.after) == [27])
        while let gap = status.gaps.first { status = try await a.store.load(gap) }
        #expect(try await a.feed() == Array((3...30).reversed()))
        #expect(status.hasOlder)
    }

    @Test func theBoundCutsOldRecordsButNeitherUnsentWorkNorWhatIsBeingRead() async throws {
        let world = try World()
        try world.post(12)
        let a = try world.device("a", [Toot.self])
        for _ in 0..<3 { try await a.store.loadOlder(Toot.short) }
        try world.post(1)
        try await a.store.load(Toot.short)
        #expect(try await a.feed(Toot.short).count == 13)

        try await a.store.update(Toot.self, id: 2) { $0.text = "unsent" }
        world.clock.advance(by: .seconds(3600))
        #expect(try await a.store.load(Toot.short).hasOlder)
        #expect(try await a.feed(Toot.short) == [13, 12, 11, 10, 9, 8])
        #expect(try await a.store.fetch(Toot.where(\.id < 8)) == [Toot(id: 2, text: "unsent")])
        #expect(try await a.store.evictUnheld(Toot.self) == 0)
        try await a.store.sync()
        #expect(try await a.store.evictUnheld(Toot.self) == 1)
    }

    @Test func aNewPostShowsFirstAndThenTakesItsPlace() async throws {
        let world = try World { $0.actions["compose"] = { .accepted([try $1.insert($0, in: "posts")]) } }
        try world.post(2)
        let a = try world.device("a", [Toot.self])
        try await a.store.load(Toot.home)
        try await a.store.perform(Publish(text: "Hi"))
        try world.post(1)
        try await a.store.load(Toot.home)
        #expect(try await a.feed().map { max($0, -1) } == [-1, 3, 2, 1])
        try world.post(1)
        try await a.store.sync()
        try world.post(1)
        try await a.store.sync()
        #expect(try await a.feed() == [6, 5, 4, 3, 2, 1])
    }

    @Test func anEmptyPageWipesNothingAndExpiredCursorsStartAgain() async throws {
        let world = try World()
        try world.post(9)
        let isGuest = Locked(false)
        let backend = Altered(
            base: world.server, onPage: { _, page in if isGuest.current { page = PullPage(records: []) } })
        let a = try world.device("a", [Toot.self], backend: backend)
        try await a.store.load(Toot.home)
        try world.server.expireCursors()
        isGuest.withValue { $0 = true }
        try await a.store.sync()
        #expect(try await a.feed() == [9, 8, 7, 6])
        isGuest.withValue { $0 = false }
        for _ in 0..<5 { try await a.store.loadOlder(Toot.home) }
        #expect(try await a.feed() == Array((1...9).reversed()))
    }

    @Test(arguments: [[10, 12, 11, 9], [12, 11, 10, 2], [2, 12, 11, 10], [4, 3, 2, 1]])
    func recordsThatAreBumpedUpLoseNoOthers(newest: [Int]) async throws {
        let world = try World { $0.hasChangeFeed = false }
        try world.post(12)
        let isBumped = Locked(false)
        let backend = Altered(
            base: world.server,
            onPage: { _, page in
                guard isBumped.current else { return }
                page.records = try newest.map { ServerRecord(collection: "posts", fields: try Toot(id: $0).json) }
            })
        let a = try world.device("a", [Toot.self], backend: backend)
        for _ in 0..<3 { try await a.store.loadOlder(Toot.home) }
        isBumped.withValue { $0 = true }
        try await a.store.load(Toot.home)
        #expect(try await a.feed() == newest + (1...12).reversed().filter { !newest.contains($0) })
    }

    @Test(arguments: 0..<24 as Range<UInt64>)
    func aFeedIsAlwaysInOrderAndLacksRecordsOnlyAtItsGaps(seed: UInt64) async throws {
        var random = SeededRandom(seed: seed)
        let world = try World { $0.hasChangeFeed = seed % 2 == 0 }
        let (a, scope) = (try world.device("a", [Toot.self]), seed % 4 < 2 ? Toot.home : Toot.short)
        var status = try await a.store.load(scope)
        for _ in 0..<40 {
            switch Int.random(in: 0..<6, using: &random) {
            case 0, 1:
                try world.post([1, 2, 5, 20].randomElement(using: &random)!)
                status = try await a.store.load(scope)
            case 2: status = try await a.store.loadOlder(scope)
            case 3: if let gap = status.gaps.randomElement(using: &random) { status = try await a.store.load(gap) }
            case 4:
                try world.server.delete(
                    id: .integer(Int64(try await a.feed(scope).randomElement(using: &random) ?? 0)), in: "posts")
            default:
                world.clock.advance(by: .seconds(3600))
                status = try await a.store.load(scope)
                if scope == Toot.short { #expect(try await a.feed(scope).count <= 6) }
            }
            let ids = try await a.feed(scope)
            let onServer = Set(try world.server.records(in: "posts").map { Int($0["id"]!.integerValue!) })
            let missing = onServer.subtracting(ids)
            // A deleted post lingers until a page shows that it has gone, and has no place in the server's order.
            let places = ids.indices.filter { onServer.contains(ids[$0]) }
            for (newer, older) in zip(places, places.dropFirst()) {
                try #require(ids[newer] > ids[older])
                let hasGap = status.gaps.contains { ids[newer..<older].contains($0.after) }
                try #require(hasGap || missing.isDisjoint(with: ids[older]..<ids[newer]))
            }
            try #require(status.hasOlder || !status.gaps.isEmpty || missing.allSatisfy { $0 > ids.min() ?? 0 })
        }
    }
}
