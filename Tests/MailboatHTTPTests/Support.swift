import Foundation
import MailboatCore
import MailboatHTTP
import TestSupport

extension PlainServer {
    func request(_ method: String = "GET", _ path: String = "notes", body: String? = nil) -> TransportRequest {
        TransportRequest(method: method, url: url.appending(path: path), body: body.map { .data(Data($0.utf8)) })
    }
}

extension RESTBackend {
    @discardableResult
    func push(one mutation: OutgoingMutation) async throws -> PushOutcome { try await push([mutation])[0] }

    func read(_ id: JSONValue, in collection: String = "notes") async throws -> ServerRecord? {
        try await read(ReadRequest(collection: collection, ids: [id])).first
    }

    func firstPage(of collection: String = "notes") async throws -> PullPage {
        try await pull(PullRequest(collection: collection))
    }

    func list(_ collection: String = "notes", parameters: JSONObject = [:]) async throws -> [JSONObject] {
        var request = PullRequest(collection: collection, parameters: parameters, limit: 2_000)
        var records: [JSONObject] = []
        repeat {
            let page = try await pull(request)
            records += try page.records.map { try $0.fields }
            request.page = page.next
        } while request.page != nil
        return records
    }
}

extension ServerRecord {
    var fields: JSONObject { get throws { try JSONObject(parsing: json) } }
}

extension PullPage {
    /// The address in the text that the store keeps for the next page.
    var nextLink: String? {
        get throws { try next.flatMap { try JSONValue(parsing: $0)[path: "place.link"]?.stringValue } }
    }
}

extension PullRequest {
    /// A request for the page of notes that the store has kept an address for.
    init(following link: String) {
        let run: JSONValue = ["place": ["link": .string(link), "query": [:]], "began": 0, "listedAt": 0]
        self.init(collection: "notes", page: run.description)
    }
}
