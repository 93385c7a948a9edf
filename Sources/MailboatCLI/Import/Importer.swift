import Mailboat

/// Puts a file's records into one collection, inside the caller's transaction.
struct Importer {
    /// Where an object that is not inside an array keeps its records.
    enum ListPlace {
        /// It is worked out for each object, by ``ReplyShape``.
        case unknown
        /// The object is itself a record.
        case nowhere
        case at(String)
    }

    struct Outcome {
        var imported = 0
        var minted = 0
        var patched = 0
        /// The lists that records were taken from.
        var listPaths = Set<String>()
        /// Whether the last reply in the file links to another page.
        var hasMorePages = false
    }

    private let writer: RecordWriter
    private let collection: String
    private let listPlace: ListPlace
    private var outcome = Outcome()
    private var progress = ProgressLine()

    init(writer: RecordWriter, collection: String, listPlace: ListPlace) {
        self.writer = writer
        self.collection = collection
        self.listPlace = listPlace
    }

    mutating func putAll(from input: Input, options: StoreOptions) throws -> Outcome {
        let firstChunk = Locked<[UInt8]?>(nil)
        var reader = JSONRecordReader(maxRecordBytes: options.maxRecordBytes, maxDepth: options.maxDepth) {
            let chunk = try input.chunk()
            firstChunk.withValue { $0 = $0 ?? chunk }
            return chunk
        }
        defer { progress.clear() }
        do {
            while let (line, value) = try reader.next() {
                do {
                    try reader.isInArray ? putElement(value) : putRecordOrReply(value)
                } catch let error as MailboatError {
                    throw MailboatError(error.code, "Line \(line): \(error.message)")
                }
            }
        } catch let error as MailboatError {
            let cause =
                Self.looksLikeTable(firstChunk.current ?? [])
                ? "it looks like CSV, which is not JSON. Give a JSON array of objects, or JSON Lines with one object a line."
                : error.message.prefix(1).lowercased() + error.message.dropFirst()
            throw MailboatError(error.code, "Nothing was imported from \(input.name): \(cause)")
        }
        return outcome
    }

    private mutating func putElement(_ value: JSONValue) throws {
        guard case .at(let path) = listPlace else { return try put(value) }
        try putList(at: path, in: value)
    }

    private mutating func putRecordOrReply(_ value: JSONValue) throws {
        guard case .unknown = listPlace, let object = value.objectValue else { return try putElement(value) }
        switch ReplyShape(of: object, collection: collection, idKey: writer.idKey) {
        case .record:
            try put(value)
        case .reply(let path):
            try putList(at: path, in: value)
        case .unclear(let path):
            throw MailboatError(
                .invalidRecord,
                "This may be one record, or an API's reply with records in '\(path)'. Add '--list \(path)' to import "
                    + "those, or '--as-is' to import it as one.")
        }
    }

    private mutating func putList(at path: String, in reply: JSONValue) throws {
        guard let items = reply[path: path]?.arrayValue else {
            throw MailboatError(.invalidRecord, "There is no list under '\(path)'.")
        }
        outcome.listPaths.insert(path)
        outcome.hasMorePages = reply["next"]?.stringValue != nil
        for (number, item) in zip(1..., items) {
            do {
                try put(item)
            } catch let error as MailboatError {
                throw MailboatError(error.code, "Item \(number) of '\(path)': \(error.message)")
            }
        }
    }

    private mutating func put(_ value: JSONValue) throws {
        guard let fields = value.objectValue else {
            throw MailboatError(.invalidRecord, "A record must be a JSON object.")
        }
        switch try writer.put(fields).outcome {
        case .minted: outcome.minted += 1
        case .patched: outcome.patched += 1
        case .created: break
        }
        outcome.imported += 1
        let count = outcome.imported
        progress.show("Importing: \(count) records")
    }

    /// Whether a file starts with a heading of columns: a word, and a separator on the same line.
    private static func looksLikeTable(_ start: [UInt8]) -> Bool {
        let text = String(decoding: start.prefix(1024), as: UTF8.self)
        return text.prefixMatch(of: #/\u{FEFF}?\s*[,;]?"?\w[^\r\n{\[\0]*[,;\t]/#.matchingSemantics(.unicodeScalar))
            != nil
    }
}
