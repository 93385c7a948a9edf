import Foundation
import Testing

/// Stock graphene-django on SQLite, with `ATOMIC_REQUESTS`. It runs until it is released.
///
/// A task has a client-given integer `id` and a `title` that may not be blank. The queries are `tasks` and `task(id)`,
/// and the mutations `saveTask(id, title)` and `deleteTask(id)`.
package final class GrapheneServer: Sendable {
    /// The endpoint.
    package let url: URL
    private let process: PythonProcess

    package init() async throws {
        process = try PythonProcess("graphene_server")
        url = try await process.origin().appending(path: "graphql")
        try await process.line(after: "start")
    }
}

extension Trait where Self == ConditionTrait {
    package static var needsGraphene: Self {
        .needs(
            "graphene-django", isInstalled: Python.isInstalled && Python.hasInstalled("graphene-requirements.txt"),
            remedy: "Run 'make test', which installs it.")
    }
}
