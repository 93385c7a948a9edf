"""Runs CouchDB on loopback for as long as standard input stays open. Arguments: PREFIX NODES.

The first line of output is the nodes' ports, once they are up and joined. Then `stop N` kills a node and `start N`
brings it back with its data. `backup N` copies a node's files, and `restore N` puts that copy in place of a stopped
node's. Each is answered with `ok`. The administrator is `admin`, with the password `test`.
`token CLAIMS` prints a JWT that the nodes accept, for claims in JSON.
"""

import base64
import contextlib
import hmac
import http.client
import json
import os
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from serving import HOST, bound, close_inherited_files

SETTINGS = """
[couchdb]
database_dir = {folder}/data
view_index_dir = {folder}/data
uuid = {secret}
; With its default, snappy, this build cannot read back some repetitive documents that it has stored.
file_compression = none
; A busy machine can take longer than the default five seconds to start the JavaScript engine.
os_process_timeout = 300000
[cluster]
n = {copies}
[chttpd]
bind_address = {host}
port = {port}
authentication_handlers = {{chttpd_auth, jwt_authentication_handler}}, {{chttpd_auth, default_authentication_handler}}
[chttpd_auth]
secret = {secret}
[jwt_auth]
; The default in later versions. Without it, 3.3 takes a token that has expired.
required_claims = exp
[jwt_keys]
hmac:_default = {jwt_key}
[smoosh]
state_dir = {folder}/data
; Compaction removes a conflict's common ancestor at a moment that no test chooses. The built-in channels cannot be
; turned off, so they are set to wait for a file larger than any test makes.
[smoosh.ratio_dbs]
min_size = 1000000000000
[smoosh.slack_dbs]
min_size = 1000000000000
[log]
level = error
[admins]
admin = test
"""

ERLANG_OPTIONS = """
-name {name}
-setcookie {secret}
-start_epmd false
-kernel inet_dist_use_interface {{127,0,0,1}}
-kernel error_logger silent
-kernel prevent_overlapping_partitions false
-sasl sasl_error_logger false
+sbwt none +sbwtdcpu none +sbwtdio none
+Bd -noinput
"""


class Node:
    def __init__(self, home: Path, folder: Path, copies: int, secret: str) -> None:
        self.home = home
        self.folder = folder
        self.name = f"{folder.name}@{HOST}"
        self.reservation = bound(0)
        self.port: int = self.reservation.getsockname()[1]
        if sys.platform != "linux":
            self.reservation.close()
        self.process: subprocess.Popen[bytes] | None = None
        folder.mkdir()
        values = {"folder": folder, "secret": secret, "copies": copies, "host": HOST, "port": self.port}
        (folder / "local.ini").write_text(SETTINGS.format(**values, jwt_key=base64.b64encode(secret.encode()).decode()))
        (folder / "vm.args").write_text(ERLANG_OPTIONS.format(name=self.name, secret=secret))

    def start(self) -> None:
        environment = {
            **os.environ,
            "HOME": str(self.folder),
            "COUCHDB_ARGS_FILE": str(self.folder / "vm.args"),
            "COUCHDB_INI_FILES": f"{self.home}/etc/default.ini {self.folder}/local.ini",
        }
        with (self.folder / "log").open("ab") as log:
            self.process = self.process or subprocess.Popen(
                [self.home / "bin/couchdb"], env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )

    def stop(self) -> None:
        if self.process:
            self.process.kill()
            self.process.wait()
        self.process = None

    def back_up(self) -> None:
        """CouchDB only appends to its files, so they can be copied while it runs."""
        shutil.copytree(self.folder / "data", self.folder / "backup", dirs_exist_ok=True)

    def restore(self) -> None:
        if self.process:
            sys.exit("Stop the node before restoring its files.")
        shutil.rmtree(self.folder / "data")
        shutil.copytree(self.folder / "backup", self.folder / "data")

    def ask(self, method: str, path: str, body: str | None = None) -> Any:
        headers = {"Authorization": "Basic " + base64.b64encode(b"admin:test").decode()}
        with contextlib.closing(http.client.HTTPConnection(HOST, self.port, timeout=60)) as connection:
            connection.request(method, path, body, headers)
            return json.load(connection.getresponse())

    def wait_until(self, path: str, is_ready: Callable[[Any], bool]) -> None:
        deadline = time.monotonic() + 180
        while self.process and self.process.poll() is None and time.monotonic() < deadline:
            with contextlib.suppress(OSError, http.client.HTTPException):
                if is_ready(self.ask("GET", path)):
                    return
            time.sleep(0.1)
        sys.exit(f"CouchDB did not come up:\n{(self.folder / 'log').read_text()[-4000:]}")

    def wait_until_up(self) -> None:
        self.wait_until("/_up", lambda reply: reply.get("status") == "ok")

    def wait_for_peers(self, count: int) -> None:
        self.wait_until(
            "/_membership",
            lambda reply: all(len(reply.get(key, [])) >= count for key in ("all_nodes", "cluster_nodes")),
        )


def start_port_mapper(home: Path, stack: contextlib.ExitStack) -> None:
    """Left to itself, Erlang starts one that listens everywhere and outlives the nodes."""
    port = str(stack.enter_context(bound(0)).getsockname()[1])
    os.environ.update(ERL_EPMD_ADDRESS=HOST, ERL_EPMD_PORT=port)
    program = next(home.glob("erts-*/bin/epmd"))
    mapper = subprocess.Popen([program], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
    stack.callback(mapper.wait)
    stack.callback(mapper.kill)


def token(claims: str, secret: str) -> str:
    def encoded(data: bytes) -> bytes:
        return base64.urlsafe_b64encode(data).rstrip(b"=")

    text = encoded(b'{"alg":"HS256","typ":"JWT"}') + b"." + encoded(claims.encode())
    return (text + b"." + encoded(hmac.digest(secret.encode(), text, "sha256"))).decode()


def run(home: Path, count: int, stack: contextlib.ExitStack) -> None:
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="couchdb-", ignore_cleanup_errors=True)))
    start_port_mapper(home, stack)
    secret = secrets.token_hex(16)
    nodes = [Node(home, folder / f"node{index}", count, secret) for index in range(count)]
    for node in nodes:
        stack.callback(node.stop)
        node.start()
    for node in nodes:
        node.wait_until_up()
    for node in nodes[1:]:
        nodes[0].ask("PUT", f"/_node/_local/_nodes/{node.name}", "{}")
    for node in nodes:
        node.wait_for_peers(count)
    nodes[0].ask("PUT", "/_users")
    print(*(node.port for node in nodes), flush=True)

    for line in sys.stdin:
        command, argument = line.strip().split(maxsplit=1)
        if command == "token":
            print(token(argument, secret), flush=True)
            continue
        node = nodes[int(argument)]
        if command == "start":
            node.start()
            node.wait_until_up()
            node.wait_for_peers(sum(other.process is not None for other in nodes))
        elif command == "backup":
            node.back_up()
        elif command == "restore":
            node.restore()
        else:
            node.stop()
        print("ok", flush=True)


if __name__ == "__main__":
    close_inherited_files()
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, lambda *_: sys.exit(1))
    with contextlib.ExitStack() as cleanup:
        run(Path(sys.argv[1]) / "lib/couchdb", int(sys.argv[2]), cleanup)
