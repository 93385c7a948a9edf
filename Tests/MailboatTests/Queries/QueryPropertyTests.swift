import Foundation
import Mailboat
import MailboatTesting
import Testing

/// A random query, and the same in plain Swift.
private struct RandomQuery {
    private(set) var query: RecordQuery<Topic>
    private let keeps: (Topic) -> Bool
    private var orders: [(Topic, Topic) -> Bool] = []
    private var limit = Int.max

    init(_ random: inout SeededRandom) {
        let (filter, keeps) = Self.filter(depth: 2, &random)
        (query, self.keeps) = (Topic.where(filter), keeps)
        for _ in 0..<Int.random(in: 0...2, using: &random) {
            let isDescending = Bool.random(using: &random)
            switch Int.random(in: 0..<4, using: &random) {
            case 0: order(by: \.replies, isDescending) { $0.replies }
            case 1: order(by: \.rating, isDescending) { $0.rating ?? -.infinity }
            case 2: order(by: \.title, isDescending) { $0.title }
            default: order(by: \.title, isDescending, ignoringCase: true) { $0.title.lowercased() }
            }
        }
        order(by: \.id, Bool.random(using: &random)) { $0.id }
        if Bool.random(using: &random) {
            limit = Int.random(in: 0..<6, using: &random)
            query = query.limit(limit)
        }
    }

    func expected(from topics: some Sequence<Topic>, limit: Int? = nil) -> [Topic] {
        let sorted = topics.filter(keeps).sorted { a, b in orders.first { $0(a, b) || $0(b, a) }?(a, b) ?? false }
        return Array(sorted.prefix(limit ?? self.limit))
    }

    static func topic(_ id: Int, _ random: inout SeededRandom) -> Topic {
        Topic(
            id: id, title: ["", "a", "ab", "Ab", "b", "B"].randomElement(using: &random)!,
            forumID: [nil, 1, 2].randomElement(using: &random)!, replies: Int.random(in: -2...2, using: &random),
            rating: [nil, 1, 1.5, 2].randomElement(using: &random)!, isRead: Bool.random(using: &random))
    }

    private mutating func order<Value, Key: Comparable>(
        by field: KeyPath<Topic, Value>, _ isDescending: Bool, ignoringCase: Bool = false, key: @escaping (Topic) -> Key
    ) {
        query = query.order(by: field, descending: isDescending, ignoringCase: ignoringCase)
        orders.append { isDescending ? key($0) > key($1) : key($0) < key($1) }
    }

    private static func filter(depth: Int, _ random: inout SeededRandom) -> (RecordFilter<Topic>, (Topic) -> Bool) {
        let like = topic(Int.random(in: 1...30, using: &random), &random)
        let rating = like.rating ?? 1.2
        switch Int.random(in: 0..<(depth > 0 ? 18 : 10), using: &random) {
        case 0: return (\.forumID == like.forumID, { $0.forumID == like.forumID })
        case 1: return (\.rating != like.rating, { $0.rating != like.rating })
        case 2: return (\.rating < rating, { $0.rating ?? .infinity < rating })
        case 3: return (\.rating >= rating, { $0.rating ?? -.infinity >= rating })
        case 4: return (\.replies <= like.replies, { $0.replies <= like.replies })
        case 5: return (\.title > like.title, { $0.title > like.title })
        case 6: return (.field(\.title, hasPrefix: like.title), { $0.title.hasPrefix(like.title) })
        case 7: return (.field(\.rating, in: [like.rating, 2]), { [like.rating, 2].contains($0.rating) })
        case 8: return (\.isRead == like.isRead, { $0.isRead == like.isRead })
        case 9: return (\.id < like.id, { $0.id < like.id })
        case let choice:
            let (a, b) = (filter(depth: depth - 1, &random), filter(depth: depth - 1, &random))
            if choice < 13 { return (a.0 && b.0, { a.1($0) && b.1($0) }) }
            return choice < 16 ? (a.0 || b.0, { a.1($0) || b.1($0) }) : (!a.0, { !a.1($0) })
        }
    }
}

@Suite(.timeLimit(.minutes(5))) struct QueryPropertyTests {
    @Test(arguments: 0..<4 as Range<UInt64>)
    func queriesPagesAndTotalsAgreeWithPlainSwift(seed: UInt64) async throws {
        var random = SeededRandom(seed: seed)
        let topics = (1...30).map { RandomQuery.topic($0, &random) }.shuffled(using: &random)
        let a = try await World().reader(with: topics)
        for _ in 0..<100 {
            let question = RandomQuery(&random)
            let (query, expected) = (question.query, question.expected(from: topics))
            try a.store.read { reader throws in
                #expect(try reader.fetch(query) == expected)
                #expect(try reader.count(query) == expected.count)
                #expect(try reader.sum(query, of: \.replies) == expected.map(\.replies).reduce(0, +))
                #expect(try reader.sum(query, of: \.rating) == expected.compactMap(\.rating).reduce(0, +))
                #expect(try reader.min(query, of: \.rating) == expected.compactMap(\.rating).min())
                #expect(try reader.max(query, of: \.title) == expected.map(\.title).max())
                let groups = Dictionary(grouping: expected, by: \.forumID).mapValues(\.count)
                #expect(try reader.counts(query, by: \.forumID) == groups)
                var pages = [try reader.page(query.limit(4))]
                while let key = pages.last?.next { pages.append(try reader.page(query.limit(4).after(key))) }
                #expect(pages.flatMap(\.records) == question.expected(from: topics, limit: .max))
            }
        }
    }

    /// A change that was missed would hang here, and one that was made up would be read in the next one's place.
    @Test(arguments: 0..<4 as Range<UInt64>)
    func liveQueriesDeliverEveryChangeAndNothingElse(seed: UInt64) async throws {
        var random = SeededRandom(seed: seed)
        let world = try World()
        let a = try await world.reader()
        var topics: [Int: Topic] = [:]
        let questions = (0..<12).map { _ in RandomQuery(&random) }
        var live = questions.map { a.store.observe($0.query).makeTimedIterator() }
        var shown = [[Topic]?](repeating: nil, count: questions.count)
        for _ in 0..<80 {
            let topic = RandomQuery.topic(Int.random(in: 1...12, using: &random), &random)
            let isDelete = Int.random(in: 0..<4, using: &random) == 0
            topics[topic.id] = isDelete ? nil : topic
            if Bool.random(using: &random) {
                if isDelete {
                    try await a.store.delete(Topic.self, id: topic.id)
                } else {
                    // A day later, a save is no longer taken for an old copy of what a pull has changed or removed.
                    world.clock.advance(by: .seconds(86_401))
                    try await a.store.sync()
                    try await a.store.save(topic)
                }
            } else {
                try await a.store.sync()
                try isDelete
                    ? world.server.delete(id: topic.id.recordID, in: "topics")
                    : world.server.put(topic.json, in: "topics")
                try await a.store.sync()
            }
            for index in questions.indices {
                let expected = questions[index].expected(from: topics.values)
                guard expected != shown[index] else { continue }
                shown[index] = try await live[index].next()
                try #require(shown[index] == expected)
            }
        }
    }
}
