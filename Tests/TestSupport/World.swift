import Foundation
import Mailboat
import MailboatTesting

/// A server, a clock and a folder for devices, which is removed afterwards.
///
///     let world = try World { $0.checksVersions = false }
///     let device = try world.device("a", [Note.self]) { $0.pageSize = 10 }
///
/// A test target adds its own records and defaults in an extension.
package final class World: Sendable {
    package let clock = ManualClock()
    package let server: EmbeddedBackend
    private let scratch = ScratchFolder()

    package var folder: URL { scratch.url }

    package init(_ configure: (inout EmbeddedBackend.Options) -> Void = { _ in }) throws {
        var options = EmbeddedBackend.Options()
        options.clock = clock
        configure(&options)
        server = try EmbeddedBackend.inMemory(options: options)
    }

    /// Opens a store that reaches its backend through a simulated network of its own. In all else it is like
    /// ``store(_:_:account:backend:configure:)``.
    ///
    /// - Parameter scriptsHost: Whether the store listens to ``Device/host`` in place of the system.
    package func device(
        _ name: String = "a", _ records: [any OfflineRecord.Type], account: String = "ada",
        backend: (any SyncBackend)? = nil, scriptsHost: Bool = false,
        configure: (inout StoreOptions) -> Void = { _ in }
    ) throws -> Device {
        let network = SimulatedNetwork(clock: clock)
        let host = ScriptedHost(network: network)
        let store = try store(name, records, account: account, backend: network.wrapping(backend ?? server)) {
            if scriptsHost { $0.host = host }
            configure(&$0)
        }
        return Device(store: store, network: network, host: host, world: self)
    }

    /// Opens a store, which syncs only when asked unless `configure` says otherwise. A name that is opened again is the
    /// same device after a restart. The store does not keep the world, so the test must.
    package func store(
        _ name: String = "a", _ records: [any OfflineRecord.Type], account: String = "ada", backend: any SyncBackend,
        configure: (inout StoreOptions) -> Void = { _ in }
    ) throws -> OfflineStore {
        var options = StoreOptions()
        options.clock = clock
        options.durability = .off
        options.syncsAutomatically = false
        options.requestTimeout = nil
        configure(&options)
        return try OfflineStore(
            at: folder.appendingPathComponent(name), account: account, records: records, backend: backend,
            options: options)
    }
}

/// An open store in a ``World``, with what a test controls around it.
package struct Device: Sendable {
    package let store: OfflineStore
    package let network: SimulatedNetwork
    /// The store hears from this only if it was opened with `scriptsHost`.
    package let host: ScriptedHost
    /// Keeps the folder for as long as the device is used.
    package let world: World

    package var clock: ManualClock { world.clock }
    package var server: EmbeddedBackend { world.server }
}

extension StoreOptions {
    /// Goes back to the system's clock and the usual request timeout, since a real server lives in real time. The host
    /// stays silent, so that a change in this machine's network cannot disturb the test.
    package mutating func prepareForRealServer() {
        let standard = StoreOptions()
        clock = standard.clock
        requestTimeout = standard.requestTimeout
        host = ScriptedHost()
    }
}
