import Foundation

/// Keeps a store's requests to its own account's credentials.
///
/// An app mostly has one session, and may still hold Ada's store when Bob has signed in. So each call of a backend runs
/// with its store's guard as a task-local value, and the HTTP client shows it every bearer token before using it. A JWT
/// must name the user whose token the server first accepted from this store. Any other token must not have been used by
/// another account's store in this process.
package struct AccountGuard: Sendable {
    struct State {
        /// The calls of the backend that have not ended, among them any that were given up on.
        var runningCalls = 0
        /// The app has said that the next token is this account's, whoever has used it.
        var takesNextToken = false
        let openedAt = POSIX.uptime
    }

    private struct Claim {
        let account: String
        let folder: URL
        /// When its store was opened, or nil once a server has taken the token. Until then a store that was opened later
        /// has the better right, since a new user's store is opened after that user has signed in.
        let openedAt: Duration?

        func yields(to other: Claim) -> Bool {
            guard account != other.account else { return true }
            guard let openedAt, let later = other.openedAt else { return false }
            return openedAt < later
        }
    }

    /// The guard of the store that this task makes a request for.
    @TaskLocal package static var current: AccountGuard?

    /// Who uses each token or user, by its origin and fingerprint.
    private static let claims = Locked<[String: Claim]>([:])
    private static let longestWaitForCalls = Duration.milliseconds(1500)

    private let database: Database

    package init(_ database: Database) { self.database = database }

    package var account: String? { database.account }

    /// Runs work whose requests are this account's.
    package func running<Value>(_ work: () async throws -> Value) async rethrows -> Value {
        try await Self.$current.withValue(self, operation: work)
    }

    /// Throws unless this account may send a bearer token to an origin.
    ///
    /// - Parameter mayBeShared: Whether a token that names no user may be the app's own key, and so every account's.
    package func admit(_ token: String, to origin: Origin, mayBeShared: Bool) async throws {
        let user = Self.user(in: token)
        let known = try await user == nil ? [:] : knownUsers()
        if let user, let own = Self.user(at: origin, among: known, options: database.options) {
            guard user == own else { throw BackendError.otherUser }
            return Self.claims.withValue { $0["\(origin) \(user)"] = account.map { acceptedClaim(of: $0) } }
        }
        guard let account, user != nil || !mayBeShared else { return }
        let takesOver = database.calls.withValue { state in
            defer { state.takesNextToken = false }
            return state.takesNextToken
        }
        let name = user ?? token.utf8.fingerprint
        // A media host that is new to this store takes the same tokens as the server that it already knows.
        let origins = [origin.description] + known.filter { $0.value != user }.keys
        let own = Claim(account: account, folder: database.folder.url, openedAt: database.calls.current.openedAt)
        try Self.claims.withValue { claims in
            guard takesOver || origins.allSatisfy({ claims["\($0) \(name)"]?.yields(to: own) ?? true }) else {
                throw BackendError.otherUser
            }
            if claims["\(origin) \(name)"]?.account != account { claims["\(origin) \(name)"] = own }
        }
    }

    /// Notes that a server took a token. The first user whose token it takes is the account's.
    package func noteAccepted(_ token: String, by origin: Origin) async {
        let user = Self.user(in: token)
        Self.claims.withValue { claims in
            let key = "\(origin) \(user ?? token.utf8.fingerprint)"
            if let account, claims[key]?.account == account { claims[key] = acceptedClaim(of: account) }
        }
        guard let user else { return }
        do {
            guard try await knownUsers()[origin.description] == nil else { return }
            try await database.write { transaction in
                let known = try transaction.settings.get(.users) ?? [:]
                try transaction.settings.set(
                    .users, to: known.merging([origin.description: user]) { first, _ in first })
            }
        } catch {
            // The reply counts all the same, and the next one tries again.
            database.report(error)
        }
    }

    /// Lets the next token bind the account anew.
    package func forgetUser() async throws {
        try await database.write { try $0.settings.set(.users, to: nil) }
        database.calls.withValue { $0.takesNextToken = true }
    }

    /// Lets other accounts use the tokens that an account has used, since nothing of it is left.
    static func releaseClaims(of folder: StoreFolder) {
        claims.withValue { claims in claims = claims.filter { $0.value.folder != folder.url } }
    }

    /// Runs a call of the backend, which closing the store then waits for.
    func calling<Value>(_ call: () async throws -> Value) async rethrows -> Value {
        database.calls.withValue { $0.runningCalls += 1 }
        defer { database.calls.withValue { $0.runningCalls -= 1 } }
        return try await running(call)
    }

    /// Waits a short while for the calls that ignore being cancelled, and returns whether all have ended.
    func waitForCalls() async -> Bool {
        // A call that closes its own store cannot end first.
        let own = Self.current?.database === database ? 1 : 0
        let deadline = POSIX.uptime + Self.longestWaitForCalls
        // A task of its own goes on waiting although the caller is cancelled.
        return await Task.detached { [calls = database.calls] in
            while calls.current.runningCalls > own {
                guard POSIX.uptime < deadline else { return false }
                await TaskWaker().wait(until: POSIX.uptime + .milliseconds(10), on: SystemClock())
            }
            return true
        }.value
    }

    private func acceptedClaim(of account: String) -> Claim {
        Claim(account: account, folder: database.folder.url, openedAt: nil)
    }

    private func knownUsers() async throws -> [String: String] {
        try await database.read { try $0.settings.get(.users) ?? [:] }
    }

    /// A server that has only moved has the same users.
    private static func user(at origin: Origin, among known: [String: String], options: StoreOptions) -> String? {
        if let user = known[origin.description] { return user }
        return known.keys.sorted().first { name in
            Origin(description: name).map {
                origin.continues($0) || options.formerServers.map(Origin.init).contains($0)
            } ?? false
        }.flatMap { known[$0] }
    }

    /// The fingerprint of a JWT's `sub`, which Django's tokens call `user_id`, or nil for any other token.
    private static func user(in token: String) -> String? {
        let parts = token.split(separator: ".", omittingEmptySubsequences: false)
        guard parts.count == 3 else { return nil }
        let padding = String(repeating: "=", count: (4 - parts[1].count % 4) % 4)
        guard let payload = Data(base64Encoded: parts[1].replacing("-", with: "+").replacing("_", with: "/") + padding),
            case .success(let claims) = Result(catching: { try JSONObject(parsing: Array(payload)) }),
            let subject = claims["sub"].nonNull ?? claims["user_id"].nonNull
        else { return nil }
        return (subject.stringValue ?? subject.description).utf8.fingerprint
    }
}

extension Settings.Key where Value == [String: String] {
    /// The fingerprint of the account's user, by origin.
    fileprivate static var users: Self { Self(name: "users") }
}
