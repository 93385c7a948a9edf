/// Finds values in JSON text without building a tree, so that a server's page can be sliced and stored as it came.
///
/// Every call validates the whole text, and agrees with the parser: digits in a path index arrays, and of duplicate
/// keys the last wins. Skipping does not recurse, so any `maxDepth` is safe.
package enum JSONScanner {
    /// The value at each path, or `nil` where there is none. Throws unless the text is an object.
    package static func values(at paths: [[String]], in bytes: [UInt8], maxDepth: Int) throws -> [JSONValue?] {
        let readings = paths.map(readings(of:))
        var search = PathSearch(paths: Array(readings.joined()), maxDepth: maxDepth, slicesArrays: false)
        try search.run(in: bytes)
        guard search.isRootObject else { throw JSONObject.notAnObject }
        var ranges = search.ranges[...]
        return try bytes.withUnsafeBufferPointer { buffer in
            try readings.map { alternatives in
                defer { ranges = ranges.dropFirst(alternatives.count) }
                guard let range = ranges.prefix(alternatives.count).lazy.compactMap(\.self).first else { return nil }
                return try JSONValue(parsing: UnsafeBufferPointer(rebasing: buffer[range]), maxDepth: maxDepth)
            }
        }
    }

    /// The text of each element of the array at a path, or `nil` if no array is there.
    package static func elements(at path: [String], in bytes: [UInt8], maxDepth: Int) throws -> [ArraySlice<UInt8>]? {
        for reading in readings(of: path).reversed() {
            var search = PathSearch(paths: [reading], maxDepth: maxDepth, slicesArrays: true)
            try search.run(in: bytes)
            guard let range = search.ranges[0], bytes[range.lowerBound] == .init(ascii: "[") else { continue }
            return search.elements.map { bytes[$0] }
        }
        return nil
    }

    /// Where the value at a path lies, or `nil` if there is none.
    package static func range(at path: [String], in bytes: [UInt8], maxDepth: Int) throws -> Range<Int>? {
        var search = PathSearch(paths: readings(of: path), maxDepth: maxDepth, slicesArrays: false)
        try search.run(in: bytes)
        return search.ranges.lazy.compactMap(\.self).first
    }

    /// The ways to read a path, since its last key may have dots in it. The longest such key comes first.
    private static func readings(of path: [String]) -> [[String]] {
        guard path.count > 1 else { return [path] }
        return path.indices.map { Array(path[..<$0]) + [path[$0...].joined(separator: ".")] }
    }
}

/// One pass over a text. It recurses only along the paths, never with the text's own depth.
private struct PathSearch {
    private let paths: [[String]]
    private let maxDepth: Int
    private let slicesArrays: Bool
    private(set) var ranges: [Range<Int>?]
    private(set) var elements: [Range<Int>] = []
    private(set) var isRootObject = false

    init(paths: [[String]], maxDepth: Int, slicesArrays: Bool) {
        self.paths = paths
        self.maxDepth = maxDepth
        self.slicesArrays = slicesArrays
        ranges = Array(repeating: nil, count: paths.count)
    }

    mutating func run(in bytes: [UInt8]) throws {
        try bytes.withUnsafeBufferPointer { buffer in
            try JSONCursor.readDocument(buffer) { cursor throws(JSONFault) in
                cursor.skipWhitespace()
                isRootObject = cursor.current == .init(ascii: "{")
                try visit(&cursor, depth: 0, candidates: Array(paths.indices))
            }
        }
    }

    /// Reads one value. `candidates` are the paths that lead to it or through it.
    private mutating func visit(_ cursor: inout JSONCursor, depth: Int, candidates: [Int]) throws(JSONFault) {
        cursor.skipWhitespace()
        let start = cursor.position
        // An earlier duplicate of this key no longer counts.
        for path in candidates { ranges[path] = nil }
        let goesDeeper = candidates.contains { paths[$0].count > depth }
        if goesDeeper, cursor.current == .init(ascii: "{") {
            try visitMembers(&cursor, depth: depth, candidates: candidates)
        } else if goesDeeper || slicesArrays, cursor.current == .init(ascii: "[") {
            try visitElements(&cursor, depth: depth, candidates: candidates, slices: !goesDeeper)
        } else {
            try cursor.skipValue(depth: depth, maxDepth: maxDepth)
        }
        for path in candidates where paths[path].count == depth { ranges[path] = start..<cursor.position }
    }

    private mutating func visitMembers(_ cursor: inout JSONCursor, depth: Int, candidates: [Int]) throws(JSONFault) {
        guard try cursor.enterContainer(isObject: true, depth: depth, maxDepth: maxDepth) else { return }
        var matching: [Int] = []
        repeat {
            let key = try cursor.scanKey()
            for path in candidates where paths[path].count > depth && key.matches(paths[path][depth], in: cursor.bytes)
            {
                matching.append(path)
            }
            if matching.isEmpty {
                try cursor.skipValue(depth: depth + 1, maxDepth: maxDepth)
            } else {
                try visit(&cursor, depth: depth + 1, candidates: matching)
                matching.removeAll(keepingCapacity: true)
            }
        } while try cursor.scanSeparator(inObject: true)
    }

    private mutating func visitElements(
        _ cursor: inout JSONCursor, depth: Int, candidates: [Int], slices: Bool
    ) throws(JSONFault) {
        if slices { elements = [] }
        guard try cursor.enterContainer(isObject: false, depth: depth, maxDepth: maxDepth) else { return }
        var index = 0
        repeat {
            cursor.skipWhitespace()
            let start = cursor.position
            let matching = candidates.filter {
                paths[$0].count > depth && JSONValue.arrayIndex(paths[$0][depth]) == index
            }
            if matching.isEmpty {
                try cursor.skipValue(depth: depth + 1, maxDepth: maxDepth)
            } else {
                try visit(&cursor, depth: depth + 1, candidates: matching)
            }
            if slices { elements.append(start..<cursor.position) }
            index += 1
        } while try cursor.scanSeparator(inObject: false)
    }
}
