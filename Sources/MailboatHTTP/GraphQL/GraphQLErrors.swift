import MailboatCore

/// What a GraphQL server's errors mean, since the specification leaves that to each server.
///
/// An error is matched by its `extensions.code`, `status`, `type`, `errorType` or whole `message`. One that matches nothing rejects its write.
public struct GraphQLErrors: Sendable {
    /// The record does not exist.
    public var gone: [JSONValue] = ["NOT_FOUND", 404]
    /// The record has changed since the version that the write named.
    public var conflict: [JSONValue] = [
        "CONFLICT", "ConflictUnhandled", "DynamoDB:ConditionalCheckFailedException", 409,
    ]
    /// The user is not signed in.
    public var needsSignIn: [JSONValue] = [
        "UNAUTHENTICATED", "invalid-jwt", "jwt-invalid-claims", "UnauthorizedException", "Invalid token", 401,
    ]
    /// The server is getting too many requests.
    public var throttled: [JSONValue] = [
        "THROTTLED", "RATE_LIMITED", "rate-limit-exceeded", "ThrottlingException",
        "DynamoDB:ProvisionedThroughputExceededException", 429,
    ]
    /// The server failed, perhaps after applying the write.
    public var tryLater: [JSONValue] = ["INTERNAL_SERVER_ERROR", "InternalFailure", "ExecutionTimeout", 500]
    /// The field of a mutation's result that lists why it was refused, on servers that report that as data.
    public var payloadField = "userErrors"

    /// Creates the usual meanings.
    public init() {}

    func failure(in faults: [GraphQLFault], retryAfter: Duration? = nil) -> BackendError? {
        if faults.contains(where: { Self.matches($0, tryLater) }) {
            return .tryLater("The server failed.", retryAfter: retryAfter)
        }
        if faults.contains(where: { Self.matches($0, needsSignIn) }) { return .needsSignIn }
        return faults.contains { Self.matches($0, throttled) } ? .throttled(retryAfter: retryAfter) : nil
    }

    /// An error further in is about something that the record refers to.
    func all(_ faults: [GraphQLFault], are codes: [JSONValue]) -> Bool {
        !faults.isEmpty && faults.allSatisfy { $0.path.count <= 1 && Self.matches($0, codes) }
    }

    private static func matches(_ fault: GraphQLFault, _ codes: [JSONValue]) -> Bool {
        ["extensions.code", "status", "type", "errorType", "message"].contains {
            fault.json[path: $0].map(codes.contains) == true
        }
    }
}
