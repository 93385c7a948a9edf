import Foundation
import Testing

/// nginx on two origins, over a folder of images. `nginx_server.py` lists its locations. It runs until it is released.
package final class NginxServer: Sendable {
    /// A line of the access log.
    package struct Request: Decodable, Sendable {
        package let port: Int
        package let uri: String
        package let status: Int
        package let bytes: Int
        package let range: String
        package let authorization: String
    }

    fileprivate static var isInstalled: Bool {
        let mark = Python.executable.deletingLastPathComponent().appending(path: "../../nginx/installed-version.txt")
        return Python.isInstalled && FileManager.default.fileExists(atPath: mark.path)
    }

    package let origin: URL
    /// The same files, on another port.
    package let otherOrigin: URL
    /// The folder that is served.
    package let images: URL
    private let process: PythonProcess

    package init() async throws {
        process = try PythonProcess("nginx_server")
        let words = try await process.line().split(separator: " ", maxSplits: 2)
        guard words.count == 3, let first = URL(string: "http://127.0.0.1:\(words[0])/"),
            let second = URL(string: "http://127.0.0.1:\(words[1])/")
        else { throw TestServerError(description: "nginx_server.py printed no ports.") }
        (origin, otherOrigin, images) = (first, second, URL(filePath: String(words[2])))
    }

    package func url(_ path: String) -> URL { URL(string: path, relativeTo: origin)?.absoluteURL ?? origin }
    package func image(_ name: String) throws -> Data { try Data(contentsOf: images.appending(path: name)) }

    /// The requests that have been answered to their end.
    package func requests() async throws -> [Request] {
        try JSONDecoder().decode([Request].self, from: Data(await process.line(after: "log").utf8))
    }

    package func start() async throws { try await process.line(after: "start") }

    /// Cuts every connection and refuses new ones.
    package func stop() async throws { try await process.line(after: "stop") }
}

extension Trait where Self == ConditionTrait {
    package static var needsNginx: Self {
        .needs("nginx", isInstalled: NginxServer.isInstalled, remedy: "Run 'make test', which installs it.")
    }
}
