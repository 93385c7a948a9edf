import MailboatSQLite

/// The notes of queued actions, and of delivered ones until the cache is done with them. A note whose action leaves
/// the outbox undelivered goes with it, and comes back if the action is retried.
package struct ActionNotes {
    package struct Stored: Sendable {
        package let id: Int64
        package let isDelivered: Bool
        /// The action may have reached the server, and has no answer yet.
        package let isInDoubt: Bool
        package let note: ActionNote
    }

    let transaction: StoreTransaction

    package init(_ transaction: StoreTransaction) { self.transaction = transaction }

    /// A subject's notes and those with no subject, oldest first.
    package func notes(on subject: String) throws -> [Stored] {
        try transaction.db.all(
            """
            SELECT id, mutation, subject, value, (SELECT frozen IS NOT NULL FROM mutations WHERE id = mutation)
            FROM action_notes WHERE subject = ? OR subject IS NULL ORDER BY id
            """, [.text(subject)]
        ) { row in
            let note = ActionNote(subject: row.optionalString(2), value: try StoredJSON.decode(row, 3))
            return Stored(id: row.int64(0), isDelivered: row.isNull(1), isInDoubt: row.bool(4), note: note)
        }
    }

    package func replace(_ id: Int64, with note: ActionNote) throws {
        try transaction.db.run(
            "UPDATE action_notes SET subject = ?, value = ? WHERE id = ?",
            [SQLValue(note.subject), .utf8(note.value.bytes), .integer(id)])
    }

    package func forget(_ id: Int64) throws {
        try transaction.db.run("DELETE FROM action_notes WHERE id = ? AND mutation IS NULL", [.integer(id)])
    }

    func add(_ write: QueuedWrite) throws {
        for note in write.body.action?.notes ?? [] {
            try transaction.db.run(
                "INSERT INTO action_notes (mutation, subject, value) VALUES (?, ?, ?)",
                [.integer(write.id), SQLValue(note.subject), .utf8(note.value.bytes)])
            transaction.noteCacheChange()
        }
    }

    func markDelivered(_ write: QueuedWrite) throws {
        guard write.body.action?.notes != nil else { return }
        try transaction.db.run(
            "UPDATE action_notes SET mutation = NULL, delivered = ? WHERE mutation = ?",
            [.real(transaction.options.clock.now.timeIntervalSince1970), .integer(write.id)])
    }

    func remove(_ write: QueuedWrite) throws {
        if write.body.action?.notes != nil { try removeAll(of: write.id) }
    }

    func removeAll(of write: Int64) throws {
        try transaction.db.run("DELETE FROM action_notes WHERE mutation = ?", [.integer(write)])
        transaction.noteCacheChange()
    }
}
