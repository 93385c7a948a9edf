import Foundation
import Mailboat
import MailboatTesting
import TestSupport
import Testing

@Suite(.timeLimit(.minutes(5)))
struct PantryTests {
    @Test @MainActor func anAppOnTwoServersKeepsUnsentWorkForATeamThatItLeaves() async throws {
        let devices = try World()
        let network = SimulatedNetwork()
        network.isOnline = false
        let pantry = try Pantry(
            folder: devices.folder, project: #require(URL(string: "http://127.0.0.1")),
            auth: .bearer(token: { "token" }), transport: network.wrapping(SessionTransport()))
        let (store, team) = (pantry.store, UUID())

        pantry.text = "Rye"
        try await pantry.addTasting()
        try await store.sync()
        try await store.subscribe(Listing.team(team))
        let listing = try await store.save(Listing(teamID: team, title: "Oats"))
        try await pantry.rename(listing.id)
        try await pantry.leave(team: team)

        #expect(try await store.issues().map(\.reason) == ["The cellar is closed."])
        #expect(try await store.find(Listing.self, id: listing.id)?.title == "Rye")
        #expect(try await store.pendingWrites().first?.fields["team_id"] == team.recordID)
        try await store.close()
        withExtendedLifetime(devices) {}
    }
}
