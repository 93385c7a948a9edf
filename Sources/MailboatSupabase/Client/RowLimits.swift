import MailboatCore

/// How many rows of each table the server can serve in time.
///
/// A slow policy or wide rows can make a full page outlast the statement time-out at every attempt. So a request that
/// times out is made again for a quarter as many rows. The limit is remembered, or each later page would wait out the
/// same time-out, and it doubles after a run of successes, since the server may only have been busy.
final class RowLimits: Sendable {
    private struct Limit {
        var rows: Int
        var successes = 0
    }

    private static let successesBeforeGrowing = 20

    private let limits = Locked<[String: Limit]>([:])

    /// Calls `request` with a number of rows up to `wanted`, and with fewer for as long as that may help.
    func fitting<Reply>(_ wanted: Int, of table: String, _ request: (Int) async throws -> Reply) async throws -> Reply {
        var rows = min(wanted, limits.current[table]?.rows ?? .max)
        while true {
            do {
                let reply = try await request(rows)
                noteSuccess(in: table)
                return reply
            } catch let error as BackendError where error.isReplyTooLarge && rows > 1 {
                rows = max(rows / 4, 1)
                limits.withValue { $0[table] = Limit(rows: rows) }
            }
        }
    }

    private func noteSuccess(in table: String) {
        limits.withValue { limits in
            guard var limit = limits[table] else { return }
            limit.successes += 1
            if limit.successes == Self.successesBeforeGrowing { limit = Limit(rows: limit.rows * 2) }
            limits[table] = limit.rows < SetUpScript.maxPageCount ? limit : nil
        }
    }
}
