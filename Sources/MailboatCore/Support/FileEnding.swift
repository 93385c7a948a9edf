import Foundation

/// The endings of files' names. Players, previews and many servers tell a file's kind by nothing else.
package enum FileEnding {
    private static let maxLength = 10

    /// The types whose ending is not simply their subtype.
    private static let byType = [
        "application/epub+zip": "epub", "application/gzip": "gz", "application/javascript": "js",
        "application/msword": "doc", "application/vnd.apple.mpegurl": "m3u8", "application/vnd.apple.pkpass": "pkpass",
        "application/vnd.ms-excel": "xls", "application/vnd.ms-powerpoint": "ppt",
        "application/vnd.openxmlformats-officedocument.presentationml.presentation": "pptx",
        "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet": "xlsx",
        "application/vnd.openxmlformats-officedocument.wordprocessingml.document": "docx",
        "application/x-mpegurl": "m3u8", "audio/mp4": "m4a", "audio/mpeg": "mp3", "audio/vnd.wave": "wav",
        "audio/wave": "wav", "image/jpeg": "jpg", "image/svg+xml": "svg", "image/vnd.microsoft.icon": "ico",
        "image/x-icon": "ico", "model/vnd.usdz+zip": "usdz", "text/calendar": "ics", "text/javascript": "js",
        "text/markdown": "md", "text/plain": "txt", "text/vcard": "vcf", "video/3gpp": "3gp", "video/mp2t": "ts",
        "video/quicktime": "mov", "video/x-matroska": "mkv", "video/x-msvideo": "avi",
    ]

    /// The usual ending for a media type, or nil if the type does not tell.
    package static func of(type contentType: String) -> String? {
        let type = contentType.prefix { $0 != ";" }.trimmingCharacters(in: .whitespaces).lowercased()
        return byType[type] ?? plausible(type.drop { $0 != "/" }.dropFirst().trimmingPrefix("x-"))
    }

    /// The ending of a file's name, if it has one.
    package static func of(name: String) -> String? {
        guard let dot = name.lastIndex(of: "."), dot != name.startIndex else { return nil }
        return plausible(name[dot...].dropFirst())
    }

    private static func plausible(_ text: Substring) -> String? {
        let isPlain = text.allSatisfy { $0.isASCII && ($0.isLetter || $0.isNumber) }
        return isPlain && (1...maxLength).contains(text.count) ? text.lowercased() : nil
    }
}
