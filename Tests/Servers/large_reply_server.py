"""Answers every request to /SHAPE/COUNT/... with gzipped JSON that costs far more as values than as text.

A GET gives a list. A write gives the list's first item, if the shape is that of one record.
"""

import functools
import gzip
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler
from socketserver import BaseServer

import serving

ROW_LENGTH = 1000
CHAIN_DEPTH = 200


def repeated(item: str, count: int) -> str:
    return "[" + f"{item}," * (count - 1) + item + "]"


def record_of(item: str, count: int) -> str:
    """One record with so many items, in rows that are each short."""
    return '{"id":1,"rows":' + repeated(repeated(item, ROW_LENGTH), count // ROW_LENGTH) + "}"


def listed(record: Callable[[int], str], count: int) -> str:
    return "[" + ",".join(record(index) for index in range(1, count + 1)) + "]"


LISTS: dict[str, Callable[[int], str]] = {
    "zeros": lambda count: repeated("0", count),
    "emptyObjects": lambda count: repeated("{}", count),
    "brackets": lambda count: "[" * count,
    "tinyRecords": lambda count: listed(lambda index: f'{{"id":{index}}}', count),
    "wideRecords": lambda count: listed(
        lambda index: f'{{"id":{index},' + ",".join(f'"{key}{index:016}":0' for key in "abcde") + "}", count
    ),
}
RECORDS: dict[str, Callable[[int], str]] = {
    "nestedZeros": lambda count: record_of("0", count),
    "nestedObjects": lambda count: record_of('{"a":0}', count),
    "nestedTexts": lambda count: record_of('"sixteen letters."', count),
    "arrayChains": lambda count: record_of("[" * CHAIN_DEPTH + "]" * CHAIN_DEPTH, count),
    "objectChains": lambda count: record_of('{"":' * CHAIN_DEPTH + "0" + "}" * CHAIN_DEPTH, count),
    "keys": lambda count: '{"id":1,' + ",".join(f'"{index}":0' for index in range(count)) + "}",
    "text": lambda count: '{"id":1,"text":"' + "x" * count + '"}',
}


@functools.cache
def reply(shape: str, count: int, is_list: bool) -> bytes:
    text = (LISTS | RECORDS)[shape](count)
    return gzip.compress((f"[{text}]" if is_list and shape in RECORDS else text).encode(), compresslevel=6)


class Handler(BaseHTTPRequestHandler):
    def answer(self) -> None:
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        shape, count = self.path.split("/")[1:3]
        body = reply(shape, int(count), self.command == "GET")
        self.send_response_only(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Encoding", "gzip")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = answer


if __name__ == "__main__":
    serving.close_inherited_files()
    serving.serve(Handler, lambda port: BaseServer((serving.HOST, port), Handler))
