import Foundation
import Mailboat
import MailboatTesting
import TestSupport
import Testing

/// The way to an in-memory server. It logs each request as it leaves, and can hold it or its reply until a test lets go.
///
/// A request is named as `METHOD path?query`, and picked out by the start of that name.
final class Wire: HTTPTransport {
    /// Where a request waits.
    enum Place { case beforeServer, afterServer }

    /// Runs once the server has answered, before the device hears of it. It throws to lose the reply.
    typealias Hook = @Sendable (_ request: String) async throws -> Void

    private struct State {
        var requests: [String] = []
        var openCount = 0
        var mostOpen = 0
        var holds: [(prefix: String, place: Place)] = []
        var held: [(name: String, release: Promise<Void>)] = []
        var hook: Hook?
    }

    private let server: OrdinaryServer
    private let state = Locked(State())

    init(to server: OrdinaryServer) { self.server = server }

    /// The requests since the log was last cleared, in the order that they left.
    var requests: [String] { state.current.requests }
    /// The most requests that were open at once since then.
    var mostOpen: Int { state.current.mostOpen }
    /// The requests that are waiting to be released, sorted.
    var held: [String] { state.current.held.map(\.name).sorted() }
    var writes: [String] { requests.filter { !$0.hasPrefix("GET") } }

    func requests(_ prefix: String) -> [String] { requests.filter { $0.hasPrefix(prefix) } }

    func clearLog() {
        state.withValue {
            $0.requests = []
            $0.mostOpen = $0.openCount
        }
    }

    func afterEachAnswer(_ hook: Hook?) { state.withValue { $0.hook = hook } }

    func loseReplies(to prefix: String) {
        afterEachAnswer { if $0.hasPrefix(prefix) { throw BackendError.noAnswer("The connection broke.") } }
    }

    func hold(_ prefixes: String..., at place: Place = .afterServer) {
        state.withValue { $0.holds += prefixes.map { ($0, place) } }
    }

    /// Lets later requests through, and keeps those that are already held.
    func stopHolding() { state.withValue { $0.holds = [] } }

    /// Lets the requests that are held now go on. Later ones are held as before.
    func release(_ prefix: String = "") {
        let released = state.withValue { state in
            defer { state.held.removeAll { $0.name.hasPrefix(prefix) } }
            return state.held.filter { $0.name.hasPrefix(prefix) }
        }
        for request in released { request.release.resolve(.success(())) }
    }

    func releaseAll() {
        stopHolding()
        release()
    }

    func send(_ request: TransportRequest) async throws -> TransportResponse {
        let name = request.name
        state.withValue {
            $0.requests.append(name)
            $0.openCount += 1
            $0.mostOpen = max($0.mostOpen, $0.openCount)
        }
        defer { state.withValue { $0.openCount -= 1 } }
        try await wait(name, at: .beforeServer)
        let response = try await server.send(request)
        try await state.current.hook?(name)
        try await wait(name, at: .afterServer)
        return response
    }

    private func wait(_ name: String, at place: Place) async throws {
        let release: Promise<Void>? = state.withValue { state in
            guard state.holds.contains(where: { name.hasPrefix($0.prefix) && $0.place == place }) else { return nil }
            let release = Promise<Void>()
            state.held.append((name, release))
            return release
        }
        try await release?.value()
    }
}

extension TransportRequest {
    var name: String { "\(method) \(url.path().dropFirst())\(url.query().map { "?" + $0 } ?? "")" }

    /// The JSON body, or an empty object if there is none.
    var json: JSONObject {
        do { return try body?.data.map { try JSONObject(parsing: $0) } ?? [:] } catch {
            Issue.record(error)
            return [:]
        }
    }

    func number(_ item: String) -> Int? {
        let items = URLComponents(url: url, resolvingAgainstBaseURL: false)?.queryItems
        return items?.first { $0.name == item }?.value.flatMap { Int($0) }
    }
}
