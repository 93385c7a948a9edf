/// Rings when a commit touches what a live query last read.
final class RegionWatch: Sendable {
    private enum State {
        /// The region is not known yet, so commits are kept to be judged afterwards.
        case reading([ChangeSet])
        case watching(Region)
        /// Any commit counts.
        case unsure
    }

    private static let maxKeptCommits = 32

    let waker = TaskWaker()
    private let state = Locked(State.reading([]))

    func note(_ changes: ChangeSet?) {
        guard let changes else { return waker.wake() }
        let rings = state.withValue { state in
            switch state {
            case .reading(let kept) where kept.count < Self.maxKeptCommits:
                state = .reading(kept + [changes])
                return false
            case .watching(let region): return region.isTouched(by: changes)
            // The event that a failed read sends must not start the next one.
            case .reading, .unsure: return changes.isCommit
            }
        }
        if rings { waker.wake() }
    }

    /// Call it before the snapshot is taken.
    func beginReading() { state.withValue { $0 = .reading([]) } }

    /// `region` is nil if the read failed.
    func endReading(_ region: Region?) {
        let missed = state.withValue { state in
            defer { state = region.map(State.watching) ?? .unsure }
            return if case .reading(let kept) = state { kept } else { [ChangeSet]() }
        }
        for changes in missed { note(changes) }
    }
}
