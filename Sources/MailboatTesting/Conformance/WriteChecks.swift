import MailboatCore

/// What every backend must do with writes and reads, whatever it claims.
struct WriteChecks {
    let probe: Probe

    var all: [PlannedCheck] {
        let hasBatches = probe.backend.maxBatchCount > 1
        return [
            PlannedCheck(name: "create", body: create),
            PlannedCheck(name: "update", body: update),
            PlannedCheck(
                name: "other fields", skip: probe.suite.otherFields.isEmpty ? "No other field was given." : nil,
                body: otherFields),
            PlannedCheck(name: "delete", body: delete),
            PlannedCheck(name: "update of a deleted record", body: updateOfDeletedRecord),
            PlannedCheck(name: "read", skip: probe.canRead ? nil : "Not claimed.", body: read),
            PlannedCheck(name: "batch", skip: hasBatches ? nil : "Not claimed.", body: batch),
        ]
    }

    private func create() async throws {
        try await probe.apply(probe.creation(text: probe.newText() + " \"'\\/%+&<> e\u{301}é字🛶"))
    }

    private func update() async throws {
        let once = try await probe.apply(probe.update(of: probe.create()))
        try await probe.apply(probe.update(of: once))
    }

    private func otherFields() async throws {
        let before = try await probe.create()
        let after = try await probe.apply(probe.update(of: before))
        for key in probe.suite.otherFields.keys {
            try require(after.fields[key] == before.fields[key], "An update changed '\(key)', which it did not name.")
        }
    }

    private func delete() async throws {
        let record = try await probe.create()
        try await probe.delete(record)
        let again = try await probe.push(probe.deletion(of: record))
        try require(
            again.isMissing || again.mayBeAcceptance || again.mayBeConflict, "A second delete was \(again.summary)")
    }

    private func updateOfDeletedRecord() async throws {
        let record = try await probe.create()
        try await probe.delete(record)
        let outcome = try await probe.push(probe.update(of: record))
        guard try await probe.current(record.id) != nil else {
            return try require(!outcome.isAccepted, "It was accepted, although it did nothing.")
        }
        let traits = probe.traits(of: .update)
        guard traits.deduplicates == .never, !traits.checksVersions || record.version == nil else {
            throw ProbeFailure("It brought the record back.")
        }
        throw ProbeSkip("It brings the record back, which a backend that claims nothing may do.")
    }

    private func read() async throws {
        let records = try await [probe.create(), probe.create(), probe.create()]
        try await probe.delete(records[1])
        var found: [ScratchRecord] = []
        let limit = max(probe.backend.maxBatchCount, 1)
        for start in stride(from: 0, to: records.count, by: limit) {
            found += try await probe.read(records.dropFirst(start).prefix(limit).map(\.id))
        }
        try require(
            Set(found.map(\.key)) == [records[0].key, records[2].key],
            "A read of two records and a deleted one did not give just those two.")
    }

    /// A write that cannot succeed must neither take the others down nor swap its outcome with theirs.
    private func batch() async throws {
        let deleted = try await probe.create()
        let live = try await probe.create()
        try await probe.delete(deleted)
        var batch = [probe.update(of: deleted), probe.update(of: live)]
        if probe.backend.maxBatchCount > 2 { batch.append(try await probe.update(of: probe.create())) }
        let outcomes = try await probe.call { [backend = probe.backend, batch] in try await backend.push(batch) }
        try require(outcomes.count == batch.count, "\(batch.count) writes got \(outcomes.count) outcomes.")
        for (mutation, first) in zip(batch, outcomes) {
            let outcome = first == .notAttempted ? try await probe.push(mutation) : first
            if case .failed(let error) = outcome.answer { throw error }
            let isApplied = try await probe.current(mutation.id).map { probe.holds($0, mutation) } ?? false
            try require(
                isApplied ? outcome.mayBeAcceptance : !outcome.isAccepted && mutation.id == deleted.id,
                "A write that was \(isApplied ? "" : "not ")applied was \(outcome.summary)")
            guard let records = outcome.success?.records, let returned = records.first else { continue }
            try require(try probe.holds(probe.scratch(returned), mutation), "The outcomes are out of order.")
        }
    }
}
