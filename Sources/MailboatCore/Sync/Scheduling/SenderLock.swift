/// Makes one open store at a time the sender. The system drops the lock when its process dies.
package struct SenderLock {
    /// The folders that this process is sending from, since not every system allows a lock on a file.
    private static let held = Locked(Set<String>())

    private let file: POSIX.File
    private let path: String

    init?(_ folder: StoreFolder) throws {
        let file = try POSIX.File(creating: folder.senderLock)
        let path = folder.url.resolvingSymlinksInPath().path
        // Where a lock cannot be held for long, only the app itself syncs.
        guard try !POSIX.allowsLongLocks || file.lock(waiting: false) else { return nil }

        guard Self.held.withValue({ $0.insert(path).inserted }) else { return nil }
        self.file = file
        self.path = path
    }

    package func release() {
        _ = Self.held.withValue { $0.remove(path) }
        file.unlock()
    }
}
