/// Edits that an editor has taken and not yet saved. Whoever is about to load a draft or close the store saves them first.
package final class HeldEdits: Sendable {
    package typealias Save = @Sendable () async throws -> Void

    private let saves = Locked<[(editor: ObjectIdentifier, save: Save)]>([])

    package func hold(for editor: AnyObject, save: @escaping Save) {
        let id = ObjectIdentifier(editor)
        saves.withValue { saves in
            if !saves.contains(where: { $0.editor == id }) { saves.append((id, save)) }
        }
    }

    package func release(for editor: AnyObject) {
        let id = ObjectIdentifier(editor)
        saves.withValue { $0.removeAll { $0.editor == id } }
    }

    /// A failure goes to `report`, and stops no other edit.
    func save(report: (any Error) -> Void) async {
        for held in saves.current {
            do { try await held.save() } catch { report(error) }
        }
    }
}

extension Database {
    package func saveHeldEdits() async { await heldEdits.save(report: hub.report) }
}
