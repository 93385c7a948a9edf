import Foundation
import MailboatCore

/// What a GraphQL server answered, whatever the HTTP status.
struct GraphQLReply {
    /// Null if a failure reached the root, and nil if the server left it out.
    var data: JSONValue?
    var faults: [GraphQLFault]

    var hasData: Bool { data?.objectValue?.contains { !$0.value.isNull } == true }

    /// The server did not run the request, because its text or its variables are invalid.
    var isRefusedRequest: Bool {
        guard !faults.isEmpty, data?.objectValue == nil, faults.allSatisfy(\.path.isEmpty) else { return false }
        return data == nil || faults.allSatisfy { $0.json["locations"]?.arrayValue?.isEmpty == false }
    }

    /// Some field ran to its end. With null `data` that shows only in a failure that came after it, or inside it.
    var mayHaveApplied: Bool {
        if hasData || faults.contains(where: { $0.path.count > 1 }) { return true }
        let failed = faults.compactMap(\.path.first)
        guard let fields = data?.objectValue else {
            return failed.contains { $0.wholeMatch(of: #/mailboat[1-9]\d*/#) != nil }
        }
        // A null with no error is a result.
        return failed.count == faults.count && !fields.keys.allSatisfy(failed.contains)
    }

    /// The errors' messages as one short line.
    var refusal: String {
        let messages = faults.compactMap { $0.json["message"] }.map { JSONValue.object(["message": $0]) }
        return TransportResponse(status: 200, body: Data(JSONValue.array(messages).bytes)).refusal
    }

    /// The reply as a server would send it.
    var response: TransportResponse {
        let body: JSONValue = ["data": data ?? .null, "errors": .array(faults.map(\.json))]
        return TransportResponse(status: 200, body: Data(body.bytes))
    }

    /// One field's part of the reply to a shared request, as if it had gone alone under `key`.
    func part(at index: Int, key: String) -> GraphQLReply {
        let alias = GraphQLDocument.alias(index)
        let own = faults.filter { $0.path.first == alias }
        return GraphQLReply(data: data?.objectValue.map { [key: $0[alias] ?? .null] } ?? .null, faults: own)
    }
}

extension GraphQLReply {
    /// Nil if the body is not GraphQL's.
    init?(_ response: TransportResponse) {
        guard let body = response.json.objectValue else { return nil }
        self.init(data: body["data"], faults: (body["errors"]?.arrayValue ?? []).map(GraphQLFault.init))
        guard data?.objectValue != nil || !faults.isEmpty else { return nil }
    }
}

extension GraphQLReply {
    /// Whether its errors arose in running the request. Others may be a gateway's, and say nothing of any record.
    var isLocated: Bool { data?.objectValue != nil || faults.contains { !$0.path.isEmpty } }
}
