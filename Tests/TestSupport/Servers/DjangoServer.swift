import Foundation

/// Stock Django REST Framework viewsets on SQLite, with page-number paging. It runs until it is released.
///
/// - `cities`: GeoNames' fields under a client-given integer `id`. All but `name` can be null; `population` is ≥ 0.
/// - `notes`: a client-given UUID `id`, `title` (not blank), `body`, `folderID` (nullable) and `done`.
/// - `secrets`: a server-assigned `id` and a `title`, for the bearer of ``staffToken`` alone.
/// - `throttled`: the notes again, at one request an hour.
package final class DjangoServer: Sendable {
    package static let staffToken = "staff-token"
    /// Signs in, but has no permission.
    package static let guestToken = "guest-token"

    /// The base URL, which ends in `/api/`. While the server is down it refuses connections.
    package let url: URL
    private let process: PythonProcess

    /// Reserves a URL, and unless `running` is false, starts serving it.
    package init(running: Bool = true, pageSize: Int = 100) async throws {
        process = try PythonProcess("django_server", arguments: [String(pageSize)])
        url = try await process.origin().appending(path: "api/")
        if running { try await start() }
    }

    /// Returns once the server accepts connections, on the same port and with the same data as before.
    package func start() async throws { try await process.line(after: "start") }

    /// Cuts every connection and refuses new ones.
    package func stop() async throws { try await process.line(after: "stop") }
}
