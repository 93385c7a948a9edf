import Foundation
import Mailboat
import MailboatTesting
import Testing

private protocol Policy: Sendable { static var policy: ConflictPolicy<Item<Self>> { get } }

private struct Item<Rule: Policy>: OfflineRecord, Equatable {
    var id = 1
    var title = "base"
    var body = ""
    var editedAt = Date(timeIntervalSince1970: 1000)
    static var schema: RecordSchema<Self> { RecordSchema("items", conflicts: Rule.policy) }
}

private enum LocalWins: Policy { static var policy: ConflictPolicy<Item<Self>> { .localWins } }
private enum ServerWins: Policy { static var policy: ConflictPolicy<Item<Self>> { .serverWins } }
private enum LatestWins: Policy { static var policy: ConflictPolicy<Item<Self>> { .latestWins(by: "editedAt") } }
private enum Custom: Policy {
    static var policy: ConflictPolicy<Item<Self>> {
        .custom { conflict in
            guard var item = conflict.mine else { return .ask }
            item.title = [conflict.base?.title ?? "", item.title, conflict.theirs.title].joined(separator: "+")
            return .value(item)
        }
    }
}

@Suite(.timeLimit(.minutes(5))) struct ConflictTests {
    /// A device that has synced after it and the server both changed the title.
    private func clash<Rule>(
        _ type: Item<Rule>.Type, _ kind: ServerKind, theirs: JSONObject = [:],
        mine: @escaping @Sendable (inout Item<Rule>) -> Void = { _ in }
    ) async throws -> Device {
        let a = try kind.world().device("a", [type])
        try await a.synced(Item<Rule>())
        try await a.store.update(type, id: 1) {
            ($0.title, $0.body) = ("mine", "also mine")
            mine(&$0)
        }
        try a.world.edit(1, in: "items", theirs.merging(["title": "theirs"]))
        try await a.store.sync()
        return a
    }

    @Test func keepingBothJoinsTextsButNotTheCasesOfAnEnum() async throws {
        struct Ticket: OfflineRecord, Equatable {
            enum State: String, Codable { case open, closed, stale }
            var id = 1
            var title = "base"
            var state = State.open
            static let schema = RecordSchema<Ticket>("tickets", conflicts: .ask)
        }
        let a = try World().device("a", [Ticket.self])
        try await a.synced(Ticket())
        try await a.store.save(Ticket(title: "mine", state: .closed))
        try a.world.edit(1, in: "tickets", ["title": "theirs", "state": "stale"])
        try await a.store.sync()
        try await a.store.resolve(#require(await a.store.conflicts(Ticket.self).first), as: .both)
        #expect(try await a.store.fetch(Ticket.all) == [Ticket(title: "mine\n\ntheirs", state: .closed)])
    }

    @Test(arguments: ServerKind.all) func underLocalWinsTheServersValueIsLogged(kind: ServerKind) async throws {
        let a = try await clash(Item<LocalWins>.self, kind)
        #expect(try a.world.titles(in: "items") == ["mine"])
        #expect(
            try await a.store.overwrittenValues().flatMap(\.fields).map { [$0.base, $0.mine, $0.theirs] } == [
                ["base", "mine", "theirs"]
            ])
        #expect(try await a.issueKinds() == [])
    }

    @Test(arguments: ServerKind.all) func underServerWinsOnlyTheClashingValueLosesAndIsKept(kind: ServerKind)
        async throws
    {
        let a = try await clash(Item<ServerWins>.self, kind)
        #expect(try await a.store.fetch(Item<ServerWins>.all) == [Item(title: "theirs", body: "also mine")])
        let issue = try #require(try await a.store.issues().first)
        #expect(issue.kind == .overridden && issue.fields == ["title": "mine"])
        #expect(try await a.store.status().issueCount == 0)
        try await a.store.retry(issue.id)
        try await a.store.sync()
        #expect(try a.world.titles(in: "items") == ["mine"])
    }

    @Test(arguments: [(1999.0, "theirs"), (2000, "theirs"), (2001, "mine")])
    func underLatestWinsTheLaterDateDecides(seconds: Double, winner: String) async throws {
        let a = try await clash(Item<LatestWins>.self, .all[0], theirs: ["editedAt": "1970-01-01T01:33:20+01:00"]) {
            $0.editedAt = Date(timeIntervalSince1970: seconds)
        }
        #expect(try a.world.titles(in: "items") == [winner])
    }

    @Test func aCustomPolicySeesAllThreeVersions() async throws {
        let a = try await clash(Item<Custom>.self, .all[0], theirs: ["unknown": true])
        let record = try #require(try a.world.server.records(in: "items").first)
        #expect([record["title"], record["body"], record["unknown"]] == ["base+mine+theirs", "also mine", true])
    }

    @Test(arguments: ServerKind.all) func everyRuleKeepsBothSidesWork(kind: ServerKind) async throws {
        let world = try kind.world()
        let (a, b) = (try world.device("a", [Page.self]), try world.device("b", [Page.self]))
        let page = try await a.synced(Page(body: "one two three", tags: ["x", "y"]))
        try await b.store.sync()
        try await a.store.save(
            Page(
                id: page.id, title: "same", body: "ONE two three", likes: 1, furthest: 9, cheapest: 50,
                tags: ["y", "a"], longest: "long"))
        try await b.store.save(
            Page(
                id: page.id, title: "same", body: "one two THREE", likes: 1, furthest: 4, cheapest: 70,
                tags: ["x", "y", "b"], longest: "s"))
        for device in [a, b, a] { try await device.store.sync() }
        let merged = Page(
            id: page.id, title: "same", body: "ONE two THREE", likes: 2, furthest: 9, cheapest: 50,
            tags: ["y", "a", "b"], longest: "long")
        #expect(try await a.store.fetch(Page.all) + b.store.fetch(Page.all) == [merged, merged])
    }

    private func asked(_ kind: ServerKind = .all[0]) async throws -> (Device, RecordConflict<Page>) {
        let a = try kind.world().device("a", [Page.self])
        let page = try await a.synced(Page(title: "base"))
        try await a.store.update(Page.self, id: page.id) { ($0.title, $0.likes) = ("mine", 1) }
        try a.world.edit(page.id, in: "pages", ["title": "theirs", "likes": 1])
        try await a.store.sync()
        return (a, try #require(try await a.store.conflicts(Page.self).first))
    }

    @Test(arguments: ServerKind.all, ["mine", "theirs", "mine\n\ntheirs", "new"])
    func underAskOnlyThatRecordWaitsUntilResolved(kind: ServerKind, title: String) async throws {
        let (a, conflict) = try await asked(kind)
        #expect([conflict.base?.title, conflict.mine?.title, conflict.theirs.title] == ["base", "mine", "theirs"])
        #expect(conflict.fields.map(\.field) == ["title"])
        try await a.synced(Page(title: "unrelated"))
        #expect(
            try await a.store.fetch(tracking: Page.all).map { "\($0.title) \($0.state)" } == [
                "mine conflict", "unrelated synced",
            ])
        #expect(try a.world.titles(in: "pages") == ["theirs", "unrelated"])

        let choices: [String: ConflictResolution<Page>] = [
            "mine": .mine, "theirs": .theirs, "new": .value(Page(id: conflict.theirs.id, title: "new", likes: 2)),
        ]
        try await a.store.resolve(conflict, as: choices[title] ?? .both)
        try await a.store.sync()
        let record = try a.world.server.record(in: "pages", id: conflict.theirs.id.recordID)
        #expect(record?["title"] == .string(title) && record?["likes"] == 2)
        #expect(try await a.issueKinds() == [])
    }

    @Test func resolvingDoesNotOverwriteAChangeThatTheUserWasNotShown() async throws {
        let (a, conflict) = try await asked()
        try a.world.edit(conflict.theirs.id, in: "pages", ["title": "newer"])
        try await a.store.sync()
        try await a.store.resolve(conflict, as: .mine)
        try await a.store.sync()
        #expect(try await a.store.conflicts(Page.self).map(\.theirs.title) == ["newer"])
    }

    @Test func aConflictEndsWhenTheServerComesRound() async throws {
        let (a, conflict) = try await asked()
        try a.world.edit(conflict.theirs.id, in: "pages", ["title": "mine"])
        try await a.store.sync()
        #expect(try await a.store.fetch(tracking: Page.all).map { "\($0.likes) \($0.state)" } == ["2 synced"])
    }

    @Test func aConflictIsSeenAlsoWhenAPullBroughtTheOtherEditFirst() async throws {
        let a = try World().device("a", [Page.self])
        let page = try await a.synced(Page(title: "base"))
        try a.world.edit(page.id, in: "pages", ["title": "theirs"])
        try await a.store.sync()
        try await a.store.save(Page(id: page.id, title: "mine"), from: page)
        try await a.store.sync()
        #expect(try await a.issueKinds() == [.conflict])
    }

    @Test(arguments: ServerKind.all, [true, false])
    func aDeleteConflictsWithAChangeThatItDidNotSee(kind: ServerKind, deletes: Bool) async throws {
        let a = try kind.world().device("a", [Page.self])
        let page = try await a.synced(Page(title: "base"))
        try await a.store.delete(Page.self, id: page.id)
        try a.world.edit(page.id, in: "pages", ["title": "theirs"])
        try await a.store.sync()
        let issue = try #require(try await a.store.issues().first)
        #expect(issue.kind == .conflict && issue.operation == .delete)
        try await a.store.resolve(issue, as: deletes ? .mine : .theirs)
        try await a.store.sync()
        #expect(try a.world.titles(in: "pages") == (deletes ? [] : ["theirs"]))
        #expect(try await a.store.fetch(Page.all).count == (deletes ? 0 : 1))
    }
}
