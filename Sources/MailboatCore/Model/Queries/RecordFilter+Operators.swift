/// The field equals the value. Nil matches a field that is null or absent.
public func == <Record, Value: Encodable & Equatable>(field: KeyPath<Record, Value>, value: Value) -> RecordFilter<
    Record
> {
    RecordFilter(field, .equal, value)
}

/// The field differs from the value.
public func != <Record, Value: Encodable & Equatable>(field: KeyPath<Record, Value>, value: Value) -> RecordFilter<
    Record
> {
    RecordFilter(field, .unequal, value)
}

/// The field is less than the value.
public func < <Record, Value: Encodable & Comparable>(field: KeyPath<Record, Value>, value: Value) -> RecordFilter<
    Record
> {
    RecordFilter(field, .less, value)
}

/// The field is not nil, and is less than the value.
public func < <Record, Value: Encodable & Comparable>(field: KeyPath<Record, Value?>, value: Value) -> RecordFilter<
    Record
> {
    RecordFilter(field, .less, value)
}

/// The field is at most the value.
public func <= <Record, Value: Encodable & Comparable>(field: KeyPath<Record, Value>, value: Value) -> RecordFilter<
    Record
> {
    RecordFilter(field, .atMost, value)
}

/// The field is not nil, and is at most the value.
public func <= <Record, Value: Encodable & Comparable>(field: KeyPath<Record, Value?>, value: Value) -> RecordFilter<
    Record
> {
    RecordFilter(field, .atMost, value)
}

/// The field is greater than the value.
public func > <Record, Value: Encodable & Comparable>(field: KeyPath<Record, Value>, value: Value) -> RecordFilter<
    Record
> {
    RecordFilter(field, .greater, value)
}

/// The field is not nil, and is greater than the value.
public func > <Record, Value: Encodable & Comparable>(field: KeyPath<Record, Value?>, value: Value) -> RecordFilter<
    Record
> {
    RecordFilter(field, .greater, value)
}

/// The field is at least the value.
public func >= <Record, Value: Encodable & Comparable>(field: KeyPath<Record, Value>, value: Value) -> RecordFilter<
    Record
> {
    RecordFilter(field, .atLeast, value)
}

/// The field is not nil, and is at least the value.
public func >= <Record, Value: Encodable & Comparable>(field: KeyPath<Record, Value?>, value: Value) -> RecordFilter<
    Record
> {
    RecordFilter(field, .atLeast, value)
}
