import MailboatCore

extension Command {
    static let `import` = Command(
        name: "import", summary: "Put every record of a file, or none.",
        details: "FILE is a JSON array or JSON Lines, or - for standard input. An error names its line.",
        operands: [.folder, .collection, .file]
    ) { invocation in
        let directory = try StoreDirectory(invocation)
        let input = try Input(invocation[.file])
        let count = try directory.write { transaction in
            try transaction.prepareForBulkWrite()
            return try putAll(
                from: input, with: directory.writer(invocation[.collection], in: transaction),
                options: directory.options)
        }
        try Output.print(["imported": .integer(count)])
        return .done
    }

    private static func putAll(from input: Input, with writer: RecordWriter, options: StoreOptions) throws -> Int64 {
        var reader = JSONRecordReader(
            maxRecordBytes: options.maxRecordBytes, maxDepth: options.maxDepth, read: input.chunk)
        var count: Int64 = 0
        var progress = ProgressLine()
        defer { progress.clear() }
        do {
            while let (line, value) = try reader.next() {
                try put(value, from: line, with: writer)
                count += 1
                progress.show("Importing: \(count) records")
            }
        } catch let error as MailboatError {
            let cause = error.message.prefix(1).lowercased() + error.message.dropFirst()
            throw MailboatError(error.code, "Nothing was imported from \(input.name): \(cause)")
        }
        return count
    }

    private static func put(_ value: JSONValue, from line: Int, with writer: RecordWriter) throws {
        do {
            guard let fields = value.objectValue else {
                throw MailboatError(.invalidRecord, "A record must be a JSON object.")
            }
            try writer.put(fields)
        } catch let error as MailboatError {
            throw MailboatError(error.code, "Line \(line): \(error.message)")
        }
    }
}

extension Operand {
    fileprivate static let file = Operand(name: "FILE")
}
