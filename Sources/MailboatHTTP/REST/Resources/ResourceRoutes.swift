import MailboatCore

/// The requests that a resource and a style add up to. A preset serves a collection as a resource that says nothing.
struct ResourceRoutes: Sendable {
    /// Stands in OData's path for the id as a literal.
    private static let oDataKey = "@key"

    private let resource: RESTResource
    private let style: RESTStyle
    private let listPath: RESTPath
    /// Without the style's ending, so that paths can go below it.
    private let itemRoot: RESTPath
    let shape: RecordShape
    private let wrapper: [String]

    init(_ resource: RESTResource, in style: RESTStyle) {
        let path = resource.path ?? RESTPath(collection: resource.collection)
        let names = [
            "collection": resource.collection, "singular": resource.singular ?? Self.singular(of: resource.collection),
        ]
        var envelope = style.envelope
        envelope.record = Template.fill(envelope.record, with: names)
        envelope.items = Template.fill(envelope.items, with: names)
        self.resource = resource
        self.style = style
        listPath = path.ending(in: style.suffix, slash: style.slashes.onLists)
        itemRoot = resource.item.map(path.appending) ?? (style.format == .oData ? "\(path)({@key})" : "\(path)/{id}")
        wrapper = Template.fill(style.wrapper, with: names).steps
        shape = RecordShape(
            collection: resource.collection, envelope: envelope, format: style.format, fields: resource.fields,
            pathFields: path.fields, deletedWhen: resource.deletedWhen)
    }

    /// Whether the collection can be listed without a scope.
    var isWhole: Bool { listPath.placeholders.isEmpty }

    var list: ListRoute {
        ListRoute(
            path: listPath, query: resource.itemQuery.merging(resource.query), items: shape.envelope.items,
            limit: style.limit, maxPageSize: style.maxPageSize, paging: resource.paging ?? style.paging,
            changes: resource.changes, shape: shape, style: style, takesBareArray: true)
    }

    var needs: RouteNeeds {
        let separate = resource.fields.filter { $0.update != nil }
        let itemFields = itemRoot.placeholders.filter { !["id", Self.oDataKey].contains($0) }
        let otherPaths = separate.compactMap(\.update?.path) + [resource.twin?.path].compactMap(\.self)
        let otherFields = otherPaths.flatMap(\.placeholders).filter { $0 != "id" }
        var needs = RouteNeeds()
        needs.readFields = itemFields
        needs.pathFields = listPath.placeholders + listPath.fields + itemFields + otherFields
        needs.createKeys = resource.creates.map { $0 + listPath.fields }
        needs.separateKeys = separate.map(\.name)
        needs.twin = (resource.twin ?? RESTTwin()).rule(in: resource.collection)
        needs.namedFields =
            listPath.placeholders.map { NamedField($0, in: "the placeholder '{\($0)}'", needsReference: true) }
            + (itemFields + otherFields + (resource.twin?.queryFields ?? [])).map {
                NamedField($0, in: "the placeholder '{\($0)}'")
            }
            + resource.fields.map { NamedField($0.name, in: "'\($0.name)' among its fields") }
            + (resource.creates ?? []).map { NamedField($0, in: "'\($0)' among the keys that it creates") }
            + (resource.twin?.matching.keys.sorted() ?? []).map { NamedField($0, in: "'\($0)' in its twin") }
        needs.mistake = mistake(among: [listPath, itemRoot] + otherPaths)
        return needs
    }

    func write(_ operation: PushOperation) -> RESTRoutes.Write {
        var traits = style.traits
        traits.carriesFiles = resource.fields.contains(where: \.isFile)
        let sendsOnlyChanges = operation != .update || !style.update.sendsWholeRecord
        return RESTRoutes.Write(
            traits: traits, sendsOnlyChanges: sendsOnlyChanges, hasOptionalVersions: style.hasOptionalVersions
        ) { try step(for: $0) }
    }

    func step(reading id: JSONValue, for request: ReadRequest) throws -> RESTStep<ServerRecord?> {
        try checkCanName(id)
        let values = (request.pathValues[id] ?? [:]).merging(["id": id, request.idKey: id])
        let call = try RESTCall.get(itemPath, query: resource.itemQuery).resolved(filledFrom: keyed(values))
        let reader = reader(for: itemPath, under: values)
        let isAddressedByID = itemRoot.placeholders.contains { ["id", request.idKey, Self.oDataKey].contains($0) }
        return RESTStep(call: call) { response in
            // A number or a name can pass to another record, once its first holder is deleted or renamed.
            if !isAddressedByID, reader.holdsAnotherRecord(than: id, in: response, idKey: request.idKey) { return nil }
            return try reader.record(id, in: response, for: request)
        }
    }

    func step(searchingFor twin: RESTTwin, of write: OutgoingMutation, _ request: PullRequest, base: BaseURL) throws
        -> RESTStep<PullPage>
    {
        var request = request
        request.pathValues = write.placeValues
        return try list.step(
            searchingFor: twin, of: write.changes, age: write.doubtAge, request, base: base)
    }

    private var itemPath: RESTPath { itemRoot.ending(in: style.suffix, slash: style.slashes.onItems) }

    private func step(for write: OutgoingMutation) throws -> RESTStep<PushOutcome> {
        if !write.id.isNull { try checkCanName(write.id) }
        let values = write.placeValues
        let field = resource.fields.first { $0.update != nil && write.changes.keys == [$0.name] }
        var reader = reader(for: write.operation == .create ? listPath : itemPath, under: values)
        let request: RESTCall
        switch write.operation {
        case .create:

            request = .post(listPath, query: resource.itemQuery, body: body(of: write.newRecord, in: write))
        case .update:
            if let key = shape.pathFields.first(where: { write.changes[$0] != nil }) {
                throw MailboatError(
                    .invalidRecord, "'\(key)' is in the path \(listPath.template), so no edit can change it.")
            }
            if let field, let own = field.update {
                let path = itemRoot.appending(own.path).ending(in: style.suffix, slash: style.slashes.onItems)
                var body = JSONObject()
                body.insert(write.changes[field.name], at: (field.write ?? field.name).steps)
                request = RESTCall(own.method, path, query: resource.itemQuery, body: .object(body))
                reader = ReplyReader(route: path.template, shape: shape, requiresRecord: false, holdsRecord: false)
            } else {
                let fields = style.update.sendsWholeRecord ? wholeRecord(of: write) : write.changes
                request = RESTCall(
                    style.update.method, itemPath, query: resource.itemQuery, body: body(of: fields, in: write))
            }
        default:
            request = .delete(itemPath, query: resource.itemQuery)
        }
        var call = try request.encoded(as: style.body).resolved(
            filledFrom: keyed(values), files: write.files, style: style)
        call.identify(write, checkingVersion: style.traits.checksVersions)
        var step = reader.step(call, for: write, traits: style.traits)
        if write.operation == .create, let path = resource.twin?.idInRefusal {
            let location = step.followUp
            step.followUp = { try existing(namedAt: path, in: $0, for: write) ?? location?($0) }
        }
        return step
    }

    /// A record that no URL can name could be made, but never read, changed or deleted.
    private func checkCanName(_ id: JSONValue) throws(MailboatError) {
        guard id.idText.map(BaseURL.isSegment) != true else { return }
        throw MailboatError(
            .invalidRecord,
            "An id in '\(resource.collection)' must be an integer, or a string other than '', '.' and '..'.")
    }

    /// Reads the record that a refusal names as the one that exists already.
    private func existing(namedAt path: String, in response: TransportResponse, for write: OutgoingMutation) throws
        -> RESTStep<PushOutcome>?
    {
        guard !response.isSuccess, write.id.isNull, let id = response.value(at: path.steps), id.idText != nil else {
            return nil
        }
        var request = ReadRequest(collection: write.collection, idKey: write.idKey, ids: [id])
        request.pathValues[id] = write.placeValues
        let read = try step(reading: id, for: request)
        return RESTStep(call: read.call) { reply in
            guard let record = try read.read(reply) else { return .rejected(response.refusal) }
            var outcome = PushOutcome.answered([record], summary: response.summary)
            outcome.isExistingRecord = true
            return outcome
        }
    }

    /// A field that has a request of its own, or holds a file that the server has, is no part of the record's body.
    private func wholeRecord(of write: OutgoingMutation) -> JSONObject {
        let apart = resource.fields.filter { $0.update != nil || $0.isFile }.map(\.name)
        return (write.server ?? [:]).removing(apart).merging(write.changes)
    }

    private func body(of fields: JSONObject, in write: OutgoingMutation) -> JSONValue {
        wrapper.reversed().reduce(.object(shape.writing(fields, of: write))) { .object([$1: $0]) }
    }

    private func reader(for path: RESTPath, under values: JSONObject) -> ReplyReader {
        ReplyReader(route: path.template, shape: shape, placeValues: values, readsVersions: style.traits.checksVersions)
    }

    private func keyed(_ values: JSONObject) -> JSONObject {
        guard style.format == .oData, let id = values["id"] else { return values }
        return values.merging([Self.oDataKey: .string(RecordFormat.oDataLiteral(id))])
    }

    private func mistake(among paths: [RESTPath]) -> String? {
        if let mistake = paths.lazy.compactMap(\.mistake).first { return mistake }
        if listPath.placeholders.contains("id") { return "has the placeholder '{id}' in the path of its list" }
        if itemRoot.placeholders.allSatisfy(listPath.placeholders.contains) {
            return "has the item path \(itemRoot.template), in which no placeholder tells one record from another"
        }
        var names = Set<String>()
        if let twice = resource.fields.first(where: { !names.insert($0.name).inserted }) {
            return "has '\(twice.name)' twice among its fields"
        }
        let templates = [shape.envelope.record, shape.envelope.items] + wrapper
        let format = Template.names(in: resource.changes?.format ?? "").filter { !["cursor", "time"].contains($0) }
        return (templates.flatMap(Template.names(in:)) + format).first.map { "has the unknown placeholder '{\($0)}'" }
    }

    private static func singular(of name: String) -> String {
        if name.hasSuffix("ies") { return name.dropLast(3) + "y" }
        if ["sses", "xes", "ches", "shes"].contains(where: name.hasSuffix) { return String(name.dropLast(2)) }
        return name.hasSuffix("s") ? String(name.dropLast()) : name
    }
}
