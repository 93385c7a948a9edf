import Foundation
import MailboatCore
import MailboatHTTP
import MailboatSupabase
import MailboatTesting
import TestSupport
import Testing

@Suite(.needsPostgres, .serialized, .timeLimit(.minutes(10))) struct AccessTests {
    /// Runs a statement with a user's rights, as if the schema `mailboat` had been exposed by mistake.
    private func run(_ statement: String, as user: UUID?, in world: World) async throws -> [String] {
        try await world.sql(
            """
            set local role \(user == nil ? "anon" : "authenticated");
            set local request.jwt.claims = '{"sub": "\((user ?? ada).uuidString.lowercased())"}';
            \(statement)
            """)
    }

    @Test func aUserSeesNeitherAnothersRowsNorTheirTombstones() async throws {
        let world = try await World()
        let (adas, bobs) = try await (world.backend(ada), world.backend(bob))
        let (adasStart, bobsStart) = try await (adas.pullAll().cursor, bobs.pullAll().cursor)
        try await world.insert(2)
        try await world.sql("delete from notes where id = 'n2'")

        #expect(try await adas.pullAll(since: adasStart).deleted == ["n2"])
        for page in try await [bobs.pullAll(), bobs.pullAll(since: bobsStart)] {
            #expect(page.records == [])
            #expect(page.deleted == [])
        }
        #expect(
            try await bobs.pull(PullRequest(collection: "notes", parameters: ["owner": ada.recordID])).records == [])
        #expect(try await bobs.read(ReadRequest(collection: "notes", ids: ["n1"])) == [])
        await #expect(throws: BackendError.cursorExpired) { try await bobs.pullAll(since: adasStart) }
        let feed = "select id from mailboat.changed('notes', '{}', '1:1:', pg_current_snapshot(), null, null, 9)"
        #expect(try await run(feed, as: ada, in: world) == ["n1", "n2"])
        #expect(try await run(feed, as: bob, in: world) == [])
    }

    @Test func aUserCannotChangeAnothersRows() async throws {
        let world = try await World()
        try await world.insert(3)
        let before = try await world.sql("select notes::text from notes order by id")
        let outcomes = try await world.backend(bob).pushAll([
            .init(.update, "n1", ["title": "Bob's"]), .init(.delete, "n2"), .init(.create, "n3"),
            .init(.create, "planted", ["owner": ada.recordID]),
        ])
        #expect(outcomes.map(\.kind) == ["gone", "gone", "rejected", "rejected"])
        #expect(try await world.sql("select notes::text from notes order by id") == before)
    }

    @Test func aReceiptIsItsCallersAlone() async throws {
        let world = try await World()
        let (adas, bobs) = try await (world.backend(ada), world.backend(bob))
        let write = OutgoingMutation(.create, "a", ["title": "Private"])
        var sameKey = OutgoingMutation(.create, "b")
        sameKey.key = write.key
        let first = try await adas.push([write])

        #expect(try await bobs.push([sameKey])[0].record?["id"] == "b")
        #expect(try await adas.push([write]) == first)
    }

    @Test func aSignedInUserCannotTouchTheBookkeeping() async throws {
        let world = try await World()
        let write = OutgoingMutation(.create, "a")
        _ = try await world.backend().push([write])
        let tables = try await world.sql("select tablename from pg_tables where schemaname = 'mailboat'")
        #expect(tables.contains("receipts"))
        let statements =
            tables.flatMap {
                ["table mailboat.\($0)", "delete from mailboat.\($0)", "insert into mailboat.\($0) default values"]
            }
            + ["select mailboat.prune('0')", "select mailboat.relist('notes')", "select mailboat.track('notes')"]
        for statement in statements {
            #expect(
                await failure { try await run(statement, as: ada, in: world) }?.message.contains("permission denied")
                    == true)
        }

        let forged = #"select mailboat.settle('new key', 'notes', 'a', '{"status": "accepted"}')"#
        #expect(
            await failure { try await run(forged, as: ada, in: world) }?.message.contains(
                "No write in this transaction") == true)
        let replaced = #"select mailboat.settle('\#(write.key)', 'notes', 'a', '{"status": "gone"}')"#
        #expect(
            await failure { try await run(replaced, as: ada, in: world) }?.message.contains("duplicate key") == true)
    }

    @Test func theAnonymousRoleCanDoNothing() async throws {
        let world = try await World()
        try await world.sql("create table news (id text primary key); insert into news values ('a')")
        try await world.sql("grant select, delete on news to anon, authenticated")
        try await world.track(TrackedTable("news"))
        let backend = try await world.backend(nil)
        await #expect(throws: BackendError.needsSignIn) { try await backend.pullAll("news") }
        await #expect(throws: BackendError.needsSignIn) {
            try await backend.read(ReadRequest(collection: "news", ids: ["a"]))
        }
        await #expect(throws: BackendError.needsSignIn) { try await backend.push([.init(.delete, "a", in: "news")]) }

        let allowed = try await world.sql(
            """
            select proname from pg_proc where (pronamespace = 'mailboat'::regnamespace or proname ^@ 'mailboat_')
              and has_function_privilege('anon', oid, 'execute')
            """)
        #expect(allowed == [])
        #expect(
            await failure { try await run("table mailboat.changes", as: nil, in: world) }?.message.contains(
                "permission denied") == true)
        #expect(try await world.backend(bob).pullAll("news").records.count == 1)
    }

    @Test func aRefusedTokenIsRefreshedWhateverTheCode() async throws {
        let world = try await World()
        let project = world.project
        let refused = try await [
            project.token(for: ada, lifetime: -60), project.token(for: ada) + "x", project.token(for: nil),
            project.token(["role": "authenticated"]), project.apiKey,
        ]
        for (index, first) in refused.enumerated() {
            let token = Locked(first)
            let credentials = HTTPCredentials.bearer(token: { token.current }) {
                let fresh = try await project.token(for: ada)
                token.withValue { $0 = fresh }
            }
            let backend = SupabaseBackend(url: project.url, apiKey: project.apiKey, credentials: credentials)
            #expect(try await backend.push([.init(.create, .string("n\(index)"))]).map(\.kind) == ["accepted"])
        }
    }

    @Test func aWrongAPIKeyOrURLIsNamedAndCostsNoWrite() async throws {
        let world = try await World()
        let project = world.project
        let token = try await project.token(for: ada)
        let mistakes = [
            (project.url, "wrong", "API key"),
            (project.url.appending(path: "rest/v1"), project.apiKey, "path is invalid"),
        ]
        for (url, key, words) in mistakes {
            let store = try world.store(SupabaseBackend(url: url, apiKey: key, credentials: .bearer(token: { token })))
            try await store.save(Note(id: "a"))
            #expect(await failure { try await store.sync() }?.message.contains(words) == true)
            #expect(try await store.status().pendingCount == 1)
        }
    }

    @Test func aCursorOutlivesATokenButNotItsClaims() async throws {
        let world = try await World()
        func backend(_ claims: JSONObject) async throws -> SupabaseBackend {
            let common: JSONObject = ["role": "authenticated", "sub": ada.recordID]
            let token = try await world.project.token(common.merging(claims))
            return SupabaseBackend(
                url: world.project.url, apiKey: world.project.apiKey, credentials: .bearer(token: { token }))
        }
        let cursor = try await backend(["aal": "aal1", "iat": 1]).pullAll().cursor
        let renewed: JSONObject = [
            "aal": "aal1", "iat": 2, "nbf": 2, "exp": 99_999_999_999, "jti": "j", "session_id": "s", "amr": ["otp"],
            "user_metadata": ["theme": "dark"],
        ]
        #expect(try await backend(renewed).pullAll(since: cursor).records == [])
        let changed: [JSONObject] = [
            ["aal": "aal2"], ["aal": "aal1", "app_metadata": ["plan": "pro"]], ["aal": "aal1", "tenant": 1],
        ]
        for claims in changed {
            await #expect(throws: BackendError.cursorExpired) { try await backend(claims).pullAll(since: cursor) }
        }
    }

    @Test func aRowThatIsAnothersLeavesTheDeviceThoughAPolicyShowsIt() async throws {
        let world = try await World()
        try await world.sql("create policy open on notes using (true)")
        try await world.insert(2)
        let backend = try await world.backend()
        let start = try await backend.pullAll().cursor
        try await world.sql("update notes set owner = '\(bob)' where id = 'n1'")
        #expect(try await backend.push([.init(.create, "gift", ["owner": bob.recordID])]).map(\.kind) == ["accepted"])

        let page = try await backend.pullAll(since: start)
        #expect(page.records == [])
        #expect(page.deleted == ["n1", "gift"])
        let read = try await backend.read(ReadRequest(collection: "notes", ids: ["n1", "n2"]))
        #expect(read.map { $0["id"] } == ["n2"])
    }

    @Test func noReceiptSaysThatAWriteWasAcceptedUnchanged() async throws {
        let world = try await World()
        try await world.insert(1)
        for answer in [#"{"status": "unchanged"}"#, "{}"] {
            let statement = "select mailboat.settle('key', 'notes', 'n1', '\(answer)')"
            #expect(
                await failure { try await run(statement, as: ada, in: world) }?.message.contains("No receipt is kept")
                    == true)
        }
        #expect(try await world.backend().push([.init(.update, "n1")]).map(\.kind) == ["accepted"])
        #expect(try await world.sql("select key from mailboat.receipts") == [])
    }
}
