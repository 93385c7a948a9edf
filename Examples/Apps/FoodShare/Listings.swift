import FoodShare
import MailboatUI
import SwiftUI

struct Listings: View {
    @Records(Listing.all.order(by: \.title)) private var listings
    @Records(Listing.all.where(state: .pendingDelete)) private var leaving
    @WithStore private var withStore
    @Environment(\.offlineStore) private var store
    @State private var title = ""
    @State private var syncFailure: MailboatError?

    var body: some View {
        List {
            if let error = withStore.error ?? syncFailure { Text(error.message) }
            TextField("What can you share?", text: $title).onSubmit {
                withStore { store in
                    try await store.save(Listing(title))
                    title = ""
                }
            }
            ForEach(listings + leaving) { listing in
                NavigationLink {
                    if let store { ListingEditor(listing.record, store: store) }
                } label: {
                    HStack {
                        Text(listing.title)
                        SyncBadge(listing.state)
                    }
                }
                .disabled(listing.state == .pendingDelete)
            }
            NavigationLink("Sync and conflicts") { Form { SyncSettingsView() } }
        }
        .navigationTitle("Food nearby")
        .syncsOnRefresh()
        .task {
            await withStore.run { store in
                for await event in store.events where [.failed, .finished].contains(event.kind) {
                    syncFailure = event.error
                }
            }
        }
    }
}

struct ListingEditor: View {
    @State private var editor: RecordEditorModel<Listing>
    @WithStore private var withStore

    init(_ listing: Listing, store: OfflineStore) {
        _editor = State(initialValue: RecordEditorModel(listing, store: store, delay: nil))
    }

    var body: some View {
        let listing = editor.value
        Form {
            TextField("Title", text: $editor.value.title)
            TextField("Details", text: $editor.value.details)
            Button("One fewer than \(listing.portions)") { editor.value.portions -= 1 }.disabled(listing.portions == 0)
            Button("Save") { Task { await editor.save() } }
            Button("Collect in an hour") { withStore { try await $0.save(Pickup(of: listing.id, at: .now + 3600)) } }
            Button("Delete") { withStore { try await $0.delete(Listing.self, id: listing.id) } }
            if let error = editor.error ?? withStore.error { Text(error.message) }
        }
    }
}
