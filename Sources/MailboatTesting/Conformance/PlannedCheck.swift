import MailboatCore

/// Something that a backend got wrong.
struct ProbeFailure: Error {
    let reason: String

    init(_ reason: String) { self.reason = reason }
}

/// Ends a check that turned out not to apply.
struct ProbeSkip: Error {
    let reason: String

    init(_ reason: String) { self.reason = reason }
}

/// A check before it has run.
struct PlannedCheck {
    /// What passing shows. A guarantee needs every check of its kind.
    enum Evidence { case contract, versions, keys }

    let name: String
    var evidence = Evidence.contract
    /// Why the check does not apply, if that is known beforehand.
    var skip: String?
    let body: () async throws -> Void

    func run() async -> ConformanceReport.Check {
        var (verdict, reason): (ConformanceReport.Verdict, String?) = (.passed, nil)
        do {
            if let skip { throw ProbeSkip(skip) }
            try await body()
        } catch let skip as ProbeSkip {
            verdict = .skipped
            reason = skip.reason
        } catch let failure as ProbeFailure {
            verdict = .failed
            reason = failure.reason
        } catch {
            verdict = .failed
            reason = "A call failed: \(MailboatError(wrapping: error).message)"
        }
        return ConformanceReport.Check(name: name, verdict: verdict, reason: reason, evidence: evidence)
    }
}

func require(_ condition: Bool, _ reason: @autoclosure () -> String) throws {
    guard condition else { throw ProbeFailure(reason()) }
}

extension PushOutcome {
    /// After an unconfirmed write the engine looks the record up, so that passes for either answer.
    var mayBeAcceptance: Bool { isAccepted || self == .unconfirmed }

    var mayBeConflict: Bool {
        if case .conflict = answer { true } else { self == .unconfirmed }
    }

    /// The end of "The write was …".
    var summary: String {
        switch answer {
        case .accepted, .answered: "accepted."
        case .conflict: "answered with a conflict."
        case .gone, .notFound: "answered with 'gone'."
        case .rejected(let reason): "rejected: \(reason)"
        case .unconfirmed: "not confirmed."
        case .unknown(let reason): "of unknown outcome: \(reason)"
        case .failed(let error): "not answered: \(error.reason)"
        case .notAttempted: "not attempted."
        }
    }
}
