import Mailboat

extension OfflineStore {
    /// A temporary store for previews, which holds these records as if they were synced, and accepts every write.
    ///
    ///     #Preview { SyncSettingsView().offlineStore(.preview([Note(title: "Oats")], [Post(id: 1, text: "Hi")])) }
    ///
    /// After a mistake in a schema or a record, it prints the reason, and gives a store whose reads and writes throw it.
    public static func preview<each Record: OfflineRecord>(_ records: repeat [each Record]) -> OfflineStore {
        var types: [any OfflineRecord.Type] = []
        for type in repeat (each Record).self { types.append(type) }
        do {
            let store = try temporary(records: types, backend: PreviewBackend())
            for list in repeat each records { try store.seed(list) }
            return store
        } catch {
            let error = MailboatError(wrapping: error)
            print("The preview store could not be made. \(error.message)")
            return failing(with: error)
        }
    }
}

/// Accepts every write, and has nothing to tell.
private struct PreviewBackend: SyncBackend {
    func push(_ batch: [OutgoingMutation]) async throws -> [PushOutcome] { batch.map { _ in .accepted([]) } }
    func pull(_ request: PullRequest) async throws -> PullPage { PullPage(records: []) }
    func read(_ request: ReadRequest) async throws -> [ServerRecord] { [] }
    func canRead(_ collection: String) -> Bool { false }
    func canList(_ collection: String) -> Bool { false }
}
