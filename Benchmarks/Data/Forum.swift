import Foundation
import Mailboat

/// A forum's thread. All topics are on the device, and each one's posts are a scope.
struct Topic: OfflineRecord, Equatable {
    var id: Int
    var title: String
    var postCount: Int
    var isRead = false

    static let schema = RecordSchema<Topic>("topics")

    static func samples(_ count: Int) -> [Topic] {
        (1...count).map { Topic(id: $0, title: "A topic with the number \($0)", postCount: 12) }
    }

    var samplePosts: [Post] { (0..<postCount).map { _ in Post(topicID: id) } }

    func scope(freshness: ScopeFreshness? = nil) -> SyncScope<Post> {
        SyncScope("topic", parameters: ["topicID": id.recordID], freshness: freshness)
    }
}

struct Post: OfflineRecord, Equatable {
    var id = UUID()
    var topicID: Int
    var body = String(repeating: "oats ", count: 54)

    static let schema = RecordSchema<Post>(
        "posts", sync: .scopes, fields: [.field(\.topicID, "topicID", indexed: true)])
}
