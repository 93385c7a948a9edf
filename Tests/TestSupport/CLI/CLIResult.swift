import MailboatCore
import Testing

/// How a run of the CLI ended, and what it printed.
package struct CLIResult: Sendable, CustomStringConvertible {
    /// The exit status, or minus the signal that ended it.
    package let status: Int32
    package let output: String
    package let errors: String

    package var description: String { "status \(status), errors: \(errors.prefix(600)), output: \(output.prefix(300))" }

    /// Standard output as JSON Lines.
    package func lines() throws -> [JSONObject] {
        try Array(output.utf8).split(separator: UInt8(ascii: "\n")).map { try JSONObject(parsing: $0) }
    }

    /// Stops the test unless the run ended with this status.
    @discardableResult
    package func exiting(_ expected: Int32, sourceLocation: SourceLocation = #_sourceLocation) throws -> CLIResult {
        try #require(status == expected, "\(self)", sourceLocation: sourceLocation)
        return self
    }

    /// Expects a failure that prints no data, and a message that holds each of `words`.
    package func expectFailure(
        _ expected: Int32 = 1, naming words: String..., sourceLocation: SourceLocation = #_sourceLocation
    ) {
        #expect(status == expected, "\(self)", sourceLocation: sourceLocation)
        #expect(output.isEmpty, sourceLocation: sourceLocation)
        for word in words { #expect(errors.contains(word), sourceLocation: sourceLocation) }
    }
}
