import Foundation
import MailboatCore
import MailboatHTTP
import MailboatTesting
import Testing

@Suite(.timeLimit(.minutes(2))) struct SimulatedNetworkTests {
    struct Echo: HTTPTransport {
        let received = Recorder<TransportRequest>()

        func send(_ request: TransportRequest) async throws -> TransportResponse {
            received.add(request)
            return TransportResponse(status: 200, body: request.body?.data ?? Data())
        }
    }

    let clock = ManualClock()
    let server: EmbeddedBackend
    let network: SimulatedNetwork
    let backend: any SyncBackend

    init() throws {
        server = try makeServer()
        network = SimulatedNetwork(clock: clock)
        backend = network.wrapping(server)
    }

    func request(byteCount: Int) throws -> TransportRequest {
        let url = try #require(URL(string: "http://127.0.0.1/notes"))
        return TransportRequest(method: "POST", url: url, body: .data(Data(count: byteCount)))
    }

    @Test func theWrapperClaimsWhatItsBackendDoes() throws {
        let wrapped = network.wrapping(try makeServer { ($0.canRead, $0.maxBatchCount) = (false, 7) })
        #expect(wrapped.traits(of: .update, in: "notes") == PushTraits(checksVersions: true, deduplicates: .always))
        #expect(!wrapped.canRead("notes"))
        #expect(wrapped.maxBatchCount == 7)
        #expect(wrapped.endpoint == server.endpoint)
    }

    @Test func offlineNothingLeavesAndNoFaultIsUsedUp() async throws {
        network.failNext(with: .needsSignIn)
        network.isOnline = false
        #expect(try await backendFailure { try await backend.send(.create(1)) }?.kind == .unreachable)
        #expect(network.calls.isEmpty && network.offlineAttemptCount == 1)
        network.isOnline = true
        #expect(try await backendFailure { try await backend.send(.create(1)) }?.kind == .needsSignIn)
        #expect(try server.notes == [])
    }

    @Test func aDroppedRequestIsNotAppliedAndALostReplyIs() async throws {
        network.dropNextRequest(.push)
        network.loseNextReply(.push)
        #expect(try await backendFailure { try await backend.page() } == nil)
        for (id, expected) in [(1, .noAnswer), (2, .noAnswer), (3, nil)] as [(JSONValue, BackendError.Kind?)] {
            #expect(try await backendFailure { try await backend.send(.create(id)) }?.kind == expected)
        }
        #expect(try server.notes == [["id": 2], ["id": 3]])
    }

    @Test func theServersOwnErrorTravelsLikeAnyReply() async throws {
        network.loseNextReply()
        #expect(try await backendFailure { try await backend.page(cursor: "junk") }?.kind == .noAnswer)
        network.loseNextReply()
        network.clearFaults()
        #expect(try await backendFailure { try await backend.page(cursor: "junk") }?.kind == .cursorExpired)
    }

    @Test(arguments: [false, true]) func aHeldCallWaitsOnItsSideOfTheServer(holdsReply: Bool) async throws {
        let hold = holdsReply ? network.holdNextReply(.push) : network.holdNextRequest(.push)
        #expect(!hold.isHolding)
        async let outcome = backend.send(.create(1))
        try await hold.untilHeld()
        #expect(hold.isHolding)
        #expect(try server.notes.count == (holdsReply ? 1 : 0))
        hold.release()
        #expect(try await outcome.acceptedRecord?.fields == ["id": 1])
        #expect(!hold.isHolding)
    }

    @Test func aCancelledCallEndsWithoutReachingTheServer() async throws {
        let hold = network.holdNextRequest()
        let held = Task { try await backend.send(.create(1)) }
        try await hold.untilHeld()
        network.neverAnswerNext()
        let unanswered = Task { try await backend.send(.create(2)) }
        for call in [held, unanswered] {
            call.cancel()
            #expect(try await backendFailure { try await call.value }?.kind == .noAnswer)
        }
        #expect(try server.notes == [])
    }

    @Test func theLogHoldsEveryCallInOrder() async throws {
        let create = OutgoingMutation.create(1)
        try await backend.send(create)
        _ = try await backend.page()
        _ = try await backend.stored(1)
        #expect(network.calls.map(\.kind) == [.push, .pull, .read])
        #expect(network.pushes == [[create]])
        #expect(network.pulls == [PullRequest(collection: "notes")])
        #expect(network.reads == [ReadRequest(collection: "notes", ids: [1])])
        network.clearLog()
        #expect(network.calls.isEmpty)
    }

    /// How long 21,450,000 bytes take to get there, and back.
    static let journeys: [(NetworkConditions, [Duration])] = [
        (.edge, [.milliseconds(858_400), .milliseconds(715_400)]),
        (.threeG, [.milliseconds(520_100), .milliseconds(220_100)]),
        (.slowDNS, [.seconds(3)]),
    ]

    @Test(arguments: journeys) func delaysPassOnTheClock(conditions: NetworkConditions, legs: [Duration]) async throws {
        network.conditions = conditions
        let echo = Echo()
        async let response = network.wrapping(echo).send(request(byteCount: 21_450_000))
        for (index, leg) in legs.enumerated() {
            try await clock.untilSleeper()
            #expect(echo.received.all.count == index)
            #expect(clock.nextDeadline == clock.uptime + leg)
            clock.advance(by: leg)
        }
        #expect(try await response.status == 200)
    }

    @Test func lossesFollowTheirRatesAndTheSeed() async throws {
        func run(_ conditions: NetworkConditions, seed: UInt64) async throws -> (failed: [Bool], arrived: Int) {
            let echo = Echo()
            let transport = SimulatedNetwork(conditions: conditions, seed: seed).wrapping(echo)
            var failed: [Bool] = []
            for _ in 0..<400 {
                failed.append(try await backendFailure { try await transport.send(request(byteCount: 0)) } != nil)
            }
            return (failed, echo.received.all.count)
        }
        let lossy = NetworkConditions(requestLossRate: 0.5, replyLossRate: 0.5)
        let first = try await run(lossy, seed: 1)
        #expect((160...240).contains(first.arrived))
        #expect((260...340).contains(first.failed.count { $0 }))
        #expect(try await run(lossy, seed: 1).failed == first.failed)
        #expect(try await run(lossy, seed: 2).failed != first.failed)
        #expect(try await run(.totalLoss, seed: 1).arrived == 0)

        var veryBad = NetworkConditions.veryBad
        (veryBad.latency, veryBad.uploadBytesPerSecond, veryBad.downloadBytesPerSecond) = (.zero, nil, nil)
        #expect((50...100).contains(try await run(veryBad, seed: 1).failed.count { $0 }))
    }
}
