import Foundation
import Mailboat
import MailboatTesting
import TestSupport
import Testing

/// A 404 may be about the record, the route or the whole API.
@Suite(.timeLimit(.minutes(5))) struct NotFoundTests {
    enum Write: CaseIterable {
        case edit, delete

        var request: String { self == .edit ? "PATCH notes/1" : "DELETE notes/1" }
        /// The note's title once the write has been applied.
        var title: String? { self == .edit ? "Rye" : nil }

        func queue(on rig: Rig) async throws {
            switch self {
            case .edit: try await rig.edit { $0.title = "Rye" }
            case .delete: try await rig.store.delete(Note.self, id: 1)
            }
        }
    }

    /// With versions in its lists a write goes without a read, and so meets the 404 itself.
    private func startedRig(versioned: Bool, _ habits: @escaping Rig.Habits = { _ in }) async throws -> Rig {
        let routes = RESTRoute.usual(Note.self, traits: PushTraits(checksVersions: versioned))
        let rig = try Rig.notes(routes, versionField: versioned ? "rev" : nil) {
            $0.checksVersions = versioned
            $0.showsVersions = versioned
            habits(&$0)
        }
        try await rig.start()
        return rig
    }

    @Test(arguments: Write.allCases, [false, true])
    func aWriteWaitsWhileAGatewayHasNoRoute(write: Write, versioned: Bool) async throws {
        let rig = try await startedRig(versioned: versioned)
        try await write.queue(on: rig)
        rig.server.intercept = { _ in .notFound }
        #expect(try await rig.syncFailures() != [])
        #expect(try await rig.pendingCount() == 1)
        #expect(try await rig.issueKinds() == [])
        #expect(try await rig.note()?.title == write.title)

        rig.server.intercept = { _ in nil }
        for _ in 0..<2 {
            rig.advance(seconds: 31)
            try await rig.syncFailures()
        }
        try await rig.expectTitle(write.title)
        try await rig.expectNothingWaitingOrListed()
    }

    @Test(arguments: Write.allCases, [404, 410])
    func aWriteWaitsForAsLongAsItsAPIVersionIsRetired(write: Write, status: Int) async throws {
        let rig = try await startedRig(versioned: true)
        try await write.queue(on: rig)
        rig.server.intercept = { _ in .json(["detail": "Invalid version in URL path."], status: status) }
        for _ in 0..<4 {
            #expect(try await rig.syncFailures() != [])
            rig.advance(seconds: 60)
        }
        #expect(try await rig.pendingCount() == 1)
        #expect(try await rig.issueKinds() == [])
        #expect(try await rig.note()?.title == write.title)
        #expect(rig.onServer()?["title"] == "Oats")
    }

    @Test(arguments: Write.allCases, [404, 410])
    func aWriteWhoseRecordIsThereGoesOnceMoreAfterThirtySeconds(write: Write, status: Int) async throws {
        let rig = try await startedRig(versioned: false)
        try await write.queue(on: rig)
        rig.server.intercept = { $0.method == "GET" ? nil : .json(["message": "no route"], status: status) }
        try await rig.syncFailures()
        rig.server.intercept = { _ in nil }
        rig.advance(seconds: 29)
        try await rig.syncFailures()
        #expect(rig.wire.writes == [write.request])
        #expect(try await rig.pendingCount() == 1)

        rig.advance(seconds: 2)
        try await rig.sync()
        #expect(rig.wire.writes == [write.request, write.request])
        try await rig.expectTitle(write.title)
        try await rig.expectNothingWaitingOrListed()
    }

    @Test(arguments: Write.allCases, [false, true])
    func aSecond404RejectsTheWriteAndNamesTheRoute(write: Write, versioned: Bool) async throws {
        let rig = try await startedRig(versioned: versioned) { $0.missingMethods = ["PATCH", "DELETE"] }
        try await write.queue(on: rig)
        for _ in 0..<3 {
            try await rig.syncFailures()
            rig.advance(seconds: 31)
        }
        #expect(rig.wire.writes == [write.request, write.request])
        #expect(try await rig.issueKinds() == [.rejected])
        #expect(try await rig.store.issues().first?.reason.contains("'notes/{id}'") == true)
        #expect(try await rig.pendingCount() == 0)
        try await rig.expectTitle("Oats")
    }

    @Test(arguments: Write.allCases, [OrdinaryServer.Habits.Reply.record, .empty])
    func whereOneRecordCannotBeReadItsRowStandsForTheRead(write: Write, reply: OrdinaryServer.Habits.Reply) async throws
    {
        let rig = try await startedRig(versioned: false) {
            $0.missingMethods = ["GET"]
            $0.reply = reply
        }
        try await write.queue(on: rig)
        try await rig.sync()
        try await rig.expectTitle(write.title)
        try await rig.expectNothingWaitingOrListed()
        #expect(rig.wire.writes == [write.request])
    }

    @Test(arguments: Write.allCases, [false, true])
    func ifTheRecordIsAbsentAnEditIsGoneAndADeleteIsDone(write: Write, versioned: Bool) async throws {
        let rig = try await startedRig(versioned: versioned)
        rig.server.delete(1, in: "notes")
        try await write.queue(on: rig)
        try await rig.sync()
        try await rig.expectTitle(nil)
        #expect(try await rig.pendingCount() == 0)
        #expect(try await rig.issueKinds() == (write == .edit ? [.gone] : []))
    }

    @Test func oneListingServesEveryRecordThatWaitsForOne() async throws {
        let rig = try Rig.notes()
        try await rig.start(with: Rig.items(1...6))
        for id in 1...5 {
            rig.server.delete(id.recordID, in: "notes")
            try await rig.edit(id) { $0.title = "Rye" }
        }
        try await rig.sync()
        #expect(try await rig.issueKinds() == Array(repeating: .gone, count: 5))
        // The other is the pass's own pull.
        #expect(rig.wire.requests.count { $0 == "GET notes" } <= 2)
        #expect(try await rig.ids(Note.all) == [6])
    }

    @Test func aCreates404IsRejectedAtOnce() async throws {
        let rig = try Rig.notes()
        rig.server.intercept = { $0.method == "POST" ? .notFound : nil }
        try await rig.store.save(Note(id: 1, title: "Oats"))
        try await rig.sync()
        #expect(try await rig.issueKinds() == [.rejected])
        #expect(try await rig.store.issues().first?.reason.contains("'notes'") == true)
        #expect(rig.wire.writes == ["POST notes"])
    }

    @Test func withNoListingTwo404sThirtySecondsApartAroundASuccessMeanAbsent() async throws {
        let rig = try Rig.notes(RESTRoute.usual(Note.self, without: .list))
        rig.put(Rig.items(1...2))
        try await rig.store.refresh(Note.self, id: 1)
        rig.server.delete(1, in: "notes")
        try await rig.edit { $0.title = "Rye" }
        try await rig.syncFailures()
        try await rig.store.refresh(Note.self, id: 2)
        rig.advance(seconds: 29)
        try await rig.syncFailures()
        #expect(try await rig.pendingCount() == 1)
        #expect(try await rig.issueKinds() == [])

        rig.advance(seconds: 2)
        try await rig.syncFailures()
        #expect(try await rig.issueKinds() == [.gone])
        try await rig.expectTitle(nil)
    }

    @Test func withNoListingAndNoSuccessBetweenThem404sProveNothing() async throws {
        let rig = try Rig.notes(RESTRoute.usual(Note.self, without: .list))
        rig.put([Rig.oats])
        try await rig.store.refresh(Note.self, id: 1)
        try await rig.edit { $0.title = "Rye" }
        rig.server.intercept = { _ in .notFound }
        for _ in 0..<3 {
            try await rig.syncFailures()
            rig.advance(seconds: 31)
        }
        #expect(try await rig.issueKinds() == [])

        rig.server.intercept = { _ in nil }
        try await rig.sync()
        try await rig.expectTitle("Rye")
    }
}
