/// Removes an account's folder.
enum StoreEraser {
    /// Checks for unsent work, and in the same transaction stops every process from adding more.
    static func markErased(_ transaction: StoreTransaction, force: Bool) throws {
        var count =
            try transaction.writes.count() + transaction.receipts.contradictedCount()
            + transaction.issues.countNeedingAttention()
        for collection in transaction.catalog.all where collection.schema.holdsDrafts && collection.schema.isLocalOnly {
            count += try transaction.db.int("SELECT count(*) FROM \(collection.table)")
        }
        guard force || count == 0 else {
            throw MailboatError(
                .unsentWork, "The account has \(count) unsent writes or drafts. Sync first, or erase with force.")
        }
        try transaction.settings.set(.erased, to: true)
        transaction.changes.status = true
        transaction.changes.erases = true
    }

    static func erase(_ folder: StoreFolder, account: String, force: Bool) throws {
        if StoreFolder.exists(folder.database) {
            var options = StoreOptions()
            options.onlyInspects = true
            do {
                try StoreOpener(
                    folder: folder, account: account, declarations: [], options: options, upgradesToInspect: true
                ).open()
                    .writeNow { try markErased($0, force: force) }
            } catch let error as MailboatError where force || error.code == .closed {
                // It is unreadable or already marked, and is to go either way.
            }
        }
        try remove(folder)
    }

    /// The database goes last, so that an erase which is cut short is still marked as one.
    static func remove(_ folder: StoreFolder) throws {
        try StoreFolder.remove(folder.files)
        try StoreFolder.remove(folder.url)
    }
}
