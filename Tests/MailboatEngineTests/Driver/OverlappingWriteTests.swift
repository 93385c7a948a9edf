import Foundation
import Mailboat
import MailboatTesting
import TestSupport
import Testing

/// Which writes may be on their way at once.
@Suite(.timeLimit(.minutes(5))) struct OverlappingWriteTests {
    /// Has six notes and two folders, whose versions spare the writes a read. A topic is first in the outbox, so that
    /// the pass has had its first answer by the time it reaches the test's writes.
    private func startedRig(writeConcurrency: Int = 3, traits: PushTraits = .versioned) async throws -> Rig {
        let routes =
            RESTRoute.usual(Note.self, traits: traits) + RESTRoute.usual(Folder.self, traits: traits)
            + RESTRoute.usual(Topic.self) + [Ping.route, .upload("files", result: "name")]
        let rig = try Rig(
            [Note.self, Folder.self, Topic.self], routes: routes, versionField: traits.checksVersions ? "rev" : nil,
            writeConcurrency: writeConcurrency,
            habits: {
                $0.checksVersions = traits.checksVersions
                $0.showsVersions = traits.checksVersions
                $0.deduplicates = traits.deduplicates == .always
            })
        rig.server.actions["ping"] = { arguments, _ in ("pings", arguments) }
        rig.put(Rig.items(1...2), in: "folders")
        try await rig.start(with: Rig.items(1...6, with: ["folder": 2]))
        try await rig.store.save(Topic(id: 1, title: "First"))
        return rig
    }

    private func holdWrites(_ rig: Rig) {
        rig.wire.hold("POST notes", "POST folders", "POST actions", "PATCH", "DELETE", at: .beforeServer)
    }

    enum Write {
        case createNote, editNote, deleteNote, createFolder, editFolder, deleteFolder, action

        func queue(_ id: Int, on rig: Rig) async throws {
            switch self {
            case .createNote: try await rig.store.save(Note(id: 10 + id, title: "New"))
            case .editNote: try await rig.edit(id) { $0.title = "Edited" }
            case .deleteNote: try await rig.store.delete(Note.self, id: id)
            case .createFolder: try await rig.store.create { Folder(id: $0, title: "New \(id)") }
            case .editFolder: try await rig.store.update(Folder.self, id: id) { $0.title = "Edited" }
            case .deleteFolder: try await rig.store.delete(Folder.self, id: id)
            case .action: try await rig.store.perform(Ping(number: id))
            }
        }
    }

    @Test(arguments: [Write.createNote, .editNote, .deleteNote], [1, 3])
    func writesOfOneKindOverlapAsFarAsTheAppAllows(write: Write, limit: Int) async throws {
        let rig = try await startedRig(writeConcurrency: limit)
        for id in 1...6 { try await write.queue(id, on: rig) }
        holdWrites(rig)
        let pass = rig.startSync()
        #expect(try await rig.held(atLeast: limit).count == limit)
        try await rig.finish(pass)
        #expect(rig.wire.writes.count == 7)
        for id in 1...6 {
            if write == .createNote { try await rig.expectTitle("New", id: 10 + id) }
            if write == .editNote { try await rig.expectTitle("Edited", id: id) }
            if write == .deleteNote { try await rig.expectTitle(nil, id: id) }
        }
        try await rig.expectNothingWaitingOrListed()
    }

    @Test(arguments: [
        (Write.editNote, Write.editFolder), (.editNote, .deleteNote), (.createNote, .editNote), (.action, .action),
        (.createFolder, .createFolder), (.deleteFolder, .deleteFolder),
    ])
    func writesWhoseOrderCouldMatterGoOneByOne(first: Write, second: Write) async throws {
        let rig = try await startedRig()
        try await first.queue(1, on: rig)
        try await second.queue(2, on: rig)
        holdWrites(rig)
        let pass = rig.startSync()
        #expect(try await rig.held(atLeast: 1).count == 1)
        try await rig.finish(pass)
        #expect(rig.wire.writes.count == 3)
        try await rig.expectNothingWaitingOrListed()
    }

    @Test func theFirstWriteThatCannotJoinClosesTheWindow() async throws {
        let rig = try await startedRig()
        for id in 1...2 { try await rig.edit(id) { $0.folder = 1 } }
        try await rig.store.delete(Folder.self, id: 2)
        try await rig.edit(3) { $0.title = "Edited" }
        holdWrites(rig)
        let pass = rig.startSync()
        #expect(try await rig.held(atLeast: 2) == ["PATCH notes/1", "PATCH notes/2"])
        rig.wire.release("PATCH notes/2")
        #expect(try await rig.held(atLeast: 1) == ["PATCH notes/1"])
        rig.wire.release()
        #expect(try await rig.held(atLeast: 1) == ["DELETE folders/2"])
        #expect([1, 2].map { rig.onServer($0)?["folder"] } == [1, 1])
        try await rig.finish(pass)
        try await rig.expectTitle("Edited", id: 3)
    }

    @Test func aWriteHoldsItsPlaceFromItsReadOn() async throws {
        let rig = try await startedRig(traits: PushTraits())
        try await rig.edit { $0.folder = 1 }
        try await rig.store.delete(Folder.self, id: 2)
        rig.wire.hold("GET notes/1")
        let pass = rig.startSync()
        try await rig.held(atLeast: 1)
        #expect(rig.wire.writes == ["POST topics"])
        try await rig.finish(pass)
        #expect(rig.wire.writes == ["POST topics", "PATCH notes/1", "DELETE folders/2"])
    }

    // MARK: Uploads

    private func saveNoteWithPhoto(on rig: Rig) async throws {
        let photo = try await rig.store.stage(Data("oats.jpg".utf8), contentType: "image/jpeg")
        try await rig.store.save(Note(id: 20, title: "Photo", photo: photo))
        rig.wire.hold("POST files", at: .beforeServer)
    }

    @Test func anUploadHoldsUpNeitherOtherWritesNorThePull() async throws {
        let rig = try await startedRig(writeConcurrency: 1)
        try await saveNoteWithPhoto(on: rig)
        try await rig.edit(1) { $0.title = "Before the pass" }
        rig.editOnServer(["title": "Theirs"], id: 3)
        let pass = rig.startSync()
        try await until { rig.onServer(1)?["title"] == "Before the pass" }
        try await until { try await rig.note(3)?.title == "Theirs" }
        try await rig.edit(2) { $0.title = "During the pass" }
        try await until { rig.onServer(2)?["title"] == "During the pass" }
        #expect(try await rig.held(atLeast: 1) == ["POST files"])
        #expect(rig.onServer(20) == nil)

        try await rig.finish(pass)
        #expect(rig.onServer(20)?["photo"] == "oats.jpg")
        #expect(try await rig.note(20)?.photo?.uploaded == "oats.jpg")
        try await rig.expectNothingWaitingOrListed()
    }

    @Test(arguments: [(Write.deleteFolder, "DELETE folders/2"), (.action, "POST actions/ping")])
    func neitherADeleteNorAnActionPassesAnUpload(write: Write, request: String) async throws {
        let rig = try await startedRig()
        try await saveNoteWithPhoto(on: rig)
        try await write.queue(2, on: rig)
        let pass = rig.startSync()
        try await rig.held(atLeast: 1)
        #expect(rig.wire.writes == ["POST topics", "POST files"])
        try await rig.finish(pass)
        #expect(rig.wire.writes == ["POST topics", "POST files", "POST notes", request])
    }

    // MARK: One record

    @Test(arguments: [false, true])
    func nothingAboutARecordStartsWhileARequestAboutItIsOpen(discardsFirst: Bool) async throws {
        let rig = try await startedRig()
        try await rig.edit { $0.title = "First" }
        holdWrites(rig)
        // A page that is open keeps the pass taking on new writes.
        rig.wire.hold("GET folders")
        let pass = rig.startSync()
        try await rig.held(atLeast: 1)
        if discardsFirst { try await rig.store.discard(#require(try await rig.store.pendingWrites().first).id) }
        try await rig.edit { $0.title = "Second" }
        let refresh = Task { try await rig.store.refresh(Note.self, id: 1) }
        try await rig.held(atLeast: 1)
        #expect(rig.wire.requests.filter { $0.hasSuffix("notes/1") } == ["PATCH notes/1"])

        try await rig.finish(pass)
        #expect(try await withDeadline { try await refresh.value }?.title == "Second")
        try await rig.sync()
        try await rig.expectTitle("Second")
        #expect(try await rig.pendingCount() == 0)
    }

    // MARK: Rejections

    @Test(arguments: [1, 2]) func aWriteThatIsRejectedWhileOverlappedIsTriedOnceMoreAlone(refusals: Int) async throws {
        let rig = try await startedRig()
        for id in 1...3 { try await Write.editNote.queue(id, on: rig) }
        rig.server.intercept = { [unowned server = rig.server] request in
            let earlier = server.exchanges?.count { $0.request == request.name } ?? 0
            return request.name == "PATCH notes/2" && earlier < refusals
                ? .json(["error": "Locked."], status: 409) : nil
        }
        holdWrites(rig)
        let pass = rig.startSync()
        try await rig.held(atLeast: 3)
        rig.wire.release("PATCH notes/2")
        #expect(try await rig.held(atLeast: 2) == ["PATCH notes/1", "PATCH notes/3"])
        rig.wire.release()
        #expect(try await rig.held(atLeast: 1) == ["PATCH notes/2"])
        try await rig.finish(pass)
        #expect(rig.wire.requests("PATCH notes/2").count == 2)
        try await rig.expectTitle(refusals == 1 ? "Edited" : "Item 2", id: 2)
        #expect(try await rig.issueKinds() == (refusals == 1 ? [] : [.rejected]))
    }

    @Test func aWriteThatIsRejectedWhileOverlappedIsNotTriedAgainIfAnEarlierAttemptLeftDoubt() async throws {
        let rig = try await startedRig(traits: .keyed)
        for id in 1...3 { try await Write.createNote.queue(id, on: rig) }
        try await rig.syncLosingReplies(to: "POST notes")
        #expect(try await rig.store.pendingWrites().map(\.isInDoubt) == [true, true, true])

        rig.clearLog()
        rig.server.intercept = { $0.json["id"] == 12 ? .json(["error": "Locked."], status: 422) : nil }
        try await rig.sync()
        #expect(rig.statuses("POST notes").sorted() == [200, 200, 422])
        #expect(try await rig.issueKinds() == [.outcomeUnknown])
    }
}
