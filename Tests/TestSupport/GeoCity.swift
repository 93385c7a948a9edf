import Foundation
import MailboatCore

/// A GeoNames city, with every field that the data set has.
package struct GeoCity: OfflineRecord, Equatable {
    package var id: Int
    var geonameid: Int
    var name: String
    var latitude: Double
    var longitude: Double
    var countrycode: String
    var population: Int
    var timezone: String
    var admin1code: String
    var alternatenames: [String]

    package static let schema = RecordSchema<GeoCity>("cities")

    /// Saves the first `limit` cities, or all, and returns them in the order of their ids.
    package static func save(limit: Int? = nil, in store: OfflineStore) async throws -> [GeoCity] {
        let cities = try await GeoNames.cities(limit: limit).map {
            try JSONDecoder().decode(GeoCity.self, from: Data($0.bytes))
        }
        try await store.write { for city in cities { try $0.save(city) } }
        return cities.sorted { $0.id < $1.id }
    }

    package static func all(in store: OfflineStore) async throws -> [GeoCity] {
        try await store.fetch(GeoCity.all).sorted { $0.id < $1.id }
    }
}
