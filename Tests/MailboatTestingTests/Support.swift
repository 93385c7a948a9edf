import Foundation
import MailboatCore
import MailboatTesting
@_exported import TestSupport

extension ScratchFolder {
    var serverFile: URL { url.appendingPathComponent("server.sqlite") }
}

/// `lock` guards `items`.
final class Recorder<Item>: @unchecked Sendable {
    private let lock = NSLock()
    private var items: [Item] = []

    var all: [Item] { lock.withLock { items } }
    func add(_ item: Item) { lock.withLock { items.append(item) } }
}

func makeServer(_ configure: (inout EmbeddedBackend.Options) -> Void = { _ in }) throws -> EmbeddedBackend {
    var options = EmbeddedBackend.Options()
    configure(&options)
    return try .inMemory(options: options)
}

func errorCode<Value>(_ body: () throws -> Value) -> MailboatError.Code? {
    do { _ = try body() } catch { return (error as? MailboatError)?.code }
    return nil
}

extension ServerRecord {
    var fields: JSONObject? { try? JSONObject(parsing: json) }
}

extension PullPage {
    var ids: [JSONValue] { records.compactMap { $0.fields?["id"] } }
}

extension SyncBackend {
    @discardableResult func send(_ mutation: OutgoingMutation) async throws -> PushOutcome {
        try await push([mutation])[0]
    }

    func stored(_ id: JSONValue) async throws -> ServerRecord? {
        try await read(ReadRequest(collection: "notes", ids: [id])).first
    }

    func page(_ page: String? = nil, cursor: String? = nil, limit: Int = 500, where parameters: JSONObject = [:])
        async throws -> PullPage
    {
        try await pull(
            PullRequest(collection: "notes", parameters: parameters, cursor: cursor, page: page, limit: limit))
    }

    func pages(cursor: String? = nil, limit: Int = 500, where parameters: JSONObject = [:]) async throws -> [PullPage] {
        var pages: [PullPage] = []
        repeat {
            pages.append(try await page(pages.last?.next, cursor: cursor, limit: limit, where: parameters))
        } while pages.last?.next != nil
        return pages
    }
}

extension EmbeddedBackend {
    var notes: [JSONObject] { get throws { try records(in: "notes") } }

    func putNotes(_ ids: some Sequence<Int64>) throws {
        try write { for id in ids { try $0.put(["id": .integer(id)], in: "notes") } }
    }
}
