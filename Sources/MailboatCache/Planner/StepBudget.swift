/// A part of a plan is larger than the room that the plan has left. It has at least so many bytes.
struct OverBudget: Error {
    let bytes: Int64
}

/// Adds up the parts of one step as they arrive, so that fetching stops as soon as they pass what the plan has left.
struct StepBudget: Sendable {
    private let limit: Int64
    /// What the item's lower levels hold. It was counted with them.
    private let counted: Set<Pin>
    private var sizes: [Pin: Int64] = [:]
    private var total: Int64 = 0

    init(limit: Int64, counted: Set<Pin>) {
        self.limit = limit
        self.counted = counted
    }

    /// The most bytes that a part may have.
    func room(for pin: Pin) -> Int64 {
        guard limit < .max, !counted.contains(pin) else { return .max }
        return max(limit - total + sizes[pin, default: 0], 0)
    }

    /// Notes that a part has at least so many bytes, and throws if the step is then too large.
    mutating func note(_ bytes: Int64, of pin: Pin) throws {
        if !counted.contains(pin) {
            total += bytes - sizes[pin, default: 0]
            sizes[pin] = bytes
        }
        try check()
    }

    func check() throws {
        if total > limit { throw OverBudget(bytes: total) }
    }
}
