import MailboatCore

extension Command {
    static let conflicts = Command(
        name: "conflicts", summary: "List the conflicts that wait to be resolved.",
        details: "Base is what this device saw before its change, mine is this device's, and theirs the server's.",
        operands: [.folder], flags: [.json]
    ) { invocation in
        let issues = try StoreDirectory(invocation).read { try $0.conflictIssues() }
        try Output.stream { output in
            guard !invocation.has(.json) else {
                for issue in issues { try output.line(issue.conflictJSON) }
                return
            }
            var table = Table(headings: ["COLLECTION", "ID", "FIELD", "BASE", "MINE", "THEIRS"])
            for row in issues.flatMap(\.conflictRows) { try table.add(row, to: &output) }
            try table.finish(to: &output, ifEmpty: "There are no conflicts.")
        }
        return .done
    }

    static let resolve = Command(
        name: "resolve", summary: "Settle a record's conflict, and print the record.",
        details: "'both' joins texts and lists, takes this device's other values, and keeps a record that it deleted.",
        operands: [.folder, .collection, .id, .side]
    ) { invocation in
        let sides: [String: Resolution] = ["mine": .mine, "theirs": .theirs, "both": .both]
        guard let resolution = sides[invocation[.side]] else {
            throw invocation.mistake("Choose mine, theirs or both, not '\(invocation[.side])'.")
        }
        let collection = invocation[.collection]
        let id = invocation.recordID
        let record = try StoreDirectory(invocation).write { transaction in
            guard let issue = try transaction.conflictIssue(on: id, in: collection) else {
                throw MailboatError(.notFound, "'\(collection)' has no conflict on '\(invocation[.id])'.")
            }
            try transaction.resolve(issue, by: resolution)
            return try transaction.records(in: collection).view(id)
        }
        if let record { try Output.print(record) }
        return .done
    }
}

extension Operand {
    fileprivate static let side = Operand(name: "mine|theirs|both")
}

extension SyncIssue {
    fileprivate var conflictJSON: JSONObject {
        [
            "mutation": .integer(id.rawValue), "collection": .string(collection), "id": recordID ?? .null,
            "fields": .array(conflicts.map { .string($0.field) }), "base": JSONValue(conflict?.base),
            "mine": JSONValue(conflict?.mine), "theirs": JSONValue(conflict?.theirs),
        ]
    }

    fileprivate var conflictRows: [[String]] {
        let record = [collection, recordID?.plainText ?? ""]
        let deleted = operation == .delete ? "(deleted)" : nil
        guard !conflicts.isEmpty else { return [record + ["", "", deleted ?? "", "(changed)"]] }
        return conflicts.map { field in
            let values = [field.base?.description, deleted ?? field.mine?.description, field.theirs?.description]
            return record + [field.field] + values.map { $0 ?? "" }
        }
    }
}
