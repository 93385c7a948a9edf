import Foundation
import MailboatTesting
import MailboatUI
import Observation
@_exported import TestSupport
import Testing

extension Device {
    /// Opens the one device of a new world, with a scripted host.
    init(backend: (any SyncBackend)? = nil, _ configure: (inout StoreOptions) -> Void = { _ in }) throws {
        self = try World().device(
            "a", [Note.self, Post.self], backend: backend, scriptsHost: true, configure: configure)
    }
}

struct Note: OfflineRecord, Equatable {
    var id = UUID().uuidString
    var title: String

    static let schema = RecordSchema<Note>("notes", conflicts: .ask, fields: [.field(\.title, "title")])
}

struct Post: OfflineRecord {
    var id: Int
    var text: String

    static let schema = RecordSchema<Post>("posts", ids: .server, sync: .scopes)
    static let home = SyncScope<Post>("home", kind: .feed(pageSize: 4))
}

struct Shout: OfflineAction, Equatable {
    static let name = "shout"
    var text: String

    func apply(to effects: inout OptimisticEffects) throws {}
}

/// Gives one answer to every write.
struct Answering: SyncBackend {
    let outcome: PushOutcome

    func push(_ batch: [OutgoingMutation]) async throws -> [PushOutcome] { batch.map { _ in outcome } }
    func pull(_ request: PullRequest) async throws -> PullPage { PullPage(records: []) }
    func read(_ request: ReadRequest) async throws -> [ServerRecord] { [] }
    func canList(_ collection: String) -> Bool { false }
}

/// Waits as a view would: it looks again only when Observation reports a change to what `condition` read.
@MainActor func shows(sourceLocation: SourceLocation = #_sourceLocation, _ condition: () -> Bool) async throws {
    let deadline = Deadline(sourceLocation: sourceLocation)
    while true {
        let (changes, sink) = AsyncStream<Void>.makeStream()
        if withObservationTracking(condition, onChange: { sink.finish() }) { return }
        // Going through another task, as `withDeadline` does, would look later than a view and miss brief states.
        let timer = Task {
            try await Task.sleep(until: deadline.instant)
            sink.finish()
        }
        for await _ in changes {}
        timer.cancel()
        try Task.checkCancellation()
        try deadline.check()
    }
}
