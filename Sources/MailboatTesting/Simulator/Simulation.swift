import Foundation
import MailboatCore

/// One run: random steps under faults, then a calm in which the devices must settle and agree.
final class Simulation {
    private static let deviceCount = 3
    /// How many passes may be under way inside one another.
    private static let maxNesting = 2
    private static let maxSettlingRounds = 12
    /// Far more than any run that ends needs.
    private static let maxRequests = 20_000

    let stage: Stage
    let ledger: Ledger
    let server: EmbeddedBackend
    /// The last has no user, and first syncs at the very end.
    let devices: [SimulatedDevice]
    /// Pushes that their senders have given up on, and that are still on their way.
    var lateRequests: [[OutgoingMutation]] = []
    private let users: [SimulatedUser]
    private var backups: [Int: (entryCount: Int, unsent: Set<Mark>, folders: [JSONValue: Mark])] = [:]
    private var stepsLeft = 70
    private var nesting = 0
    private var requestCount = 0
    private var deletesDuringListing = false

    init(on stage: Stage, in folder: URL) throws {
        let ledger = Ledger(stage)
        var options = stage.scenario.serverOptions(on: stage)
        options.onApplied = { ledger.noteApplied($0) }
        (self.stage, self.ledger) = (stage, ledger)
        server = try EmbeddedBackend.inMemory(options: options)
        devices = (0...Self.deviceCount).map { SimulatedDevice($0, on: stage, in: folder) }
        users = devices.dropLast().map { SimulatedUser(of: $0, ledger: ledger) }
    }

    func run() async throws {
        for device in users.map(\.device) { try await device.open(backend: link(of: device)) }
        while stepsLeft > 0, stage.violation == nil { try await step() }
        if stage.violation == nil { try await settle() }
        for device in devices { try await device.close() }
    }

    /// Lets other things happen in the middle of a request.
    func interleave() async {
        guard stage.hasFaults, nesting < Self.maxNesting else { return }
        nesting += 1
        defer { nesting -= 1 }
        do {
            if stage.chance(0.12) { for _ in 0...stage.number(in: 0..<4) { try await step() } }
        } catch {
            stage.fail("The engine threw: \(error)")
        }
    }

    /// Deletes a record that a listing has already given, which shifts every later offset.
    func disturb(_ request: PullRequest) throws {
        guard deletesDuringListing, request.page != nil,
            let id = try server.records(in: request.collection).first?["id"]
        else { return }
        deletesDuringListing = false
        stage.log("server: deletes \(id.summary) in the middle of a listing")
        try server.delete(id: id, in: request.collection)
    }

    func countRequest() throws {
        requestCount += 1
        stage.check(requestCount < Self.maxRequests, "The devices never stop asking.")
        if stage.violation != nil { throw BackendError.unreachable("The run is over.") }
    }

    private func link(of device: SimulatedDevice) -> FaultyLink { FaultyLink(simulation: self, device: device.number) }

    private func step() async throws {
        let user = users[stage.number(in: 0..<users.count)]
        let device = user.device
        stepsLeft -= 1
        stage.time += .milliseconds(stage.number(in: 0..<2000))
        switch stage.number(in: 0..<100) {
        case 0..<44: for _ in 0...stage.number(in: 0..<3) { try user.edit() }
        case 44..<76: try await sync(user)
        case 76..<86: try user.tend(mayRetryUnknown: lateRequests.isEmpty && nesting == 0)
        case 86..<89:
            device.isOnline = stage.chance(0.6)
            stage.log("\(device.number): is \(device.isOnline ? "online" : "offline")")
        case 89..<92: try await deliverLateRequests()
        case 92 where stage.scenario.hasChangeFeed:
            stage.log("server: forgets its tombstones")
            try server.expireCursors()
        case 93..<96 where nesting == 0:
            // No request is hours on its way.
            try await deliverLateRequests()
            stage.time += Scenario.keyLifetime * (stage.pick([0.5, 2, 30]) ?? 1)
            stage.log("time passes")
        case 96 where stage.scenario.clocksJump: device.clock.skew += stage.pick([-86_400, -1800, 86_400]) ?? 0
        case 96 where !device.isSyncing: device.clock.bootTime = stage.time
        case 97... where stage.scenario.restoresBackups && !device.isSyncing: try await backUpOrRestore(user)
        default: break
        }
    }

    private func sync(_ user: SimulatedUser) async throws {
        let device = user.device
        guard !device.isSyncing else { return }
        let index = stage.number(in: 0..<device.processes.count)
        let process = device.processes[index]
        if stage.hasFaults, stage.chance(stage.scenario.faultRate) {
            process.executor.stepsLeft = stage.number(in: 0..<24)
        }
        stage.log("\(device.number): syncs")
        device.isSyncing = true
        do {
            guard let (pass, lock) = try process.store.makePass() else { return }
            defer { lock.release() }
            pass.add(
                PassRequest(
                    pulling: !stage.hasFaults || stage.chance(0.8) ? .everything : .nothing, acceptsRemovals: true))
            var open = try await pass.nextRequests()
            while !open.isEmpty {
                try await pass.handle(pass.send(open.remove(at: stage.number(in: 0..<open.count))))
                open += try await pass.nextRequests()
            }
            if let error = try await pass.finish().error { throw error }
        } catch let error as MailboatError
            where process.executor.isDead || [.offline, .serverUnavailable, .needsSignIn].contains(error.code)
        {
            stage.log("  \(device.number): \(process.executor.isDead ? "crashed" : error.message)")
        }
        device.isSyncing = false
        if process.executor.isDead {
            try device.relaunch(index, backend: link(of: device))
            for write in try device.pendingWrites() where write.isInDoubt {
                for mark in Mark.all(in: write.fields) { ledger[mark].wasInDoubt = true }
            }
        }
        process.executor.stepsLeft = .max
        try user.checkWhatIsShown()
    }

    private func deliverLateRequests() async throws {
        while let batch = lateRequests.popLast() {
            stage.log("server: gets a late request")
            // No delete can stop a create that is still on its way. The device lists that create as unknown.
            let births = batch.flatMap { Mark.all(in: $0.changes) }.filter { ledger[$0].landedAt == nil }
            ledger.deletes.removeAll { births.contains($0.birth) }
            _ = try await server.push(batch)
        }
    }

    private func backUpOrRestore(_ user: SimulatedUser) async throws {
        let (device, unsent) = (user.device, try user.listed().marks)
        try await deliverLateRequests()
        try await device.close()
        if let backup = backups.removeValue(forKey: device.number) {
            stage.log("\(device.number): is restored")
            try device.restore()
            ledger.restore(device.number, toBefore: backup.entryCount, unsent: backup.unsent)
            device.folderBirths = backup.folders
            user.forget()
        } else {
            stage.log("\(device.number): is backed up")
            try device.backUp()
            backups[device.number] = (ledger.entries.count, unsent, device.folderBirths)
        }
        try await device.open(backend: link(of: device))
    }

    private func settle() async throws {
        stage.log("faults end")
        stage.hasFaults = false
        try await deliverLateRequests()
        for device in devices { device.isOnline = true }
        try await drain()
        for user in users {
            for issue in try user.device.issues() where issue.kind != .overridden {
                guard let issue = try user.device.issues().first(where: { $0.id == issue.id }) else { continue }
                try user.remedy(issue, mayRetryUnknown: true)
            }
        }
        try await drain()
        ledger.checkEveryWriteIsAccountedFor(listed: try users.map { try $0.listed() })
        for user in users {
            while let issue = try user.device.issues().last { try user.discard(issue.id) }
        }
        // Long enough for a filtered scope to be listed afresh.
        stage.time += .seconds(3 * 86_400)
        let newcomer = SimulatedUser(of: devices[Self.deviceCount], ledger: ledger)
        try await newcomer.device.open(backend: link(of: newcomer.device))
        deletesDuringListing = true
        try await sync(newcomer)
        deletesDuringListing = false
        for user in users + [newcomer] { try await sync(user) }
        for device in devices { try checkAgreement(of: device) }
    }

    private func drain() async throws {
        for _ in 0..<Self.maxSettlingRounds where stage.violation == nil {
            // Pauses end only as time passes, and a reboot can hide some of it.
            stage.time += .seconds(10)
            for user in users {
                try await sync(user)
                while let conflict = try user.device.issues().first(where: { $0.kind == .conflict }) {
                    try user.remedy(conflict, mayRetryUnknown: false)
                }
            }
            if try users.allSatisfy({ try $0.device.pendingWrites().isEmpty }) { return }
        }
        stage.fail(
            "Writes still wait although nothing fails: \(try users.map { try $0.device.pendingWrites().map(\.fields) })"
        )
    }

    private func checkAgreement(of device: SimulatedDevice) throws {
        // A note that its user moved to another team is in no scope, so nothing keeps it fresh.
        if device.isFiltered { _ = try device.write { try $0.evictUnheldRecords(in: "notes") } }
        for collection in ["folders", "notes"] {
            let wanted = try server.records(in: collection).filter {
                !device.isFiltered || $0["team"] ?? "red" == "red"
            }
            let different = Set(wanted).symmetricDifference(try device.records(in: collection))
            stage.check(
                different.isEmpty,
                "Device \(device.number) and the server differ: \(different.map { "\($0)" }.sorted())")
        }
    }
}
