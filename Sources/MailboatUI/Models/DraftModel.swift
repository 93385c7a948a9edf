import Mailboat
import Observation

/// A draft that saves itself: shortly after an edit, when the app goes to the background, and when it is released or
/// its store is closed.
@MainActor @Observable public final class DraftModel<Value: Codable & Sendable> {
    /// What the user is writing. Bind a field to it.
    public var value: Value {
        get { shown }
        set {
            shown = newValue
            writer.unsaved = newValue
            isSaved = false
            scheduleSave()
        }
    }
    /// Whether every edit is on disk.
    public private(set) var isSaved = true
    /// Why the last save failed. The edit is kept, and the next save tries again.
    public private(set) var error: MailboatError?

    private var shown: Value
    private let empty: Value
    private let writer: DraftWriter<Value>
    private let clock: any SyncClock
    private let delay: Duration
    @ObservationIgnored private var saving: Job?
    @ObservationIgnored private var leaving: Job?

    /// Loads the draft under a key, or starts with `empty`. It waits for that, so typing cannot overwrite a draft that
    /// was not shown yet.
    ///
    /// - Parameters:
    ///   - drafts: The set that it is in.
    ///   - key: Its key.
    ///   - empty: The value of a new draft.
    ///   - delay: The longest that an edit waits to be saved.
    public init(
        _ drafts: Drafts<Value>, key: String, empty: Value, delay: Duration = .milliseconds(500)
    ) async throws {
        await drafts.database.saveHeldEdits()
        let stored = try await drafts.find(key)?.value
        shown = stored ?? empty
        self.empty = empty
        self.delay = delay
        clock = drafts.database.options.clock
        writer = DraftWriter(drafts, key: key)
        writer.original = stored
        leaving = drafts.database.on(.background) { [weak self] in self?.saving = nil }
    }

    /// Saves now.
    public func save() async { note(await failure { try await writer.save() }) }

    /// Removes the draft, and starts again with the empty value.
    public func discard() async throws {
        writer.unsaved = nil
        try await end { try await $0.discard($1) }
    }

    /// Queues the draft as an action and removes it, in one commit, and starts again with the empty value.
    @discardableResult
    public func submit() async throws -> ActionHandle where Value: OfflineAction {
        try await writer.save()
        return try await end { try await $0.submit($1) }
    }

    private func end<Outcome: Sendable>(_ body: @escaping @MainActor (Drafts<Value>, String) async throws -> Outcome)
        async throws -> Outcome
    {
        let outcome = try await writer.inTurn { [writer] in
            let outcome = try await body(writer.drafts, writer.key)
            writer.original = nil
            return outcome
        }
        // What was typed meanwhile is a new draft.
        if writer.unsaved == nil { shown = empty }
        note(nil)
        return outcome
    }

    private func scheduleSave() {
        guard saving == nil else { return }
        saving = Job { [weak self, writer, clock, deadline = clock.uptime + delay] in
            // Cancelling the wait is how a save is brought forward.
            do { try await clock.sleep(until: deadline) } catch {}
            if !Task.isCancelled { self?.saving = nil }
            let error = await failure { try await writer.save() }
            self?.note(error)
        }
    }

    private func note(_ error: MailboatError?) {
        self.error = error
        isSaved = writer.unsaved == nil
    }
}
