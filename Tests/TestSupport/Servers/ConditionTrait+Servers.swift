import Foundation
import Testing

extension Trait where Self == ConditionTrait {
    package static var needsServers: Self {
        .needs(
            "The test servers' Python", isInstalled: Python.isInstalled, remedy: "Run 'make test', which installs it.")
    }

    /// Skips a test, loudly, when its server is not installed. When `CI` is set, it fails instead.
    static func needs(_ server: String, isInstalled: Bool, remedy: String) -> Self {
        .enabled(Comment(rawValue: "SKIPPED: \(server) is not installed. \(remedy)")) {
            if isInstalled { return true }
            guard ProcessInfo.processInfo.environment["CI", default: ""].isEmpty else {
                throw TestServerError(description: "\(server) is not installed, and CI may not skip it.")
            }
            return false
        }
    }
}
