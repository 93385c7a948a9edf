"""Runs Redmine behind a lossy proxy, as launching.py describes. `make slow-servers` installs it.

The users are ada and her rival bob. Both are managers of the project boat, which starts with no issues.
"""

import contextlib
import json
import os
import secrets
import shutil
from collections.abc import Iterator
from pathlib import Path

from launching import SOURCES, Access, main, new_site, require
from serving import HOST

PACKAGE = Path("/usr/share/redmine")
PACKAGE_DATABASE = Path("/var/lib/dbconfig-common/sqlite3/redmine/instances/default/redmine_default")

DATABASE_SETTINGS = """
production:
  adapter: sqlite3
  database: {database}
  timeout: 30000
"""

# Redmine's Gemfile names no web server, and takes the database's adapter from the system's settings, if it can.
LOCAL_GEMS = """
gem "webrick"
gem "sqlite3" unless dependencies.any? { |dependency| dependency.name == "sqlite3" }
"""


def lay_out(folder: Path) -> None:
    """Redmine keeps its settings, logs and attachments under its own root, so each site has a copy."""
    root = folder / "redmine"
    links_to_system = shutil.ignore_patterns("instances", "database.yml", "Gemfile.lock")
    shutil.copytree(PACKAGE, root, symlinks=True, ignore=links_to_system)
    (root / "Gemfile.local").write_text(LOCAL_GEMS)
    instance = root / "instances/default"
    for name in ("config", "files", "log", "public", "tmp"):
        (instance / name).mkdir(parents=True)
    database = folder / "redmine.sqlite"
    (instance / "config/database.yml").write_text(DATABASE_SETTINGS.format(database=database))
    (instance / "config/secret_key.txt").write_text(secrets.token_hex())
    # Only root and www-data can read the package's database. Anyone else waits for the migrations to make one.
    if os.access(PACKAGE_DATABASE, os.R_OK):
        shutil.copyfile(PACKAGE_DATABASE, database)


@contextlib.contextmanager
def serve(port: int = 0) -> Iterator[Access]:
    require(PACKAGE, "slow-servers")
    with new_site("redmine", port) as site:
        lay_out(site.folder)
        site.environment["RAILS_ENV"] = "production"
        site.start("/usr/bin/ruby", SOURCES / "redmine_setup.rb", HOST, str(site.port), site.authority)
        site.wait_for("/projects.json")
        keys = json.loads((site.folder / "keys.json").read_text())
        yield Access(
            url=f"{site.origin}/",
            headers={"X-Redmine-API-Key": keys["ada"]},
            rival={"X-Redmine-API-Key": keys["bob"]},
        )


if __name__ == "__main__":
    main(serve)
