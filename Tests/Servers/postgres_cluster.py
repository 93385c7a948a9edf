"""A private PostgreSQL cluster, which listens only on a Unix socket in its own folder.

It is the system's PostgreSQL with the C locale. With MAILBOAT_POSTGRES=icu it is the one that `make postgres-icu`
installs, and sorts text by ICU's rules for English.
"""

import os
import shutil
import signal
import subprocess
import time
from pathlib import Path
from typing import Any

import psycopg

FOLDER, LOCALE_OPTIONS = {
    "": (".build/postgres", []),
    "icu": (".build/postgresql/bin", ["--locale-provider=icu", "--icu-locale=en-US"]),
}[os.environ.get("MAILBOAT_POSTGRES", "")]
PROGRAMS = Path(__file__).parents[2].joinpath(FOLDER).resolve()
SUPERUSER = "supabase_admin"
# The user's own PGHOST, PGPORT and the like must not lead anywhere else.
for variable in [name for name in os.environ if name.startswith("PG")]:
    del os.environ[variable]

Connection = psycopg.Connection[tuple[Any, ...]]


class Cluster:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.server: subprocess.Popen[bytes] | None = None
        # PostgreSQL refuses to run as root.
        self.account = "nobody" if os.geteuid() == 0 else None
        if self.account:
            shutil.chown(folder, self.account)
        options = ["--no-sync", "--auth=trust", "--encoding=UTF8", "--locale=C", f"--username={SUPERUSER}"]
        if self.launch("initdb", *options, *LOCALE_OPTIONS).wait() != 0:
            raise self.failure()

    def start(self) -> None:
        settings = ["listen_addresses=", "fsync=off", "max_connections=300", "shared_buffers=64MB", "timezone=UTC"]
        self.server = self.launch("postgres", "-k", str(self.folder), *(f"--{setting}" for setting in settings))
        while self.server.poll() is None:
            try:
                return self.connect("postgres").close()
            except psycopg.OperationalError:
                time.sleep(0.02)
        raise self.failure()

    def stop(self, *, crash: bool) -> None:
        """After a crash, which is PostgreSQL's immediate shutdown, the next start recovers from the log."""
        if self.server:
            self.server.send_signal(signal.SIGQUIT if crash else signal.SIGINT)
            self.server.wait()
            self.server = None

    def connect(self, database: str, user: str = SUPERUSER) -> Connection:
        return psycopg.connect(
            host=str(self.folder), dbname=database, user=user, autocommit=True, client_encoding="UTF8"
        )

    def client(
        self, program: str, database: str, user: str, *options: str, text: str = ""
    ) -> subprocess.CompletedProcess[str]:
        """Runs psql or pg_dump."""
        command = [str(PROGRAMS / program), "-h", str(self.folder), "-U", user, "-d", database, *options]
        result = subprocess.run(command, input=text, capture_output=True, encoding="utf-8")
        if result.returncode != 0:
            raise psycopg.Error(result.stderr)
        return result

    def psql(self, database: str, user: str, script: str) -> str:
        """Returns the script's warnings."""
        options = ["--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1"]
        return self.client("psql", database, user, *options, text=script).stderr

    def launch(self, program: str, *options: str) -> subprocess.Popen[bytes]:
        with (self.folder / "log").open("ab") as log:
            return subprocess.Popen(
                [str(PROGRAMS / program), "-D", str(self.folder / "data"), *options],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=self.folder,
                user=self.account,
                # On a Mac the server refuses to start without a valid locale.
                env={**os.environ, "LC_ALL": "C"},
            )

    def failure(self) -> RuntimeError:
        return RuntimeError("PostgreSQL did not start:\n" + (self.folder / "log").read_text(errors="replace"))
