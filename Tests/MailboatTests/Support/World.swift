import Foundation
import Mailboat
import MailboatTesting
@_exported import TestSupport

extension World {
    /// Opens a device that keeps only notes.
    func device(
        _ name: String = "a", account: String = "ada", backend: (any SyncBackend)? = nil,
        configure: (inout StoreOptions) -> Void = { _ in }
    ) throws -> Device {
        try device(name, [Note.self], account: account, backend: backend, configure: configure)
    }
}

struct Note: OfflineRecord, Equatable {
    var id = UUID()
    var title: String
    var body = ""
    var done = false
    var folderID: UUID?

    static let schema = RecordSchema<Note>(
        "notes",
        fields: [.field(\.title, "title", indexed: true), .field(\.done, "done"), .field(\.folderID, "folderID")])
}
