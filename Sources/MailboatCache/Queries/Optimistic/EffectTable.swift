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
        let old = try QuerySnapshot(key, in: transaction).effects
        for note in included { try notes.forget(note) }
        let included = Set(included)
        let remaining = old.overlays.filter { !included.contains($0.note) }
        guard remaining.contains(where: \.mayHaveTwins) else { return }

        let shown = old.shown?.json
        var value = try RecordCoding.standard.decode(JSONValue.self, from: json)
        // What the server made for the included actions is new here too, and must not pass for another action's twin.
        for overlay in old.overlays where included.contains(overlay.note) && overlay.mayHaveTwins {
            value = overlay.effect.patch?.removingTwins(from: value, shown: shown) ?? value
        }
        for overlay in remaining {
            var effect = overlay.effect
            if overlay.mayHaveTwins, let patch = effect.patch {
                effect.twins = JSONPatch(from: value, to: patch.removingTwins(from: value, shown: shown))
                try notes.replace(overlay.note, with: ActionNote(subject: overlay.subject, value: effect.stored))
            }
            value = effect.applied(to: value) ?? value
        }
    }

    /// Files each effect whose key held a provisional id under its final key. Until then every read looks at it.
    func fileUnderFinalKeys() throws {
        for stored in try notes.notes(on: "") where stored.note.subject == nil {
            let key = try QueryKey(json: stored.note.value.items(under: "key")).resolved(in: transaction)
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
