"""A reverse proxy on loopback that loses one chosen request, or its reply, as a bad network does.

It is controlled on its own port. `POST /-/proxy` clears the log, and with `{"lose": N, "method": M, "how": H}` arms
the proxy for the Nth request from now, counted from 1, whose method is M. Without M, every request counts. H is:

- `reply`, the default: the server handles the request, and the client's connection closes with no answer.
- `request`: the connection closes, and the server never sees the request.
- `503`: the server handles the request, and the client is told 503.

`GET /-/proxy` gives `{"requests": ["METHOD /path?query STATUS", ...], "lost": bool}`. STATUS is the server's own,
whatever the client was told, or 0 where the server gave none.

Each connection carries one request. On a connection that it has used before, curl would repeat a lost request in
silence.
"""

import contextlib
import http.client
import json
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum
from http.server import BaseHTTPRequestHandler
from typing import Any

from serving import HOST, Listener

CONTROL_PATH = "/-/proxy"
# These describe one connection, and not the message.
HOP_HEADERS = {
    "connection",
    "expect",
    "keep-alive",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
}


class Loss(Enum):
    REPLY = "reply"
    REQUEST = "request"
    UNAVAILABLE = "503"


@dataclass
class Fault:
    countdown: int
    method: str | None
    loss: Loss


@dataclass
class Reply:
    status: int
    headers: list[tuple[str, str]]
    body: bytes
    reason: str | None = None


def json_reply(status: int, value: object) -> Reply:
    return Reply(status, [("Content-Type", "application/json")], json.dumps(value).encode())


def parse_fault(body: bytes) -> Fault | None:
    """Raises ValueError for an order that could never take effect, so that a test does not pass for want of a loss."""
    order = json.loads(body)
    if order == {}:
        return None
    if not isinstance(order, dict) or not order.keys() <= {"lose", "method", "how"}:
        raise ValueError("Send an object with the keys lose, method and how.")
    countdown = order.get("lose")
    if type(countdown) is not int or countdown < 1:
        raise ValueError("lose must be a whole number, from 1.")
    method = order.get("method")
    if method is not None and not isinstance(method, str):
        raise ValueError("method must be text or null.")
    return Fault(countdown, method.upper() if method else None, Loss(order.get("how") or "reply"))


class Proxy:
    """The state that all connections share."""

    def __init__(self, upstream: int) -> None:
        self.upstream = upstream
        self.lock = threading.Lock()
        self.fault: Fault | None = None
        self.requests: list[str] = []
        self.lost = False

    def arm(self, fault: Fault | None) -> None:
        with self.lock:
            self.fault = fault
            self.requests = []
            self.lost = False

    def take_loss(self, method: str) -> Loss | None:
        with self.lock:
            fault = self.fault
            if fault is None or fault.method not in (None, method):
                return None
            fault.countdown -= 1
            if fault.countdown > 0:
                return None
            self.fault = None
            self.lost = True
            return fault.loss

    def record(self, method: str, target: str, status: int) -> None:
        with self.lock:
            self.requests.append(f"{method} {target} {status}")

    def report(self) -> dict[str, object]:
        with self.lock:
            return {"requests": list(self.requests), "lost": self.lost}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def __init__(self, connection: Any, address: Any, proxy: Proxy) -> None:
        self.proxy = proxy
        no_server: Any = None
        super().__init__(connection, address, no_server)

    def answer(self) -> None:
        self.close_connection = True
        try:
            body = self.read_body()
        except ValueError:
            self.send(json_reply(400, {"error": "The body is malformed or cut short."}))
            return
        reply = self.control(body) if self.path == CONTROL_PATH else self.relay(body)
        if reply:
            self.send(reply)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = answer

    def read_body(self) -> bytes:
        if "Transfer-Encoding" not in self.headers:
            return self.read_exactly(int(self.headers.get("Content-Length", 0)))
        chunks = []
        while size := int(self.rfile.readline().split(b";")[0], 16):
            chunks.append(self.read_exactly(size))
            self.rfile.readline()
        http.client.parse_headers(self.rfile)
        return b"".join(chunks)

    def read_exactly(self, count: int) -> bytes:
        data = self.rfile.read(max(count, 0))
        if len(data) != count:
            raise ValueError(f"Expected {count} bytes, and got {len(data)}.")
        return data

    def control(self, body: bytes) -> Reply:
        if self.command == "POST":
            try:
                self.proxy.arm(parse_fault(body))
            except ValueError as error:
                return json_reply(400, {"error": str(error)})
        return json_reply(200, self.proxy.report())

    def relay(self, body: bytes) -> Reply | None:
        # self.path has had its leading slashes merged, which would hide a client's mistake.
        target = self.requestline.split()[1]
        loss = self.proxy.take_loss(self.command)
        if loss is Loss.REQUEST:
            self.proxy.record(self.command, target, 0)
            return None
        try:
            reply = self.forward(target, body)
        except (OSError, UnicodeError, http.client.HTTPException) as error:
            self.proxy.record(self.command, target, 0)
            return json_reply(502, {"error": repr(error)})
        self.proxy.record(self.command, target, reply.status)
        if loss is Loss.REPLY:
            return None
        if loss is Loss.UNAVAILABLE:
            return Reply(503, [("Content-Type", "text/plain")], b"Service Unavailable\n")
        return reply

    def forward(self, target: str, body: bytes) -> Reply:
        with contextlib.closing(http.client.HTTPConnection(HOST, self.proxy.upstream, timeout=300)) as upstream:
            upstream.putrequest(self.command, target, skip_host="Host" in self.headers, skip_accept_encoding=True)
            for name, value in self.headers.items():
                if name.lower() not in HOP_HEADERS:
                    upstream.putheader(name, value)
            if "Transfer-Encoding" in self.headers:
                upstream.putheader("Content-Length", str(len(body)))
            upstream.putheader("Connection", "close")
            upstream.endheaders(body)
            response = upstream.getresponse()
            return Reply(response.status, response.getheaders(), response.read(), response.reason)

    def send(self, reply: Reply) -> None:
        self.send_response_only(reply.status, reply.reason)
        for name, value in reply.headers:
            if name.lower() not in HOP_HEADERS:
                self.send_header(name, value)
        has_body = self.command != "HEAD" and reply.status not in (204, 304)
        if has_body and all(name.lower() != "content-length" for name, _ in reply.headers):
            self.send_header("Content-Length", str(len(reply.body)))
        self.send_header("Connection", "close")
        self.end_headers()
        if has_body:
            self.wfile.write(reply.body)


@contextlib.contextmanager
def serve(upstream: int, port: int = 0) -> Iterator[int]:
    """Yields the port of a proxy for the server on the port `upstream`."""
    proxy = Proxy(upstream)
    with contextlib.closing(
        Listener(port, lambda connection, address: Handler(connection, address, proxy))
    ) as listener:
        yield listener.socket.getsockname()[1]
