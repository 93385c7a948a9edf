/// Makes one open store at a time the sender. The system drops the lock when its process dies.
package struct SenderLock {
    /// The folders that this process is sending from, since not every system allows a lock on a file.
    private static let held = Locked(Set<String>())

    private let file: POSIX.File?
    private let path: String

    init?(_ folder: StoreFolder) throws {
        let file = folder.isInMemory ? nil : try POSIX.File(creating: folder.senderLock)
        let path = folder.url.resolvingSymlinksInPath().path
        // Elsewhere an app that is suspended while it holds a lock is killed, so only the app itself syncs.
        #if os(Linux) || os(macOS)
            guard try file?.lock(waiting: false) != false else { return nil }
        #endif
        guard Self.held.withValue({ $0.insert(path).inserted }) else { return nil }
        self.file = file
        self.path = path
    }

    package func release() {
        _ = Self.held.withValue { $0.remove(path) }
        file?.unlock()
    }
}
