/// A secret that neither printing nor `dump` shows, however deep inside a value it is.
package struct Redacted<Value: Sendable>: Sendable, CustomStringConvertible, CustomReflectable {
    package let value: Value

    package init(_ value: Value) { self.value = value }

    package var description: String { "(redacted)" }
    package var customMirror: Mirror { Mirror(self, children: []) }
}
