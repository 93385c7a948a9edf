import Foundation
import MailboatCore
import TestSupport
import Testing

extension [JSONObject] {
    func column(_ path: String) -> [JSONValue] { map { $0[path: path] ?? .null } }
}

extension PlainServer {
    func writeRequests() async throws -> [Request] { try await requests().filter { $0.method != "GET" } }
}
