import Foundation
import MailboatCore
import MailboatCouchDB
import MailboatHTTP
import TestSupport
import Testing

@Suite(.needsCouchDB, .timeLimit(.minutes(10))) struct SignInTests {
    private struct Refusing: HTTPTransport {
        let status: Int
        let reason: String

        func send(_ request: TransportRequest) -> TransportResponse {
            let body: JSONValue = ["error": status == 403 ? "forbidden" : "bad_request", "reason": .string(reason)]
            return TransportResponse(status: status, body: Data(body.bytes))
        }
    }

    private let database: ScratchDatabase

    /// Ada is a member, but only an editor may write a note with the title "Rye".
    init() async throws {
        database = try await ScratchDatabase()
        try await database.send("PUT", "_security", ["members": ["names": ["ada"]]])
        let rule = """
            function (doc, old, user) {
              if (doc.title === 'Rye' && user.roles.indexOf('editor') < 0) throw({unauthorized: 'Sign in as an editor.'});
            }
            """
        try await database.send("PUT", "_design/rules", ["validate_doc_update": .string(rule)])
    }

    private func token(roles: JSONValue = [], expiry: JSONValue = 99_999_999_999) async throws -> String {
        try await database.server.token(["sub": "ada", "exp": expiry, "_couchdb.roles": roles])
    }

    private func backend(startingWith first: String, refreshingTo second: String) throws -> CouchDBBackend {
        let token = Locked(first)
        let credentials = HTTPCredentials.bearer(token: { token.current }) { token.withValue { $0 = second } }
        return try CouchDBBackend(database: database.url(login: nil), credentials: credentials, transport: Tap())
    }

    @Test func aTokenThatCouchDBCannotVerifyIsRefreshed() async throws {
        let valid = try await token()
        let expired = try await token(expiry: 1)
        let forged = expired.split(separator: ".").prefix(2) + valid.split(separator: ".").suffix(1)
        let unknownKey = Data(#"{"alg":"HS256","kid":"retired"}"#.utf8).base64EncodedString().replacing("=", with: "")
        let refused = [
            "junk", "a.b.c", expired, forged.joined(separator: "."), unknownKey + valid.drop { $0 != "." },
            "e30.e30.e30", try await database.server.token(["sub": "ada"]),
        ]
        for (index, first) in refused.enumerated() {
            let id = JSONValue.string("n\(index)")
            let outcomes = try await backend(startingWith: first, refreshingTo: valid).push([creation(id)])
            #expect(outcomes.map(\.label) == ["accepted"], "\(first)")
            await #expect(throws: BackendError.needsSignIn, "\(first)") {
                try await backend(startingWith: first, refreshingTo: first).pull(PullRequest(collection: "notes"))
            }
        }
    }

    @Test func aValidationFunctionsUnauthorizedWaitsForASignIn() async throws {
        let session = try await Locked(token())
        let backend = try CouchDBBackend(
            database: database.url(login: nil), credentials: .bearer(token: { session.current }), transport: Tap())
        let device = try database.device([Note.self], backend: backend)
        for note in [Note(id: "b", title: "Rye"), Note()] { try await device.save(note) }
        #expect(await failure { try await device.sync() }?.code == .needsSignIn)
        #expect(try await device.unsettled() == ["pending"])

        let editor = try await token(roles: ["editor"])
        session.withValue { $0 = editor }
        #expect(try await device.sync().pushed == 1)
    }

    @Test func aRefreshAfterUnauthorizedRepeatsNoWriteThatWasStored() async throws {
        let backend = try await backend(startingWith: token(), refreshingTo: token(roles: ["editor"]))
        let outcomes = try await backend.push([creation("a"), creation("b", ["title": "Rye"]), creation("c")])
        #expect(outcomes.map(\.label) == ["accepted", "accepted", "accepted"])
    }

    /// CouchDB 3.3 has no lock-out, and words a token's faults otherwise. These replies are from its later source.
    @Test(arguments: [
        (403, "Account is temporarily locked due to multiple authentication failures", true),
        (400, "Bad signature in authentication token", true), (400, "Malformed authentication token", true),
        (400, "Missing exp claim", true), (403, "You are not allowed to access this db.", false),
        (400, "Invalid rev format", false),
    ])
    func onlyARefusalOfTheCredentialsNeedsASignIn(status: Int, reason: String, needsSignIn: Bool) async throws {
        let backend = try CouchDBBackend(database: database.url(), transport: Refusing(status: status, reason: reason))
        let error = try await backendFailure { try await backend.pull(PullRequest(collection: "notes")) }
        #expect(error?.code == (needsSignIn ? .needsSignIn : .serverUnavailable))
    }
}
