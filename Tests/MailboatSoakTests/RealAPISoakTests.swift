import Foundation
import Mailboat
import TestSupport
import Testing

// MARK: Redmine

private struct Ticket: OfflineRecord {
    struct Upload: OfflineValue {
        var token: OfflineFile
        var filename: String
    }

    var id: Int
    var projectID: Int
    var subject: String
    var statusID = 1
    var notes: String?
    var uploads: [Upload]?

    static let schema = RecordSchema<Ticket>(
        "issues", ids: .server,
        fields: [.field(\.notes, "notes", access: .writeOnly), .field(\.uploads, "uploads", access: .writeOnly)])
}

private func redmine(_ url: URL, credentials: HTTPCredentials) -> RESTBackend {
    let style = RESTStyle(
        suffix: ".json", envelope: RESTEnvelope(record: "{singular}", items: "{collection}"), wrapper: "{singular}",
        paging: .offset("offset", total: "total_count"), limit: "limit", maxPageSize: 100, update: .putChanges)
    let routes: [RESTRoute] = [
        .resource(
            Ticket.self, query: ["status_id": "*", "sort": "id"],
            changes: .since(
                "updated_on", cursor: .newest("updated_on", overlap: .seconds(1)), deleted: nil, format: ">={time}Z"),
            fields: [
                .field("projectID", read: "project.id", write: "project_id"),
                .field("statusID", read: "status.id", write: "status_id"),
            ], creates: ["projectID", "subject"], twin: RESTTwin(matching: ["subject"], madeAt: "created_on")),
        .upload(
            "uploads.json", result: "upload.token", query: ["filename": "{name}"],
            headers: ["Content-Type": "application/octet-stream"], safeToRepeat: true),
    ]
    return RESTBackend(baseURL: url, style: style, credentials: credentials, routes: routes)
}

// MARK: WordPress

private struct Tag: OfflineRecord {
    var id: Int
    var name: String

    static let schema = RecordSchema<Tag>("tags", ids: .server)
}

private struct Post: OfflineRecord {
    var id: Int
    var title: String
    var content = ""
    var status = "publish"
    var tags: [Int] = []

    static let schema = RecordSchema<Post>("posts", ids: .server, fields: [.field(\.tags, "tags", references: "tags")])
}

private func wordPress(_ url: URL, credentials: HTTPCredentials) -> RESTBackend {
    let since = RESTChanges.Cursor.newest("modified_gmt", overlap: .seconds(1))
    let routes: [RESTRoute] = [
        .resource(
            Post.self, query: ["status": "any,trash", "orderby": "id"], itemQuery: ["context": "edit"],
            changes: .since("modified_after", cursor: since, deleted: nil, format: "{time}Z"),
            fields: [.field("title", read: "title.raw"), .field("content", read: "content.raw")],
            twin: RESTTwin(matching: ["title"], query: ["search": "{title}"]), deletedWhen: ["status": "trash"]),
        .resource(
            Tag.self, itemQuery: ["force": true], twin: RESTTwin(matching: ["name"], idInRefusal: "data.term_id")),
    ]
    let style = RESTStyle(paging: .number("page"), limit: "per_page", maxPageSize: 100)
    return RESTBackend(baseURL: url, style: style, credentials: credentials, routes: routes)
}

@Suite(
    .enabled(if: ProcessInfo.processInfo.environment["MAILBOAT_SOAK"] != nil), .needsSlowServers, .serialized,
    .timeLimit(.minutes(30)))
struct RealAPISoakTests {
    private let world: World

    init() throws { world = try World() }

    @Test func rails() async throws {
        try await FrameworkFlow<Int>("rails", preset: .rails).run(count: 12, refusal: "title: can't be blank")
    }

    @Test func laravel() async throws {
        try await FrameworkFlow<Int>("laravel", preset: .laravel)
            .run(count: 33, refusal: "The given data was invalid. title: The title field is required.")
    }

    /// A cursor passes a record only once that is older than its overlap, by the server's own clock.
    private func syncPastOverlap(_ store: OfflineStore) async throws {
        try await Task.sleep(for: .seconds(2.5))
        try await world.settle(store)
    }

    @Test func redmineHasEachWriteOnceWhicheverReplyIsLost() async throws {
        let api = try await RealAPI("redmine")
        for number in 1...12 {
            try await api.ask("POST", "issues.json", ["issue": ["project_id": 1, "subject": "Old \(number)"]])
        }
        let backend = redmine(api.url, credentials: api.credentials)
        let store = try world.store("a", [Ticket.self], backend: backend) { $0.pageSize = 5 }
        try await api.takeLog()
        try await syncPastOverlap(store)
        #expect(try await store.fetch(Ticket.all).count == 12)
        #expect(try await api.takeLog().requests.count == 3)

        try await store.update(Ticket.self, id: 1) { $0.subject = "Renamed" }
        try await api.ask("PUT", "issues/1.json", ["issue": ["status_id": 2]])
        try await api.ask("POST", "issues.json", ["issue": ["project_id": 1, "subject": "Bob's"]])
        try await world.settle(store)
        #expect(try await api.takeLog().requests.contains { $0.contains("updated_on=%3E%3D20") })
        #expect(try await store.fetch(Ticket.all).count == 13)
        #expect(try await store.find(Ticket.self, id: 1).map { "\($0.subject) \($0.statusID)" } == "Renamed 2")

        var round = 0
        repeat {
            round += 1
            let subject = "Leak \(round)"
            let file = try await store.stage(Data(subject.utf8), contentType: "audio/mp4", name: "memo.m4a")
            let ticket = try await store.create { Ticket(id: $0, projectID: 1, subject: subject) }
            try await store.update(Ticket.self, id: ticket.id) {
                $0.notes = "Patched."
                $0.uploads = [Ticket.Upload(token: file, filename: "memo.m4a")]
                $0.statusID = 5
            }
            try await api.lose(round)
            try await world.settle(store)
            let wasLost = try await api.takeLog().lost
            let made = try await api.ask("GET", "issues.json?status_id=*&limit=100").values(at: "issues.*")
                .filter { $0["subject"] == .string(subject) }
            try #require(made.count == 1)
            let whole = try await api.ask("GET", "issues/\(made[0]["id"] ?? 0).json?include=journals,attachments")
            #expect(whole[path: "issue.status.id"] == 5)
            #expect(whole.values(at: "issue.attachments.*.filename") == ["memo.m4a"])
            #expect(whole.values(at: "issue.journals.*.notes").filter { $0 == "Patched." }.count == 1)
            #expect(try await store.issues() == [])
            if !wasLost { break }
        } while true
        #expect(round > 4)
    }

    @Test func wordPressHasEachWriteOnceWhicheverReplyIsLost() async throws {
        let api = try await RealAPI("wordpress")
        for number in 2...10 { try await api.ask("POST", "posts", ["title": "Old \(number)", "status": "publish"]) }
        let backend = wordPress(api.url, credentials: api.credentials)
        let store = try world.store("a", [Tag.self, Post.self], backend: backend) { $0.pageSize = 5 }
        try await api.takeLog()
        try await syncPastOverlap(store)
        let old = try await store.fetch(Post.all).map(\.id).sorted()
        try #require(old.count == 10)
        #expect(try await api.takeLog().requests.count { $0.contains("/posts") } == 2)

        // The site is in New York, so a cursor with no zone would be hours ahead of these changes.
        try await api.ask("POST", "posts/\(old[1])", ["title": "Bob's title"])
        try await api.ask("DELETE", "posts/\(old[2])")
        let existing = try await api.ask("POST", "tags", ["name": "boats"])["id"]
        let tag = try await store.create { Tag(id: $0, name: "boats") }
        try await store.update(Post.self, id: old[3]) { $0.tags = [tag.id] }
        try await api.ask("POST", "posts/\(old[3])", ["content": "Bob's text"])
        try await store.delete(Post.self, id: old[4])
        try await syncPastOverlap(store)
        #expect(try await store.find(Post.self, id: old[1])?.title == "Bob's title")
        #expect(try await store.fetch(Post.all).map(\.id).sorted() == old.filter { ![old[2], old[4]].contains($0) })
        #expect(try await store.fetch(Tag.all).map(\.id.recordID) == [existing])
        let tagged = try await api.ask("GET", "posts/\(old[3])?context=edit")
        #expect(tagged.values(at: "tags.*") == [existing] && tagged[path: "content.raw"] == "Bob's text")
        try await syncPastOverlap(store)
        try await api.takeLog()
        try await world.settle(store)
        #expect(try await api.takeLog().requests.allSatisfy { !$0.contains("/posts/") })

        var round = 0
        repeat {
            round += 1
            let title = "Launch \(round)"
            let tag = try await store.create { Tag(id: $0, name: title) }
            let post = try await store.create { Post(id: $0, title: title, status: "draft", tags: [tag.id]) }
            try await store.update(Post.self, id: old[1]) { $0.content = title }
            try await store.update(Post.self, id: post.id) { $0.status = "publish" }
            try await api.lose(round)
            try await world.settle(store)
            let wasLost = try await api.takeLog().lost
            let tags = try await api.ask("GET", "tags?per_page=100").values(at: "*").filter {
                $0["name"] == .string(title)
            }
            let posts = try await api.ask("GET", "posts?status=any&context=edit&per_page=100").values(at: "*")
                .filter { $0[path: "title.raw"] == .string(title) }
            try #require(tags.count == 1 && posts.count == 1)
            #expect(posts[0]["status"] == "publish" && posts[0].values(at: "tags.*") == [tags[0]["id"]])
            #expect(try await store.issues() == [])
            if !wasLost { break }
        } while true
        #expect(round > 4)
    }
}
