import Foundation

/// A value that a write changed, with no object inside it. A list is one leaf.
///
/// Evidence about a write is weighed leaf by leaf, since a server may well change a leaf's neighbours: an edit of
/// `title.raw` also changes `title.rendered`.
struct ChangedLeaf {
    let path: [String]
    let old: JSONValue?
    let new: JSONValue?
    private let merger: Merger

    /// The leaves in which the fields of `after` differ from those of `before`.
    static func all(from before: JSONObject, to after: JSONObject, merger: Merger) -> [ChangedLeaf] {
        after.flatMap { leaves(at: [$0.key], old: before[$0.key], new: $0.value, merger: merger) }
    }

    /// The top-level key that holds it.
    var key: String { path[0] }

    func isNew(in record: JSONObject) -> Bool {
        let value = record.value(at: path)
        return isSame(new, value) || new.isTidiedForm(of: value)
    }

    func isOld(in record: JSONObject) -> Bool { isSame(old, record.value(at: path)) && !isNew(in: record) }

    private func isSame(_ one: JSONValue?, _ other: JSONValue?) -> Bool {
        merger.isUnchanged(path.joined(separator: "."), from: one, to: other)
    }

    /// Whether an enum has taken another case. Its cases must not be weighed apart, or a mix of two could be put together.
    private static func changesCase(from old: JSONObject, to new: JSONObject) -> Bool {
        new.count == 1 && new[0].value.objectValue != nil && old.count <= 1 && old.keys != new.keys
    }

    private static func leaves(at path: [String], old: JSONValue?, new: JSONValue?, merger: Merger) -> [ChangedLeaf] {
        guard let oldFields = (old.nonNull ?? [:]).objectValue, let newFields = new?.objectValue,
            !changesCase(from: oldFields, to: newFields)
        else {
            let leaf = ChangedLeaf(path: path, old: old, new: new, merger: merger)
            return leaf.isSame(old, new) ? [] : [leaf]
        }
        return oldFields.merging(newFields).keys.flatMap {
            leaves(at: path + [$0], old: oldFields[$0], new: newFields[$0], merger: merger)
        }
    }

}

/// What a fresh read shows of a write that may or may not have been applied.
package enum ReadBack: Equatable, Sendable {
    case absent
    /// The server says that this very write made the record's version.
    case hasKey
    /// The whole record is as it was, going by its version or else by its fields.
    case unchanged(byVersion: Bool)
    /// Every leaf that the write changed has its new value.
    case holdsWrite
    /// The record has changed, but in none of those leaves.
    case lacksWrite
    case other

    init(of change: Change, sent: FrozenRequest, current: JSONObject, version: String?, merger: Merger) {
        let hasVersions = sent.version != nil && version != nil
        if hasVersions ? sent.version == version : sent.server?.isEquivalent(to: current) == true {
            self = .unchanged(byVersion: hasVersions)
            return
        }
        let schema = merger.declaration.schema
        let checkable = sent.changes.removing(
            schema.keys(withAccess: .serverOnly) + schema.keys(withAccess: .writeOnly))
        let before = change.kind == .create ? [:] : sent.server ?? change.seen
        let leaves = ChangedLeaf.all(from: before, to: checkable, merger: merger)
        if change.kind == .delete || (checkable.isEmpty && !sent.changes.isEmpty) {
            self = .lacksWrite
        } else if leaves.allSatisfy({ $0.isNew(in: current) }) {
            self = .holdsWrite
        } else {
            self = change.kind == .patch && leaves.allSatisfy { $0.isOld(in: current) } ? .lacksWrite : .other
        }
    }
}
