import Foundation

/// Finds the images in a post's HTML, so that they can be fetched ahead.
public enum HTMLImages {
    private typealias Bytes = ArraySlice<UInt8>

    private static let entities = ["amp": "&", "quot": "\"", "apos": "'", "lt": "<", "gt": ">"]
    /// Pages that load images lazily put a placeholder in `src`, and the real address in one of the others.
    private static let addressAttributes = ["src", "data-src", "data-lazy-src", "data-original"]
    private static let setAttributes = ["srcset", "data-srcset", "data-lazy-srcset"]

    /// The web addresses in `src` and `srcset` of `<img>`, and in `srcset` of `<source>`: in order, each once, and with
    /// relative ones resolved against `base`. `data-src` and the like count too. Comments and scripts are passed over,
    /// and so is any address that is not `http:` or `https:`.
    public static func urls(in html: String, relativeTo base: URL? = nil) -> [URL] {
        var rest = Array(html.utf8)[...]
        var addresses: [String] = []
        while rest.skip(past: "<") {
            if rest.starts(with: "!--".utf8) {
                _ = rest.skip(past: "-->")
                continue
            }
            guard rest.first?.isLetter == true else { continue }
            let tag = rest.take { !$0.isSpace && !$0.isOne(of: "/>") }.lowercased()
            let attributes = attributes(&rest)
            if tag == "script" || tag == "style" { _ = rest.skip(past: "</" + tag) }
            if tag == "img" { addresses += addressAttributes.compactMap { attributes[$0] }.map(decoded) }
            if tag == "img" || tag == "source" {
                addresses += setAttributes.compactMap { attributes[$0] }.map(decoded).flatMap(candidates)
            }
        }
        var seen = Set<URL>()
        return addresses.compactMap { WebAddress.url($0, relativeTo: base) }
            .filter { ["http", "https"].contains($0.scheme?.lowercased()) && seen.insert($0).inserted }
    }

    private static func attributes(_ rest: inout Bytes) -> [String: String] {
        var found: [String: String] = [:]
        while true {
            rest = rest.drop { $0.isSpace || $0.isOne(of: "/") }
            guard let first = rest.first, !first.isOne(of: ">") else { return found }
            let name = rest.take { !$0.isSpace && !$0.isOne(of: "=/>") }.lowercased()
            rest = rest.drop(while: \.isSpace)
            guard rest.first?.isOne(of: "=") == true else { continue }
            rest = rest.dropFirst().drop(while: \.isSpace)
            let quote = rest.first?.isOne(of: "\"'") == true ? rest.popFirst() : nil
            let value = rest.take { quote == nil ? !$0.isSpace && !$0.isOne(of: ">") : $0 != quote }
            if quote != nil { rest = rest.dropFirst() }
            found[name] = found[name] ?? value
        }
    }

    /// An address may hold commas, so only one that ends it, or follows its descriptor, separates.
    private static func candidates(_ set: String) -> [String] {
        var rest = Array(set.utf8)[...]
        var addresses: [String] = []
        while !rest.isEmpty {
            rest = rest.drop { $0.isSpace || $0.isOne(of: ",") }
            let address = rest.take { !$0.isSpace }
            addresses.append(address.trimmingCharacters(in: [","]))
            if !address.hasSuffix(",") { _ = rest.skip(past: ",") }
        }
        return addresses
    }

    private static func decoded(_ text: String) -> String {
        guard text.utf8.contains(UInt8(ascii: "&")) else { return text }
        return text.replacing(#/&(?:#[xX]([0-9a-fA-F]{1,6})|#([0-9]{1,7})|([a-z]{2,4}));/#) { match in
            let code = match.1.flatMap { UInt32($0, radix: 16) } ?? match.2.flatMap { UInt32($0) }
            let character = code.flatMap { Unicode.Scalar($0) }.map { String($0) }
            return character ?? match.3.flatMap { entities[String($0)] } ?? String(match.0)
        }
    }
}

extension UInt8 {
    fileprivate var isSpace: Bool { self <= 0x20 }
}

extension ArraySlice<UInt8> {
    fileprivate mutating func take(while matches: (UInt8) -> Bool) -> String {
        let taken = prefix(while: matches)
        self = self[taken.endIndex...]
        return String(decoding: taken, as: UTF8.self)
    }

    /// Moves past the next `mark`, in any case, or to the end. Returns whether there was one.
    fileprivate mutating func skip(past mark: String) -> Bool {
        while !isEmpty, !starts(with: mark.utf8, by: { ($0.isLetter ? $0 | 0x20 : $0) == $1 }) { removeFirst() }
        defer { self = dropFirst(mark.utf8.count) }
        return !isEmpty
    }
}
