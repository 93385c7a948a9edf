"""Runs fastapi_api in uvicorn behind a lossy proxy, as launching.py describes."""

import contextlib
import sys
from collections.abc import Iterator

from launching import SOURCES, Access, main, new_site
from serving import HOST


@contextlib.contextmanager
def serve(port: int = 0) -> Iterator[Access]:
    with new_site("fastapi", port) as site:
        address = ["--host", HOST, "--port", str(site.port)]
        site.start(sys.executable, "-B", "-m", "uvicorn", "fastapi_api:app", "--app-dir", SOURCES, *address)
        site.wait_for("/notes/")
        yield Access(url=f"{site.origin}/", headers={})


if __name__ == "__main__":
    main(serve)
