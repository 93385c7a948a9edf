import Foundation
import MailboatCore
import Testing

extension SupabaseProject {
    /// A table for ``expectCitiesToTravel(count:through:)``, whose rows belong to their `owner`.
    package static let citiesTable = """
        create table cities (
          id bigint primary key, owner uuid not null default auth.uid(), name text, countrycode char(2), timezone text,
          admin1code text, latitude double precision, longitude double precision, population integer,
          alternatenames text[], geonameid bigint);
        grant select, insert, update, delete on cities to authenticated;
        alter table cities enable row level security;
        create policy own on cities using (owner = (select auth.uid()));
        """

    /// Saves GeoNames' first cities on one device. A second gets them as changes, and a third from a listing.
    package func expectCitiesToTravel(count: Int, through backend: any SyncBackend) async throws {
        let world = try World()
        defer { withExtendedLifetime(world) {} }
        let devices = try ["writer", "follower", "newcomer"].map { name in
            try world.store(name, [GeoCity.self], backend: backend) { $0.prepareForRealServer() }
        }
        try await devices[1].sync()
        let cities = try await GeoCity.save(limit: count, in: devices[0])

        #expect(try await devices[0].sync().pushed == count)
        #expect(try await sql("select count(*) from cities") == [String(count)])
        for device in devices {
            try await device.sync()
            let isSame = try await GeoCity.all(in: device) == cities
            #expect(isSame)
            try await device.close()
        }
    }
}
