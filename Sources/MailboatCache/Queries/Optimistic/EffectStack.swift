import MailboatCore
import MailboatSQLite

/// The effects of actions on one query, oldest first, and the value that they make of its entry.
///
/// Laying every effect over the entry for each new action and each observer would take time that grows with the square of
/// the queue. So recent stacks are kept in ``EffectMemory``, and one that the file still bears out gets only the effects
/// that were added since.
struct EffectStack: Sendable {
    /// A class, so that copying a long stack is cheap.
    final class Overlay: Sendable {
        let note: Int64
        let subject: String?
        let isDelivered: Bool
        /// The server may have made the effect's items, under ids that are not known here.
        let mayHaveTwins: Bool
        let effect: QueryEffect

        /// Nil if the note is about another key.
        fileprivate init?(_ row: Row, on key: QueryKey, in transaction: StoreTransaction) throws {
            guard let stored = Shown(entry: row.bytes(3))?.json else { throw QueryEffect.unreadable }
            subject = row.optionalString(2)
            if subject == nil, try QueryKey(json: stored.items(under: "key")).resolved(in: transaction) != key {
                return nil
            }
            var effect = try QueryEffect(stored: stored, resolvedIn: transaction)
            note = row.int64(0)
            isDelivered = row.bool(1)
            let hasMadeUpIDs =
                try isDelivered
                && effect.patch?.insertedIdentities == QueryEffect(stored: stored).patch?.insertedIdentities
            mayHaveTwins = row.bool(4) || hasMadeUpIDs
            if !mayHaveTwins { effect.twins = nil }
            self.effect = effect
        }
    }

    /// A value in both forms, since the next effect needs the one and the app's type the other.
    struct Shown: Sendable {
        let json: JSONValue
        let bytes: [UInt8]

        init(_ json: JSONValue) {
            self.json = json
            bytes = json.bytes
        }

        init(parsing bytes: [UInt8]) throws {
            json = try JSONValue(parsing: bytes, maxDepth: QueryEffect.maxStoredDepth)
            self.bytes = bytes
        }

        /// Nil if the bytes are not JSON, which for an entry is a miss.
        init?(entry bytes: [UInt8]) {
            do { try self.init(parsing: bytes) } catch { return nil }
        }
    }

    /// Changes whenever a note up to some id, or an id that it may hold, does.
    private struct Stamp: Equatable, Sendable {
        var assignedIDs = 0
        var noteCount = 0
        var noteSum: Int64 = 0
        /// Only a note whose action was sent is ever rewritten, and only the newest may have been rolled back.
        var changeable: [UInt8] = []
    }

    private(set) var overlays: [Overlay] = []
    /// Nil without effects, or if they have nothing to start from.
    private(set) var shown: Shown?
    private(set) var hasPendingEffects = false
    private(set) var hasDeliveredEffects = false
    private var entry: [UInt8]?
    private var lastNote: Int64 = 0
    private var stamp = Stamp()

    init() {}

    init(on key: QueryKey, over entry: [UInt8]?, in transaction: StoreTransaction) throws {
        let newest = try transaction.db.first(
            """
            SELECT max(id) FROM (SELECT max(id) AS id FROM action_notes WHERE subject = ?
                UNION ALL SELECT max(id) FROM action_notes WHERE subject IS NULL)
            """, [.text(key.text)]
        ) { $0.optionalInt64(0) }
        guard let newest else { return }
        let memory = try EffectMemory.shared(by: transaction)
        let known = try memory.stacks(on: key).first { stack in
            try stack.lastNote <= newest && stack.entry == entry
                && stack.stamp == Self.stamp(upTo: stack.lastNote, on: key, in: transaction)
        }
        if let known { self = known }
        guard lastNote < newest else { return }

        self.entry = entry
        try addNotes(on: key, in: transaction, memory: memory)
        lastNote = newest
        stamp = try Self.stamp(upTo: newest, on: key, in: transaction)
        memory.keep(self, on: key)
    }

    private mutating func addNotes(on key: QueryKey, in transaction: StoreTransaction, memory: EffectMemory) throws {
        let added = try transaction.db.all(
            """
            SELECT id, mutation IS NULL, subject, value, (SELECT frozen IS NOT NULL FROM mutations WHERE id = mutation)
            FROM (SELECT * FROM action_notes WHERE subject = ?1 AND id > ?2
                UNION ALL SELECT * FROM action_notes WHERE subject IS NULL AND id > ?2)
            ORDER BY id
            """, [.text(key.text), .integer(lastNote)]
        ) { try Overlay($0, on: key, in: transaction) }.compactMap(\.self)
        guard !added.isEmpty else { return }
        let start = shown ?? entry.flatMap(Shown.init(entry:))
        if added.count == 1, let start, let result = memory.result(of: added[0].effect, over: start.bytes) {
            shown = result
        } else {
            shown = added.reduce(start?.json) { $1.effect.applied(to: $0) }.map(Shown.init)
        }
        overlays += added
        hasPendingEffects = hasPendingEffects || added.contains { !$0.isDelivered && $0.effect.patch != nil }
        hasDeliveredEffects = hasDeliveredEffects || added.contains(where: \.isDelivered)
    }

    /// It reads only indexes, apart from the few notes that can change.
    private static func stamp(upTo note: Int64, on key: QueryKey, in transaction: StoreTransaction) throws -> Stamp {
        let arguments: [SQLValue] = [.text(key.text), .integer(note)]
        var stamp = Stamp(assignedIDs: try transaction.assignedIDCount())
        try transaction.db.scan(
            """
            SELECT count(*), sum(id) FROM action_notes WHERE subject = ?1 AND id <= ?2
            UNION ALL SELECT count(*), sum(id) FROM action_notes WHERE subject IS NULL AND id <= ?2
            """, arguments
        ) { row in
            stamp.noteCount += row.int(0)
            stamp.noteSum += row.int64(1)
            return true
        }
        try transaction.db.scan(
            """
            SELECT state || id || value FROM (
                SELECT 'n' AS state, * FROM action_notes WHERE id = ?2
                UNION ALL SELECT 'd', * FROM action_notes WHERE mutation IS NULL
                UNION ALL SELECT 's', * FROM action_notes
                    WHERE mutation IN (SELECT id FROM mutations WHERE frozen IS NOT NULL))
            WHERE +id <= ?2 AND (+subject = ?1 OR +subject IS NULL)
            """, arguments
        ) { row in
            stamp.changeable += row.buffer(0)
            return true
        }
        return stamp
    }
}

/// The stacks of effects that were last worked out for one store.
///
/// An action has only its transaction, and so finds this by the store's file. The store's cache keeps it alive.
final class EffectMemory: Sendable {
    private struct Reference {
        weak var memory: EffectMemory?
    }

    private struct Edit {
        let start: [UInt8]
        let patch: JSONValue
        let result: EffectStack.Shown
    }

    private static let maxStacks = 24
    /// A reader may be a commit or two behind the writer.
    private static let maxStacksPerKey = 3
    private static let byFile = Locked<[String: Reference]>([:])

    /// The newest first.
    private let recent = Locked<[(key: QueryKey, stack: EffectStack)]>([])

    /// The latest action has just encoded what its effect makes, which spares the next read that work.
    private let lastEdit = Locked<Edit?>(nil)

    static func shared(by transaction: StoreTransaction) throws -> EffectMemory {
        let file = try transaction.db.first("SELECT file FROM pragma_database_list") { $0.string(0) } ?? ""
        return byFile.withValue { byFile in
            if let memory = byFile[file]?.memory { return memory }
            let memory = EffectMemory()
            byFile = byFile.filter { $0.value.memory != nil }
            byFile[file] = Reference(memory: memory)
            return memory
        }
    }

    func stacks(on key: QueryKey) -> [EffectStack] { recent.current.filter { $0.key == key }.map(\.stack) }

    func keep(_ stack: EffectStack, on key: QueryKey) {
        recent.withValue { recent in
            recent.insert((key, stack), at: 0)
            let own = recent.indices.filter { recent[$0].key == key }
            if let oldest = own.dropFirst(Self.maxStacksPerKey).first { recent.remove(at: oldest) }
            if recent.count > Self.maxStacks { recent.removeLast() }
        }
    }

    func note(_ result: EffectStack.Shown, asResultOf patch: JSONPatch, over start: [UInt8]) {
        lastEdit.withValue { $0 = Edit(start: start, patch: patch.stored, result: result) }
    }

    func result(of effect: QueryEffect, over start: [UInt8]) -> EffectStack.Shown? {
        guard let edit = lastEdit.current, effect.twins == nil, edit.patch == effect.patch?.stored, edit.start == start
        else { return nil }
        return edit.result
    }

    func removeAll() {
        recent.withValue { $0 = [] }
        lastEdit.withValue { $0 = nil }
    }
}
