import MailboatCore

extension PlainServer {
    /// What happens to a request instead of its ordinary answer. Only a lost or held reply's request is applied.
    package struct Fault: Sendable {
        let fields: JSONObject

        /// Answers as usual, so that a fault which is scripted next strikes a later request.
        package static let answer = Fault(fields: ["kind": .null])
        /// Applies the request, then closes the connection.
        package static let loseReply = Fault(fields: ["kind": "loseReply"])
        /// Applies the request, and answers once ``PlainServer/release()`` is called.
        package static let holdReply = Fault(fields: ["kind": "holdReply"])
        /// Stays silent until the client hangs up.
        package static let neverAnswer = Fault(fields: ["kind": "neverAnswer"])
        /// Answers as a hotel's network does.
        package static let captivePortal = reply(
            200, headers: ["Content-Type": "text/html"], body: "<!doctype html><title>Log in to the Wi-Fi</title>")

        package static func reply(_ status: Int, headers: [String: String] = [:], body: String = "") -> Fault {
            let headers = JSONObject(headers.sorted(by: <).map { ($0.key, .string($0.value)) })
            return Fault(fields: [
                "kind": "reply", "status": .integer(Int64(status)), "headers": .object(headers), "body": .string(body),
            ])
        }

        package static func redirect(to location: String, status: Int = 302) -> Fault {
            reply(status, headers: ["Location": location])
        }

        /// A compressed 200 of `body` so many times over, whose compressed bytes lack the last `missingBytes`.
        package static func gzip(_ body: String, repeats: Int = 1, missingBytes: Int = 0) -> Fault {
            Fault(fields: [
                "kind": "gzip", "body": .string(body), "repeats": .integer(Int64(repeats)),
                "missingBytes": .integer(Int64(missingBytes)),
            ])
        }

        /// Writes text to the socket and closes it. Each piece after the first waits for ``PlainServer/release()``.
        package static func raw(_ pieces: String...) -> Fault {
            Fault(fields: ["kind": "raw", "pieces": .array(pieces.map { .string($0) })])
        }
    }
}
