import MailboatCore

/// The conventions of a REST API: which request each operation makes, and how its reply is read.
public struct RESTPreset: Sendable {
    /// A page of a listing, as the server sent it.
    struct Page {
        var items: [ArraySlice<UInt8>]
        /// The link in the body. An empty one says that there is no further page, and with nil the headers tell.
        var link: String?
    }

    var trailingSlash = false
    /// Whether ETags are versions that the server checks.
    var checksVersions = false
    var canDeduplicate = false
    var classify: HTTPClient.Classifier = { _ in nil }

    /// Nil if the reply is not a page.
    var readPage: @Sendable (TransportResponse) -> Page?

    /// `GET notes` answers an array, with `Link: rel="next"` for more; then `GET notes/ID`, `POST notes`,
    /// `PATCH notes/ID` and `DELETE notes/ID`.
    ///
    /// Writes carry `Idempotency-Key`, and `If-Match` once the record's `ETag` is known. They answer with the record,
    /// or with 204.
    public static let plain = RESTPreset(
        checksVersions: true, canDeduplicate: true,
        readPage: arrayPage)

    static func arrayPage(_ response: TransportResponse) -> Page? {
        response.elements(at: []).map { Page(items: $0) }
    }
}
