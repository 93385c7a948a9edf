import MailboatCore

/// Makes random edits on one device, and tells the ledger what each was meant to do.
final class SimulatedUser {
    let device: SimulatedDevice
    let ledger: Ledger
    /// The creates of the records that this user has deleted.
    private(set) var deletedBirths: [JSONValue: Set<Mark>] = [:]
    /// A note as an editor that is still open loaded it.
    private var openNote: JSONObject?
    private var deletedNotes: [JSONValue] = []
    private var pins: [JSONValue: Mark] = [:]

    var stage: Stage { ledger.stage }

    init(of device: SimulatedDevice, ledger: Ledger) {
        self.device = device
        self.ledger = ledger
    }

    /// Editors close when the device goes back to a backup.
    func forget() { (openNote, deletedNotes) = (nil, []) }

    func edit() throws {
        let (notes, folders) = (try device.records(in: "notes"), try device.records(in: "folders"))
        // Old records get most edits, so that devices meet.
        let note = stage.pick(stage.chance(0.7) ? Array(notes.sorted(by: Self.isOlder).prefix(2)) : notes)
        let folder = stage.pick(stage.chance(0.6) ? folders.suffix(2) : folders)
        switch (stage.number(in: 0..<24), note, folder) {
        case (0..<9, let note?, _): try change(note, seen: note, folder: folder)
        case (9..<12, let note?, _):
            let seen = openNote ?? note
            openNote = stage.chance(0.5) ? seen : note
            if let current = notes.first(where: { $0["id"] == seen["id"] }) {
                try change(current, seen: seen, folder: nil)
            }
        case (12..<14, let note?, _): try delete(note, in: "notes")
        case (14..<16, let note?, _): try perform(on: note)
        case (16, _, let folder?):
            stage.chance(0.5) ? try delete(folder, in: "folders") : try set("title", of: folder, in: "folders")
        case (17..<20, _, _): try createFolders(in: stage.chance(0.5) ? folder : nil)
        default: try createNote(in: stage.chance(0.5) ? folder : nil, beside: notes)
        }
    }

    private static func isOlder(_ a: JSONObject, _ b: JSONObject) -> Bool {
        a.birth?.number ?? 0 < b.birth?.number ?? 0
    }

    private func newMark() -> JSONValue { ledger.newMark(on: device.number).json }

    private func refer(to folder: JSONObject?) -> JSONValue {
        guard let birth = folder?.birth else { return .null }
        ledger.references.append(ledger.promise(about: birth, on: device.number))
        return folder?["id"] ?? .null
    }

    /// The user writes over these fields, or deletes them.
    private func replace(_ fields: JSONObject) {
        ledger.giveUp(Mark.all(in: fields), on: device.number)
        let birth = fields["folder"].flatMap(folderBirth)
        ledger.references.removeAll { $0.device == device.number && $0.birth == birth }
    }

    private func createNote(in folder: JSONObject?, beside notes: [JSONObject]) throws {
        let reused = stage.scenario.naturalIDs ? .string("n\(stage.number(in: 0..<6))") : deletedNotes.popLast()
        guard !notes.contains(where: { $0["id"] == reused }) else { return }
        let note: JSONObject = [
            "id": reused ?? .null, "birth": newMark(), "title": newMark(), "likes": 0, "likers": [],
            "body": "a b c d e", "team": device.isFiltered || stage.chance(0.6) ? "red" : "blue",
            "folder": refer(to: folder),
        ]
        let id = try device.write { try $0.records(in: "notes").put(note) }
        stage.log("\(device.number): creates \(id.summary) \(note)")
    }

    private func createFolders(in parent: JSONObject?) throws {
        var folder: JSONObject = ["birth": newMark(), "folder": refer(to: parent)]
        try device.write { transaction in
            let writer = try transaction.records(in: "folders")
            folder["id"] = try transaction.mintID(in: "folders")
            if parent == nil, stage.chance(0.4) {
                var other: JSONObject = ["birth": newMark(), "folder": refer(to: folder)]
                other["id"] = try writer.put(other)
                folder["folder"] = refer(to: other)
                stage.log("\(device.number): creates \(other), and")
            } else if stage.chance(0.4) {
                let arguments: JSONObject = ["mark": folder["birth"] ?? .null, "folder": folder["folder"] ?? .null]
                let call = ActionCall(
                    name: "makeFolder", arguments: arguments, options: .init(references: ["folder": "folders"]))
                _ = try transaction.perform(call) { try $0.insert(folder, in: "folders") }
                return
            }
            try writer.put(folder)
        }
        stage.log("\(device.number): creates \(folder)")
        let writes = try device.pendingWrites()
        stage.check(
            !writes.prefix { $0.fields.birth != folder.birth }.contains { $0.fields["folder"] == folder["id"] }
                || writes.last?.operation == .action,
            "A reference is queued ahead of the create that it needs.")
        _ = try device.records(in: "folders")
    }

    private func change(_ note: JSONObject, seen: JSONObject, folder: JSONObject?) throws {
        switch stage.number(in: 0..<10) {
        case 0..<3: try patch(note, in: "notes", seen: seen, Scenario.liking(seen, by: newMark()))
        case 3..<5:
            var words = (seen["body"]?.stringValue ?? "").split(separator: " ").map(String.init)
            let place = stage.number(in: 0..<words.count + 1)
            if place < words.count, stage.chance(0.3) { replace(["body": .string(words.remove(at: place))]) }
            words.insert(ledger.newMark(on: device.number).description, at: place)
            try patch(note, in: "notes", seen: seen, ["body": .string(words.joined(separator: " "))])
        case 5 where folder != nil:
            replace(seen.filtered { key, _ in key == "folder" })
            if seen["folder"] != folder?["id"] {
                try patch(note, in: "notes", seen: seen, ["folder": refer(to: folder)])
            }
        case 6: try patch(note, in: "notes", seen: seen, ["team": seen["team"] == "red" ? "blue" : "red"])
        default: try set(stage.chance(0.6) ? "title" : "colour", of: seen, in: "notes")
        }
    }

    private func set(_ field: String, of record: JSONObject, in collection: String) throws {
        replace([field: record[field] ?? .null])
        var fields: JSONObject = [field: newMark()]
        if stage.scenario.policy == .latestWins {
            fields["edited"] = .integer(Int64(device.clock.now.timeIntervalSince1970))
        }
        try patch(record, in: collection, seen: record, fields)
    }

    private func patch(_ record: JSONObject, in collection: String, seen: JSONObject, _ fields: JSONObject) throws {
        let (id, seen) = (record["id"] ?? .null, seen.filtered { key, _ in fields[key] != nil })
        stage.log("\(device.number): changes \(id.summary) from \(seen) to \(fields)")
        try device.write { try $0.records(in: collection).patch(id, seen: seen, fields: fields) }
    }

    private func delete(_ record: JSONObject, in collection: String) throws {
        guard let id = record["id"], let birth = record.birth else { return }
        stage.log("\(device.number): deletes \(id.summary) \(record)")
        // Values that another editor's had hidden go with the record too.
        for write in try device.pendingWrites() where write.recordID == id { replace(write.fields) }
        for issue in try device.issues() where issue.kind == .conflict && issue.recordID == id { replace(issue.fields) }
        _ = try device.write { try $0.records(in: collection).delete(id) }
        let isShown = try device.records(in: collection).contains { $0["id"] == id }
        stage.check(!isShown, "Device \(device.number) still shows the record that it has just deleted.")
        replace(record)
        deletedBirths[id, default: []].insert(birth)
        ledger.deletes.append(ledger.promise(about: birth, on: device.number))
        if collection == "notes" { deletedNotes.append(id) }
    }

    private func perform(on note: JSONObject) throws {
        let (id, mark) = (note["id"] ?? .null, ledger.newMark(on: device.number))
        let isPin = stage.chance(0.4)
        let options = ActionOptions(
            replacing: isPin ? "pin \(id)" : nil, safeToRepeat: isPin, references: ["note": "notes"])
        if isPin, let replaced = pins.updateValue(mark, forKey: id) { ledger[replaced].isGivenUp = true }
        if isPin { replace(["pin": note["pin"] ?? .null]) }
        let call = ActionCall(
            name: isPin ? "pin" : "like", arguments: ["note": id, "mark": mark.json], options: options)
        stage.log("\(device.number): performs \(call.name) on \(id.summary) as \(mark)")
        let fields = isPin ? ["pin": mark.json] : Scenario.liking(note, by: mark.json)
        try dropping(
            "An action", where: { isPin && $0.collection == "pin" && $0.fields["note"] == id && $0.issue == nil }
        ) {
            _ = try device.write { try $0.perform(call) { try $0.update(id, in: "notes", fields: fields) } }
        }
    }
}
