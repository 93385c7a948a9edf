"""Runs jsonapi_api in Django's own server behind a lossy proxy, as launching.py describes."""

import contextlib
import sys
from collections.abc import Iterator

from launching import SOURCES, Access, main, new_site
from serving import HOST


def run_django(port: int) -> None:
    """Runs in the child, since a process has only one set of Django's settings, and the caller may need its own."""
    from django.core.servers.basehttp import run
    from django.core.wsgi import get_wsgi_application
    from django.db import connection

    application = get_wsgi_application()
    from jsonapi_api import Folder, Note

    with connection.schema_editor() as editor:
        editor.create_model(Folder)
        editor.create_model(Note)
    run(HOST, port, application, threading=True)


@contextlib.contextmanager
def serve(port: int = 0) -> Iterator[Access]:
    with new_site("jsonapi", port) as site:
        site.environment.update(PYTHONPATH=str(SOURCES), DJANGO_SETTINGS_MODULE="jsonapi_settings")
        site.start(sys.executable, "-B", "-c", f"import jsonapi_server; jsonapi_server.run_django({site.port})")
        site.wait_for("/notes")
        yield Access(url=f"{site.origin}/", headers={})


if __name__ == "__main__":
    main(serve)
