/// Sends one kind of action through a function of the app's own, such as a call of its existing API client.
public struct ActionSender: Sendable {
    let name: String
    let traits: PushTraits
    let send: @Sendable (OutgoingMutation) async throws -> PushOutcome

    /// Registers `send`, which gets the action and its idempotency key.
    ///
    /// Return ``PushOutcome/accepted(_:)`` or ``PushOutcome/rejected(_:)``, or throw a ``BackendError``. A `URLError` that
    /// says there is no network or no such host counts as never sent, so make one request, not several. Any other error
    /// means that the request may have arrived.
    public init<Action: OfflineAction>(
        _ type: Action.Type, traits: PushTraits = PushTraits(),
        send: @escaping @Sendable (_ action: Action, _ key: String) async throws -> PushOutcome
    ) {
        name = Action.name
        self.traits = traits
        self.send = { mutation in
            switch Result(catching: { try Action(arguments: mutation.changes) }) {
            case .success(let action): try await send(action, mutation.key)
            case .failure(let error): .rejected(MailboatError(wrapping: error).message)
            }
        }
    }
}
