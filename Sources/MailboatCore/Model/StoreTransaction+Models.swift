/// What needs both a transaction and the app's type.
extension StoreTransaction {
    func mintID<Record: OfflineRecord>(for type: Record.Type) throws -> Record.ID {
        let minted = try provisionalIDs.mintID(for: collection(Record.schema.name).schema) {
            Record.ID(recordID: $0) != nil
        }
        guard let id = Record.ID(recordID: minted) else {
            throw Record.schema.type.schema.mistake("has an id type that cannot hold the ids which the store makes")
        }
        return id
    }

    /// Checks the files that a value has gained, and returns it as it is to be written.
    ///
    /// - Parameter sendsAgain: Whether a file that a synced draft has uploaded is to count as staged again. The server
    ///   drops an upload that only a draft names, so this write may have to send the bytes once more.
    func admittingFiles(in new: EncodedRecord, beyond old: EncodedRecord? = nil, sendsAgain: Bool = true) throws
        -> EncodedRecord
    {
        let known = old?.files ?? []
        var admitted = new
        admitted.fields =
            try new.outline.replacingFiles(in: .object(new.fields)) { value, path in
                guard !known.contains(value) else { return value }
                guard var file = try files.file(for: value) else {
                    guard value.stringValue.flatMap(OfflineFile.key(in:)) != nil else { return value }
                    throw MailboatError(
                        .notFound, "The file in '\(path)' was staged in another account's store. Stage it in this one.")
                }
                guard sendsAgain, file.isDrafted == true, file.isPresent else { return value }
                file.isDelivered = false
                try files.save(file)
                return OfflineFile(key: file.key, contentType: file.contentType).value
            }.objectValue ?? new.fields
        return admitted
    }

    /// Queues an action, shows its effects, and returns its id.
    func perform(_ action: some OfflineAction) throws -> Int64 {
        try ActionWriter(self).perform(action.call(in: self), makeEffects: action.apply)
    }

    /// A conflict with a record that the type cannot decode is left out here, and is still among the issues.
    func conflicts<Record>(of type: RecordType<Record>) throws -> [RecordConflict<Record>] {
        try conflictIssues().compactMap { issue in
            guard issue.collection == type.schema.name, let raw = issue.conflict,
                case .success(var conflict) = Result(catching: { try type.typed(raw) })
            else { return nil }
            conflict.write = issue.id.rawValue
            return conflict
        }
    }

    func resolve<Record>(
        _ conflict: RecordConflict<Record>, of type: RecordType<Record>, as resolution: ConflictResolution<Record>
    )
        throws
    {
        try IssueRemedies(self).resolve(
            conflict.write ?? 0, shown: conflict.raw.theirs, by: type.resolution(resolution, of: conflict.raw))
    }
}

extension SyncIssue {
    /// The record as the user left it, or nil if the issue is not about a record of this type.
    public func record<Record: OfflineRecord>(_ type: Record.Type) throws -> Record? {
        collection == Record.schema.name ? try snapshot.map(Record.schema.type.record(from:)) : nil
    }

    /// The action, or nil if the issue is not about an action of this type.
    public func action<Action: OfflineAction>(_ type: Action.Type) throws -> Action? {
        operation == .action && collection == Action.name ? try Action(arguments: fields) : nil
    }

}

extension EncodedRecord {
    /// The value as it may be sent. A record inside it keeps its local-only values on the device, as it does by itself.
    func withoutEmbeddedLocalValues(exceptIn localKeys: [String] = []) throws -> EncodedRecord {
        var sendable = self
        for (key, value) in fields where value.isContainer && !localKeys.contains(key) {
            sendable.fields[key] = try Self.removingLocalValues(from: value, outline[key])
        }
        return sendable
    }

    private static func removingLocalValues(from value: JSONValue, _ outline: Outline) throws -> JSONValue {
        if let items = value.arrayValue {
            return .array(try items.indices.map { try removingLocalValues(from: items[$0], outline[$0]) })
        }
        guard let object = value.objectValue else { return value }
        let local = try (outline.type as? any OfflineRecord.Type)?.declaration().schema.fields.filter {
            $0.access == .localOnly
        }
        // The outer value's coding has spelled the keys, and may differ from the record's own.
        let plain = { (key: String) in key.lowercased().filter { $0 != "_" } }
        return .object(
            JSONObject(
                try object.compactMap { key, member in
                    if let field = local?.first(where: { plain($0.path) == plain(key) }) {
                        return field.defaultValue.map { (key, $0) }
                    }
                    return (key, try removingLocalValues(from: member, outline[key]))
                }))
    }
}
