/// What the system says of the network. It is a hint: only a request shows whether a server answers.
public struct Connectivity: Hashable, Sendable {
    /// A kind of link.
    public struct Interface: Hashable, Sendable, CustomStringConvertible {
        /// The kind's name.
        public let description: String

        /// Wi-Fi.
        public static let wifi = Interface(description: "wifi")
        /// A mobile network.
        public static let cellular = Interface(description: "cellular")
        /// A cable.
        public static let wired = Interface(description: "wired")
        /// Any other, or none.
        public static let unknown = Interface(description: "unknown")
    }

    /// Whether there is a path to a network.
    public var isConnected: Bool
    /// Whether data may cost money, as on a mobile network or a personal hotspot.
    public var isExpensive: Bool
    /// Whether the user asked to save data, as with Low Data Mode.
    public var isConstrained: Bool
    /// The kind of link.
    public var interface: Interface
    /// Whether a server on this machine can be reached, as in a container that has no other network.
    package var hasLoopback = false

    /// Whether requests that would otherwise wait for a network should be tried.
    package var mayReachServer: Bool { isConnected || hasLoopback }

    /// Connected, with nothing else known.
    public static let connected = Connectivity(isConnected: true)
    /// Not connected.
    public static let disconnected = Connectivity(isConnected: false)
    /// Connected to a mobile network, which is expensive.
    public static let cellular = Connectivity(isConnected: true, isExpensive: true, interface: .cellular)

    /// Describes a path.
    public init(
        isConnected: Bool, isExpensive: Bool = false, isConstrained: Bool = false, interface: Interface = .unknown
    ) {
        self.isConnected = isConnected
        self.isExpensive = isExpensive
        self.isConstrained = isConstrained
        self.interface = interface
    }
}
