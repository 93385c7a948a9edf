import Foundation
import Mailboat
import MailboatTesting
import TestSupport
import Testing

struct Note: OfflineRecord, Equatable {
    var id = 1
    var title = "Oats"
    var body = ""
    var done = false
    var likes = 0
    var tags: [String] = []
    var photo: OfflineFile?

    static let schema = RecordSchema<Note>("notes", fields: [.field(\.likes, "likes", merge: .counter)])
}

/// Gets its id from the server.
struct Label: OfflineRecord, Equatable {
    var id: Int
    var name = "bug"

    static let schema = RecordSchema<Label>("labels", ids: .server)
}

struct Ping: OfflineAction {
    static let name = "ping"
    var text = ""
    var file: OfflineFile?
}

extension OfflineRecord {
    var json: JSONObject { get throws { try JSONObject(parsing: Self.schema.coding.encode(self)) } }
}

extension World {
    /// A world whose server keeps each ping's arguments in `pings`.
    static func pinging(_ configure: (inout EmbeddedBackend.Options) -> Void = { _ in }) throws -> World {
        try World {
            $0.actions = ["ping": { arguments, server in .accepted([try server.insert(arguments, in: "pings")]) }]
            configure(&$0)
        }
    }

    /// Sets fields on the server, as another client does.
    func edit(_ fields: JSONObject, id: JSONValue = 1, in collection: String = "notes") throws {
        try server.put((onServer(id, in: collection) ?? ["id": id]).merging(fields), in: collection)
    }

    func onServer(_ id: JSONValue = 1, in collection: String = "notes") throws -> JSONObject? {
        try server.record(in: collection, id: id)
    }

    /// Opens a device that has pulled a record, and returns that as the app sees it.
    func pulled<Record: OfflineRecord>(_ type: Record.Type, _ raw: JSONObject, on name: String = "a") async throws -> (
        Device, Record
    ) {
        try server.put(raw, in: Record.schema.name)
        let device = try device(name, [type])
        try await device.store.sync()
        return (device, try #require(try await device.store.fetch(Record.all).first))
    }

    func pulled(_ note: Note) async throws -> (Device, Note) { try await pulled(Note.self, note.json) }
}

extension Device {
    var sent: [OutgoingMutation] { network.pushes.flatMap(\.self) }

    func issueKinds() async throws -> [SyncIssue.Kind] { try await store.issues().map(\.kind) }

    func saveAndSync(_ record: some OfflineRecord) async throws {
        try await store.save(record)
        #expect(try await store.sync().failures == [])
    }

    /// Has the server change fields of the first note, and pulls that.
    func receive(_ fields: JSONObject) async throws {
        try world.edit(fields)
        try await store.sync()
    }
}

/// An ordinary server that answers at any address, and remembers who asked.
final class Front: HTTPTransport {
    let server: OrdinaryServer
    let requests = Locked<[TransportRequest]>([])

    init(_ world: World) { server = OrdinaryServer(OrdinaryServer.Habits(), clock: world.clock) }

    var tokens: Set<String> { Set(requests.current.compactMap { $0.headers["Authorization"] }) }
    var writes: [TransportRequest] { requests.current.filter { $0.method != "GET" } }

    func send(_ request: TransportRequest) async throws -> TransportResponse {
        requests.withValue { $0.append(request) }
        return try await server.send(request)
    }

    /// Tokens are claimed for the whole process by origin, so each test has an address of its own.
    func backend(_ address: String = "https://\(UUID()).invalid", _ credentials: HTTPCredentials? = nil) throws
        -> RESTBackend
    {
        RESTBackend(baseURL: try #require(URL(string: address)), credentials: credentials, transport: self)
    }
}
