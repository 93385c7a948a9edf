import MailboatCore

/// Which candidates fit a budget, at which levels, and why.
///
/// Levels are taken by score; at equal scores the lower level goes first, and then the earlier offer. One that does not
/// fit is passed over, with the levels above it, and smaller ones still get their turn.
public struct OfflinePlan: Sendable {
    /// What was decided for one candidate.
    public struct Choice: Sendable {
        /// The candidate, with the sizes that were used.
        public let candidate: PlanCandidate
        fileprivate var chosenCount = 0
        /// What was left of the budget when a level did not fit.
        fileprivate var bytesLeft: Int64?

        /// The highest level that fits, or nil if none does.
        public var level: OfflineLevel? { candidate.levels.prefix(chosenCount).last?.level }
        /// The bytes of the levels that fit.
        public var bytes: Int64 { candidate.levels.prefix(chosenCount).reduce(0) { $0 + $1.estimatedBytes } }

        /// The decision in a sentence, for a log or a debugging screen.
        public var explanation: String {
            let reason = candidate.reason.isEmpty ? "" : " (\(candidate.reason))"
            var parts = level.map { ["kept at '\($0)' in \(bytes) bytes"] } ?? []
            if let bytesLeft, let next = candidate.levels.dropFirst(chosenCount).first {
                parts.append("'\(next.level)' passed over, needing \(next.estimatedBytes) bytes with \(bytesLeft) left")
            }
            return "\(candidate.id), score \(candidate.score)\(reason): \(parts.joined(separator: "; "))."
        }
    }

    /// One level of one candidate, by their places.
    struct Turn: Sendable {
        let score: Double
        let rank: Int
        let choice: Int
        let step: Int
    }

    /// A decision for each candidate, in the order that they were offered.
    public private(set) var choices: [Choice]
    /// The budget.
    public let budget: Int64
    /// The bytes of all that fits.
    public private(set) var bytes: Int64 = 0
    /// The levels that fit, in the order to fetch them.
    private(set) var turns: [Turn] = []

    /// `sizes` holds what levels really took, by item and rank.
    init(_ candidates: [PlanCandidate], budget: Int64, sizes: [String: [Int: Int64]]) throws {
        guard budget >= 0 else { throw MailboatError(.invalidConfiguration, "A budget cannot be negative.") }
        self.budget = budget
        choices = []
        choices.reserveCapacity(candidates.count)
        var ids = Set<String>(minimumCapacity: candidates.count)
        var offered: [Turn] = []
        for var candidate in candidates {
            guard ids.insert(candidate.id).inserted else { throw candidate.mistake("is offered twice") }
            try candidate.validate()
            let known = sizes.isEmpty ? nil : sizes[candidate.id]
            var score = candidate.score
            for index in candidate.levels.indices {
                let rank = candidate.levels[index].level.rank
                if let size = known?[rank] { candidate.levels[index].estimatedBytes = size }
                score = min(score, candidate.levels[index].score ?? score)
                offered.append(Turn(score: score, rank: rank, choice: choices.count, step: index))
            }
            choices.append(Choice(candidate: candidate))
        }
        offered.sort { $0.score != $1.score ? $0.score > $1.score : ($0.rank, $0.choice) < ($1.rank, $1.choice) }
        for turn in offered where choices[turn.choice].bytesLeft == nil { take(turn) }
    }

    func step(_ turn: Turn) -> (item: String, step: PlanCandidate.Step) {
        let candidate = choices[turn.choice].candidate
        return (candidate.id, candidate.levels[turn.step])
    }

    private mutating func take(_ turn: Turn) {
        let size = choices[turn.choice].candidate.levels[turn.step].estimatedBytes
        guard size <= budget - bytes else {
            choices[turn.choice].bytesLeft = budget - bytes
            return
        }
        choices[turn.choice].chosenCount += 1
        bytes += size
        turns.append(turn)
    }
}

extension PlanCandidate {
    fileprivate func validate() throws {
        guard !levels.isEmpty else { throw mistake("has no levels") }
        for index in levels.indices {
            guard !score.isNaN, levels[index].score?.isNaN != true else {
                throw mistake("has a score that is no number")
            }
            guard levels[index].estimatedBytes >= 0 else { throw mistake("has a negative size") }
            guard index == 0 || levels[index - 1].level < levels[index].level else {
                throw mistake("must list each level once, lowest first")
            }
        }
    }

    fileprivate func mistake(_ problem: String) -> MailboatError {
        MailboatError(.invalidConfiguration, "The candidate '\(id)' \(problem).")
    }
}

/// What fetching a plan did.
public struct PlanReport: Sendable {
    /// Levels that were fetched, or found up to date.
    public internal(set) var fetched = 0
    /// Levels that fell out of the plan, or proved too large for it.
    public internal(set) var released = 0
    /// The real size of what the plan now keeps.
    public internal(set) var bytes: Int64 = 0
    /// Why items failed, by item. One failure stops no other item, and what the item had before stays.
    public internal(set) var failures: [String: MailboatError] = [:]
    /// How long it took.
    public internal(set) var duration = Duration.zero
}
