"""Serves graphene_api at /graphql from a temporary SQLite file, with each request in one transaction."""

import logging
import secrets
import sys
import tempfile
from pathlib import Path

import django
from django.conf import settings
from django.db import connection

import serving
from django_server import Handler, make_server


def configure(database: Path) -> None:
    settings.configure(
        SECRET_KEY=secrets.token_hex(),
        ALLOWED_HOSTS=[serving.HOST],
        ROOT_URLCONF="graphene_api",
        MIDDLEWARE=["django.middleware.common.CommonMiddleware"],
        DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": database, "ATOMIC_REQUESTS": True}},
        LOGGING_CONFIG=None,
    )
    django.setup()
    logging.disable(logging.WARNING)


def create_tables() -> None:
    from graphene_api import Task

    with connection.schema_editor() as editor:
        editor.create_model(Task)


if __name__ == "__main__":
    serving.close_inherited_files()
    # graphene-requirements.txt is installed here, and its graphql-core must come before strawberry's.
    sys.path.insert(0, str(Path(sys.prefix, "graphene")))
    with tempfile.TemporaryDirectory(prefix="mailboat-graphene-") as folder:
        configure(Path(folder, "api.sqlite"))
        create_tables()
        serving.serve(Handler, make_server)
