import Foundation
import Mailboat
import MailboatTesting
import TestSupport
import Testing

/// Lists that ignore their filters, and changes that contradict themselves or come late.
@Suite(.timeLimit(.minutes(5))) struct FilterAndChangeTests {
    private func unfilteredRig(pageSize: Int? = nil) throws -> Rig {
        let rig = try Rig(
            [Post.self], routes: RESTRoute.usual(Post.self),
            habits: {
                $0.ignoresFilters = true
                $0.pageSize = pageSize
            })
        rig.put(Rig.items(1...3, with: ["topic": 2, "state": "open"]), in: "posts")
        rig.put(Rig.items(4...5, with: ["topic": 1, "state": "closed"]), in: "posts")
        return rig
    }

    @Test(arguments: [nil, 2]) func rowsThatAnIgnoredFilterLetsThroughStayOutOfTheScope(pageSize: Int?) async throws {
        let rig = try unfilteredRig(pageSize: pageSize)
        let scope = Post.scope(topic: 1)
        try await rig.store.subscribe(scope)
        let notices = try await rig.syncNotices()
        #expect(try await rig.ids(Post.in(scope)) == [4, 5])
        #expect(notices.count == 1)
        #expect(notices.allSatisfy { $0.contains("filter") })

        #expect(try await rig.syncNotices() == [])
        #expect(try await rig.ids(Post.in(scope)) == [4, 5])
        try await rig.expectNothingWaitingOrListed()
    }

    @Test func aParameterThatMatchesNoRowFiltersNothing() async throws {
        let rig = try unfilteredRig()
        let scope = SyncScope<Post>("every", parameters: ["state": "all"])
        try await rig.store.subscribe(scope)
        #expect(try await rig.syncNotices() == [])
        #expect(try await rig.ids(Post.in(scope)) == [1, 2, 3, 4, 5])
    }

    @Test(arguments: [false, true]) func aRecordThatIsBothChangedAndDeletedIsRead(exists: Bool) async throws {
        let rig = try Rig.notes(RESTRoute.usual(Note.self) + [.noteChanges])
        try await rig.start(with: Rig.items(1...2))
        rig.editOnServer(["title": "Edited"])
        rig.server.delete(1, in: "notes")
        if exists { rig.put([["id": 1, "title": "Made again"]]) }
        let cursor: JSONValue = exists ? 5 : 4
        let headers: TransportHeaders = ["Date": rig.clock.now.httpText]
        rig.server.intercept = { request in
            guard request.number("since") == 2 else { return nil }
            return .json(
                ["items": [["id": 1, "title": "Edited"]], "deleted": [1], "cursor": cursor], headers: headers)
        }
        try await rig.sync()
        #expect(rig.wire.requests.contains("GET notes/1"))
        try await rig.expectTitle(exists ? "Made again" : nil)
    }

    @Test func aRowThatIsCommittedAMinuteAfterItsStampArrivesWithinAQuarterOfAnHour() async throws {
        let route = RESTRoute.list(Note.self, "notes", changes: .since("since", cursor: .newest("stamp"), deleted: nil))
        let rig = try Rig.notes([route])
        rig.server.intercept = { [unowned server = rig.server, clock = rig.clock] request in
            let since = Int64(request.number("since") ?? 0)
            let rows = server.records(in: "notes").filter { $0["stamp"]?.integerValue ?? 0 > since }
            return .json(.array(rows.map { .object($0) }), headers: ["Date": clock.now.httpText])
        }
        func commit(_ id: Int, stampedAgo age: Int) {
            rig.put(Rig.items([id], with: ["stamp": (Int(rig.clock.now.timeIntervalSince1970) - age).recordID]))
        }
        commit(1, stampedAgo: 7200)
        commit(2, stampedAgo: 30)
        try await rig.sync()
        commit(3, stampedAgo: 60)
        rig.clearLog()
        for _ in 0..<2 {
            rig.advance(seconds: 300)
            try await rig.sync()
        }
        #expect(rig.wire.requests.count == 2)
        #expect(try await rig.ids(Note.all) == [1, 2])

        rig.advance(seconds: 300)
        try await rig.sync()
        #expect(try await rig.ids(Note.all) == [1, 2, 3])
        #expect(rig.wire.requests.allSatisfy { $0.contains("since=") })
    }
}
