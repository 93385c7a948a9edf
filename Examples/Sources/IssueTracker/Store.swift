import Foundation
import Mailboat

/// All that the app says about Gitea's API. `api` ends in `/api/v1`.
private func gitea(_ api: URL, credentials: HTTPCredentials) -> RESTBackend {
    let issue: RESTPath = "/repos/{issue.owner}/{issue.repo}/issues"
    let made = { RESTTwin(matching: [$0], madeAt: "created_at") }
    let routes: [RESTRoute] = [
        .resource(IssueLabel.self, "repos/{owner}/{repo}/labels", twin: RESTTwin(matching: ["name"])),
        .resource(
            Issue.self, "repos/{owner}/{repo}/issues", item: "{number}", query: ["state": "all", "type": "issues"],
            changes: .since("since", cursor: .newest("updated_at"), deleted: nil),
            fields: [.field("labelIDs", read: "labels.*.id", write: "labels", update: .put("labels"))],
            creates: ["title", "body", "labelIDs"], twin: made("title")),
        .resource(
            Comment.self, "\(issue)/{issue.number}/comments", item: "\(issue)/comments/{id}", paging: .singlePage,
            twin: made("body")),
        .resource(
            Attachment.self, "\(issue)/{issue.number}/assets", paging: .singlePage,
            fields: [.file("file", read: "browser_download_url", part: "attachment")], twin: made("name")),
    ]
    let style = RESTStyle(paging: .number("page"), limit: "limit", maxPageSize: 50)
    return RESTBackend(baseURL: api, style: style, credentials: credentials, routes: routes)
}

extension OfflineStore {
    public static func issueTracker(at folder: URL, api: URL, token: String, options: StoreOptions = StoreOptions())
        throws -> OfflineStore
    {
        try OfflineStore(
            at: folder, account: "ada", records: [IssueLabel.self, Issue.self, Comment.self, Attachment.self],
            backend: gitea(api, credentials: .bearer(token: { token })), options: options)
    }

    /// Keeps a repository's labels and issues on this device.
    public func follow(_ repository: Repository) async throws {
        try await subscribe(repository.labels)
        try await subscribe(repository.issues)
    }

    public func attach(_ data: Data, named name: String, contentType: String, to issue: Int) async throws {
        let file = try await stage(data, contentType: contentType, name: name)
        try await create { Attachment(id: $0, issue: issue, name: name, file: file) }
    }
}
