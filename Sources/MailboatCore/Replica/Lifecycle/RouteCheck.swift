/// Holds a backend's routes against the store's collections, so that a mistake shows when the store opens, and not as a
/// write that waits for ever.
package struct RouteCheck {
    private let declarations: [Declaration]

    package init(declarations: [Declaration]) { self.declarations = declarations }

    package func run(on backend: any SyncBackend) throws {
        for declaration in declarations where !declaration.schema.isLocalOnly {
            guard let needs = backend.traits(of: .create, in: declaration.schema.name).needs else { continue }
            let problem = needs.mistake ?? needs.namedFields.lazy.compactMap { self.problem($0, in: declaration) }.first
            guard let problem else { continue }
            throw MailboatError(.invalidConfiguration, "The resource '\(declaration.schema.name)' \(problem).")
        }
    }

    private func problem(_ field: NamedField, in declaration: Declaration) -> String? {
        let schema = declaration.schema
        if has(field.path, declaration) { return nil }
        let steps = field.path.pathComponents
        guard steps.count > 1, has(steps[0], declaration) else {
            let remedy = declaration.hasKey == nil ? "List it among the collection's fields" : "Add it to the type"
            return "has \(field.place), but '\(schema.name)' has no field '\(steps[0])'. \(remedy), or correct the name"
        }
        guard let name = schema.field(steps[0])?.references else {
            return field.needsReference
                ? "has \(field.place), but the field '\(steps[0])' does not declare which collection it references"
                : nil
        }
        let rest = NamedField(steps.dropFirst().joined(separator: "."), in: field.place)
        return declarations.first { $0.schema.name == name }.flatMap { problem(rest, in: $0) }
    }

    private func has(_ key: String, _ declaration: Declaration) -> Bool {
        let schema = declaration.schema
        return key == schema.idKey || schema.field(key) != nil || declaration.hasKey?(key) == true
    }
}
