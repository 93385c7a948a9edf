import MailboatCouchDB

extension BackendKind {
    static let couchDB = BackendKind(name: "couchdb", keys: webKeys + ["writeConcurrency"]) { section, _ in
        let url = try section.webAddress("url")
        guard url.pathComponents.count > 1 else { throw section.mistake("url", "must end in a database's name") }
        let writeConcurrency = try section.count("writeConcurrency") ?? 1
        return BackendConfig { context in
            CouchDBBackend(
                database: url, credentials: context.credentials(), writeConcurrency: writeConcurrency,
                transport: context.limits.makeTransport())
        }
    }
}
