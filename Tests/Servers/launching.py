"""What the launchers of third-party servers share: a temporary folder, child processes and a lossy proxy in front.

Run as a script, a launcher prints its `Access` as one line of JSON once the server is ready. It runs until standard
input closes, or until SIGTERM or SIGHUP. Imported, it offers the same as the context manager `serve(port=0)`, where
`port` is the proxy's. lossy_proxy.py says how to control the proxy.
"""

import contextlib
import http.client
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NotRequired, TypedDict

import lossy_proxy
from serving import HOST, bound, close_inherited_files

SOURCES = Path(__file__).resolve().parent
BUILD = SOURCES.parent.parent / ".build"
# Generous, since tests share the machine with compilers.
PATIENCE_SECONDS = 600


class Access(TypedDict):
    """The API's base URL through the proxy, and the headers that authenticate the main user and a second one."""

    url: str
    headers: dict[str, str]
    rival: NotRequired[dict[str, str]]


class Site:
    """One server's folder and processes. The server listens on `port`, and its public address is `origin`."""

    def __init__(self, name: str, port: int, stack: contextlib.ExitStack) -> None:
        self.name = name
        self.stack = stack
        self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix=f"mailboat-{name}-")))
        self.log = stack.enter_context((self.folder / "output.log").open("ab"))
        reservation = stack.enter_context(bound(0))
        self.port: int = reservation.getsockname()[1]
        self.authority = f"{HOST}:{stack.enter_context(lossy_proxy.serve(self.port, port))}"
        self.origin = f"http://{self.authority}"
        if sys.platform != "linux":
            reservation.close()
        # The caller's environment stays out: a DATABASE_URL or an http_proxy in it would lead the server elsewhere.
        self.environment = {"PATH": os.environ["PATH"] + ":/usr/sbin", "HOME": str(self.folder), "LANG": "C.UTF-8"}
        self.owner: tuple[int, int] | None = None
        self.servers: list[subprocess.Popen[bytes]] = []

    def hand_over(self, user: int, group: int) -> None:
        """Gives the folder to another user, as whom all later commands run. Only root can."""
        self.owner = (user, group)
        for path in (self.folder, *self.folder.rglob("*")):
            os.chown(path, user, group, follow_symlinks=False)

    def run(self, *command: str | Path) -> str:
        """Runs a step of the set-up, and returns its output."""
        process = self.spawn(command, subprocess.PIPE)
        try:
            output, _ = process.communicate(timeout=PATIENCE_SECONDS)
        finally:
            stop(process)
        if process.returncode != 0:
            raise self.failure(f"{command[0]} exited with {process.returncode}: {output.decode(errors='replace')}")
        return output.decode().strip()

    def start(self, *command: str | Path) -> None:
        """Starts a process that runs until the site closes."""
        process = self.spawn(command, self.log.fileno())
        self.stack.callback(stop, process)
        self.servers.append(process)

    def spawn(self, command: tuple[str | Path, ...], output: int) -> subprocess.Popen[bytes]:
        user, group = self.owner or (None, None)
        return subprocess.Popen(
            command,
            cwd=self.folder,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=self.log,
            user=user,
            group=group,
            extra_groups=[] if self.owner else None,
            process_group=0,
        )

    def wait_until(self, is_ready: Callable[[], object]) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while all(server.poll() is None for server in self.servers) and time.monotonic() < deadline:
            with contextlib.suppress(OSError, http.client.HTTPException):
                if is_ready():
                    return
            time.sleep(0.1)
        raise self.failure("it did not come up")

    def wait_for(self, path: str, headers: dict[str, str] | None = None) -> None:
        """Waits until the server answers a GET of `path`, which must then succeed."""
        self.wait_until(lambda: self.ask("GET", path, headers or {}) is not None)

    def ask(self, method: str, path: str, headers: dict[str, str], body: object = None) -> bytes:
        """Sends a request that must succeed. It goes past the proxy, whose log therefore starts empty."""
        headers = {"Host": self.authority, **headers}
        if body is not None:
            headers["Content-Type"] = "application/json"
        with contextlib.closing(http.client.HTTPConnection(HOST, self.port, timeout=PATIENCE_SECONDS)) as connection:
            connection.request(method, path, None if body is None else json.dumps(body), headers)
            response = connection.getresponse()
            content = response.read()
        if response.status >= 300:
            raise self.failure(f"{method} {path} was answered with {response.status}: {content[:2000]!r}")
        return content

    def failure(self, reason: str) -> RuntimeError:
        log = (self.folder / "output.log").read_text(errors="replace")[-4000:]
        return RuntimeError(f"Could not start {self.name}: {reason}\n{log}")


def stop(process: subprocess.Popen[bytes]) -> None:
    """Kills the process with its own children. Their data is about to be removed, so nothing needs saving."""
    if process.returncode is None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    process.wait()


@contextlib.contextmanager
def new_site(name: str, port: int) -> Iterator[Site]:
    with contextlib.ExitStack() as stack:
        yield Site(name, port, stack)


def require(path: Path, target: str) -> Path:
    if not path.exists():
        raise RuntimeError(f"{path} is missing. Run `make {target}`.")
    return path


def main(serve: Callable[[], contextlib.AbstractContextManager[Access]]) -> None:
    endings = (signal.SIGTERM, signal.SIGHUP)

    def ignore_endings() -> None:
        """A signal must not cut the cleaning up short."""
        for ending in endings:
            signal.signal(ending, signal.SIG_IGN)

    def end(*_: Any) -> None:
        ignore_endings()
        sys.exit(1)

    close_inherited_files()
    for ending in endings:
        signal.signal(ending, end)
    with serve() as access:
        print(json.dumps(access), flush=True)
        sys.stdin.read()
        ignore_endings()
