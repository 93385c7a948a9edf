import Foundation
import MailboatCore
import MailboatHTTP

/// A real server for the `plain` contract, with any collection and scripted faults. It runs until it is released.
///
/// Records hold their id in `id`, and a create without one is given an integer. A create whose id is taken gets 412.
/// Query items filter a list by equality. The calls that control the server work only while it is up.
package final class PlainServer: Sendable {
    package struct Options: Sendable {
        package var idempotencyKeys: Bool
        package var etags: Bool
        /// The most records in a page, whatever a client asks for.
        package var pageSize: Int
        /// The bearer token that every request must carry, if any.
        package var token: String?

        package init(idempotencyKeys: Bool = true, etags: Bool = true, pageSize: Int = 100, token: String? = nil) {
            self.idempotencyKeys = idempotencyKeys
            self.etags = etags
            self.pageSize = pageSize
            self.token = token
        }
    }

    /// A request that arrived whole.
    package struct Request: Decodable, Sendable {
        package let method: String
        /// The path and query, as they were sent.
        package let target: String
        /// Under their names in lower case.
        package let headers: [String: String]
        /// The first 64 KiB.
        package let body: String
        package let bodyBytes: Int
        /// The same for requests on one connection.
        package let clientPort: Int
    }

    /// The base URL, which ends in `/api/`. While the server is down it refuses connections.
    package let url: URL
    private let origin: URL
    private let process: PythonProcess
    private let transport = SessionTransport(idleTimeout: .seconds(300), maxReplyBytes: .max)

    /// `script` may name a server that puts another API behind the same faults and log.
    package init(_ options: Options = Options(), script: String = "plain_server") async throws {
        process = try PythonProcess(script)
        origin = try await process.origin()
        url = origin.appending(path: "api/")
        try await start()
        try await configure(options)
    }

    /// Returns once the server accepts connections, on the same port and with the same data as before.
    package func start() async throws { try await process.line(after: "start") }

    /// Cuts every connection and refuses new ones.
    package func stop() async throws { try await process.line(after: "stop") }

    package func configure(_ options: Options) async throws {
        try await control(
            "configure",
            [
                "idempotencyKeys": .bool(options.idempotencyKeys), "etags": .bool(options.etags),
                "pageSize": .integer(Int64(options.pageSize)), "token": options.token.map { .string($0) } ?? .null,
            ])
    }

    /// Forgets the records, keys, refusals, faults and requests, and keeps the options.
    package func reset() async throws { try await control("reset") }

    // MARK: Faults

    /// Makes the next requests that have `method`, and `path` anywhere in their target, meet a fault.
    package func script(_ fault: Fault, times: Int = 1, method: String? = nil, path: String = "") async throws {
        let match: JSONObject = [
            "times": .integer(Int64(times)), "method": method.map { .string($0) } ?? .null, "path": .string(path),
        ]
        try await control("script", fault.fields.merging(match))
    }

    /// From now on, loses this share of replies after applying their requests.
    package func loseReplies(rate: Double, seed: Int64) async throws {
        try await control("loseReplies", ["rate": JSONValue(floatLiteral: rate), "seed": .integer(seed)])
    }

    /// Lets one held reply, or one more piece of a raw one, go.
    package func release() async throws { try await control("release") }

    /// Drops the scripted faults, and stops losing replies.
    package func heal() async throws { try await control("heal") }

    /// Answers every write to a record with 422 and `message`, or with nil, stops doing so.
    package func refuse(_ collection: String, id: JSONValue, message: String?) async throws {
        try await control(
            "refuse", ["collection": .string(collection), "id": id, "message": message.map { .string($0) } ?? .null])
    }

    // MARK: Looking and editing behind the API

    /// Every request so far, once there are at least so many.
    @discardableResult
    package func requests(atLeast count: Int = 0) async throws -> [Request] {
        try JSONDecoder().decode([Request].self, from: await control("requests", ["atLeast": .integer(Int64(count))]))
    }

    /// A collection's records, oldest first.
    package func records(in collection: String) async throws -> [JSONObject] {
        try JSONValue(parsing: await control("records", ["collection": .string(collection)]))
            .values(at: "*").compactMap(\.objectValue)
    }

    /// How many writes the API applied to each record, by the text of its id. A replayed answer is not one.
    package func appliedWrites(in collection: String) async throws -> [String: Int] {
        try JSONDecoder().decode(
            [String: Int].self, from: await control("applied", ["collection": .string(collection)]))
    }

    /// Creates records, or changes the given fields of those that exist, as another device would.
    package func edit(_ collection: String, _ records: [JSONObject]) async throws {
        try await control("edit", ["collection": .string(collection), "records": .array(records.map { .object($0) })])
    }

    package func remove(_ collection: String, id: JSONValue) async throws {
        try await control("remove", ["collection": .string(collection), "id": id])
    }

    /// Gives another API's server a command of its own.
    @discardableResult
    package func tell(_ arguments: JSONObject) async throws -> JSONValue {
        try JSONValue(parsing: await control("tell", arguments))
    }

    @discardableResult
    private func control(_ name: String, _ arguments: JSONObject = [:]) async throws -> Data {
        let url = origin.appending(path: "control/\(name)")
        let request = TransportRequest(
            method: "POST", url: url, headers: ["Connection": "close"], body: .data(Data(arguments.bytes)))
        return try await transport.send(request).body
    }
}
