import Foundation
import Mailboat
import MailboatTesting
import TestSupport
import Testing

/// A list is taken for whole only when that is shown.
@Suite(.timeLimit(.minutes(5))) struct PagingTests {
    private static let results = RESTRoute.list(Note.self, "notes", items: "results")

    private static func array(_ records: some Sequence<JSONObject>) -> JSONValue { .array(records.map { .object($0) }) }

    // MARK: Signs of more rows

    @Test func aNextLinkBesideTheListIsFollowedThoughTheRouteNamesNoPaging() async throws {
        let rig = try Rig.notes([Self.results])
        rig.server.intercept = { request in
            let page = request.number("page") ?? 1
            let next = page < 3 ? JSONValue.string("\(OrdinaryServer.url)notes?page=\(page + 1)") : .null
            return .json(["count": 60, "next": next, "results": Self.array(Rig.items(page * 20 - 19...page * 20))])
        }
        #expect(try await rig.syncNotices() == [])
        #expect(try await rig.ids(Note.all) == Array(1...60))
        #expect(rig.wire.requests == ["GET notes", "GET notes?page=2", "GET notes?page=3"])
    }

    @Test func aLinkHeaderIsFollowedThoughTheRouteNamesNoPaging() async throws {
        let rig = try Rig.notes { $0.pageSize = 20 }
        rig.put(Rig.items(1...60))
        #expect(try await rig.syncNotices() == [])
        #expect(try await rig.ids(Note.all) == Array(1...60))
    }

    @Test(
        arguments: [("count", 60), ("total", 60), ("has_more", true), ("next_cursor", "abc")] as [(String, JSONValue)])
    func anyOtherSignOfMoreRowsFailsTheListByName(key: String, value: JSONValue) async throws {
        let rig = try Rig.notes([Self.results])
        rig.server.intercept = { _ in .json(["results": Self.array(Rig.items(1...7))]) }
        try await rig.sync()
        rig.server.intercept = { _ in .json([key: value, "results": Self.array(Rig.items(1...3))]) }
        let failure = try #require(try await rig.syncFailures().first)
        #expect(failure.message.contains("'notes'"))
        #expect(failure.message.contains("'\(key)'"))
        #expect(try await rig.ids(Note.all) == Array(1...7))
    }

    // MARK: Suspect lists

    /// Gives the first `size` rows, and no sign of the rest.
    private func cuttingRig(at size: Int, _ routes: [RESTRoute] = RESTRoute.usual(Note.self)) throws -> Rig {
        try Rig.notes(routes) {
            $0.pageSize = size
            $0.links = false
        }
    }

    @Test(arguments: [10, 15, 20, 25, 30, 50, 100, 200, 250, 500, 1000])
    func aListOfARoundSizeGivesOneNoticeAndIsNoFailure(size: Int) async throws {
        let rig = try cuttingRig(at: size)
        rig.put(Rig.items(1...size + 30))
        let notices = try await rig.syncNotices()
        #expect(notices.count == 1)
        #expect(notices.allSatisfy { $0.contains("notes") && $0.contains("\(size)") })
        #expect(try await rig.store.count(Note.all) == size)
        #expect(try await rig.store.status().lastError == nil)
        try await rig.expectNothingWaitingOrListed()

        try await rig.restart()
        #expect(try await rig.syncNotices() == [])
    }

    @Test(arguments: [9, 11, 40, 101]) func aListOfAnotherSizeGivesNoNotice(size: Int) async throws {
        let rig = try Rig.notes()
        rig.put(Rig.items(1...size))
        #expect(try await rig.syncNotices() == [])
    }

    @Test func aListThatWasOnceLongerIsNotSuspect() async throws {
        let rig = try Rig.notes(RESTRoute.usual(Note.self, without: .read))
        try await rig.start(with: Rig.items(1...11))
        rig.server.delete(11, in: "notes")
        #expect(try await rig.syncNotices() == [])
        #expect(try await rig.ids(Note.all) == Array(1...10))
    }

    @Test func aRouteThatSaysItHasNoPagingIsNotSuspect() async throws {
        let rig = try Rig.notes([.list(Note.self, "notes", paging: .singlePage)])
        rig.put(Rig.items(1...10))
        #expect(try await rig.syncNotices() == [])
        rig.server.delete(1, in: "notes")
        rig.put(Rig.items([11]))
        try await rig.sync()
        #expect(try await rig.ids(Note.all) == Array(2...11))
    }

    @Test(arguments: [false, true]) func noRecordIsRemovedOnTheWordOfASuspectListAlone(canRead: Bool) async throws {
        let newestFirst = RESTRoute.list(Note.self, "notes", query: ["order": "newest"])
        let rig = try cuttingRig(at: 100, [newestFirst] + (canRead ? [.read(Note.self, "notes/{id}")] : []))
        try await rig.start(with: Rig.items(1...100))
        rig.put(Rig.items(101...130))
        for _ in 0..<3 { try await rig.sync() }
        #expect(try await rig.ids(Note.all) == Array(1...130))
        try await rig.expectNothingWaitingOrListed()
    }

    @Test func whatASuspectListLacksStaysInTheScopeIfAReadFindsItAndGoesIfNot() async throws {
        let routes: [RESTRoute] = [
            .list(Post.self, "posts", query: ["order": "newest"]), .read(Post.self, "posts/{id}"),
        ]
        let rig = try Rig(
            [Post.self], routes: routes,
            habits: {
                $0.pageSize = 10
                $0.links = false
            })
        let scope = SyncScope<Post>("mine")
        try await rig.store.subscribe(scope)
        try await rig.start(with: Rig.items(1...10), in: "posts")
        rig.put(Rig.items(11...13), in: "posts")
        rig.server.delete(2, in: "posts")
        try await rig.sync()
        #expect(try await rig.ids(Post.in(scope)) == [1] + Array(3...13))
    }

    // MARK: Pages

    @Test func aRecordThatSlipsBetweenPagesStaysWithItsLocalValues() async throws {
        let rig = try Rig.notes([.list(Note.self, "notes", paging: .number("page"))]) { $0.pageSize = 3 }
        try await rig.start(with: Rig.items(1...7))
        try await rig.edit(4) { $0.isStarred = true }
        // The fourth moves up to the first page just after that was given.
        rig.wire.afterEachAnswer { [server = rig.server] request in
            if request == "GET notes?page=1", server.record(1, in: "notes") != nil { server.delete(1, in: "notes") }
        }
        for _ in 0..<3 {
            try await rig.sync()
            #expect(try await rig.note(4) == Note(id: 4, title: "Item 4", isStarred: true))
        }
        #expect(try await rig.ids(Note.all) == Array(2...7))
    }

    @Test func anEmptyGraphQLPageWithACursorIsNotTheLast() async throws {
        let document = "query($after: String) { notes(nextToken: $after) { items { id title } nextToken } }"
        let route = GraphQLRoute.list(
            Note.self, document, items: "notes.items", cursor: "after", next: "notes.nextToken")
        let rig = try Rig(backend: { GraphQLBackend(url: OrdinaryServer.url, routes: [route], transport: $1) })
        for pages in [[[1, 2, 3]], [[], [1], [], [], [2, 3, 4]]] {
            rig.server.intercept = { request in
                let page = request.json[path: "variables.after"]?.stringValue.flatMap { Int($0) } ?? 0
                let token = page + 1 < pages.count ? JSONValue.string("\(page + 1)") : .null
                return .json(["data": ["notes": ["items": Self.array(Rig.items(pages[page])), "nextToken": token]]])
            }
            try await rig.sync()
            #expect(try await rig.ids(Note.all) == Array(pages.joined()))
        }
    }

    @Test(arguments: [[], [1, 2]]) func emptyOrRepeatedPagesWithoutEndStopSoonByName(ids: [Int]) async throws {
        let rig = try Rig.notes()
        try await rig.start(with: Rig.items(1...3))
        rig.server.intercept = { request in
            let link = "</notes?page=\((request.number("page") ?? 1) + 1)>; rel=\"next\""
            return .json(Self.array(Rig.items(ids)), headers: ["Link": link])
        }
        let failure = try #require(try await rig.syncFailures().first)
        #expect(failure.message.contains("'notes'"))
        #expect(rig.wire.requests.count <= 100)
        #expect(try await rig.ids(Note.all) == [1, 2, 3])
    }

    @Test(arguments: [false, true]) func anItemThatIsDeletedFromAFeedOfNumberedPagesGoes(canRead: Bool) async throws {
        let list = RESTRoute.list(Post.self, "posts", query: ["order": "newest"], paging: .number("page"))
        let routes = [list] + (canRead ? [.read(Post.self, "posts/{id}")] : [])
        let rig = try Rig([Post.self], routes: routes, habits: { $0.pageSize = 20 })
        let feed = SyncScope<Post>("newest", kind: .feed(pageSize: 20))
        rig.put(Rig.items(1...100), in: "posts")
        try await rig.store.load(feed)
        #expect(try await rig.store.fetch(Post.in(feed)).map(\.id) == Array((81...100).reversed()))

        rig.server.delete(95, in: "posts")
        try await rig.sync()
        #expect(try await rig.store.fetch(Post.in(feed)).map(\.id) == (80...100).reversed().filter { $0 != 95 })
        #expect(try await rig.store.find(Post.self, id: 95) == nil)
    }

    @Test func anOlderPageThatHasMovedPutsNoNewerItemAtTheEnd() async throws {
        let list = RESTRoute.list(Post.self, "posts", query: ["order": "newest"], paging: .number("page"))
        let rig = try Rig([Post.self], routes: [list], habits: { $0.pageSize = 3 })
        let feed = SyncScope<Post>("newest", kind: .feed(pageSize: 3))
        rig.put(Rig.items(1...4), in: "posts")
        try await rig.store.load(feed)
        rig.put(Rig.items(5...8), in: "posts")
        try await rig.store.load(feed)
        for _ in 0..<2 { try await rig.store.loadOlder(feed) }
        #expect(try await rig.store.fetch(Post.in(feed)).map(\.id) == [8, 7, 6, 4, 3, 2, 1])
    }
}
