import Foundation
import Testing

/// A script from `Tests/Servers`, spoken to line by line. It exits when this object, or the test process, goes.
final class PythonProcess: Sendable {
    /// Starting a cluster on a busy machine can take longer than the standard limit.
    private static let answerLimit = Duration.seconds(300)

    private let name: String
    private let channel: FileHandle
    private let pid: pid_t
    /// Waiting for a line blocks a thread, which must not be one of the cooperative pool's.
    private let queue = DispatchQueue(label: "PythonProcess")

    init(_ name: String, arguments: [String] = []) throws {
        guard Python.isInstalled else {
            throw TestServerError(description: "The test servers are not installed. Run 'make test'.")
        }
        self.name = name
        let (ours, theirs) = try Self.makeChannel()
        channel = ours
        pid = try Self.spawn([Python.executable.path, "-B", Python.script(name).path] + arguments, on: theirs)
        try theirs.close()
    }

    deinit {
        // Unlike closing a pipe, this reaches the script even if another child process holds a copy of our end.
        shutdown(channel.fileDescriptor, Int32(SHUT_RDWR))
        queue.async { [pid] in waitpid(pid, nil, 0) }
    }

    /// Sends a command, if there is one, and returns the script's next line.
    @discardableResult
    func line(after command: String? = nil) async throws -> String {
        try await offPool { [self] in
            if let text = command.map({ $0 + "\n" }) {
                send(channel.fileDescriptor, text, text.utf8.count, Int32(MSG_NOSIGNAL))
            }
            var line = Data()
            while let byte = try channel.read(upToCount: 1)?.first {
                if byte == UInt8(ascii: "\n") { return String(decoding: line, as: UTF8.self) }
                line.append(byte)
            }
            throw TestServerError(description: "\(name).py exited. Its message is on standard error.")
        }
    }

    /// Reads the port that a server prints first.
    func origin() async throws -> URL {
        guard let port = UInt16(try await line()), let url = URL(string: "http://127.0.0.1:\(port)/") else {
            throw TestServerError(description: "\(name).py printed no port.")
        }
        return url
    }

    private func offPool<Value: Sendable>(_ work: @escaping @Sendable () throws -> Value) async throws -> Value {
        // The task keeps a cancelled caller waiting, so that it never leaves a server halfway through a command.
        let wait = Task { [queue] in
            try await withDeadline(within: Self.answerLimit) {
                try await withCheckedThrowingContinuation { continuation in
                    queue.async { continuation.resume(with: Result(catching: work)) }
                }
            }
        }
        return try await wait.value
    }

    /// Not `Process`: on Linux it watches a child through an inherited socket, and when the script closes that along with
    /// every other inherited file, no other `Process` can end until this one does.
    private static func spawn(_ command: [String], on channel: FileHandle) throws -> pid_t {
        #if os(Linux)
            var actions = posix_spawn_file_actions_t()
        #else
            var actions: posix_spawn_file_actions_t?
        #endif
        posix_spawn_file_actions_init(&actions)
        defer { posix_spawn_file_actions_destroy(&actions) }
        for file in [STDIN_FILENO, STDOUT_FILENO] {
            posix_spawn_file_actions_adddup2(&actions, channel.fileDescriptor, file)
        }
        let arguments = command.map { strdup($0) }
        let environment = ProcessInfo.processInfo.environment.map { strdup("\($0)=\($1)") }
        defer { for text in arguments + environment { free(text) } }
        var pid = pid_t()
        let code = posix_spawn(&pid, command[0], &actions, nil, arguments + [nil], environment + [nil])
        guard code == 0 else { throw TestServerError(description: "Python could not be started (errno \(code)).") }
        return pid
    }

    /// A socket pair, because on Linux it can be born close-on-exec, before a parallel test starts a child of its own.
    private static func makeChannel() throws -> (FileHandle, FileHandle) {
        #if os(Linux)
            let type = Int32(SOCK_STREAM.rawValue | SOCK_CLOEXEC.rawValue)
        #else
            // Darwin's Process passes on only the standard files.
            let type = SOCK_STREAM
        #endif
        var ends: [Int32] = [0, 0]
        guard socketpair(AF_UNIX, type, 0, &ends) == 0 else {
            throw TestServerError(description: "No socket pair could be made (errno \(errno)).")
        }
        return (
            FileHandle(fileDescriptor: ends[0], closeOnDealloc: true),
            FileHandle(fileDescriptor: ends[1], closeOnDealloc: true)
        )
    }
}
