import Foundation
import MailboatCore
import MailboatHTTP

/// Chooses the ending of a cached file's name, which is all that `AVPlayer` and Quick Look tell its kind by.
enum MediaEnding {
    /// What servers call a file when they do not know its kind, or know only its container.
    private static let vagueTypes: Set = [
        "application/binary", "application/download", "application/unknown", "application/x-binary",
        "application/x-download", "application/xml", "application/zip", "text/plain", "text/xml",
    ]
    /// These name the program that served the file.
    private static let scriptEndings: Set = ["ashx", "asp", "aspx", "cgi", "jsp", "php"]
    private static let commonTypes = [
        "application/json", "application/pdf", "application/zip", "audio/aac", "audio/flac", "audio/mp4", "audio/mpeg",
        "audio/ogg", "audio/wav", "image/avif", "image/bmp", "image/heic", "image/heif", "image/svg+xml",
        "image/x-icon", "text/csv", "text/plain", "video/mp4", "video/quicktime", "video/webm",
    ]

    /// The type's ending, unless the type says little and one of the file's `names`, best first, has an ending.
    static func ending(type: String, names: [String]) -> String? {
        let named = names.compactMap(FileEnding.of(name:)).first { !scriptEndings.contains($0) }
        let typed = FileEnding.of(type: type)
        return vagueTypes.contains(type) ? named ?? typed : typed ?? named
    }

    /// The file name in a reply's `Content-Disposition`.
    static func suggestedName(in headers: TransportHeaders) -> String? {
        let match = headers["Content-Disposition"]?.firstMatch(of: #/(?i)filename\*?=(?:"([^"]*)"|([^;\s]+))/#)
        return (match?.1 ?? match?.2).map(String.init)
    }

    /// The type of a common kind of file, by its name.
    static func type(ofName name: String) -> String? {
        FileEnding.of(name: name).flatMap { ending in commonTypes.first { FileEnding.of(type: $0) == ending } }
    }
}
