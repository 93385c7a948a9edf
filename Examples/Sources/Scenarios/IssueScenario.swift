import Foundation
import IssueTracker
import Mailboat
import MailboatTesting

/// Runs against real Gitea, behind a proxy that can lose any one reply. Until a sync is asked for, nothing is sent.
@MainActor struct IssueScenario {
    private let api: URL
    private let boat = Repository(owner: "ada", repo: "boat")
    private let dock = Repository(owner: "ada", repo: "dock")
    private let clock = ManualClock()
    private let transport = SessionTransport()

    init(_ server: Server) { api = server.url }

    func run() async throws {
        say("Ada follows two repositories.")
        let phone = try await device()
        try await phone.store.follow(dock)
        try await phone.store.sync()
        let numbers = try await phone.store.fetch(Issue.all).map { "\($0.repo) \($0.number ?? 0)" }
        try check("Each has its own issues 1 and 2", numbers.sorted(), is: ["boat 1", "boat 2", "dock 1", "dock 2"])
        try await mergeWithBob(on: phone.store)

        say("Offline, she makes a label, an issue, a comment and an attachment, and closes the issue.")
        say("She does so again and again, and each time another of the sync's replies is lost.")
        var round = 1
        while try await workOffline(losingReply: round) { round += 1 }
        try check("That was more than ten replies", round > 10, is: true)
    }

    /// A new device that has the repository `boat`.
    private func device() async throws -> Device {
        let token = try Server.setting("ADA_TOKEN")
        let device = try Device(syncsAutomatically: false) { [api, clock] folder, _, options in
            var options = options
            options.clock = clock
            return try .issueTracker(at: folder, api: api, token: token, options: options)
        }
        try await device.store.follow(boat)
        try await device.store.sync()
        return device
    }

    private func mergeWithBob(on store: OfflineStore) async throws {
        say("She renames and labels an issue, while Bob describes and labels it through Gitea's own API.")
        let issue = try required(await store.fetch(Issue.all.where(\.repo == "dock").where(\.number == 1)).first)
        let label = try await store.create { [dock] in IssueLabel(id: $0, in: dock, name: "urgent") }
        try await store.update(Issue.self, id: issue.id) {
            $0.title = "The ladder is loose"
            $0.labelIDs.append(label.id)
        }
        let wood = try await ask("POST", "repos/ada/dock/labels", ["name": "wood", "color": "aa7700"], as: "BOB")
        try await ask("PATCH", "repos/ada/dock/issues/1", ["body": "Two bolts are missing."], as: "BOB")
        try await ask("POST", "repos/ada/dock/issues/1/labels", ["labels": [wood["id"] ?? .null]], as: "BOB")
        try await settle(store)

        let merged = try await ask("GET", "repos/ada/dock/issues/1")
        try check(
            "Gitea has both", [merged["title"], merged["body"]], is: ["The ladder is loose", "Two bolts are missing."])
        try check("And both labels", merged.values(at: "labels.*.name"), is: ["urgent", "wood"])
        let shown = try await store.find(Issue.self, id: issue.id)
        try check(
            "So has her phone", "\(shown?.body ?? "") \(shown?.labelIDs.count ?? 0)", is: "Two bolts are missing. 2")
    }

    /// Returns whether the sync had so many replies.
    private func workOffline(losingReply number: Int) async throws -> Bool {
        let device = try await device()
        let name = "Leak \(number)"
        let label = try await device.store.create { [boat] in IssueLabel(id: $0, in: boat, name: name) }
        let issue = try await device.store.create { [boat] in Issue(id: $0, in: boat, title: name, labelIDs: [label.id])
        }
        try await device.store.subscribe(issue.comments)
        try await device.store.subscribe(issue.attachments)
        try await device.store.create { Comment(id: $0, issue: issue.id, body: "Patched.") }
        try await device.store.attach(Data(name.utf8), named: "log.txt", contentType: "text/plain", to: issue.id)
        try await device.store.update(Issue.self, id: issue.id) { $0.state = .closed }
        try await device.restart()

        try await ask("POST", "/-/proxy", ["lose": number.recordID])
        try await settle(device.store)
        let log = try await ask("GET", "/-/proxy")
        try await ask("POST", "/-/proxy", [:])
        let request = log[path: "requests.\(number - 1)"]?.stringValue?.replacing("/api/v1/repos/ada/", with: "")
        let onDevice = try await describe(issue.id, named: name, in: device.store)
        try await check(
            "\(request.map { "Lost: \($0.prefix { $0 != "?" })" } ?? "None lost"). Gitea and her phone have each once",
            [describeOnGitea(name), onDevice],
            is: Array(repeating: "1 label, 1 closed [\(name)] [Patched.] [log.txt]", count: 2))
        try await device.store.close()
        return log["lost"] == true
    }

    /// Syncs until a pass has no failure and nothing waits. The clock skips the waits in between.
    private func settle(_ store: OfflineStore) async throws {
        for _ in 0..<8 {
            var failures: [MailboatError] = []
            let code = try await errorCode { failures = try await store.sync().failures }
            let issues = try await store.issues().map(\.reason)
            guard issues.isEmpty else { throw Failure(description: "Writes were not delivered: \(issues)") }
            if code == nil, failures.isEmpty, try await store.status().pendingCount == 0 { return }
            clock.advance(by: .seconds(31))
        }
        throw Failure(description: "Writes still wait: \(try await store.pendingWrites())")
    }

    private func describe(_ id: Int, named name: String, in store: OfflineStore) async throws -> String {
        let issue = try required(await store.find(Issue.self, id: id))
        let labels = try await store.fetch(IssueLabel.all).filter { $0.name == name }
        return try await summary(
            labels: labels.count, issues: store.fetch(Issue.all.where(\.title == name)).count, issue.state.rawValue,
            lists: [
                labels.filter { issue.labelIDs.contains($0.id) }.map(\.name),
                store.fetch(Comment.all.where(\.issue == issue.id)).map(\.body),
                store.fetch(Attachment.all.where(\.issue == issue.id)).map(\.name),
            ])
    }

    private func describeOnGitea(_ name: String) async throws -> String {
        func texts(_ json: JSONValue, _ path: String) -> [String] { json.values(at: path).compactMap(\.stringValue) }
        let labels = texts(try await ask("GET", "repos/ada/boat/labels"), "*.name").filter { $0 == name }
        let issues = try await ask("GET", "repos/ada/boat/issues?state=all").values(at: "*").filter {
            $0["title"] == .string(name)
        }
        let issue = try required(issues.first)
        let comments = try await ask("GET", "repos/ada/boat/issues/\(issue["number"] ?? 0)/comments")
        return summary(
            labels: labels.count, issues: issues.count, issue["state"]?.stringValue ?? "",
            lists: [texts(issue, "labels.*.name"), texts(comments, "*.body"), texts(issue, "assets.*.name")])
    }

    private func summary(labels: Int, issues: Int, _ state: String, lists: [[String]]) -> String {
        "\(labels) label, \(issues) \(state) " + lists.map { "[\($0.joined(separator: ", "))]" }.joined(separator: " ")
    }

    /// Calls Gitea, or the proxy, as another client would.
    @discardableResult
    private func ask(_ method: String, _ path: String, _ body: JSONValue? = nil, as user: String = "ADA") async throws
        -> JSONValue
    {
        let token = try Server.setting("\(user)_TOKEN")
        let request = TransportRequest(
            method: method, url: try required(URL(string: path, relativeTo: api)).absoluteURL,
            headers: ["Authorization": "Bearer \(token)", "Content-Type": "application/json"],
            body: body.map { .data(Data($0.bytes)) })
        let reply = try await transport.send(request)
        guard (200..<300).contains(reply.status) else { throw Failure(description: "\(path): \(reply.json)") }
        return reply.json
    }
}
