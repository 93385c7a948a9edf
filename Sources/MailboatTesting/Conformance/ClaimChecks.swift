import MailboatCore

/// Whether the server checks versions and remembers keys, where the backend says that it does.
struct ClaimChecks {
    let probe: Probe
    /// Shows whether the server gives versions. Without one the engine counts on no check, whatever is claimed.
    let first: ScratchRecord

    var all: [PlannedCheck] {
        let serverIDs = probe.suite.ids == .server ? "The server assigns the ids." : nil
        return [
            PlannedCheck(name: "stale update", evidence: .versions, skip: lacksVersions(.update), body: staleUpdate),
            PlannedCheck(name: "stale delete", evidence: .versions, skip: lacksVersions(.delete), body: staleDelete),
            PlannedCheck(
                name: "create over a record", evidence: serverIDs == nil ? .versions : .contract,
                skip: serverIDs ?? lacksVersions(.create), body: createOverRecord),
            PlannedCheck(name: "repeated create", evidence: .keys, skip: lacksKeys(.create), body: repeatedCreate),
            PlannedCheck(name: "repeated update", evidence: .keys, skip: lacksKeys(.update), body: repeatedUpdate),
            PlannedCheck(name: "repeated delete", evidence: .keys, skip: lacksKeys(.delete), body: repeatedDelete),
        ]
    }

    private func lacksVersions(_ operation: PushOperation) -> String? {
        guard probe.traits(of: operation).checksVersions else { return "Not claimed." }
        return first.version == nil ? "The server gives no versions." : nil
    }

    private func lacksKeys(_ operation: PushOperation) -> String? {
        probe.traits(of: operation).deduplicates == .never ? "Not claimed." : nil
    }

    private func staleUpdate() async throws {
        let current = try await requireRefusal(of: probe.update)
        // A version from a read must be as good as one from an answer, or a conflict could never be settled.
        guard let read = try await probe.current(current.id), read.version != nil else { return }
        try await probe.apply(probe.update(of: read))
    }

    private func staleDelete() async throws { _ = try await requireRefusal(of: probe.deletion) }

    private func requireRefusal(of write: (ScratchRecord) -> OutgoingMutation) async throws -> ScratchRecord {
        let stale = try await probe.create()
        let current = try await probe.apply(probe.update(of: stale))
        try require(current.version != stale.version, "The record changed, and its version did not.")
        let outcome = try await probe.push(write(stale))
        try require(try await probe.isUnchanged(current), "It was applied, although it named an old version.")
        try require(outcome.mayBeConflict, "It must be a conflict, but was \(outcome.summary)")
        if case .conflict(let copy?) = outcome.answer {
            let text = try probe.text(of: probe.scratch(copy))
            try require(text == probe.text(of: current), "The conflict came with an old copy of the record.")
        }
        return current
    }

    private func createOverRecord() async throws {
        let record = try await probe.create()
        let outcome = try await probe.push(probe.creation(id: record.id))
        try require(try await probe.isUnchanged(record), "It overwrote the record.")
        try require(!outcome.isAccepted, "It was accepted, although it did nothing.")
    }

    // A write is repeated after the record has moved on, when only the key can make the server accept it harmlessly.

    private func repeatedCreate() async throws {
        let creation = try await probe.creation()
        let record = try await probe.apply(creation)
        try await probe.delete(record)
        let outcome = try await probe.push(creation)
        try require(try await probe.current(record.id) == nil, "It brought a deleted record back.")
        try requireReplay(outcome)
        guard creation.id.isNull, let records = outcome.success?.records else { return }
        let again = try records.first.map(probe.scratch)
        if let again { probe.noteCreated(again.id) }
        try require(again?.key == record.key, "It was not answered with the id that the first attempt got.")
    }

    private func repeatedUpdate() async throws {
        let update = try await probe.update(of: probe.create())
        let later = try await probe.apply(probe.update(of: probe.apply(update)))
        let outcome = try await probe.push(update)
        try require(try await probe.isUnchanged(later), "It was applied again, and undid a later update.")
        try requireReplay(outcome)
    }

    private func repeatedDelete() async throws {
        let deletion = try await probe.deletion(of: probe.create())
        try await probe.applyDeletion(deletion)
        guard probe.suite.ids != .server else {
            let outcome = try await probe.push(deletion)
            return try requireReplay(outcome.isMissing ? .accepted([]) : outcome)
        }
        let successor = try await probe.apply(probe.creation(id: deletion.id))
        let outcome = try await probe.push(deletion)
        try require(try await probe.isUnchanged(successor), "It was applied again, to a new record with that id.")
        try requireReplay(outcome)
    }

    private func requireReplay(_ outcome: PushOutcome) throws {
        try require(outcome.mayBeAcceptance, "It must get its first answer again, but was \(outcome.summary)")
    }
}
