import MailboatTesting
import TestSupport
import Testing

@Suite(.needsServers) struct CityTests {
    @Test func citiesImportedOfflineReachDjangoAndASecondDevice() async throws {
        try await CityFlow.throughDjango(count: 1_000)
    }

    @Test func citiesImportedOfflineReachTheEmbeddedServerAndASecondDevice() async throws {
        try await CityFlow.throughEmbedded(count: 200) { try EmbeddedBackend(at: $0).records(in: "cities") }
    }
}
