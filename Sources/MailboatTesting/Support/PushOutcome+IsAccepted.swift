import MailboatCore

extension PushOutcome {
    var isAccepted: Bool { success != nil }

    /// Whether the server says that it has no such record.
    var isMissing: Bool {
        if case .notFound = answer { true } else { self == .gone }
    }
}
