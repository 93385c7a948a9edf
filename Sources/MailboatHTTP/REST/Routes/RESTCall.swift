import MailboatCore

/// A request that a route makes. The backend adds credentials, and to a write its `Idempotency-Key`.
public struct RESTCall: Sendable {
    private let method: String
    private let path: RESTPath
    private let query: JSONObject
    private let headers: TransportHeaders
    private let body: JSONValue?
    private var link: String?
    private var encoding = RESTStyle.BodyEncoding.json

    /// Creates a request. In `query` an array repeats its item, and null leaves the item out.
    public init(
        _ method: String, _ path: RESTPath, query: JSONObject = [:], headers: TransportHeaders = [:],
        body: JSONValue? = nil
    ) {
        self.method = method.uppercased()
        self.path = path
        self.query = query
        self.headers = headers
        self.body = body
    }

    /// A `GET`.
    public static func get(_ path: RESTPath, query: JSONObject = [:], headers: TransportHeaders = [:]) -> RESTCall {
        RESTCall("GET", path, query: query, headers: headers)
    }

    /// A `GET` of an absolute URL that the server gave. One on another origin than the base URL's is refused.
    public static func get(link: String) -> RESTCall {
        var call = RESTCall("GET", "")
        call.link = link
        return call
    }

    /// A `POST`.
    public static func post(
        _ path: RESTPath, query: JSONObject = [:], headers: TransportHeaders = [:], body: JSONValue? = nil
    ) -> RESTCall {
        RESTCall("POST", path, query: query, headers: headers, body: body)
    }

    /// A `PUT`.
    public static func put(
        _ path: RESTPath, query: JSONObject = [:], headers: TransportHeaders = [:], body: JSONValue? = nil
    ) -> RESTCall {
        RESTCall("PUT", path, query: query, headers: headers, body: body)
    }

    /// A `PATCH`.
    public static func patch(
        _ path: RESTPath, query: JSONObject = [:], headers: TransportHeaders = [:], body: JSONValue? = nil
    ) -> RESTCall {
        RESTCall("PATCH", path, query: query, headers: headers, body: body)
    }

    /// A `DELETE`.
    public static func delete(
        _ path: RESTPath, query: JSONObject = [:], headers: TransportHeaders = [:], body: JSONValue? = nil
    ) -> RESTCall {
        RESTCall("DELETE", path, query: query, headers: headers, body: body)
    }

    /// This request with its body sent in another way: `.post("replies", body: fields).encoded(as: .form)`.
    public func encoded(as encoding: RESTStyle.BodyEncoding) -> RESTCall {
        var call = self
        call.encoding = encoding
        return call
    }

    /// The route's name in messages.
    var route: String { link == nil ? path.template : "at the link that it gave" }

    /// - Parameter files: The staged files that the body may hold. With any, it becomes a multipart form.
    func resolved(filledFrom values: JSONObject = [:], files: [OutgoingFile] = [], style: RESTStyle = RESTStyle())
        throws -> HTTPCall
    {
        let target =
            try link.map { .link($0) } ?? path.target(filledFrom: values, query: style.filters.items(of: query))
        var call = HTTPCall(method, target, json: body)
        if let body, encoding != .json || !files.isEmpty {
            let fields = try FormEncoding.fields(of: body, filters: style.filters)
            if encoding == .form, files.isEmpty {
                call.headers["Content-Type"] = FormEncoding.contentType
                call.body = .data(FormEncoding.data(of: fields))
            } else {
                call.body = nil
                call.form = MultipartForm(fields, files: files)
            }
        }
        for (name, value) in headers.fields { call.headers[name] = value }
        return call
    }
}
