import Foundation
import MailboatCore
import MailboatHTTP
import MailboatTesting
import TestSupport

extension World {
    /// A name that is opened again is the same device after a restart.
    func open(
        _ name: String = "a", _ records: [any OfflineRecord.Type] = [Memo.self], on backend: any SyncBackend,
        pageSize: Int = 10, syncsAutomatically: Bool = false
    ) throws -> OfflineStore {
        try store(name, records, backend: backend) {
            $0.pageSize = pageSize
            $0.syncsAutomatically = syncsAutomatically
        }
    }
}

struct Memo: OfflineRecord, Equatable {
    enum Kind: String, OfflineValue { case plain, list }

    var id: String
    var title: String? = "Oats"
    var kind: Kind? = .plain
    var likes = 0

    static let schema = RecordSchema<Memo>(
        "notes", fields: [.field(\.title, "title"), .field(\.likes, "likes", merge: .counter)])

    static func many(_ count: Int) -> [Memo] { (0..<count).map { Memo(id: "n\(100 + $0)") } }
}

extension OfflineStore {
    var memos: [Memo] { get async throws { try await fetch(Memo.all).sorted { $0.id < $1.id } } }
    var pendingCount: Int { get async throws { try await status().pendingCount } }

    func save(all memos: [Memo]) async throws {
        try await write { transaction in
            for memo in memos { try transaction.save(memo) }
        }
    }

    /// Syncs, and returns the code of the first failure, whether or not it ended the pass.
    @discardableResult
    func attemptSync() async throws -> MailboatError.Code? {
        do { return try await sync().failures.first?.code } catch let error as MailboatError { return error.code }
    }
}

extension PlainServer {
    /// The requests that arrive while `work` runs.
    func requests(during work: () async throws -> some Any) async throws -> [Request] {
        let before = try await requests().count
        _ = try await work()
        return Array(try await requests().dropFirst(before))
    }

    /// Syncs, and restarts the server after it has applied a request and before it has answered.
    func restart(duringSyncOf store: OfflineStore, afterRequests passed: Int) async throws {
        let before = try await requests().count
        try await script(.answer, times: passed)
        try await script(.holdReply)
        async let failure = store.attemptSync()
        try await requests(atLeast: before + passed + 1)
        try await stop()
        guard try await failure != nil else { throw TestServerError(description: "The sync was not cut short.") }
        try await start()
        try await release()
    }
}

extension PullPage {
    var ids: [JSONValue] { get throws { try records.map { try $0.fields["id"] ?? .null } } }
}
