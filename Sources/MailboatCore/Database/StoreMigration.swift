/// A step that brings data stored by an earlier version of the app up to date.
///
///     options.migrations = [
///         StoreMigration(version: 1) { try $0.renameField("text", to: "body", in: "notes") }
///     ]
///
/// The steps that a store has not had run when it opens, in order and in one transaction: if one throws, the file stays
/// as it was. Every scope is then listed afresh, so that new fields fill.
public struct StoreMigration: Sendable {
    let version: Int
    let body: @Sendable (StoreTransaction) throws -> Void
}
