import IssueTracker
import MailboatUI
import SwiftUI

@main struct IssueTrackerApp: App {
    private let store = Result {
        try OfflineStore.issueTracker(
            at: .applicationSupportDirectory, api: URL(string: "http://127.0.0.1:8000/api/v1")!,
            token: ProcessInfo.processInfo.environment["ADA_TOKEN"] ?? "")
    }

    var body: some Scene {
        WindowGroup {
            switch store {
            case .success(let store): NavigationStack { RepositoryList() }.offlineBanner().offlineStore(store)
            case .failure(let error): Text(error.localizedDescription)
            }
        }
    }
}
