import MailboatCore
import MailboatSQLite

/// Keeps actions' stored effects in step with the entries under them.
struct EffectTable {
    private let transaction: StoreTransaction
    private var notes: ActionNotes { ActionNotes(transaction) }

    init(_ transaction: StoreTransaction) { self.transaction = transaction }

    /// Readies a key's effects for `json`, which is about to replace its entry, and has the `included` ones in it.
    ///
    /// If an action may have reached the server, `json` may hold its item under an id that is not known here yet. That
    /// twin is hidden until the action settles, or the item would show twice.
    func rebase(_ key: QueryKey, on json: [UInt8], including included: [Int64]) throws {
        let old = try QuerySnapshot(key, in: transaction)
        for note in included { try notes.forget(note) }
        let overlays = old.overlays.filter { !included.contains($0.note) }
        guard overlays.contains(where: \.mayHaveTwins) else { return }
        let shown = old.overlays.reduce(old.stored(JSONValue.self)) { $1.effect.applied(to: $0) }
        var value = try RecordCoding.standard.decode(JSONValue.self, from: json)
        for overlay in overlays {
            var effect = overlay.effect
            if overlay.mayHaveTwins, let patch = effect.patch {
                effect.twins = JSONPatch(from: value, to: patch.removingTwins(from: value, shown: shown))
                let note = ActionNote(subject: overlay.subject, value: try RecordCoding.standard.json(from: effect))
                try notes.replace(overlay.note, with: note)
            }
            value = effect.applied(to: value) ?? value
        }
    }

    /// Files each effect whose key held a provisional id under its final key. Until then every read looks at it.
    func fileUnderFinalKeys() throws {
        for stored in try notes.notes(on: "") where stored.note.subject == nil {
            let key = try QueryKey(json: QueryEffect(stored.note).key).resolved(in: transaction)
            guard try !key.isProvisional(in: transaction) else { continue }
            try notes.replace(stored.id, with: ActionNote(subject: key.text, value: stored.note.value))
        }
    }

    /// Forgets some of the delivered effects that have no entry under them.
    func forgetDelivered(where condition: String, _ arguments: [SQLValue]) throws {
        try transaction.db.run(
            """
            DELETE FROM action_notes WHERE mutation IS NULL AND \(condition)
            AND NOT EXISTS (SELECT 1 FROM cache_queries WHERE key = subject)
            """, arguments)
    }
}
