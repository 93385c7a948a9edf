import Foundation
import MailboatCore

#if canImport(FoundationNetworking)
    import FoundationNetworking
#endif

extension TransportRequest {
    /// Keeps `URLSession`'s time-out out of the way of ours.
    static let longerThanAnyDeadline: TimeInterval = 7 * 86_400

    var isRead: Bool { method == "GET" || method == "HEAD" }
    var hasBodyInMemory: Bool { body?.data?.isEmpty == false }

    var urlRequest: URLRequest {
        var request = URLRequest(
            url: url, cachePolicy: .reloadIgnoringLocalCacheData, timeoutInterval: Self.longerThanAnyDeadline)
        request.httpMethod = method
        request.httpShouldHandleCookies = false
        request.httpBody = body?.data
        for (name, value) in headers.fields { request.setValue(value, forHTTPHeaderField: name) }
        #if canImport(FoundationNetworking)
            // This header invites a trailer, on which Foundation traps.
            request.setValue(nil, forHTTPHeaderField: "TE")
        #endif
        return request
    }

    /// Refuses what `URLSession` would trap on, or would put on the wire as something else.
    func validate() throws(BackendError) {
        guard Origin(url) != nil else { throw .unreachable("The URL must start with http:// or https:// and a host.") }
        if let fault = Self.fault(method: method, headers: headers, body: body) { throw .unreachable(fault) }
        if let file = body?.file, !file.isReadableFile { throw .unreachable("The file to upload cannot be read.") }
    }

    /// Why these cannot be written as HTTP, if they cannot.
    static func fault(method: String, headers: TransportHeaders, body: Body?) -> String? {
        guard method.isHTTPToken else { return "The request's method is not one word." }
        if body != nil, ["GET", "HEAD"].contains(method) { return "A \(method) request cannot have a body." }
        for (name, value) in headers.fields.sorted(by: <) {
            guard name.isHTTPToken else { return "A header's name is not one word." }
            guard value.utf8.allSatisfy({ $0 >= 0x20 || $0 == 0x09 }) else {
                return "The header '\(name)' holds a line break or another control character."
            }
        }
        return nil
    }
}

extension String {
    fileprivate var isHTTPToken: Bool { !isEmpty && utf8.allSatisfy { (0x21...0x7E).contains($0) && $0 != 0x3A } }
}

extension URL {
    fileprivate var isReadableFile: Bool {
        let path = resolvingSymlinksInPath().path
        return isFileURL && FileManager.default.isReadableFile(atPath: path)
            && !URL(filePath: path, directoryHint: .checkFileSystem).hasDirectoryPath
    }
}
