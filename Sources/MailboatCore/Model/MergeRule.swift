/// How to combine two devices' changes to one field. Where a rule does not fit, the collection's policy decides.
public struct MergeRule<Value: Codable & Sendable>: Sendable {
    let rule: FieldSchema.Rule
    var custom: (@Sendable (RecordCoding) -> Declaration.FieldMerge)?

    /// The greater number, the later date or the string that sorts last.
    public static var max: MergeRule { MergeRule(rule: .max) }
    /// The lesser number, the earlier date or the string that sorts first.
    public static var min: MergeRule { MergeRule(rule: .min) }
    /// Both changes count: two devices that each take 0 to 1 make 2.
    public static var counter: MergeRule { MergeRule(rule: .counter) }
    /// An array or set keeps both sides' additions and removals. Order means nothing.
    public static var set: MergeRule { MergeRule(rule: .set) }
    /// Word by word. Different changes to the same words are a conflict.
    public static var text: MergeRule { MergeRule(rule: .text) }

    /// An object, a list or a text whose parts make sense only together, such as an address. Two changes are a conflict.
    public static var whole: MergeRule { MergeRule(rule: .whole) }

    /// Your own rule. It may run often and on any thread, so keep it quick and free of side effects.
    public static func custom(_ merge: @escaping @Sendable (_ base: Value?, _ mine: Value, _ theirs: Value) -> Value)
        -> MergeRule
    {
        MergeRule(rule: .custom) { coding in
            { base, mine, theirs in
                do {
                    let merged = try merge(
                        base.map { try coding.decode(Value.self, from: $0) }, coding.decode(Value.self, from: mine),
                        coding.decode(Value.self, from: theirs))
                    return try coding.json(from: merged)
                } catch {
                    // A value that is not of the type is a conflict, which keeps both sides.
                    return nil
                }
            }
        }
    }
}
