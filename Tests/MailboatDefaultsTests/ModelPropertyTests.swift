import Foundation
import Mailboat
import MailboatTesting
import TestSupport
import Testing

/// Random records, read by a model that drops keys, rounds numbers, fills in defaults and falls back on unknown cases.
@Suite struct ModelPropertyTests {
    private enum Shade: String, Codable {
        case red, unknown
        init(from decoder: any Decoder) throws { self = Shade(rawValue: try String(from: decoder)) ?? .unknown }
    }

    private enum Mark: Codable, Equatable {
        case plain
        case starred(by: String)
        case ranked(place: Int, of: Int)
    }

    private struct Node: Codable, Identifiable {
        var id: Int
        var text: String
        var weight: Float
        var shade: Shade
        var mark: Mark
        var date: Date
        var count: Int
        var children: [Node]

        enum CodingKeys: String, CodingKey { case id = "key", text, weight, shade, mark, date, count, children }

        init(from decoder: any Decoder) throws {
            let values = try decoder.container(keyedBy: CodingKeys.self)
            id = try values.decode(Int.self, forKey: .id)
            text = try values.decode(String.self, forKey: .text)
            weight = try values.decode(Float.self, forKey: .weight)
            shade = try values.decode(Shade.self, forKey: .shade)
            mark = try values.decode(Mark.self, forKey: .mark)
            date = try values.decode(Date.self, forKey: .date)
            count = try values.decodeIfPresent(Int.self, forKey: .count) ?? 7
            children = try values.decodeIfPresent([Node].self, forKey: .children) ?? []
        }

        var all: [Node] { [self] + children.flatMap(\.all) }

        mutating func edit(_ target: Int, _ change: (inout Node) -> Void) {
            if id == target { return change(&self) }
            for index in children.indices { children[index].edit(target, change) }
        }
    }

    private struct Tree: OfflineRecord {
        var id: Int
        var root: Node
        static let schema = RecordSchema<Tree>("notes")
    }

    private struct Maker {
        var random: SeededRandom
        var lastID = 0

        mutating func number(below limit: Int) -> Int { Int.random(in: 0..<limit, using: &random) }
        mutating func pick<Value>(_ values: [Value]) -> Value { values[number(below: values.count)] }

        mutating func node(depth: Int) -> JSONValue {
            lastID += 1
            var node: JSONObject = [
                "key": lastID.recordID, "text": pick(["a", "b", "two words"]),
                "weight": pick([0.1234567890123, 1, 2.5]),
                "shade": pick(["red", "teal"]), "date": pick(["2024-03-05", "2024-03-05T10:00:00.5+02:00"]),
                "mark": pick([["plain": [:]], ["starred": ["by": "Ada", "at": 5]], ["ranked": ["place": 1, "of": 2]]]),
                "hidden": .string("of \(lastID)"),
            ]
            node["count"] = pick([nil, .null, 3])
            if depth > 0 { node["children"] = .array((0..<number(below: 4)).map { _ in self.node(depth: depth - 1) }) }
            return .object(node)
        }

        /// Changes one value of one node, and returns that node's id and the key.
        mutating func editValue(in tree: inout Tree, stamp: Int) -> (id: Int, key: String) {
            let (id, key) = (pick(tree.root.all).id, pick(["text", "weight", "mark", "date", "count"]))
            let mark = pick([Mark.starred(by: "\(stamp)"), .ranked(place: stamp, of: stamp)])
            tree.root.edit(id) { node in
                switch key {
                case "text": node.text = "text\(stamp)"
                case "weight": node.weight = Float(stamp)
                case "mark": node.mark = mark
                case "date": node.date += 86_400 * Double(stamp)
                default: node.count = stamp
                }
            }
            return (id, key)
        }

        mutating func editList(in tree: inout Tree) throws {
            let new = try RecordCoding.standard.decode(Node.self, from: node(depth: 0))
            let (id, kind, place) = (pick(tree.root.all).id, number(below: 3), number(below: 12))
            tree.root.edit(id) { node in
                guard kind > 0, !node.children.isEmpty else {
                    return node.children.insert(new, at: place % (node.children.count + 1))
                }
                let removed = node.children.remove(at: place % node.children.count)
                if kind == 2 { node.children.insert(removed, at: 0) }
            }
        }
    }

    /// Each node of a raw tree by its id, without its children.
    private func nodes(in node: JSONValue?) -> [Int: JSONObject] {
        guard var fields = node?.objectValue, let id = fields["key"]?.integerValue else { return [:] }
        let children = fields["children"]?.arrayValue ?? []
        fields["children"] = nil
        return children.reduce([Int(id): fields]) { $0.merging(nodes(in: $1)) { first, _ in first } }
    }

    @Test(arguments: UInt64(0)..<4) func oneEditChangesOnePath(seed: UInt64) async throws {
        let world = try World()
        var maker = Maker(random: SeededRandom(seed: seed))
        for _ in 0..<25 {
            let raw = maker.node(depth: 3)
            var (device, tree) = try await world.pulled(Tree.self, ["id": 1, "root": raw, "extra": true])
            let (id, key) = maker.editValue(in: &tree, stamp: 11)
            try await device.saveAndSync(tree)

            let stored = try world.onServer()
            var expected = nodes(in: raw)
            let written = nodes(in: stored?["root"])[id]?[key]
            #expect(written != expected[id]?[key])
            expected[id]?[key] = written
            #expect(nodes(in: stored?["root"]) == expected)
            #expect(stored?["extra"] == true)
            #expect(try await device.store.find(Tree.self, id: 1)?.json == tree.json)
        }
    }

    @Test(arguments: UInt64(10)..<14) func aMergeOfTwoReadableRecordsIsReadableAndLosesNothingUnlisted(seed: UInt64)
        async throws
    {
        var maker = Maker(random: SeededRandom(seed: seed))
        for _ in 0..<15 {
            let world = try World()
            let raw: JSONObject = ["id": 1, "root": maker.node(depth: 2)]
            let devices = [
                try await world.pulled(Tree.self, raw, on: "a"), try await world.pulled(Tree.self, raw, on: "b"),
            ]
            var edits: [(id: Int, key: String, value: JSONValue?)] = []
            for (stamp, (device, loaded)) in zip(11..., devices) {
                var tree = loaded
                for _ in 0..<maker.number(below: 3) { try maker.editList(in: &tree) }
                let (id, key) = maker.editValue(in: &tree, stamp: stamp)
                edits.append((id, key, nodes(in: try tree.json["root"])[id]?[key]))
                try await device.store.save(tree)
            }
            for (device, _) in devices + devices { try await device.store.sync() }

            let stored = try #require(try world.onServer())
            let merged = try RecordCoding.standard.decode(Tree.self, from: stored.bytes)
            #expect(Set(merged.root.all.map(\.id)).count == merged.root.all.count)
            for (device, _) in devices { #expect(try await device.store.find(Tree.self, id: 1)?.json == merged.json) }
            let original = nodes(in: raw["root"])
            for (id, node) in nodes(in: stored["root"]) { #expect(node["hidden"] == original[id]?["hidden"]) }

            let listed = try await devices[1].0.store.issues().compactMap { try $0.record(Tree.self) }
            let versions = try ([merged] + listed).map { nodes(in: try $0.json["root"]) }
            for edit in edits {
                #expect(versions.contains { $0[edit.id]?[edit.key] == edit.value }, "\(edit) of \(raw)")
            }
        }
    }
}
