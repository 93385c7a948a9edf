import Foundation
import Mailboat
import MailboatTesting
import Testing

@Suite(.timeLimit(.minutes(5))) struct LiveQueryTests {
    @Test func aCommitThatCannotAffectAQueryDoesNotRunIt() async throws {
        let a = try await World().reader(with: (1...3).map { Topic(id: $0, forumID: 1, replies: $0) })
        let runs = Locked(0)
        let query = Topic.where(\.forumID == 1).order(by: \.replies).limit(2)
        let results = a.store.observe { reader in
            runs.withValue { $0 += 1 }
            return try reader.fetch(query).map(\.id)
        }
        let (values, sink) = AsyncStream<[Int]>.makeStream()
        let task = Task { for try await value in results { sink.yield(value) } }
        defer { task.cancel() }
        var delivered = values.makeTimedIterator()
        #expect(try await delivered.next() == [1, 2])
        for id in 10..<30 {
            try await a.store.save(Topic(id: id, forumID: 2))
            try await a.store.save(Topic(id: id + 100, forumID: 1, replies: 50))
            try await a.store.create { Forum(id: $0) }
        }
        try await a.store.update(Topic.self, id: 1) { $0.forumID = nil }
        #expect(try await delivered.next() == [2, 3])
        #expect(runs.current == 2)
    }

    @Test func aSlowConsumerGetsTheLatest() async throws {
        let a = try await World().reader()
        var counts = a.store.observe { try $0.counts(Topic.where(\.isRead == false), by: \.forumID) }
            .makeTimedIterator()
        #expect(try await counts.next() == [:])
        for id in 1...20 { try await a.store.save(Topic(id: id, forumID: id % 2)) }
        #expect(try await counts.next() == [0: 10, 1: 10])
        try await a.store.write { for id in 100..<400 { try $0.save(Topic(id: id, forumID: 0)) } }
        #expect(try await counts.next() == [0: 310, 1: 10])
    }

    @Test func aRecordThatMovesBetweenTwoTotalsIsAChange() async throws {
        let a = try await World().reader(with: [
            Topic(id: 1, forumID: 1), Topic(id: 2, forumID: 2), Topic(id: 3, forumID: 3, isRead: true),
        ])
        var live = a.store.observe { reader in
            try [false, true].map { try reader.counts(Topic.where(\.isRead == $0), by: \.forumID).count }
        }.makeTimedIterator()
        #expect(try await live.next() == [2, 1])
        try await a.store.update(Topic.self, id: 2) { $0.isRead = true }
        #expect(try await live.next() == [1, 2])
    }

    @Test func aChangeThatTheTypeIgnoresIsNotDelivered() async throws {
        let world = try World()
        let b = try await world.reader(with: [Topic(id: 1)])
        try await b.store.sync()
        let (titles, sink) = AsyncStream<String>.makeStream()
        let task = Task { for try await topics in b.store.observe(Topic.all) { sink.yield(topics[0].title) } }
        defer { task.cancel() }
        var delivered = titles.makeTimedIterator()
        #expect(try await delivered.next() == "")
        for number in 6..<30 {
            try world.edit(1, in: "topics", ["etag": .integer(Int64(number))])
            try await b.store.sync()
        }
        try await b.store.update(Topic.self, id: 1) { $0.title = "Oats" }
        #expect(try await delivered.next() == "Oats")
    }

    @Test func aQueryOnAProvisionalIDGoesOnUnderTheRealOne() async throws {
        let world = try World()
        let a = try await world.reader()
        let forum = try await a.store.create { Forum(id: $0) }
        var live = a.store.observe(Topic.where(\.forumID == forum.id)).makeTimedIterator()
        #expect(try await live.next() == [])
        try world.server.put(Topic(id: 1, forumID: 1).json, in: "topics")
        try await a.store.sync()
        #expect(try await live.next()?.map(\.id) == [1])
    }

    @Test func anotherConnectionsWriteIsSeen() async throws {
        let world = try World()
        let (app, widget) = (try await world.reader(), try await world.reader())
        var live = app.store.observe { try $0.find(Topic.self, id: 1)?.title }.makeTimedIterator()
        #expect(try await live.next() == .some(nil))
        try await widget.store.save(Topic(id: 1, title: "Oats"))
        #expect(try await live.next() == "Oats")
    }
}
