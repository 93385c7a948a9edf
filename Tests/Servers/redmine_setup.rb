# Prepares the Redmine in the folder `redmine`, writes the API keys of ada and bob to keys.json, and serves it.
# One process does all three, because loading Redmine is slow. The arguments are the host, the port and the public
# host and port.

host, port, authority = ARGV
require File.expand_path("redmine/config/environment")

ActiveRecord::Migration.verbose = false
ActiveRecord::Migrator.migrations_paths = [Rails.root.join("db/migrate").to_s]
ActiveRecord::Base.connection.migration_context.migrate
ActiveRecord::Base.descendants.each(&:reset_column_information)
Redmine::DefaultData::Loader.load("en") if Redmine::DefaultData::Loader.no_data?
Setting.rest_api_enabled = "1"
Setting.host_name = authority

project = Project.create!(name: "Boat", identifier: "boat")
manager = Role.givable.first
keys = %w[ada bob].to_h do |name|
  user = User.new(firstname: name.capitalize, lastname: "Sailor", mail: "#{name}@example.com", language: "en")
  user.login = name
  user.save!
  Member.create!(project: project, principal: user, roles: [manager])
  [name, user.api_key]
end
File.write("keys.json", keys.to_json)

Rack::Handler.get("webrick").run(Rails.application, Host: host, Port: port, AccessLog: [])
