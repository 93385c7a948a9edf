/// The way from a transaction to the rules that several others build on.
extension StoreTransaction {
    var outbox: Outbox { Outbox(transaction: self) }
    var undelivered: UndeliveredWrites { UndeliveredWrites(transaction: self) }
    var provisionalIDs: ProvisionalIDs { ProvisionalIDs(transaction: self) }
    var receiptKeeper: ReceiptKeeper { ReceiptKeeper(transaction: self) }
    var serverWatch: ServerWatch { ServerWatch(transaction: self) }
    var subscriptions: Subscriptions { Subscriptions(transaction: self) }

    func views(_ collection: StoredCollection) -> RecordViews { RecordViews(transaction: self, collection: collection) }
}
