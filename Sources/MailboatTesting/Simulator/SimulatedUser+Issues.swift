import MailboatCore

/// What the user does about writes that are stuck or were set aside, and the checks on what the device shows.
extension SimulatedUser {
    /// Every write that the device lists, waiting or not delivered.
    func listedWrites() throws -> [ListedWrite] {
        try device.pendingWrites().map(ListedWrite.init) + device.issues().map(ListedWrite.init)
    }

    func listed() throws -> Listed { listed(try listedWrites()) }

    private func listed(_ writes: [ListedWrite]) -> Listed {
        var listed = Listed()
        for write in writes {
            listed.marks.formUnion(Mark.all(in: write.fields))
            if let birth = write.fields["folder"].flatMap(folderBirth) { listed.references[birth, default: 0] += 1 }
            guard write.operation == .delete, let id = write.recordID else { continue }
            for birth in (deletedBirths[id] ?? []).union(folderBirth(id).map { [$0] } ?? []) {
                listed.deletes[birth, default: 0] += 1
            }
        }
        return listed
    }

    /// Does something that drops writes on purpose. `mayVanish` predicts which, from the manual and not from what the
    /// engine then does. Those are given up if they went, and every other must still be listed.
    func dropping(_ action: String, where mayVanish: (ListedWrite) -> Bool, by body: () throws -> Void) throws {
        let writes = try listedWrites()
        let before = listed(writes)
        let kept = listed(writes.filter { !mayVanish($0) })
        try body()
        let after = try listed()
        stage.check(after.includes(kept), "\(action) on device \(device.number) dropped other writes too.")
        for mark in before.marks.subtracting(after.marks) where ledger[mark].device == device.number {
            ledger[mark].isGivenUp = true
        }
        let deletes = before.deletes.filter { after.deletes[$0.key, default: 0] < $0.value }.keys
        let references = before.references.filter { after.references[$0.key, default: 0] < $0.value }.keys
        ledger.deletes.removeAll { $0.device == device.number && deletes.contains($0.birth) }
        ledger.references.removeAll { $0.device == device.number && references.contains($0.birth) }
    }

    /// Whether `write` changes a record that only `create` would have made.
    private func isOnlyPossibleAfter(_ create: ListedWrite, _ write: ListedWrite) -> Bool {
        guard let id = write.recordID else { return false }
        guard create.collection == "makeFolder" else { return create.isRootOfItsRecord && create.recordID == id }
        return folderBirth(id).map(Mark.all(in: create.fields).contains) == true
    }

    /// Deals with one issue, or now and then takes back a write that is still waiting.
    func tend(mayRetryUnknown: Bool) throws {
        if stage.chance(0.1), let write = stage.pick(try device.pendingWrites()) { return try discard(write.id) }
        guard let issue = stage.pick(try device.issues().filter { $0.kind != .removals }) else { return }
        try stage.chance(0.15) ? discard(issue.id) : remedy(issue, mayRetryUnknown: mayRetryUnknown)
    }

    /// Resolves or retries an issue. Where the outcome is not known, the user first looks on the server.
    func remedy(_ issue: SyncIssue, mayRetryUnknown: Bool) throws {
        if let conflict = issue.conflict { return try resolve(issue, conflict) }
        guard try issue.cause.map({ cause in try !device.issues().contains { $0.id == cause } }) ?? true else { return }
        let marks = try family(of: issue).flatMap { Mark.all(in: $0.fields) }
        let entries = marks.map { ledger[$0] }
        let wasInDoubt = issue.kind == .outcomeUnknown || (issue.kind == .gone && entries.contains(where: \.wasInDoubt))
        if wasInDoubt || entries.contains(where: \.wasRestored) {
            guard mayRetryUnknown, !entries.contains(where: { $0.device == device.number && $0.landedAt != nil }) else {
                return
            }
        }
        stage.log("\(device.number): retries \(issue.id), \(issue.kind): \(issue.fields)")
        if issue.kind == .overridden || issue.operation == .delete, let id = issue.recordID {
            // The user insists, whatever the record has held.
            ledger.giveUp(ledger.history[id] ?? [], on: device.number)
            for write in try device.pendingWrites() where write.recordID ?? write.fields["note"] == id {
                ledger.giveUp(Mark.all(in: write.fields), on: device.number)
            }
        }
        // The user wants the record after all.
        ledger.deletes.removeAll { $0.device == device.number && marks.contains($0.birth) }
        let waiting = Set(try device.pendingWrites().map(\.id))
        do {
            func retry() throws { try device.write { try $0.retry(issue.id) } }
            // A delete takes the record's unsent writes with it.
            issue.operation == .delete
                ? try dropping("A retry", where: { $0.recordID == issue.recordID }, by: retry) : try retry()
        } catch let error as MailboatError where error.code == .invalidState {
            // The user is told to retry the record's create instead.
            let creates = try device.issues().filter { $0.id != issue.id && $0.operation != .update }
            return stage.check(!creates.isEmpty, error.message)
        }

        for write in try device.pendingWrites() where !waiting.contains(write.id) && write.operation == .create {
            ledger.allowAgain(
                Mark.all(in: write.fields).subtracting(issue.operation == .create ? Mark.all(in: issue.fields) : []))
        }
        _ = try device.records(in: "folders")
    }

    func discard(_ id: WriteID) throws {
        stage.log("\(device.number): discards \(id)")
        let writes = try listedWrites()
        guard let unwanted = writes.first(where: { $0.id == id }) else { return }
        // Later writes send a set or a text whole, so they go on listing this one's marks. What lost a conflict is
        // numbered late, but is older than the writes that are still queued.
        let earlier =
            unwanted.issue == .overridden ? [] : writes.filter { $0.id < id }.flatMap { Mark.all(in: $0.fields) }
        for mark in Mark.all(in: unwanted.fields).subtracting(earlier).union(Mark.all(in: unwanted.fields["mark"]))
        where ledger[mark].device == device.number {
            ledger[mark].isGivenUp = true
        }
        try dropping("A discard", where: { $0.id == id || isOnlyPossibleAfter(unwanted, $0) }) {
            try device.write { try $0.discard(id) }
        }
    }

    func checkWhatIsShown() throws {
        let (name, pending) = ("Device \(device.number)", try device.pendingWrites())
        for issue in try device.issues() {
            stage.check(
                issue.kind != .gone || issue.operation != .create, "\(name) says that a create met a deleted record.")
            let marks = Mark.all(in: issue.fields)
            stage.check(
                issue.kind != .outcomeUnknown || marks.isEmpty || marks.contains { ledger[$0].wasInDoubt },
                "\(name) does not know the outcome of \(marks.sorted()), which cannot have reached the server.")
        }
        // Without a key, a restored write stays in the view until its own record has been read.
        guard !pending.contains(where: { Mark.all(in: $0.fields).contains { ledger[$0].wasRestored } }) else { return }
        for note in try device.records(in: "notes") where stage.scenario.versions || stage.scenario.keys != .never {
            stage.check(note.hasExactLikes, "\(name) shows a wrong counter: \(note)")
        }
        // Once a write is flagged, other people's new records no longer wait for it.
        guard !pending.contains(where: \.isFailing) else { return }
        let folders = try device.records(in: "folders")
        for folder in folders where folder["id"]?.integerValue ?? 0 < 0 {
            guard let birth = folder.birth, !ledger[birth].isRepeatedOnPurpose else { continue }
            stage.check(folders.count { $0.birth == birth } == 1, "\(name) shows the folder \(birth) twice.")
        }
    }

    private func resolve(_ issue: SyncIssue, _ conflict: Conflict) throws {
        let choice: Resolution = stage.pick([.mine, .theirs, .both]) ?? .mine
        stage.log("\(device.number): resolves \(issue.id) as \(choice)")
        if case .both = choice { ledger.allowAgain(Set(conflict.fields.flatMap { Mark.all(in: $0.theirs) })) }
        let before = try listed()
        try device.write { try $0.resolve(issue, by: choice) }
        if case .mine = choice { return }
        // Only the fields in conflict are given up, or the delete.
        for mark in conflict.fields.flatMap({ Mark.all(in: $0.mine) }) where ledger[mark].device == device.number {
            ledger[mark].isGivenUp = true
        }
        let own = listed([ListedWrite(issue)])
        let after = try listed()
        ledger.deletes.removeAll { $0.device == device.number && own.deletes[$0.birth] != nil }
        ledger.references.removeAll {
            $0.device == device.number && own.references[$0.birth] != nil
                && after.references[$0.birth] != before.references[$0.birth]
        }
    }

    private func family(of issue: SyncIssue) throws -> [SyncIssue] {
        try device.issues().sorted { $0.id < $1.id }.reduce(into: [issue]) { family, other in
            if family.contains(where: { $0.id == other.cause }) { family.append(other) }
        }
    }

    func folderBirth(_ id: JSONValue) -> Mark? { device.folderBirths[id] ?? ledger.folderBirths[id] }
}
