/// What a transaction of the puller's did to records.
struct PullCounts: Sendable {
    var stored = 0
    var removed = 0
    var skipped = 0

    mutating func add(_ effect: RecordReceiver.Effect) {
        if effect == .stored { stored += 1 }
        if effect == .removed { removed += 1 }
    }
}
