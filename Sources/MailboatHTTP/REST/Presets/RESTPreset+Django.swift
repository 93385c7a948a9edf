import MailboatCore

extension RESTPreset {
    /// Django REST Framework's stock viewsets, with any of its paginators or none.
    ///
    /// They check no versions and no idempotency keys, so a write whose reply was lost is settled by reading it back.
    public static let django = RESTPreset(
        trailingSlash: true,
        classify: { djangoWantsSignIn($0) ? .needsSignIn : nil },

        readPage: { response in
            guard let items = response.elements(at: ["results"]) else { return arrayPage(response) }
            guard let next = response.value(at: ["next"]), next.isNull || next.stringValue != nil else { return nil }
            return Page(items: items, link: next.stringValue ?? "")
        })

    /// With session authentication first, bad credentials get 403 as a lack of permission does. Only the words differ.
    private static func djangoWantsSignIn(_ response: TransportResponse) -> Bool {
        guard response.status == 403, let detail = response.value(at: ["detail"])?.stringValue else { return false }
        return [
            "Authentication credentials were not provided", "Incorrect authentication credentials", "Invalid token",
            "Invalid basic header", "Invalid username/password", "User inactive or deleted", "CSRF Failed",
        ].contains(where: detail.hasPrefix)
    }
}
