import Foundation
import Testing

/// A private PostgreSQL cluster. It is stopped and removed when it is released, or the test process ends.
package final class PostgresCluster: Sendable {
    /// For tests that neither stop the server nor mind other tests' open transactions.
    private static let common = Result { try PostgresCluster() }

    package static var shared: PostgresCluster {
        get throws { try common.get() }
    }

    /// Whether `MAILBOAT_POSTGRES=icu` has chosen PostgreSQL 17 with an ICU locale.
    package static let usesICU = ProcessInfo.processInfo.environment["MAILBOAT_POSTGRES"] == "icu"

    fileprivate static var isInstalled: Bool {
        let folder = usesICU ? "postgresql/bin" : "postgres"
        let server = Python.script("").deletingLastPathComponent().appending(path: "../../.build/\(folder)/postgres")
        return Python.isInstalled && FileManager.default.isExecutableFile(atPath: server.path)
    }

    let process: PythonProcess

    package init() throws { process = try PythonProcess("supabase_server") }

    /// Cuts every connection, and shuts down cleanly or as in a crash. Projects answer 503 meanwhile.
    package func stop(crashing: Bool) async throws { try await process.line(after: crashing ? "crash" : "stop") }

    package func start() async throws { try await process.line(after: "start") }
}

extension Trait where Self == ConditionTrait {
    package static var needsPostgres: Self {
        .needs(
            "PostgreSQL", isInstalled: PostgresCluster.isInstalled,
            remedy: "Run 'make \(PostgresCluster.usesICU ? "postgres-icu" : "test")', which installs it.")
    }
}
