import MailboatCore

/// A backend's place in a list, which the store keeps as opaque text.
protocol Bookmark: Codable {}

extension Bookmark {
    /// Text that is not of this kind was stored before the app changed its routes, so the scope is listed afresh.
    init(text: String) throws(BackendError) {
        do { self = try RecordCoding.standard.decode(Self.self, from: Array(text.utf8)) } catch { throw .cursorExpired }
    }

    var text: String { get throws { try RecordCoding.standard.json(from: self).description } }
}
