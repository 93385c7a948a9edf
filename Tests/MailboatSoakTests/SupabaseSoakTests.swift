import Foundation
import MailboatHTTP
import MailboatSupabase
import TestSupport
import Testing

@Suite(.enabled(if: ProcessInfo.processInfo.environment["MAILBOAT_SOAK"] != nil), .needsPostgres)
struct SupabaseSoakTests {
    @Test(.timeLimit(.minutes(30))) func everyCityGoesFromDeviceToDevice() async throws {
        let project = try await SupabaseProject(on: PostgresCluster())
        try await project.sql(SupabaseProject.citiesTable)
        try await project.psql(SetUpScript.text(for: [TrackedTable("cities", owner: "owner")]))
        let token = try await project.token(for: UUID())
        let backend = SupabaseBackend(url: project.url, apiKey: project.apiKey, credentials: .bearer(token: { token }))
        try await project.expectCitiesToTravel(count: 34_006, through: backend)
    }
}
