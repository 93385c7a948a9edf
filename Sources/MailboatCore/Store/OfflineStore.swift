import Foundation

/// One account's records on this device, and the outbox that carries its writes to the server.
///
///     let store = try OfflineStore(at: folder, account: "ada", records: [Note.self], backend: RESTBackend(baseURL: api))
///     try await store.save(Note(title: "Oats"))
///
/// Reads and writes never wait for the network. A write that a call returned from is never lost: it is delivered, still
/// waiting, or listed in ``issues()`` with the reason. Syncing runs by itself for as long as the app holds the store.
public final class OfflineStore: Sendable {
    package let untyped: UntypedStore
    let cacheSlot = Locked(CacheSlot())

    package var database: Database { untyped.database }
    var scheduler: SyncScheduler? { untyped.scheduler }

    /// Opens an account's store, creating it if need be. It is quick and synchronous, so it suits `App.init`.
    ///
    /// - Parameters:
    ///   - folder: Where the stores are. Each account gets a folder of its own inside it.
    ///   - account: Whose data this is. One account never sees or sends another's.
    ///   - records: The record types.
    ///   - backend: The server.
    ///   - syncs: Pass false in an app extension, which then leaves sending to the app.
    ///   - options: Limits, timing and migrations.
    /// - Throws: ``MailboatError`` if the file is damaged, newer or out of reach. It is then left as it was.
    @_disfavoredOverload  // The `Mailboat` module has the same initializer, which adds the system's host.
    public convenience init(
        at folder: URL, account: String, records: [any OfflineRecord.Type] = [], backend: any SyncBackend,
        syncs: Bool = true, options: StoreOptions = StoreOptions()
    ) throws {
        try self.init(in: folder, account: account, records: records, backend: syncs ? backend : nil, options: options)
    }

    package convenience init(
        in folder: URL, account: String, records: [any OfflineRecord.Type], backend: (any SyncBackend)?,
        options: StoreOptions
    ) throws {
        try self.init(
            folder: StoreFolder(in: folder, account: account), account: account, records: records, backend: backend,
            options: options)
    }

    package convenience init(
        folder: StoreFolder, account: String?, records: [any OfflineRecord.Type], backend: (any SyncBackend)?,
        options: StoreOptions
    ) throws {
        let declarations = try records.map { try $0.declaration() }
        self.init(
            try UntypedStore(
                folder: folder, account: account, declarations: declarations, backend: backend, options: options))
    }

    init(_ untyped: UntypedStore) {
        self.untyped = untyped
        if let type = database.options.cacheSetup?.type { _ = cache(type) }
    }

    deinit { cacheSlot.current.cache?.stop() }

    /// Stops syncing and closes the file. Unsent work stays, and goes when the account's store is next opened.
    ///
    /// Call it when the user signs out, before the credentials change: once it returns, nothing more is sent.
    public func close() async throws {
        await database.saveHeldEdits()
        cacheSlot.current.cache?.stop()
        await untyped.stopSyncing()
        await cacheSlot.current.cache?.flush()
        try await untyped.close()
    }

    /// Closes the store, and removes everything of this account's from the device.
    ///
    /// - Parameter force: Whether to go ahead although there are pending writes, issues or drafts.
    /// - Throws: ``MailboatError/Code/unsentWork`` without `force`, in which case the store stays open.
    public func erase(force: Bool = false) async throws {
        await database.saveHeldEdits()
        try await database.write { try StoreEraser.markErased($0, force: force) }
        try await close()
        try StoreEraser.remove(database.folder)
    }

    /// Removes an account whose store is not open, such as one that signed out earlier. With `force` it removes even a
    /// store that cannot be opened.
    public static func erase(account: String, at folder: URL, force: Bool = false) async throws {
        let folder = StoreFolder(in: folder, account: account)
        try await QueueExecutor().run(writing: true) { try StoreEraser.erase(folder, account: account, force: force) }
    }
}
