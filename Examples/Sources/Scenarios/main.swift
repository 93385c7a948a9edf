import Foundation

let scenarios: [String: @MainActor (Server) async throws -> Void] = [
    "ForumReader": { try await ForumScenario($0).run() },
    "TastingLog": { try await TastingScenario($0).run() },
    "WatchList": { try await WatchListScenario($0).run() },
    "FoodShare": { try await FoodScenario($0).run() },
    "Noticeboard": { try await NoticeScenario($0).run() },
    "IssueTracker": { try await IssueScenario($0).run() },
]

do {
    guard let scenario = scenarios[CommandLine.arguments.last ?? ""] else {
        throw Failure(description: "Name one of \(scenarios.keys.sorted().joined(separator: ", ")).")
    }
    defer { try? FileManager.default.removeItem(at: Device.folder) }
    try await scenario(Server())
} catch {
    FileHandle.standardError.write(Data("    ✗ \(error)\n".utf8))
    exit(1)
}
