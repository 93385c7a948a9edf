import Foundation

/// The Python that `make test` installs, with the servers' packages.
package enum Python {
    private static let root = URL(filePath: #filePath).deletingLastPathComponent().deletingLastPathComponent()
        .deletingLastPathComponent().deletingLastPathComponent()

    static let executable = root.appending(path: ".build/venv/bin/python")

    /// Whether the installation ran to its end.
    package static var isInstalled: Bool { hasInstalled("requirements.txt") }

    static func hasInstalled(_ requirements: String) -> Bool {
        FileManager.default.fileExists(atPath: root.appending(path: ".build/venv/installed-\(requirements)").path)
    }

    static func hasBuilt(_ path: String) -> Bool {
        isInstalled && FileManager.default.fileExists(atPath: root.appending(path: ".build/\(path)").path)
    }

    static func script(_ name: String) -> URL { root.appending(path: "Tests/Servers/\(name).py") }
}

/// A test server that could not be started or controlled.
package struct TestServerError: Error, CustomStringConvertible {
    package let description: String

    package init(description: String) { self.description = description }
}
