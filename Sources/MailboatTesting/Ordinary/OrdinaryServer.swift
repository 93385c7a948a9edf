import Foundation
import MailboatCore
import MailboatHTTP

/// A REST server in memory, with the habits of servers that were not built for syncing.
///
/// It has `GET`, `POST`, `PATCH`, `PUT` and `DELETE` for any collection, `POST actions/NAME` and `POST files`. A list takes
/// `page`, `since`, `order=newest` and filters by field. Every change is kept in a log, from which a lagging replica
/// answers reads and lists.
package final class OrdinaryServer: HTTPTransport, @unchecked Sendable {  // `lock` guards every variable.
    package struct Habits: Sendable {
        /// What a create or an edit is answered with. One whose id the server assigns gets at least `short`.
        package enum Reply: CaseIterable, Sendable { case record, short, version, empty, emptyObject }

        package var checksVersions = false
        /// Whether records and rows hold their version, as `rev`.
        package var showsVersions = false
        package var deduplicates = false
        package var reply = Reply.record
        package var omitsNulls = false
        /// The keys that a list's rows lack.
        package var summarises: [String] = []
        /// Whether rows have a `rank`, which records do not.
        package var ranksRows = false
        package var pageSize: Int?
        /// Whether a page links to the next.
        package var links = true
        package var tagsPages = false
        package var ignoresFilters = false
        /// Whether it trims texts, and ends their lines with CRLF.
        package var tidiesText = false
        /// The fields that it accepts and does not store.
        package var ignoredFields: [String] = []
        /// The fields that it gives each new record.
        package var addedFields: JSONObject = [:]
        package var missingMethods: [String] = []
        /// Whether a read still gives a deleted record.
        package var deletesSoftly = false
        package var reusesIDs = false
        package var lag = Duration.zero

        package init() {}
    }

    /// How a write is turned down under a status of 200.
    package enum Refusal { case saysNo, silently }

    /// Gives the collection and the record that an action leaves, or nil if there is nothing to apply it to.
    package typealias Action = (JSONObject, OrdinaryServer) -> (collection: String, record: JSONObject)?

    private struct Entry {
        let time: Duration
        let collection: String
        let id: JSONValue
        let record: JSONObject?
        let version: Int
    }

    /// An address for a backend to be given. No request ever goes there.
    package static let url = URL(string: "http://server.invalid/") ?? URL(filePath: "/")

    // Set these before any request, or between two.
    package var habits: Habits
    package var actions: [String: Action] = [:]
    /// Answers in the server's place, as a gateway does.
    package var intercept: (TransportRequest) -> TransportResponse? = { _ in nil }
    /// Sees each write's key and body, and may turn it down.
    package var refuses: (_ key: String, _ body: JSONObject) -> Refusal? = { _, _ in nil }
    package var onApplied: (_ key: String, AppliedWrite.Change) -> Void = { _, _ in }
    /// Each request as `METHOD path?query`, with its reply's status. It stays empty while this is nil.
    package var exchanges: [(request: String, status: Int)]? = []

    private let lock = NSRecursiveLock()
    private let clock: any SyncClock
    private var log: [Entry] = []
    /// Each record's places in the log, by collection and id.
    private var places: [String: [JSONValue: [Int]]] = [:]
    private var replies: [String: TransportResponse] = [:]

    package init(_ habits: Habits, clock: any SyncClock) {
        self.habits = habits
        self.clock = clock
    }

    // MARK: Acting as another client

    /// A collection's records, in the order they were first made.
    package func records(in collection: String) -> [JSONObject] {
        lock.withLock { entries(in: collection, upTo: log.count).compactMap(\.record) }
    }

    package func record(_ id: JSONValue, in collection: String) -> JSONObject? {
        lock.withLock { entry(id, in: collection, upTo: log.count)?.record }
    }

    /// Stores a record, under the next id if it has none.
    @discardableResult
    package func put(_ record: JSONObject, in collection: String) -> JSONObject {
        lock.withLock {
            var record = record
            record["id"] = record["id"] ?? nextID(in: collection)
            commit(record, id: record["id"] ?? .null, in: collection)
            return record
        }
    }

    package func delete(_ id: JSONValue, in collection: String) {
        lock.withLock { commit(nil, id: id, in: collection) }
    }

    // MARK: Serving

    package func send(_ request: TransportRequest) async throws -> TransportResponse {
        try lock.withLock {
            let response = try intercept(request) ?? answer(request)
            let query = request.url.query().map { "?" + $0 } ?? ""
            exchanges?.append(("\(request.method) \(request.url.path().dropFirst())\(query)", response.status))
            return response
        }
    }

    private func answer(_ request: TransportRequest) throws -> TransportResponse {
        let path = Array(request.url.pathComponents.dropFirst())
        guard let collection = path.first else { return .notFound }
        if let file = request.body?.file {
            return .json(["name": .string(try String(contentsOf: file, encoding: .utf8))])
        }
        let id = path.dropFirst().first.map { JSONValue.string($0).canonicalID }
        if id != nil, habits.missingMethods.contains(request.method) { return .notFound }
        if request.method == "GET" { return id.map { read($0, in: collection) } ?? list(collection, request) }

        let key = request.headers["Idempotency-Key"] ?? ""
        if habits.deduplicates, let first = replies[key] { return first }
        let body = try request.body?.data.map { try JSONObject(parsing: $0) } ?? [:]
        let response =
            collection == "actions"
            ? run(id?.stringValue ?? "", body, key: key) : write(request, id: id, in: collection, body, key: key)
        replies[key] = response
        return response
    }

    private func read(_ id: JSONValue, in collection: String) -> TransportResponse {
        let end = replicaEnd
        let kept = places[collection]?[id]?.filter { $0 < end && (log[$0].record != nil || !habits.deletesSoftly) }
        guard let entry = kept?.last.map({ log[$0] }), entry.record != nil else { return .notFound }
        return withVersion(.json(.object(shown(entry))), of: entry)
    }

    private func list(_ collection: String, _ request: TransportRequest) -> TransportResponse {
        let items = URLComponents(url: request.url, resolvingAgainstBaseURL: false)?.queryItems ?? []
        var query = Dictionary(items.map { ($0.name, $0.value ?? "") }) { $1 }
        let page = max(query.removeValue(forKey: "page").flatMap { Int($0) } ?? 1, 1)
        let since = query.removeValue(forKey: "since").flatMap { Int($0) }
        let isWrapped = query.removeValue(forKey: "wrapped") != nil
        let isNewestFirst = query.removeValue(forKey: "order") != nil
        let end = replicaEnd
        var entries = entries(in: collection, upTo: end).filter { entry in
            if let since { return entry.version >= since }
            guard let record = entry.record else { return false }
            return habits.ignoresFilters || query.allSatisfy { record[$0.key]?.idText == $0.value }
        }
        if isNewestFirst { entries.reverse() }
        // Changes come whole, since they move between pages as they are made.
        let size = since == nil ? habits.pageSize ?? entries.count : entries.count * (page == 1 ? 1 : 0)
        let shown = entries.dropFirst((page - 1) * size).prefix(size)
        let rows = JSONValue.array(shown.filter { $0.record != nil }.map { .object(row($0)) })
        let deleted = JSONValue.array(shown.filter { $0.record == nil }.map(\.id))
        var response = TransportResponse.json(
            isWrapped ? ["items": rows, "deleted": deleted, "cursor": .integer(Int64(end))] : rows)
        if isWrapped { response.headers["Date"] = clock.now.httpText }
        if habits.tagsPages {
            // As with most middleware, the tag covers the body alone, and a 304 has no other header.
            let tag = "W/\"\(response.body.reduce(5381 as UInt64) { $0 &* 33 &+ UInt64($1) })\""
            if request.headers["If-None-Match"] == tag { return TransportResponse(status: 304) }
            response.headers["ETag"] = tag
        }
        if habits.links, since == nil, page * size < entries.count {
            let others = items.filter { $0.name != "page" }.map { "&\($0.name)=\($0.value ?? "")" }.joined()
            response.headers["Link"] = "</\(collection)?page=\(page + 1)\(others)>; rel=\"next\""
        }
        return response
    }

    private func write(
        _ request: TransportRequest, id pathID: JSONValue?, in collection: String, _ body: JSONObject, key: String
    ) -> TransportResponse {
        let givenID = pathID ?? body["id"]
        let id = givenID ?? nextID(in: collection)
        let current = entry(id, in: collection, upTo: log.count)
        if request.method == "POST", current?.record != nil {
            return conflict(current) ?? .json(["id": ["This id exists."]], status: 400)
        }
        if request.method != "POST", current?.record == nil { return .notFound }
        if let version = request.headers["If-Match"], version != current.map(Self.tag), let conflict = conflict(current)
        {
            return conflict
        }
        switch refuses(key, body) {
        case .saysNo: return .json(["ok": false])
        case .silently: return .json([:])
        case nil: break
        }
        guard request.method != "DELETE" else {
            apply(nil, id: id, in: collection, key: key)
            return habits.reply == .record
                ? .json(["deleted": true]) : habits.reply == .emptyObject ? .json([:]) : TransportResponse(status: 204)
        }
        var record = request.method == "PATCH" ? current?.record ?? [:] : ["id": id]
        if request.method == "POST" { record = record.merging(habits.addedFields) }
        for (name, value) in body where name != "rev" && name != "rank" { record[name] = tidied(value) }
        for name in habits.ignoredFields { record[name] = current?.record?[name] }
        return reply(apply(record, id: id, in: collection, key: key), mustTellID: givenID == nil)
    }

    private func run(_ name: String, _ arguments: JSONObject, key: String) -> TransportResponse {
        if refuses(key, arguments) == .saysNo { return .json(["success": false, "error": "Not now."]) }
        guard let (collection, result) = actions[name]?(arguments, self) else { return .notFound }
        var record = result
        let id = record["id"] ?? nextID(in: collection)
        if record["id"] == nil { record = habits.addedFields.merging(record).merging(["id": id]) }
        return reply(apply(record, id: id, in: collection, key: key), mustTellID: false)
    }

    private func reply(_ entry: Entry, mustTellID: Bool) -> TransportResponse {
        let short = TransportResponse.json(.object(shown(entry).filtered { key, _ in key == "id" || key == "rev" }))
        switch habits.reply {
        case .record: return withVersion(.json(.object(shown(entry))), of: entry)
        case .short: return withVersion(short, of: entry)
        case _ where mustTellID: return withVersion(short, of: entry)
        case .version: return withVersion(TransportResponse(status: 204), of: entry)
        case .empty: return TransportResponse(status: 204)
        default: return .json([:])
        }
    }

    private func conflict(_ current: Entry?) -> TransportResponse? {
        guard habits.checksVersions, let current else { return nil }
        return habits.reply == .record
            ? withVersion(.json(.object(shown(current)), status: 412), of: current) : TransportResponse(status: 412)
    }

    // MARK: Showing records

    private func shown(_ entry: Entry) -> JSONObject {
        var record = (entry.record ?? [:]).filtered { !habits.omitsNulls || !$1.isNull }
        if habits.showsVersions { record["rev"] = .integer(Int64(entry.version)) }
        return record
    }

    private func row(_ entry: Entry) -> JSONObject {
        shown(entry).filtered { key, _ in !habits.summarises.contains(key) }.merging(
            habits.ranksRows ? ["rank": 1] : [:])
    }

    private func withVersion(_ response: TransportResponse, of entry: Entry) -> TransportResponse {
        var response = response
        if habits.checksVersions { response.headers["ETag"] = Self.tag(entry) }
        return response
    }

    private static func tag(_ entry: Entry) -> String { "\"\(entry.version)\"" }

    private func tidied(_ value: JSONValue) -> JSONValue {
        guard habits.tidiesText, let text = value.stringValue else { return value }
        let lines = text.trimmingCharacters(in: .whitespacesAndNewlines).split(
            omittingEmptySubsequences: false, whereSeparator: \.isNewline)
        return .string(lines.joined(separator: "\r\n"))
    }

    // MARK: The log

    /// How much of the log the replica has.
    private var replicaEnd: Int { (log.lastIndex { $0.time + habits.lag <= clock.uptime } ?? -1) + 1 }

    private func entry(_ id: JSONValue, in collection: String, upTo end: Int) -> Entry? {
        places[collection]?[id]?.last { $0 < end }.map { log[$0] }
    }

    /// Each record's latest entry before `end`, deleted ones included.
    private func entries(in collection: String, upTo end: Int) -> [Entry] {
        (places[collection] ?? [:]).values.sorted { $0[0] < $1[0] }.compactMap { $0.last { $0 < end } }.map { log[$0] }
    }

    private func nextID(in collection: String) -> JSONValue {
        let used = entries(in: collection, upTo: log.count).filter { $0.record != nil || !habits.reusesIDs }
        return .integer((used.compactMap(\.id.integerValue).max() ?? 0) + 1)
    }

    @discardableResult
    private func apply(_ record: JSONObject?, id: JSONValue, in collection: String, key: String) -> Entry {
        let before = self.record(id, in: collection)
        commit(record, id: id, in: collection)
        onApplied(key, AppliedWrite.Change(collection: collection, id: id, before: before, after: record))
        return log[log.count - 1]
    }

    private func commit(_ record: JSONObject?, id: JSONValue, in collection: String) {
        places[collection, default: [:]][id, default: []].append(log.count)
        log.append(Entry(time: clock.uptime, collection: collection, id: id, record: record, version: log.count))
    }
}

extension TransportResponse {
    /// What a gateway and a server alike may say, for a missing route or a missing record.
    package static let notFound = json(["message": "no route"], status: 404)

    package static func json(_ body: JSONValue, status: Int = 200, headers: TransportHeaders = [:]) -> TransportResponse
    {
        TransportResponse(status: status, headers: headers, body: Data(body.bytes))
    }
}

extension Date {
    private static let httpFormatter: DateFormatter = {
        let formatter = DateFormatter()
        formatter.locale = Locale(identifier: "en_US_POSIX")
        formatter.timeZone = .gmt
        formatter.dateFormat = "EEE, dd MMM yyyy HH:mm:ss 'GMT'"
        return formatter
    }()

    /// The date as an HTTP header has it.
    package var httpText: String { Self.httpFormatter.string(from: self) }
}
