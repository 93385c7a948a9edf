import MailboatCore

extension Command {
    static let put = Command(
        name: "put", summary: "Create a record or change some of its fields, and print it.",
        details: "A record without an id is given one. A null clears a field. JSON can be - for standard input.",
        operands: [.folder, .collection, .record]
    ) { invocation in
        let directory = try StoreDirectory(invocation)
        let text = invocation[.record]
        let options = directory.options
        let bytes = text == "-" ? try Input(text).all(maxBytes: options.maxRecordBytes) : Array(text.utf8)
        let fields = try JSONObject(parsing: bytes, maxDepth: options.maxDepth)
        let record = try directory.write { transaction in
            let writer = try directory.writer(invocation[.collection], in: transaction)
            return try writer.view(writer.put(fields).id)
        }
        if let record { try Output.print(record) }
        return .done
    }

    static let get = Command(
        name: "get", summary: "Print a record, unsent changes included.",
        details: "A provisional id still finds its record after the server has assigned another.",
        operands: [.folder, .collection, .id]
    ) { invocation in
        let directory = try StoreDirectory(invocation)
        let collection = invocation[.collection]
        let record: JSONObject? = try directory.read { transaction in
            guard try directory.has(collection, in: transaction) else { return nil }
            return try transaction.records(in: collection).view(invocation.recordID)
        }
        guard let record else { throw invocation.noSuchRecord }
        try Output.print(record)
        return .done
    }

    static let delete = Command(
        name: "delete", summary: "Delete a record.", operands: [.folder, .collection, .id]
    ) { invocation in
        let directory = try StoreDirectory(invocation)
        try directory.write { transaction in
            let collection = invocation[.collection]
            guard try directory.has(collection, in: transaction),
                try transaction.records(in: collection).delete(invocation.recordID)
            else {
                throw invocation.noSuchRecord
            }
        }
        return .done
    }
}

extension Operand {
    fileprivate static let record = Operand(name: "JSON", mayStartWithDash: true)
}
