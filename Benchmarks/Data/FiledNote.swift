import Foundation
import Mailboat

/// A note in one of many collections that are alike. `Name` is there only to name the collection.
struct Filed<Name>: FiledNote {
    static var schema: RecordSchema<Self> { RecordSchema("\(Name.self)".lowercased()) }

    let note: Note
    var id: UUID { note.id }

    init(_ note: Note) { self.note = note }
    init(from decoder: any Decoder) throws { note = try Note(from: decoder) }
    func encode(to encoder: any Encoder) throws { try note.encode(to: encoder) }
}

protocol FiledNote: OfflineRecord, Equatable {
    init(_ note: Note)
}

enum Months {
    private enum January {}
    private enum February {}
    private enum March {}
    private enum April {}
    private enum May {}
    private enum June {}
    private enum July {}
    private enum August {}
    private enum September {}
    private enum October {}

    static let tenCollections: [any FiledNote.Type] = [
        Filed<January>.self, Filed<February>.self, Filed<March>.self, Filed<April>.self, Filed<May>.self,
        Filed<June>.self, Filed<July>.self, Filed<August>.self, Filed<September>.self, Filed<October>.self,
    ]
}
