import MailboatCore

/// Every write that a user made, and what the server did with it. It is kept apart from the engine, and believes none of
/// the engine's word about delivery.
final class Ledger: @unchecked Sendable {  // Used by the run's one task.
    struct Entry {
        let device: Int
        /// When it first took effect on the server.
        var landedAt: Duration?
        /// How many more times it may. Restoring a record, or keeping both texts, puts old values back on purpose.
        var landingsLeft = 1
        var isRepeatedOnPurpose = false
        /// The user replaced it, gave it up, or went back to a backup from before it.
        var isGivenUp = false
        /// A request with it had no definite answer.
        var wasInDoubt = false
        /// It was unsent in a backup that was restored, so its key is lost.
        var wasRestored = false
    }

    /// A delete, or a reference: a write that has no mark of its own, and is known by the record that it is about.
    struct Promise: Hashable {
        let device: Int
        let birth: Mark
        /// For going back to a backup.
        let madeAfter: Int
    }

    let stage: Stage
    var entries: [Entry] = []
    var deletes: [Promise] = []
    var references: [Promise] = []
    /// What each device's user has seen or been told of, and so may overwrite.
    var seen: [Int: Set<Mark>] = [:]
    /// Each key's request, and the device that sent it.
    var requests: [String: (device: Int, request: OutgoingMutation)] = [:]
    var folderBirths: [JSONValue: Mark] = [:]
    /// The creates that each note or folder has had on the server.
    var births: [JSONValue: Set<Mark>] = [:]
    /// Every mark that each has held there.
    var history: [JSONValue: Set<Mark>] = [:]
    var deleted = Set<Mark>()
    var referenced = Set<Mark>()
    /// Records whose create was repeated where the server's kind allows that.
    var resurrected = Set<JSONValue>()

    init(_ stage: Stage) { self.stage = stage }

    subscript(mark: Mark) -> Entry {
        get { entries[mark.number] }
        set { entries[mark.number] = newValue }
    }

    func newMark(on device: Int) -> Mark {
        entries.append(Entry(device: device))
        return Mark(number: entries.count - 1)
    }

    func promise(about birth: Mark, on device: Int) -> Promise {
        let promise = Promise(device: device, birth: birth, madeAfter: entries.count)
        // Uses up a number, so that promises and marks have one order.
        self[newMark(on: device)].isGivenUp = true
        return promise
    }

    /// The user knowingly writes over these values, or drops them.
    func giveUp(_ marks: Set<Mark>, on device: Int) {
        seen[device, default: []].formUnion(marks)
        for mark in marks where self[mark].device == device { self[mark].isGivenUp = true }
    }

    func allowAgain(_ marks: Set<Mark>) {
        for mark in marks {
            self[mark].landingsLeft += 1
            self[mark].isRepeatedOnPurpose = true
        }
    }

    /// A device goes back to a backup that was taken before the entry `count`, and held the marks `unsent`.
    func restore(_ device: Int, toBefore count: Int, unsent: Set<Mark>) {
        for index in count..<entries.count where entries[index].device == device { entries[index].isGivenUp = true }
        deletes.removeAll { $0.device == device && $0.madeAfter >= count }
        references.removeAll { $0.device == device && $0.madeAfter >= count }
        for mark in unsent { (self[mark].wasRestored, self[mark].wasInDoubt) = (true, true) }
    }

    /// Fails unless each write was delivered, given up by its user, or is among the `listed` of its device.
    func checkEveryWriteIsAccountedFor(listed: [Listed]) {
        for (number, entry) in entries.enumerated() where entry.landedAt == nil && !entry.isGivenUp {
            let mark = Mark(number: number)
            stage.check(
                listed[entry.device].marks.contains(mark), "The write \(mark) of device \(entry.device) was lost.")
        }
        for delete in deletes where self[delete.birth].landedAt != nil && !deleted.contains(delete.birth) {
            stage.check(
                listed[delete.device].deletes[delete.birth] != nil,
                "Device \(delete.device)'s delete of \(delete.birth) was lost.")
        }
        for reference in references where !referenced.contains(reference.birth) {
            stage.check(
                listed[reference.device].references[reference.birth] != nil,
                "Device \(reference.device)'s reference to \(reference.birth) was lost.")
        }
    }
}

/// What a device lists as waiting or not delivered.
struct Listed {
    var marks = Set<Mark>()
    /// How often it would delete each record, and refer to each folder, by their births.
    var deletes: [Mark: Int] = [:]
    var references: [Mark: Int] = [:]

    func includes(_ other: Listed) -> Bool {
        marks.isSuperset(of: other.marks) && other.deletes.allSatisfy { deletes[$0.key, default: 0] >= $0.value }
            && other.references.allSatisfy { references[$0.key, default: 0] >= $0.value }
    }
}

/// A waiting write or an issue, as the app is shown it.
struct ListedWrite {
    let id: WriteID
    let operation: PushOperation?
    let collection: String
    let recordID: JSONValue?
    let fields: JSONObject
    /// Nil while the write waits.
    let issue: SyncIssue.Kind?

    init(_ write: PendingWrite) {
        id = write.id
        operation = write.operation
        collection = write.collection
        recordID = write.recordID
        fields = write.fields
        issue = nil
    }

    init(_ issue: SyncIssue) {
        id = issue.id
        operation = issue.operation
        collection = issue.collection
        recordID = issue.recordID
        fields = issue.fields
        self.issue = issue.kind
    }

    /// Whether the record exists only if this write is delivered. Retrying an edit that is gone makes its record again.
    var isRootOfItsRecord: Bool { operation == .create || issue == .gone }
}
