"""A plain JSON API on loopback that takes 150 ms over every request, and keeps a log of them.

    GET    /COLLECTION?FIELD=VALUE&page=N   an array, with an ETag, and a Link header if there is a next page
    POST   /COLLECTION                      creates a record under the id that it holds
    GET, PATCH or DELETE /COLLECTION/ID     one record, whose ETag is checked against If-Match

The benchmark sets it up and inspects it under /_admin, which is neither delayed nor logged:

    PUT or GET /_admin/records/COLLECTION   replaces or gives all of a collection's records
    GET        /_admin/log                  the requests that were answered, with their times

Argument: the page size. It prints its port, and serves until its standard input is closed.
"""

import hashlib
import json
import sys
import threading
import time
from dataclasses import dataclass, field
from email.message import Message
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

DELAY_SECONDS = 0.15

Record = dict[str, Any]


@dataclass
class Request:
    method: str
    path: list[str]
    query: dict[str, str]
    headers: Message
    body: Any


@dataclass
class Reply:
    status: HTTPStatus
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)


def reply_with(value: object, status: HTTPStatus = HTTPStatus.OK) -> Reply:
    body = json.dumps(value, separators=(",", ":")).encode()
    return Reply(status, body, {"Content-Type": "application/json", "ETag": f'"{hashlib.sha1(body).hexdigest()}"'})


def refusal(status: HTTPStatus) -> Reply:
    return Reply(status, json.dumps({"error": status.phrase}).encode(), {"Content-Type": "application/json"})


class Server(ThreadingHTTPServer):
    # With the default of five, a burst of new connections would wait a second for the kernel to try again.
    request_queue_size = 128

    def __init__(self, page_size: int) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.page_size = page_size
        self.lock = threading.Lock()
        self.collections: dict[str, dict[str, Record]] = {}
        self.log: list[dict[str, object]] = []

    def administer(self, request: Request) -> Reply:
        match request.method, request.path[1:]:
            case "PUT", ["records", name]:
                self.collections[name] = {str(record["id"]): record for record in request.body}
                return Reply(HTTPStatus.NO_CONTENT)
            case "GET", ["records", name]:
                return reply_with(list(self.collections.get(name, {}).values()))
            case "GET", ["log"]:
                return reply_with(self.log)
        return refusal(HTTPStatus.NOT_FOUND)

    def answer(self, request: Request) -> Reply:
        records = self.collections.setdefault(request.path[0], {})
        match request.method, request.path[1:]:
            case "GET", []:
                reply = self.page(records, request)
            case "POST", []:
                reply = self.create(records, request.body)
            case _, [key] if key in records:
                reply = self.act_on_record(records, key, request)
            case _:
                return refusal(HTTPStatus.NOT_FOUND)
        if request.method == "GET" and request.headers["If-None-Match"] == reply.headers["ETag"]:
            return Reply(HTTPStatus.NOT_MODIFIED, headers={"ETag": reply.headers["ETag"]})
        return reply

    def page(self, records: dict[str, Record], request: Request) -> Reply:
        filters = dict(request.query)
        number = int(filters.pop("page", "1"))
        rows = list(records.values())
        for name, value in filters.items():
            rows = [row for row in rows if str(row.get(name)) == value]
        end = number * self.page_size
        reply = reply_with(rows[end - self.page_size : end])
        if end < len(rows):
            reply.headers["Link"] = f'</{request.path[0]}?{urlencode({**filters, "page": number + 1})}>; rel="next"'
        return reply

    def create(self, records: dict[str, Record], record: Record) -> Reply:
        if str(record["id"]) in records:
            return refusal(HTTPStatus.CONFLICT)
        records[str(record["id"])] = record
        return reply_with(record, HTTPStatus.CREATED)

    def act_on_record(self, records: dict[str, Record], key: str, request: Request) -> Reply:
        current = reply_with(records[key])
        if request.headers["If-Match"] not in (None, current.headers["ETag"]):
            return refusal(HTTPStatus.PRECONDITION_FAILED)
        match request.method:
            case "GET":
                return current
            case "PATCH":
                records[key].update(request.body)
                return reply_with(records[key])
            case "DELETE":
                del records[key]
                return Reply(HTTPStatus.NO_CONTENT)
        return refusal(HTTPStatus.METHOD_NOT_ALLOWED)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Server

    def serve(self) -> None:
        arrived = time.time()
        request = self.read_request()
        if request.path[0] == "_admin":
            with self.server.lock:
                reply = self.server.administer(request)
        else:
            # The delay comes first, so that a write takes all of it to reach the records.
            time.sleep(DELAY_SECONDS)
            with self.server.lock:
                reply = self.server.answer(request)
                entry = {"method": self.command, "target": self.path, "status": reply.status}
                self.server.log.append(entry | {"bytes": len(reply.body), "arrived": arrived, "answered": time.time()})
        self.send_reply(reply)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = serve

    def read_request(self) -> Request:
        url = urlsplit(self.path)
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        path = url.path.strip("/").split("/")
        return Request(self.command, path, dict(parse_qsl(url.query)), self.headers, json.loads(body or "null"))

    def send_reply(self, reply: Reply) -> None:
        self.send_response(reply.status)
        for name, value in reply.headers.items():
            self.send_header(name, value)
        if reply.body:
            self.send_header("Content-Length", str(len(reply.body)))
        self.end_headers()
        self.wfile.write(reply.body)

    def log_request(self, code: int | str = "-", size: int | str = "-") -> None:
        """Prints nothing, since the benchmark asks for the log."""


if __name__ == "__main__":
    server = Server(int(sys.argv[1]))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    print(server.server_port, flush=True)
    sys.stdin.read()
