import Foundation
import MailboatCore

extension RESTBackend {
    /// Syncs each type with the Kinto collection of its name. `url` ends in `/v1`.
    public static func kinto(
        _ url: URL, bucket: String, records: [any OfflineRecord.Type], credentials: HTTPCredentials,
        transport: any HTTPTransport = SessionTransport()
    ) -> RESTBackend {
        RESTBackend(
            baseURL: url, credentials: credentials, routes: records.flatMap { kintoRoutes(for: $0, in: bucket) },
            envelope: RESTEnvelope(
                record: "data", items: "data", version: "last_modified", conflict: "details.existing",
                pauseHeader: "Backoff"),
            batch: .requests("batch", limit: 25),
            // This 404 is about the collection, and must not be read as a record that was deleted.
            classify: {
                $0.status == 404 && $0.json["errno"] == 111 ? .tryLater("Kinto has no such collection.") : nil
            },
            transport: transport)
    }

    private static func kintoRoutes<Record: OfflineRecord>(for type: Record.Type, in bucket: String) -> [RESTRoute] {
        let records: RESTPath = "buckets/\(bucket)/collections/\(Record.schema.name)/records"
        let checked = PushTraits(checksVersions: true)
        // Kinto keeps a time that it is given, and other devices would not see a record that is dated in the past.
        let body = { @Sendable (write: OutgoingMutation) -> JSONValue in
            ["data": .object(write.changes.filtered { key, _ in key != "last_modified" })]
        }
        return [
            .list(
                type, records, limit: "_limit", paging: .link(header: "Next-Page"),
                changes: .since("_since", cursor: .etag, deleted: .flag("deleted"), sendsFilters: false)),
            .read(type, "\(records)/{id}"),
            .create(type, traits: checked) { .put("\(records)/{id}", headers: ["If-None-Match": "*"], body: body($0)) },
            .update(type, traits: checked) { .patch("\(records)/{id}", body: body($0)) },
            .delete(type, "\(records)/{id}", traits: checked),
        ]
    }
}
