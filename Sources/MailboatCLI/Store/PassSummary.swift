import MailboatCore

/// How a pass ended, and where that leaves the store.
struct PassSummary {
    var report: SyncReport?
    /// What cut the pass short.
    private let error: MailboatError?
    private let status: SyncStatus
    private let holdsRemovals: Bool

    init(of store: UntypedStore, report: SyncReport?, error: MailboatError?) async throws {
        self.report = report
        self.error = error
        status = try await store.status()
        holdsRemovals = try store.read { try $0.holdsRemovals() }
    }

    private var failures: [MailboatError] { (error.map { [$0] } ?? []) + (report?.failures ?? []) }

    @discardableResult
    func print() throws -> ExitStatus {
        var said = Set<String>()
        for failure in failures where said.insert(failure.message).inserted { Messages.say(failure.message) }
        if error?.code == .needsSignIn {
            Messages.say(
                "Set MAILBOAT_TOKEN to a token that the server accepts. If this store's owner has become another user to "
                    + "the server, add '--forget-user'.")
        }
        if status.issueCount > 0 {
            let subject = status.issueCount == 1 ? "1 issue needs" : "\(status.issueCount) issues need"
            Messages.say("\(subject) you. 'mailboat outbox' lists the reasons.")
        }
        if holdsRemovals {
            Messages.say("Records that the server no longer has were kept. '--accept-removals' removes them.")
        }
        try Output.print(json)
        if !failures.isEmpty || status.failingCount > 0 { return .serverTrouble }
        return status.issueCount > 0 ? .needsUser : .done
    }

    private var json: JSONObject {
        let counts: JSONObject = [
            "pushed": JSONValue(report?.pushed ?? 0), "pulled": JSONValue(report?.pulled ?? 0),
            "removed": JSONValue(report?.removed ?? 0), "skipped": JSONValue(report?.skipped ?? 0),
        ]
        return counts.merging(status.json).merging(["error": JSONValue(failures.first?.code.description)])
    }
}

extension MailboatError {
    /// Of what a sync throws, only a reply can be past a limit.
    var isServerTrouble: Bool { [.offline, .serverUnavailable, .needsSignIn, .limitExceeded].contains(code) }
}
