import Mailboat

extension Command {
    static let overwritten = Command(
        name: "overwritten", summary: "List the server's values that this device's writes replaced unseen.",
        details: "Gives the last 1,000 times, newest first. Theirs is the value that lost, and 'put' brings it back.",
        operands: [.folder], flags: [.json]
    ) { invocation in
        let entries = try StoreDirectory(invocation).read { try $0.overwrittenValues() }.flatMap(\.lines)
        try Output.stream { output in
            guard !invocation.has(.json) else {
                for entry in entries { try output.line(entry) }
                return
            }
            let columns = ["date", "collection", "id", "field", "mine", "theirs"]
            var table = Table(headings: columns.map { $0.uppercased() })
            for entry in entries { try table.add(columns.map { entry[$0]?.plainText ?? "" }, to: &output) }
            try table.finish(to: &output, ifEmpty: "No value was overwritten.")
        }
        return .done
    }
}

extension OverwrittenValues {
    fileprivate var lines: [JSONObject] {
        fields.map { field in
            [
                "date": JSONValue(date), "collection": .string(collection), "id": recordID,
                "field": .string(field.field),
                "base": field.base ?? .null, "mine": field.mine ?? .null, "theirs": field.theirs ?? .null,
            ]
        }
    }
}
