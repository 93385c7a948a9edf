import MailboatCore
import Testing

/// The function that moves a write on, as a table. Unless a row says otherwise, the write is an edit of a record that
/// can be read by id, on a server that promises nothing.
@Suite struct WritePhaseTests {
    private enum Fact {
        case create, delete, action, serverID, listOnly, blind, versions, repeatable, counter, uniqueID, restored
    }

    private enum Circumstance { case afterDoubt, deduplicated, secondTry, inBatch, overlapped, sharedFailure }

    private func sending(_ circumstances: Circumstance...) -> WritePhase {
        var attempt = WritePhase.Attempt()
        attempt.followsDoubt = circumstances.contains(.afterDoubt)
        attempt.isDeduplicated = circumstances.contains(.deduplicated)
        attempt.isSecondTry = circumstances.contains(.secondTry)
        attempt.isInBatch = circumstances.contains(.inBatch) || circumstances.contains(.sharedFailure)
        attempt.wasOverlapped = circumstances.contains(.overlapped)
        attempt.sharesAFailure = circumstances.contains(.sharedFailure)
        return .sending(attempt)
    }

    private func traits(_ facts: [Fact]) -> WriteTraits {
        var traits = WriteTraits(operation: .update)
        for fact in facts {
            switch fact {
            case .create, .serverID: traits.operation = .create
            case .delete: traits.operation = .delete
            case .action: traits.operation = .action
            case .listOnly, .blind: traits.canReadByID = false
            case .versions: traits.checksVersions = true
            case .repeatable: traits.isRepeatable = true
            case .counter: traits.changesCounter = true
            case .uniqueID: traits.hasUniqueID = true
            case .restored: traits.wasRestored = true
            }
        }
        traits.hasRecordID = !facts.contains(.action) && !facts.contains(.serverID)
        traits.canReadByID = traits.canReadByID && traits.hasRecordID
        traits.canLook = !facts.contains(.blind) && traits.hasRecordID
        return traits
    }

    /// One row. An issue's reason need only contain the expected one.
    private func row(
        _ phase: WritePhase, _ answer: WriteAnswer, _ facts: Fact..., gives expected: WritePhase,
        sourceLocation: SourceLocation = #_sourceLocation
    ) {
        let next = phase.next(after: answer, traits: traits(facts))
        guard case .setAside(let kind, let reason) = next, case .setAside(kind, let words) = expected else {
            return #expect(next == expected, sourceLocation: sourceLocation)
        }
        #expect(reason.contains(words), sourceLocation: sourceLocation)
    }

    private let refusal = WriteAnswer.rejected(reason: "No.")
    private let rejected = WritePhase.setAside(.rejected, reason: "No.")
    private let lost = WritePhase.setAside(.unknown, reason: "answer was lost")

    @Test func aSuccessDeliversUnlessItsRequestMayHaveBeenRolledBack() {
        row(sending(), .success, gives: .delivered)
        row(sending(.afterDoubt, .secondTry, .inBatch, .overlapped), .success, gives: .delivered)
        row(sending(.sharedFailure), .success, gives: .mayBeRolledBack)
        row(sending(.sharedFailure), .success, .repeatable, gives: .mayBeRolledBack)
        row(sending(.sharedFailure), .success, .action, .repeatable, gives: .mayRepeat)
        row(sending(.sharedFailure), .success, .action, gives: .delivered)
    }

    @Test func aConflictLeadsToAMergeUnlessItMayBeWithOurOwnAttempt() {
        row(sending(), .conflict(hasCopy: true), gives: .ready)
        row(sending(), .conflict(hasCopy: false), gives: .needsRead(refusal: nil))
        row(sending(), .conflict(hasCopy: false), .listOnly, gives: .needsRead(refusal: nil))
        row(sending(), .conflict(hasCopy: false), .blind, gives: .queued)
        row(sending(), .conflict(hasCopy: false), .action, gives: .setAside(.clashed, reason: "conflict"))
        row(sending(.afterDoubt), .conflict(hasCopy: false), .serverID, gives: .setAside(.unknown, reason: "conflict"))
        row(sending(.afterDoubt), .conflict(hasCopy: true), gives: .inDoubt)
        row(sending(.afterDoubt), .conflict(hasCopy: true), .listOnly, gives: lost)
        row(sending(.afterDoubt, .deduplicated), .conflict(hasCopy: true), gives: .ready)
    }

    @Test func aRejectionIsFinalOnlyForAWriteThatWentAloneAndLeftNoDoubt() {
        let unknown = WritePhase.setAside(.unknown, reason: "No.")
        row(sending(), refusal, gives: rejected)
        row(sending(.inBatch), refusal, gives: rejected)
        row(sending(.overlapped), refusal, gives: .queued)
        row(sending(.sharedFailure), refusal, gives: .queued)
        row(sending(.afterDoubt), refusal, gives: unknown)
        row(sending(.afterDoubt, .overlapped), refusal, gives: unknown)
        row(sending(.afterDoubt, .sharedFailure), refusal, gives: unknown)
        row(sending(.afterDoubt), refusal, .create, gives: unknown)
    }

    @Test func aRefusedCreateIsReadInCaseItsIDMerelyExists() {
        row(sending(), refusal, .create, gives: .needsRead(refusal: "No."))
        row(sending(), refusal, .create, .listOnly, gives: rejected)
        row(sending(), refusal, .serverID, gives: rejected)
        row(.needsRead(refusal: "No."), .read(isFound: false), .create, gives: rejected)
        row(.needsRead(refusal: "No."), .read(isFound: true), .create, gives: .ready)
    }

    @Test func a404HasTheRecordLookedForAndASecondRejects() {
        let notFound = WriteAnswer.notFound(reason: "No.")
        row(sending(), notFound, gives: .missed(afterDoubt: false))
        row(sending(.afterDoubt), notFound, gives: .missed(afterDoubt: true))
        row(sending(.secondTry), notFound, gives: rejected)
        row(sending(.secondTry, .afterDoubt), notFound, gives: .setAside(.unknown, reason: "No."))
        row(.missed(afterDoubt: false), .read(isFound: true), gives: .awaitingSecondTry(afterDoubt: false))
        row(.missed(afterDoubt: false), .read(isFound: false), gives: .gone)
        row(.missed(afterDoubt: false), .read(isFound: false), .delete, gives: .gone)
        row(
            .missed(afterDoubt: true), .readBack(.unchanged(byVersion: false)),
            gives: .awaitingSecondTry(afterDoubt: true))
        row(.missed(afterDoubt: true), .readBack(.holdsWrite), gives: .delivered)
        row(.missed(afterDoubt: true), .readBack(.absent), .delete, gives: .delivered)
    }

    @Test func theWordThatARecordIsGoneEndsOnlyAnEditOrADelete() {
        row(sending(), .gone, gives: .gone)
        row(sending(), .gone, .delete, gives: .gone)
        row(sending(), .gone, .action, gives: .setAside(.rejected, reason: "nothing to apply"))
        row(sending(), .gone, .serverID, gives: .setAside(.rejected, reason: "nothing to apply"))
    }

    @Test func anAttemptWithNoDefiniteAnswerKeepsOrAddsDoubt() {
        row(sending(), .noAnswer, gives: .inDoubt)
        row(sending(), .notAttempted, gives: .queued)
        row(sending(.afterDoubt), .notAttempted, gives: .inDoubt)
        row(sending(), .unknown(reason: "Odd."), gives: .setAside(.unknown, reason: "Odd."))
        row(sending(), .unconfirmed, gives: .unconfirmed(afterDoubt: false))
        row(sending(.afterDoubt), .unconfirmed, gives: .unconfirmed(afterDoubt: true))
        row(sending(), .unconfirmed, .listOnly, gives: .setAside(.unknown, reason: "did not confirm"))
    }

    @Test func aWriteIsTooLargeOnlyWhenItWentAlone() {
        row(sending(.inBatch), .tooLarge, gives: .queued)
        row(sending(.inBatch, .afterDoubt), .tooLarge, gives: .inDoubt)
        row(sending(), .tooLarge, gives: .setAside(.rejected, reason: "larger"))
        row(sending(.afterDoubt), .tooLarge, gives: .setAside(.unknown, reason: "larger"))
    }

    @Test(arguments: [WritePhase.queued, .needsRead(refusal: nil)])
    func theReadBeforeAWriteMakesItReadyOrGone(phase: WritePhase) {
        row(phase, .read(isFound: true), gives: .ready)
        row(phase, .read(isFound: false), gives: .gone)
        row(phase, .read(isFound: false), .delete, gives: .gone)
        row(phase, .read(isFound: false), .create, gives: .ready)
    }

    @Test func aReadBackSettlesADoubtOnlyWhereItIsSure() {
        row(.inDoubt, .readBack(.hasKey), .counter, gives: .delivered)
        row(.inDoubt, .readBack(.absent), gives: .gone)
        row(.inDoubt, .readBack(.absent), .delete, gives: .delivered)
        row(.inDoubt, .readBack(.absent), .create, gives: .mayRepeat)
        row(.inDoubt, .readBack(.unchanged(byVersion: false)), gives: .mayRepeat)
        row(.inDoubt, .readBack(.unchanged(byVersion: true)), .counter, .versions, gives: .mayRepeat)
        row(.inDoubt, .readBack(.unchanged(byVersion: true)), .counter, gives: lost)
        row(.inDoubt, .readBack(.unchanged(byVersion: false)), .counter, .versions, gives: lost)
        row(.inDoubt, .readBack(.holdsWrite), gives: .delivered)
        row(.inDoubt, .readBack(.holdsWrite), .counter, gives: lost)
        row(.inDoubt, .readBack(.holdsWrite), .create, .counter, .uniqueID, gives: .delivered)
        row(.inDoubt, .readBack(.lacksWrite), gives: .ready)
        row(.inDoubt, .readBack(.lacksWrite), .versions, gives: lost)
        row(.inDoubt, .readBack(.lacksWrite), .counter, gives: lost)
        row(.inDoubt, .readBack(.lacksWrite), .delete, gives: lost)
        row(.inDoubt, .readBack(.other), gives: lost)
    }

    @Test func aWriteFromABackupIsQueuedAfreshOnlyIfItsRecordIsUntouched() {
        let restored = WritePhase.setAside(.unknown, reason: "backup")
        row(.inDoubt, .readBack(.unchanged(byVersion: true)), .restored, gives: .queued)
        row(.inDoubt, .readBack(.absent), .create, .restored, gives: .queued)
        row(.inDoubt, .readBack(.holdsWrite), .restored, gives: .delivered)
        row(.inDoubt, .readBack(.lacksWrite), .restored, gives: restored)
        row(.inDoubt, .readBack(.other), .restored, gives: restored)
    }

    @Test func aSuccessThatNamedNoRowIsARefusalOrAConflictUnlessTheRecordShowsIt() {
        let unconfirmed = WritePhase.unconfirmed(afterDoubt: false)
        let notAllowed = WritePhase.setAside(.rejected, reason: "changed nothing")
        row(unconfirmed, .readBack(.holdsWrite), gives: .delivered)
        row(unconfirmed, .readBack(.unchanged(byVersion: false)), gives: notAllowed)
        row(unconfirmed, .readBack(.absent), .create, gives: notAllowed)
        row(unconfirmed, .readBack(.absent), gives: .gone)
        row(unconfirmed, .readBack(.other), gives: .ready)
        row(unconfirmed, .readBack(.other), .counter, gives: lost)
        row(.unconfirmed(afterDoubt: true), .readBack(.other), gives: lost)
    }

    @Test func aWriteThatWasRolledBackGoesAgain() {
        row(.mayBeRolledBack, .readBack(.unchanged(byVersion: false)), .counter, gives: .mayRepeat)
        row(.mayBeRolledBack, .readBack(.absent), .create, gives: .mayRepeat)
        row(.mayBeRolledBack, .readBack(.lacksWrite), gives: .ready)
        row(.mayBeRolledBack, .readBack(.absent), gives: .gone)
        row(.mayBeRolledBack, .readBack(.absent), .delete, gives: .delivered)
        for finding in [ReadBack.hasKey, .holdsWrite, .other] {
            row(.mayBeRolledBack, .readBack(finding), gives: .delivered)
        }
    }

    private static let waiting: [WritePhase] = [
        .queued, .conflicted, .inDoubt, .missed(afterDoubt: false), .awaitingSecondTry(afterDoubt: false),
        .needsRead(refusal: nil), .ready, .unconfirmed(afterDoubt: false), .mayBeRolledBack, .mayRepeat,
    ]
    private static let ends: [WritePhase] = [.delivered, .gone, .setAside(.rejected, reason: "Earlier.")]
    private static let answersToSending: [WriteAnswer] = [
        .success, .conflict(hasCopy: true), .gone, .notFound(reason: "No."), .rejected(reason: "No."),
        .unknown(reason: "Odd."), .unconfirmed, .tooLarge, .notAttempted, .noAnswer,
    ]
    private static let looks: [WriteAnswer] = [
        .read(isFound: true), .read(isFound: false), .readBack(.absent), .readBack(.holdsWrite), .readBack(.other),
    ]

    @Test func anAnswerToASendingChangesNoOtherPhase() {
        for phase in Self.waiting + Self.ends {
            for answer in Self.answersToSending { row(phase, answer, gives: phase) }
        }
    }

    @Test func aLookChangesNeitherASendingNorAnEnd() {
        for phase in [sending()] + Self.ends {
            for answer in Self.looks { row(phase, answer, gives: phase) }
        }
    }
}
