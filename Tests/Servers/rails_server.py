"""Runs rails_api.rb behind a lossy proxy, as launching.py describes. `make slow-servers` installs Rails."""

import contextlib
import secrets
from collections.abc import Iterator
from pathlib import Path

from launching import SOURCES, Access, main, new_site, require
from serving import HOST


@contextlib.contextmanager
def serve(port: int = 0) -> Iterator[Access]:
    require(Path("/usr/bin/rails"), "slow-servers")
    with new_site("rails", port) as site:
        site.environment.update(
            RAILS_ENV="production",
            SECRET_KEY_BASE=secrets.token_hex(),
            DATABASE_URL=f"sqlite3:{site.folder}/api.sqlite?timeout=5000",
        )
        site.start("/usr/bin/ruby", SOURCES / "rails_api.rb", HOST, str(site.port))
        site.wait_for("/notes")
        yield Access(url=f"{site.origin}/", headers={})


if __name__ == "__main__":
    main(serve)
