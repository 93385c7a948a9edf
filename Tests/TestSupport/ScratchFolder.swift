import Foundation

/// A folder that does not exist yet, and is removed with this object.
package final class ScratchFolder: Sendable {
    package let url = FileManager.default.temporaryDirectory.appending(path: "mailboat-\(UUID())")

    package init() {}

    deinit { remove() }

    /// Call this in a `defer` when only a local variable holds the object, which could otherwise go too early.
    package func remove() { try? FileManager.default.removeItem(at: url) }
}
