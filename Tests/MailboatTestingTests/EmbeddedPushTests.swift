import Foundation
import MailboatCore
import MailboatTesting
import Testing

@Suite struct EmbeddedPushTests {
    @Test func anUpdateSetsOnlyTheNamedFieldsAndKeepsNull() async throws {
        let server = try makeServer()
        let created = try await server.send(.create("a", ["n": 9_007_199_254_740_993, "due": 1, "o": ["x": 1]]))
        let version = created.acceptedRecord?.version
        let updated = try await server.send(.update("a", ["due": .null, "o": ["y": 2], "id": "b"], version: version))
        #expect(try server.notes == [["id": "a", "n": 9_007_199_254_740_993, "due": .null, "o": ["y": 2]]])
        #expect(updated.acceptedRecord?.version != version)
        #expect(try await server.stored("a") == updated.acceptedRecord)
    }

    @Test func aWriteWithoutTheCurrentVersionConflicts() async throws {
        let server = try makeServer()
        let stale = try await server.send(.create(1)).acceptedRecord?.version
        try server.put(["id": 1, "by": "other"], in: "notes")
        let current = try #require(try await server.stored(1))
        let conflict = PushOutcome.conflict(current)
        let writes: [OutgoingMutation] = [
            .update(1, ["by": "me"], version: stale), .update(1, ["by": "me"]), .delete(1, version: stale), .create(1),
        ]
        for write in writes { #expect(try await server.send(write) == conflict) }
        #expect(try server.notes == [["id": 1, "by": "other"]])
    }

    @Test func aDeletedRecordIsGoneUntilItIsCreatedAgain() async throws {
        let server = try makeServer()
        let version = try await server.send(.create(1, ["old": true])).acceptedRecord?.version
        #expect(try await server.send(.delete(1, version: version)) == .accepted([]))
        #expect(try await server.push([.update(1, [:], version: version), .delete(2)]) == [.gone, .gone])
        #expect(try await server.send(.create(1)).acceptedRecord?.version != version)
        #expect(try server.notes == [["id": 1]])
    }

    @Test func everyKindOfAnswerIsReplayedAndNothingIsAppliedTwice() async throws {
        let seen = Recorder<JSONObject>()
        let server = try makeServer {
            $0.validate = { _, record in
                seen.add(record)
                return record["bad"] == true ? "Bad." : nil
            }
        }
        try server.putNotes([1, 2])
        let batch: [OutgoingMutation] = [
            .create(.null, ["t": "é\"\n"]), .create(1), .update(9, [:]), .create(8, ["bad": true]),
            .delete(2, version: try await server.stored(2)?.version),
        ]
        let first = try await server.push(batch)
        #expect(first[2...] == [.gone, .rejected("Bad."), .accepted([])])

        try server.delete(id: 1, in: "notes")
        try server.putNotes([2, 3, 9])
        #expect(try await server.push(batch) == first)
        #expect(try server.notes == [["id": 2], ["id": 3], ["id": 9]])
        #expect(seen.all.count == 2)
    }

    @Test func keysExpireOnTheServersClock() async throws {
        let clock = ManualClock()
        let server = try makeServer { ($0.clock, $0.deduplicates) = (clock, .within(.seconds(60))) }
        let create = OutgoingMutation.create(.null)
        try await server.send(create)
        clock.advance(by: .seconds(60))
        #expect(try await server.send(create).acceptedRecord?.fields == ["id": 1])
        clock.advance(by: .seconds(1))
        #expect(try await server.send(create).acceptedRecord?.fields == ["id": 2])
    }

    @Test func withNeitherKeysNorVersionsTheLastWriteWins() async throws {
        let server = try makeServer { ($0.checksVersions, $0.deduplicates) = (false, .never) }
        #expect(server.traits(of: .update, in: "notes") == PushTraits())
        let create = OutgoingMutation.create(1)
        #expect(try #require(try await server.send(create).acceptedRecord).version == nil)
        #expect(try await server.send(create).isRejected)
        try await server.send(.update(1, ["n": 2], version: "stale"))
        #expect(try server.notes == [["id": 1, "n": 2]])
    }

    @Test func bareRepliesStillTellAnAssignedID() async throws {
        let server = try makeServer { ($0.acceptanceCarriesRecord, $0.conflictCarriesRecord) = (false, false) }
        let create = OutgoingMutation.create(1)
        let accepted = try await server.send(create)
        #expect(accepted == .accepted(version: try #require(try await server.stored(1)?.version)))
        #expect(try await server.send(create) == accepted)
        #expect(try await server.send(.create(1)) == .conflict())
        #expect(try await server.send(.create(.null)).acceptedRecord?.fields == ["id": 2])
    }

    @Test func assignedIDsAreNeverReusedAndNeverOverflow() async throws {
        let server = try makeServer { $0.assignsStringIDs = true }
        try server.put(["pk": "41"], in: "notes", idKey: "pk")
        try server.delete(id: 41, in: "notes")
        var create = OutgoingMutation.create(.null)
        create.idKey = "pk"
        #expect(try await server.send(create).acceptedRecord?.fields == ["pk": "42"])
        try server.putNotes([.max])
        #expect(try await server.send(.create(.null)).isRejected)
    }

    @Test func spellingsOfOneIDAreOneRecord() async throws {
        let server = try makeServer { $0.checksVersions = false }
        let uuid = "E621E1F8-C36C-495A-93FC-0C247A3E6E5F"
        _ = try await server.push([.create(7), .create(.string(uuid)), .create("07"), .create("a"), .create("A")])
        _ = try await server.push([.update("7", ["n": 1]), .update(.string(uuid.lowercased()), ["n": 2])])
        #expect(
            try server.notes == [
                ["id": 7, "n": 1], ["id": "07"], ["id": "A"], ["id": "a"], ["id": .string(uuid), "n": 2],
            ])
    }

    @Test func aBadIDIsRefusedAndBlocksNothing() async throws {
        let server = try makeServer()
        let outcomes = try await server.push([.create(""), .create(1.5), .update(.null, [:]), .create(1)])
        #expect(outcomes.map(\.isRejected) == [true, true, true, false])
        #expect(errorCode { try server.put(["title": "no id"], in: "notes") } == .invalidRecord)
    }

    @Test func anActionsWritesAreKeptOnlyWhenItAccepts() async throws {
        struct Failure: Error {}
        let applied = Recorder<AppliedWrite>()
        let server = try makeServer {
            $0.onApplied = { applied.add($0) }
            $0.actions["comment"] = { arguments, transaction in
                let comment = try transaction.insert(arguments, in: "notes")
                if arguments["text"] == "crash" { throw Failure() }
                return arguments["text"] == "spam" ? .rejected("Spam.") : .accepted([comment])
            }
        }
        let batch: [OutgoingMutation] =
            ["spam", "crash", "hi"].map { .action("comment", ["text": $0]) } + [.action("other")]
        let outcomes = try await server.push(batch)
        #expect(outcomes[..<2] == [.rejected("Spam."), .failed(.tryLater("The action 'comment' threw Failure."))])
        #expect(outcomes[3].isRejected)
        #expect(try await server.push(batch) == outcomes)
        #expect(try server.notes == [["id": 1, "text": "hi"]])
        #expect(applied.all.map(\.mutation) == [batch[2]])
        #expect(applied.all.flatMap(\.changes).map(\.after) == [["id": 1, "text": "hi"]])
    }

    @Test func anAnswerThatSettlesNothingIsNotRemembered() async throws {
        let server = try makeServer {
            $0.actions["join"] = { try $1.record(in: "notes", id: 1) == nil ? .failed(.needsSignIn) : .accepted([]) }
        }
        let join = OutgoingMutation.action("join")
        #expect(try await server.send(join) == .failed(.needsSignIn))
        try server.putNotes([1])
        #expect(try await server.send(join) == .accepted([]))
    }

    @Test func theLedgerHearsOfCommittedWritesOnly() async throws {
        let applied = Recorder<AppliedWrite>()
        let server = try makeServer { options in
            options.checksVersions = false
            options.onApplied = { applied.add($0) }
        }
        let update = OutgoingMutation.update(1, ["n": 1])
        try server.putNotes([1])
        for write in [update, update, .create(1), .delete(2)] { try await server.send(write) }
        let failure = errorCode {
            try server.write {
                try $0.delete(id: 1, in: "notes")
                try server.putNotes([2])
            }
        }
        #expect(failure == .invalidState)
        #expect(try server.notes == [["id": 1, "n": 1]])
        #expect(applied.all.map(\.mutation) == [nil, update])
        let change = try #require(applied.all.last?.changes.first)
        #expect(change.before == ["id": 1])
        #expect(change.after == ["id": 1, "n": 1])
    }

    @Test func oneSeedGivesTheSameVersionsCursorsAndIdentities() async throws {
        func history(seed: UInt64) async throws -> PullPage {
            let server = try makeServer { $0.seed = seed }
            try server.reset()
            try server.putNotes(1...3)
            return try await server.page()
        }
        #expect(try await history(seed: 1) == history(seed: 1))
        #expect(try await history(seed: 1) != history(seed: 2))
    }
}
